"""The words that surround a document and a question."""

PREAMBLE = "Read the following text.\n\n"  # Part of every memory's key: a change condenses anew.
DECLINE = "NOT FOUND"
SUMMARISE = "Summarise the text above in two sentences."

_ANSWER = "Answer from the text above in one sentence, with its exact words and figures."
_OR_DECLINE = f" If the text does not give the answer, reply {DECLINE}."


def ask(question: str, instructions: str, *, trained: bool, decline: bool) -> str:
    """What follows the document. A trained reader needs no reminder of its task."""
    task = "" if trained else _ANSWER + _OR_DECLINE * decline
    return "\n\n" + "\n".join(filter(None, (task, instructions, f"Question: {question}")))


def summarise(instructions: str) -> str:
    return "\n\n" + " ".join(filter(None, (SUMMARISE, instructions)))

"""What goes with an answer wherever it is shown, copied or sent: its evidence and its warnings."""

from collections.abc import Iterable

from fovea import wording
from fovea.answers import Answer, Citation
from fovea.web.failures import reworded
from fovea.wording import GUESS, NEAREST, UNSURE, certainty

_SOURCES, _NEAREST, _NOTES = _HEADINGS = "\n\nSources:\n", f"\n\n{NEAREST}\n", "\n\nNotes:\n"
_GUESS = f"\n\n{GUESS} "


def warnings(answer: Answer) -> list[str]:
    return [reworded(warning) for warning in wording.warnings(answer)]


def message(answer: Answer) -> str:
    """The answer and all that goes with it, as plain text. An unsure one leads with passages."""
    passages = _quoted(answer.citations + answer.nearest)
    if answer.certainty != "unsure" or not passages:
        return answer.text + appendix(answer)
    return _listed(f"{UNSURE}\n", passages) + _GUESS + answer.text + _notes(answer)


def appendix(answer: Answer) -> str:
    """What follows a text that has already been sent."""
    sources = _listed(_SOURCES, _quoted(answer.citations))
    return sources + _listed(_NEAREST, _quoted(answer.nearest)) + _notes(answer)


def text_of(message: str) -> str:
    """The answer's own words, from a message that a client sends back as history."""
    if message.startswith(UNSURE):
        message = message.partition(_GUESS)[2]
    for heading in _HEADINGS:
        message = message.partition(heading)[0]
    return message


def _notes(answer: Answer) -> str:
    return _listed(_NOTES, [note for note in (certainty(answer), *warnings(answer)) if note])


def _listed(heading: str, lines: list[str]) -> str:
    return heading + "\n".join(f"- {line}" for line in lines) if lines else ""


def _quoted(citations: Iterable[Citation]) -> list[str]:
    """The lines of a list or table stay lines, indented under their bullet."""
    quoted = []
    for citation in citations:
        lines = (" ".join(line.split()) for line in citation.quote.splitlines() if line.strip())
        quoted.append('"{}" ({})'.format("\n  ".join(lines), citation.place))
    return quoted

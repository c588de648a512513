"""What goes with an answer wherever it is shown, copied or sent: its evidence and its warnings."""

from collections.abc import Iterable

from fovea.answers import Answer, Citation
from fovea.web.failures import reworded

_UNQUOTED = "No sentence in the documents supports this. Treat it with care."
_SOURCES, _NEAREST, _NOTES = _HEADINGS = (
    "\n\nSources:\n",
    "\n\nNearest passages, which may not bear on it:\n",
    "\n\nNotes:\n",
)


def certainty(answer: Answer) -> str:
    """Such as "Fairly sure: about 7 in 10 such answers are right."; empty if it is not known."""
    if answer.certainty is None or answer.confidence is None:
        return ""
    tenths = min(max(int(10 * answer.confidence), 1), 9)
    verb = "is" if tenths == 1 else "are"
    return f"{answer.certainty.capitalize()}: about {tenths} in 10 such answers {verb} right."


def warnings(answer: Answer) -> list[str]:
    unquoted = answer.status == "answered" and not answer.citations
    return [_UNQUOTED] * unquoted + [reworded(warning) for warning in answer.warnings]


def appendix(answer: Answer) -> str:
    """Plain text to follow the answer's own."""
    parts = {
        _SOURCES: _quoted(answer.citations),
        _NEAREST: _quoted(answer.nearest),
        _NOTES: [note for note in (certainty(answer), *warnings(answer)) if note],
    }
    return "".join(
        heading + "\n".join(f"- {line}" for line in lines)
        for heading, lines in parts.items()
        if lines
    )


def without_appendix(reply: str) -> str:
    for heading in _HEADINGS:
        reply = reply.partition(heading)[0]
    return reply


def _quoted(citations: Iterable[Citation]) -> list[str]:
    """The lines of a list or table stay lines, indented under their bullet."""
    quoted = []
    for citation in citations:
        lines = (" ".join(line.split()) for line in citation.quote.splitlines() if line.strip())
        quoted.append('"{}" ({})'.format("\n  ".join(lines), citation.place))
    return quoted

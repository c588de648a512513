"""What is said about an answer, in the same words wherever it is shown."""

from collections.abc import Sequence
from typing import Protocol

NEAREST = "Nearest passages, which may not bear on it:"
UNSURE = "Fovea is unsure of the answer. These passages come closest:"
GUESS = "Its best guess:"
UNQUOTED = "No sentence in the documents supports this. Treat it with care."


class Quote(Protocol):
    @property
    def quote(self) -> str: ...
    @property
    def place(self) -> str: ...


class Shown(Protocol):
    """An `Answer`, which is above this module because it shows itself in notebooks."""

    @property
    def text(self) -> str: ...
    @property
    def status(self) -> str: ...
    @property
    def citations(self) -> Sequence[Quote]: ...
    @property
    def nearest(self) -> Sequence[Quote]: ...
    @property
    def warnings(self) -> Sequence[str]: ...
    @property
    def confidence(self) -> float | None: ...
    @property
    def certainty(self) -> str | None: ...


def certainty(answer: Shown) -> str:
    """Such as "Fairly sure: about 7 in 10 such answers are right."; empty if it is not known."""
    if answer.certainty is None or answer.confidence is None:
        return ""
    tenths = min(max(int(10 * answer.confidence), 1), 9)
    verb = "is" if tenths == 1 else "are"
    return f"{answer.certainty.capitalize()}: about {tenths} in 10 such answers {verb} right."


def warnings(answer: Shown) -> list[str]:
    unquoted = answer.status == "answered" and not answer.citations
    return [UNQUOTED] * unquoted + list(answer.warnings)

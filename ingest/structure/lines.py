"""A text's lines, and what each looks like on its own."""

import re
from dataclasses import dataclass

_LINE = re.compile(r"\S[^\n]*")
_LEADER = re.compile(r"(?:\.\.|\. \.|…|\t) ?(?:\d{1,4}|[ivx]{1,6}|[A-Z]?\d{0,2}-\d{1,3})$")
_FIGURES = re.compile(r"(?:[-–—$€£%]|[-−(]?[$€£]?\d[\d,.]*\)?%?)")
_MINOR = "a an and as at but by for from in into not of on or per the to under upon via vs with"
_MINOR_WORDS = frozenset(_MINOR.split())
_LONGEST_TITLE, _MOST_WORDS = 140, 16
ROW_SEPARATOR = " | "


@dataclass(frozen=True, slots=True)
class Line:
    """A line that is not blank, without the space around it."""

    start: int
    text: str
    apart: bool  # whether a blank line stands above it
    is_row: bool

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def lines_of(text: str) -> list[Line]:
    lines, end = [], 0
    for match in _LINE.finditer(text):
        line, apart = match[0].rstrip(), not end or text.count("\n", end, match.start()) > 1
        lines.append(Line(match.start(), line, apart, _is_row(line)))
        end = match.end()
    return lines


def has_leader(line: str) -> bool:
    """Whether dots lead to a page number, as in a table of contents."""
    return _LEADER.search(line[-16:]) is not None


def is_figure(cell: str) -> bool:
    return _FIGURES.fullmatch(cell) is not None


def is_phrase(text: str) -> bool:
    """Whether text is short and unpunctuated enough to be a heading."""
    return (
        len(text) <= _LONGEST_TITLE
        and not text.endswith(tuple(".,;:!。，；："))
        and not text[:1].islower()
        and len(words := text.split()) <= _MOST_WORDS
        and bool(words)
        and words[-1] not in _MINOR_WORDS
    )


def is_title_case(text: str) -> bool:
    words = [word for word in text.split() if word[0].isalpha() and word not in _MINOR_WORDS]
    return bool(words) and sum(word[0].isupper() for word in words) >= 0.8 * len(words)


def _is_row(line: str) -> bool:
    """Cells are set apart by bars or tabs or, in plain text, are figures at the end of a line."""
    if ROW_SEPARATOR in line or line.startswith("| ") or line.endswith(" |"):
        return True
    if line.count("\t") > 1:
        return not has_leader(line)
    last = line[-40:].split()[-2:]
    return len(last) == 2 and all(map(is_figure, last)) and not last[0].endswith((",", "."))

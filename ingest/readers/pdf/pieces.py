"""Text with a place on a page, as the text layer and OCR both deliver it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from fovea.ingest.readers.content import UNSPACED

Box = tuple[float, float, float, float]  # left, bottom, right, top, in the PDF's coordinates

LINE_END_HYPHEN = "\x02"  # stands in until the whole document can say whether it is a real one
GAP = 0.85  # ems of white space that part two pieces; LaTeX leaves 1 between columns

_UNSPACED = re.compile(f"[{UNSPACED}]")


@dataclass(slots=True)  # Not frozen: there is one for each line, and freezing triples their cost.
class Piece:
    """Words on one baseline without a wide gap. Text runs towards `right`, and `y` grows down."""

    text: str
    left: float
    right: float
    y: float
    size: float  # the em, in points
    tabular: bool = False  # several cells of a table row; the geometry is that of the last

    @property
    def width(self) -> float:
        return self.right - self.left

    def level_with(self, other: "Piece") -> bool:
        return abs(self.y - other.y) < 0.55 * max(self.size, other.size)

    def overlaps(self, other: "Piece") -> bool:
        return self.left < other.right and other.left < self.right


class Frame(NamedTuple):
    """A page seen so that text written in the direction (dx, dy) is upright."""

    dx: float
    dy: float
    top: float
    height: float

    @classmethod
    def of(cls, page: Box, dx: float, dy: float) -> "Frame":
        corners = [x * dy - y * dx for x in page[::2] for y in page[1::2]]
        return cls(dx, dy, min(corners), max(corners) - min(corners) or 1.0)

    def extent(self, box: Box) -> tuple[float, float]:
        """Where a box starts and ends along the line."""
        start = box[0] * self.dx + box[1] * self.dy
        end = box[2] * self.dx + box[3] * self.dy
        return (start, end) if start <= end else (end, start)

    def depth(self, x: float, y: float) -> float:
        """How far below the top of the page a point lies."""
        return x * self.dy - y * self.dx - self.top


@dataclass(slots=True)
class Surface:
    """What is written on one page, in the order in which it was drawn."""

    frame: Frame
    pieces: list[Piece] = field(default_factory=list)
    sideways: list[str] = field(default_factory=list)  # lines in any other direction
    ocr: bool = False

    def in_margin(self, piece: Piece) -> bool:
        return not 0.14 < piece.y / self.frame.height < 0.84


def glue(before: str, after: str) -> str:
    """Join a wrapped line to the next."""
    return before + space_between(before, after) + after


def space_between(before: str, after: str) -> str:
    """A line break stands for a space, except inside a word or a script without spaces."""
    if before.endswith(LINE_END_HYPHEN) or (before[-1] in "–—" and before[-2:-1] != " "):
        return ""
    return "" if _UNSPACED.match(before[-1]) and _UNSPACED.match(after) else " "


def rows(pieces: Iterable[Piece]) -> list[list[Piece]]:
    """Pieces by their place alone: from the top down, and each row from the left."""
    found: list[list[Piece]] = []
    for piece in sorted(pieces, key=lambda piece: piece.y):
        if found and found[-1][0].level_with(piece):
            found[-1].append(piece)
        else:
            found.append([piece])
    return [sorted(row, key=lambda piece: piece.left) for row in found]

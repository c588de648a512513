"""Text with a place on a page, as the text layer and OCR both deliver it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from fovea.ingest.parsers.content import UNSPACED

Box = tuple[float, float, float, float]  # left, bottom, right, top, in the PDF's coordinates

LINE_END_HYPHEN = "\x02"  # stands in until the whole document can say whether it is a real one
GAP = 0.85  # ems of white space that part two pieces; LaTeX leaves 1 between columns

_UNSPACED = re.compile(f"[{UNSPACED}]")
OPEN_ADDRESS = re.compile(r"(?:://|www\.|@)\S*$")
_ADDRESS_REST = re.compile(r"[\w%-]+[./_]\w")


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
    sideways: list[list[Piece]] = field(default_factory=list)  # for each other direction
    ocr: bool = False

    def in_margin(self, piece: Piece) -> bool:
        return not 0.15 < piece.y / self.frame.height < 0.8


def glue(before: str, after: str) -> str:
    """Join a wrapped line to the next."""
    return before + space_between(before, after) + after


def space_between(before: str, after: str) -> str:
    """A line break stands for a space, except inside a word or a script without spaces."""
    last = before[-1]
    if last == LINE_END_HYPHEN or (last in "-–—" and before[-2:-1].strip()):
        return ""
    if last in "/@_=" and OPEN_ADDRESS.search(before[-200:]) and _ADDRESS_REST.match(after):
        return ""
    return "" if _UNSPACED.match(last) and _UNSPACED.match(after) else " "


def rows(pieces: Iterable[Piece]) -> list[list[Piece]]:
    """Pieces by their place alone: from the top down, and each row from the left."""
    return list(level_runs(sorted(pieces, key=lambda piece: piece.y)))


def level_runs(pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
    """Pieces that follow each other on one baseline, each run from the left."""
    run: list[Piece] = []
    for piece in pieces:
        if run and not run[0].level_with(piece):
            yield sorted(run, key=lambda piece: piece.left)
            run = []
        run.append(piece)
    if run:
        yield sorted(run, key=lambda piece: piece.left)

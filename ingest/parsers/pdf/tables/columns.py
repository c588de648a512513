"""The columns of an unruled table."""

from collections import Counter
from itertools import pairwise
from statistics import median
from typing import NamedTuple, Self

from fovea.ingest.parsers.pdf.columns import runs_on
from fovea.ingest.parsers.pdf.pieces import Piece
from fovea.ingest.parsers.pdf.tables.cells import Line


class Extent(NamedTuple):
    left: float
    right: float

    def shares(self, left: float, right: float) -> float:
        """How much of a stretch lies in it; below zero, how far away that is."""
        return min(self.right, right) - max(self.left, left)


class Columns:
    """The stretches of the page that cells cover, from the left."""

    def __init__(self, line: list[Piece]) -> None:
        self.extents: list[Extent] = []
        self.style = line[0].style
        self.extend(line)

    @classmethod
    def of(cls, lines: list[list[Piece]], header: int) -> Self:
        """The commonest kind of row has the first say, and the `header` lines the last."""
        body = lines[header:] or lines
        counts = Counter(len(line) for line in body if len(line) > 1)
        ranked = sorted(body, key=lambda line: -counts[len(line)] * len(line))
        columns = cls(ranked[0])
        for line in ranked[1:]:
            if len(line) > 1 or columns.is_stub(line[0]):
                columns.extend(line)
        if header:
            columns._head(lines[header - 1])
        return columns

    def __len__(self) -> int:
        return len(self.extents)

    def under(self, cell: Piece) -> list[int]:
        left, right = cell.left, cell.right
        return [n for n, (start, end) in enumerate(self.extents) if start < right and left < end]

    def nearest(self, cell: Piece) -> int:
        return max(range(len(self)), key=lambda n: self.extents[n].shares(cell.left, cell.right))

    def is_stub(self, cell: Piece) -> bool:
        return cell.left < self.extents[0].right

    def is_label(self, line: list[Piece]) -> bool:
        """Whether a line has one cell, which ends before the second column."""
        short = len(self) > 1 and line[0].right < self.extents[1].left
        return len(line) == 1 and (short or self.is_stub(line[0]))

    def has_gutter(self, left: float, right: float) -> bool:
        return any(a.right < right and left < b.left for a, b in pairwise(self.extents))

    def extend(self, line: list[Piece]) -> None:
        for cell in line:
            match self.under(cell):
                case []:
                    self.extents = sorted([*self.extents, Extent(cell.left, cell.right)])
                case [index]:
                    left, right = self.extents[index]
                    self.extents[index] = Extent(min(left, cell.left), max(right, cell.right))

    def place(self, line: list[Piece]) -> Line:
        if self.is_label(line):
            return {0: line[0]}
        placed: Line = {}
        for cell in line:
            column = 0 if self.is_stub(cell) else self.nearest(cell)
            placed[column] = placed[column].joined(cell) if column in placed else cell
        return placed

    def _head(self, line: list[Piece]) -> None:
        """A heading over nothing is that of an empty column, unless one beside it has none."""
        headed = {index for cell in line for index in self.under(cell)} | {0}
        self.extend(
            [cell for cell in line if not self.under(cell) and self.nearest(cell) in headed]
        )


def prose_column(lines: list[Line], columns: Columns) -> Extent | None:
    """A column whose paragraphs run on with no regard to the rows beside them."""
    stacks = [[line[index] for line in lines if index in line] for index in range(len(columns))]
    paragraphs = list(map(_paragraphs, stacks))
    flowing = [
        len(stack) > 1 and len(found) <= 0.7 * len(stack)
        for stack, found in zip(stacks, paragraphs, strict=True)
    ]
    entries = [stack for stack, flows in zip(stacks, flowing, strict=True) if not flows]
    for extent, found, flows in zip(columns.extents, paragraphs, flowing, strict=True):
        if flows and not any(_keeps_step(found, stack) for stack in entries):
            return extent
    return None


def _paragraphs(stack: list[Piece]) -> list[list[Piece]]:
    if not stack or median(cell.width / cell.size for cell in stack) < 9:
        return [[cell] for cell in stack]
    width = max(cell.width for cell in stack)
    found = [stack[:1]]
    for above, below in pairwise(stack):
        flush = abs(above.right - below.right) < 0.3 * below.size and above.width > 0.95 * width
        full = above.width > 0.7 * width and below.y - above.y < 2.4 * below.size
        if full and (flush or runs_on(above.text, below.text)):
            found[-1].append(below)
        else:
            found.append([below])
    return found


def _keeps_step(paragraphs: list[list[Piece]], entries: list[Piece]) -> bool:
    """Whether most paragraphs have an entry beside them, and few entries stand anywhere else."""
    met = sum(
        any(lines[0].level_with(entry) or lines[-1].level_with(entry) for entry in entries)
        for lines in paragraphs
    )
    starts = sum(not entry.text[0].islower() for entry in entries)
    return met >= max(2, 0.6 * starts, 0.5 * len(paragraphs))

"""Text with a place on a page, as the text layer and OCR both deliver it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from fovea.ingest.parsers.content import UNSPACED

Box = tuple[float, float, float, float]  # left, bottom, right, top, in the PDF's coordinates
Point = tuple[float, float]

LINE_END_HYPHEN = "\x02"  # stands in until the whole document can say whether it is a real one
GAP = 0.85  # ems of white space that part two pieces; LaTeX leaves 1 between columns
BOLD, ITALIC = 1, 2
OMITTED = "\x1a"  # holds the place of a character that is hidden or struck out
DIRECTIONS = ((1, 0), (0, 1), (-1, 0), (0, -1))  # of writing, by quarter turns
TICKED, UNTICKED = "[x]", "[ ]"
RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"

BULLETS = "•◦▪■□●○‣\uf0b7\uf0a7"
CURRENCY = ("$", "€", "£", "¥", "₹", "₩")
FIGURE = re.compile(r"\W{0,4}\d[\d\W]*|[$€£¥]? ?[-–—−]+ ?%?|[$€£¥₹₩]|[nN]/?[aAmM]")  # or none
CAPTION = re.compile(
    r"(?:Fig(?:ure|\.)?|FIG(?:URE|\.)?|Table|TABLE|Chart|Abbildung|Tabelle|图|表) ?"
    r"(?:[A-Z][-.]?)?(?:\d+(?:[-.–]\d+)*[a-z]?|[IVX]+)(?:[.:]? ?$|[.:] | [-–—|] |[—–]| [^\Wa-z\d])"
)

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
    style: int = 0  # BOLD and ITALIC, where all of it is
    apart: bool = False  # It begins a cell or a column, however near the piece before it ends.
    drop: float = 0  # from the first baseline to the last, where it is a whole table or picture

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2

    def joined(self, other: "Piece", space: str = " ") -> "Piece":
        """With the piece that follows it. A mark or a number takes after the words."""
        main = self if len(self.text) >= len(other.text) else other
        style = main.style if min(len(self.text), len(other.text)) < 4 else self.style & other.style
        text, right = self.text + space + other.text, max(self.right, other.right)
        return Piece(text, self.left, right, main.y, main.size, style=style, apart=self.apart)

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

    def view(self, box: Box) -> Box:
        """The left, top, right and bottom of a box."""
        left, right = self.extent(box)
        one, other = self.depth(box[0], box[1]), self.depth(box[2], box[3])
        return (left, one, right, other) if one < other else (left, other, right, one)


def enclose(boxes: Iterable[Box]) -> Box:
    lefts, bottoms, rights, tops = zip(*boxes, strict=True)
    return min(lefts), min(bottoms), max(rights), max(tops)


def around(points: Iterable[Point]) -> Box:
    return enclose((x, y, x, y) for x, y in points)


def intersect(a: Box, b: Box) -> Box:
    return max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])


def overlap(a: Box, b: Box, gap: float = 0) -> bool:
    """Whether two boxes meet, or come nearer than `gap`."""
    return a[0] < b[2] + gap and b[0] < a[2] + gap and a[1] < b[3] + gap and b[1] < a[3] + gap


def holds(box: Box, point: Point) -> bool:
    return box[0] <= point[0] <= box[2] and box[1] <= point[1] <= box[3]


def centre(box: Box) -> Point:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def area(box: Box) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def clusters(boxes: Iterable[Box], gap: float) -> list[Box]:
    """A box around each group of boxes that come nearer to one another than `gap`."""
    found: list[Box] = []
    for box in boxes:
        while met := [other for other in found if overlap(box, other, gap)]:
            found = [other for other in found if other not in met]
            box = enclose([box, *met])
        found.append(box)
    return found


def hyphenated(line: str) -> str:
    """Mark a hyphen that ends a line. PDFium does so only where it draws the next line next."""
    return line[:-1] + LINE_END_HYPHEN if line[-1] in "-\u2010" and line[-2:-1].isalpha() else line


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

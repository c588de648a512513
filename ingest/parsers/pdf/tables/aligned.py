"""Tables that are known by their cells standing under one another.

The fullest line is a seed. The table grows from it, up and down, for as long as lines leave the
gutters between its columns free.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise, product
from statistics import median

from fovea.ingest.parsers.pdf.pieces import BULLETS, CAPTION, FIGURE, Piece, rows
from fovea.ingest.parsers.pdf.rules import Rules
from fovea.ingest.parsers.pdf.tables.cells import Line, Table, cells_of, fold, is_amount
from fovea.ingest.parsers.pdf.tables.columns import Columns, prose_column
from fovea.ingest.parsers.pdf.tables.header import header_height, headings

Cells = list[Piece]  # of one baseline

_MARKER = re.compile(
    r"(?:(?:Item|Section|Article|Clause|Rule|Part|Note|Step|§) ?)?"
    r"[(\[]?(?:\d{1,3}[A-Za-z]?|[A-Za-z]|[ivxIVX]{2,5})(?:\.\d+)*[.):\]]?|\W",
)
_FARTHEST = 3.4  # ems from one line to the next: a blank row may stand between them
_MOST_LABELS = 4  # lines in a row with nothing beside them


def aligned_tables(pieces: list[Piece], rules: Rules) -> Iterator[Table]:
    pairs = [(row, cells) for row in rows(pieces) if (cells := cells_of(row))]
    lines = [cells for _, cells in pairs]
    seeds = [index for index, line in enumerate(lines) if _is_row(line)]
    seeds.sort(key=lambda index: (-_amounts(lines[index]), -len(lines[index])))
    taken: set[int] = set()
    tried: set[int] = set()
    for seed in seeds:
        if seed in tried:
            continue
        span = _trim(lines, _grow(lines, seed, taken))
        tried.update(span)
        block = lines[span.start : span.stop]
        if sum(map(_is_row, block)) < 2:
            continue
        inside = [piece for index in span for piece in pairs[index][0]]
        height = header_height(block, rules)
        columns = Columns.of(block, height)
        body = [columns.place(line) for line in block[height:]]
        if prose := prose_column([columns.place(line) for line in block], columns):
            taken.update(span)  # It is a column of the page, with perhaps a table beside it.
            yield from aligned_tables([p for p in inside if p.right < prose.left], rules)
            yield from aligned_tables([p for p in inside if p.left > prose.right], rules)
        elif _is_table(block, body, columns):
            taken.update(span)
            head = headings(block[:height], columns, rules)
            yield Table(inside, [head, *fold(body, len(columns), rules)])


def _is_row(line: Cells) -> bool:
    """Whether it has several cells, and is not an item of a list or a clause with its number."""
    if len(line) < 2:
        return False
    return bool(FIGURE.fullmatch(line[-1].text)) or not all(
        _MARKER.fullmatch(cell.text) for cell in line[:-1]
    )


def _amounts(line: Cells) -> int:
    return sum(map(is_amount, line[1:]))


def _grow(lines: list[Cells], seed: int, taken: set[int]) -> range:
    columns = Columns(lines[seed])
    size = median(cell.size for cell in lines[seed])
    numeric = _amounts(lines[seed]) > 0
    ends = []
    for direction in (1, -1):
        index, labels, headed = seed, 0, False
        while 0 <= (following := index + direction) < len(lines) and following not in taken:
            line = lines[following]
            step = abs(line[0].y - lines[index][0].y) / size
            if step > _FARTHEST or line[0].size > 1.3 * size or CAPTION.match(line[0].text):
                break
            label = columns.is_label(line)
            heading = numeric and not label and _is_heading(line, columns)
            if direction > 0 and heading and step > 1.6:
                break  # The next table begins.
            if headed and (label or step > 2.3 or _amounts(line)):
                break
            labels = labels + 1 if label else 0
            if labels > _MOST_LABELS or not _fits(line, columns, heading and direction < 0):
                break
            if _is_row(line) and not heading:
                columns.extend(line)
            headed |= heading and direction < 0 and len(line) > 1
            index = following
        ends.append(index)
    return range(ends[1], ends[0] + 1)


def _is_heading(line: Cells, columns: Columns) -> bool:
    """Whether a line of a table of figures has only words or years where the figures stand."""
    if any(map(is_amount, line)):
        return False
    if not columns.is_stub(line[0]):
        return True
    return len(line) > 2 and all(cell.text[-4:].isdecimal() for cell in line[1:])


def _fits(line: Cells, columns: Columns, heading: bool) -> bool:
    spans = [columns.under(cell) for cell in line]
    if heading or all(len(span) < 2 for span in spans):
        return True
    if _is_row(line):
        return any(columns.has_gutter(a.right, b.left) for a, b in pairwise(line))
    return (
        len(line) == 1
        and spans[0][0] == 0
        and len(columns) - 1 not in spans[0]
        and (line[0].text.endswith(":") or line[0].style != columns.style)
    )


def _trim(lines: list[Cells], span: range) -> range:
    """Lone lines at the ends stay out, unless they are headings or the rest of a cell."""
    whole = [index for index in span if _is_row(lines[index])]
    start, stop = whole[0], whole[-1] + 1
    stub = min((lines[index][0] for index in whole), key=lambda cell: cell.left)

    def step(index: int) -> float:
        return (lines[index][0].y - lines[index - 1][0].y) / lines[index][0].size

    while start > span.start:
        line, below = lines[start - 1], lines[start]
        wraps = step(start) < 0.85 or (step(start) < 1.4 and below[0].text[0].islower())
        heads = line[0].left > stub.right and step(start) < 2.1 and line[-1].text[-1] not in ".:"
        if not (heads or (wraps and len(line) == 1 and line[0].right < below[-1].left)):
            break
        start -= 1
    while stop < span.stop:
        first = lines[stop][0]
        if not (step(stop) < 0.85 or _amounts([stub, first])) and not (
            step(stop) < 1.45 and (first.text[0].islower() or first.left > stub.right)
        ):
            break
        stop += 1
    return range(start, stop)


def _is_table(block: list[Cells], body: list[Line], columns: Columns) -> bool:
    whole = [line for line in block if _is_row(line)]
    if len(columns) < 2 or not body:
        return False
    if sum(line[-1].text[0] in BULLETS for line in whole) > len(whole) / 2:
        return False  # lists side by side
    amounts = sum(map(_amounts, whole))
    if len(whole) == 2 and amounts > 1 and len(whole[0]) > 1 < len(whole[1]) - 1:
        return True
    if len(whole) == 2 and len(whole[0]) == len(whole[1]) == len(columns) > 2:
        wide = all(b.left - a.right > 2 * b.size for line in whole for a, b in pairwise(line))
        if wide and all(a.overlaps(b) for a, b in zip(*whole, strict=True)):
            return True
    if amounts < 2:
        labels = sum(set(line) == {0} for line in body)
        gaps = [max((b.left - a.right) / b.size for a, b in pairwise(line)) for line in whole]
        if len(whole) + len(columns) < 5 or labels > len(whole) or median(gaps) < 1:
            return False
    placed = [columns.place(line) for line in whole]
    crowded = sum(len(a) < len(b) for a, b in zip(placed, whole, strict=True))
    uneven = sum(abs(line[0].y - line[-1].y) > 0.15 * line[0].size for line in whole)
    if crowded > 0.3 * len(whole) or (amounts < len(whole) / 2 and uneven > 0.4 * len(whole)):
        return False
    edges = Counter(key for line in placed for item in line.items() for key in _edges(*item))
    aligned = [
        any(edges[key] > 1 for key in _edges(*item)) for line in placed for item in line.items()
    ]
    return sum(aligned) >= 0.7 * len(aligned)


def _edges(column: int, cell: Piece) -> set[tuple[int, int, float, int]]:
    """Its left, middle and right, coarsely, so that cells that are aligned have one in common."""
    grains = (1.5, 4) if FIGURE.fullmatch(cell.text) else (1.5,)
    places = enumerate((cell.left, cell.middle, cell.right))
    return {
        (column, side, grain, int(x / grain + half))
        for (side, x), grain, half in product(places, grains, (0, 0.5))
    }

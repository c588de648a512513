"""Tables whose cells are boxed in by rules."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise, product
from typing import NamedTuple

from fovea.ingest.parsers.pdf.pieces import FIGURE, Piece, rows
from fovea.ingest.parsers.pdf.rules import SNAP, Rule, Rules
from fovea.ingest.parsers.pdf.tables.cells import Line, Table, cells_of, fold, is_amount, text_of

_MOST_RULES = 600  # A page with more is a drawing.
_LONGEST_REPEAT = 80  # characters of a merged cell that are given again in each place it covers


class _Cell(NamedTuple):
    """The places of the grid that one box covers."""

    rows: range
    columns: range


def ruled_tables(pieces: list[Piece], rules: Rules) -> Iterator[Table]:
    if len(rules.level) + len(rules.upright) > _MOST_RULES:
        return
    for grid in _grids(rules):
        inside = [piece for piece in pieces if grid.holds(piece)]
        if inside and (found := grid.read(inside)):
            yield Table(inside, found)
            pieces = [piece for piece in pieces if not grid.holds(piece)]


def _grids(rules: Rules) -> Iterator["_Grid"]:
    """One for each set of rules that touch."""
    groups: list[tuple[set[Rule], list[Rule]]] = []
    for upright in rules.upright:
        level = {rule for rule in rules.level if _meet(rule, upright) and _meet(upright, rule)}
        touched = [group for group in groups if group[0] & level]
        groups = [group for group in groups if not group[0] & level]
        uprights = [upright, *(rule for group in touched for rule in group[1])]
        groups.append((level.union(*(group[0] for group in touched)), uprights))
    for level, uprights in groups:
        if len(level) > 1:
            yield _Grid(Rules(sorted(level), sorted(uprights)))


def _meet(rule: Rule, other: Rule) -> bool:
    return rule.start - SNAP <= other.at <= rule.end + SNAP


def _edges(across: list[Rule], along: list[Rule]) -> list[float]:
    """Where the grid is cut: at a rule, which may be doubled, or where rules end in the open."""
    ends = Counter(round(end) for rule in along for end in (rule.start, rule.end))
    open_ends = [end for end, count in ends.items() if count > 1 or end in (min(ends), max(ends))]
    edges: list[float] = []
    for place in sorted([*open_ends, *(rule.at for rule in across)]):
        if not edges or place - edges[-1] > 2 * SNAP:
            edges.append(place)
    return edges


class _Grid:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._xs, self._ys = _edges(rules.upright, rules.level), _edges(rules.level, rules.upright)

    def holds(self, piece: Piece) -> bool:
        return self._xs[0] < piece.middle < self._xs[-1] and self._ys[0] < piece.y < self._ys[-1]

    def read(self, pieces: list[Piece]) -> list[list[str]]:
        """The rows, or none if the rules are those of a form, a chart or a page's frame."""
        boxes = self._boxes()
        inside: defaultdict[_Cell, list[Piece]] = defaultdict(list)
        for piece in pieces:
            row = max(bisect_left(self._ys, piece.y - 0.3 * piece.size) - 1, 0)
            inside[boxes[row, bisect_right(self._xs, piece.middle) - 1]].append(piece)
        lines = {
            cell: [*filter(None, map(cells_of, rows(found)))] for cell, found in inside.items()
        }
        columns = sorted({cell.columns[0] for cell in lines})
        bands = sorted({cell.rows[0] for cell in lines})
        if not _is_table(lines, len(bands), len(columns)):
            return []
        found: list[list[str]] = []
        heading: list[_Cell] = []  # the cells of the last band, while that heads the table
        for band in bands:
            cells = [boxes[band, column] for column in columns]
            texts = _texts(cells, band, lines)
            if len(set(cells)) == 1:
                title = [texts[0], *[""] * (len(cells) - 1)]
                found.append(title if any(len(row) > 1 for row in found) else title[:1])
            elif len(stacked := _stacked(cells, band, lines, len(bands))) > 1:
                found += fold(stacked, len(cells), Rules())
            elif heading and _is_subheading(heading, cells, lines):
                found[-1] = [
                    above if cell.rows[0] < band else f"{above} {text}".strip()
                    for above, text, cell in zip(found[-1], texts, cells, strict=True)
                ]
            else:
                found.append(texts)
            heading = cells if sum(len(row) > 1 for row in found) == 1 else []
        return found

    def _boxes(self) -> dict[tuple[int, int], _Cell]:
        """For each place of the grid, the cell that covers it."""
        walls = _barriers(self._rules.upright, self._xs, self._ys)
        floors = _barriers(self._rules.level, self._ys, self._xs)
        height, width = len(self._ys) - 1, len(self._xs) - 1
        boxes: dict[tuple[int, int], _Cell] = {}
        for row, column in product(range(height), range(width)):
            if (row, column) in boxes:
                continue
            right, bottom = column + 1, row + 1
            while right < width and (right, row) not in walls and (row, right) not in boxes:
                right += 1
            across = range(column, right)
            while bottom < height and not (
                any((bottom, c) in floors for c in across)
                or any((c, bottom) in walls for c in across[1:])
            ):
                bottom += 1
            cell = _Cell(range(row, bottom), across)
            boxes.update(dict.fromkeys(product(*cell), cell))
        return boxes


def _barriers(rules: list[Rule], edges: list[float], others: list[float]) -> set[tuple[int, int]]:
    """Each edge with each stretch of it that is ruled, both by index."""
    middles = [(start + end) / 2 for start, end in pairwise(others)]
    return {
        (bisect_right(edges, rule.at) - 1, stretch)
        for rule in rules
        for stretch in range(bisect_left(middles, rule.start), bisect_right(middles, rule.end))
    }


def _flat(lines: Iterable[list[Piece]]) -> list[Piece]:
    return [piece for line in lines for piece in line]


def _is_table(lines: dict[_Cell, list[list[Piece]]], bands: int, columns: int) -> bool:
    if min(bands, columns) < 2 or len(lines) < max(3, 0.2 * bands * columns):
        return False
    sizes = {cell: sum(len(piece.text) for piece in _flat(found)) for cell, found in lines.items()}
    gapped = [cell for cell, found in lines.items() if sum(map(_has_cells, found)) > len(found) / 4]
    if sum(sizes[cell] for cell in gapped) > 0.25 * sum(sizes.values()):
        return False  # Only some of the columns are ruled.
    prose = [cell for cell, found in lines.items() if len(found) > 20 and _is_wordy(found)]
    return len(prose) < 2 or bands > 3


def _is_subheading(
    above: list[_Cell], cells: list[_Cell], lines: dict[_Cell, list[list[Piece]]]
) -> bool:
    """Whether a band divides the headings above it, and is no row of the body."""
    pairs = zip(pairwise(above), pairwise(cells), strict=True)
    pieces = [piece for cell in cells for piece in _flat(lines.get(cell, []))]
    if not any(a == b and c != d for (a, b), (c, d) in pairs) or any(map(is_amount, pieces)):
        return False
    spanned = set(above) & set(cells) or above[0] not in lines
    return bool(spanned) or all(piece.style for piece in pieces)


def _has_cells(line: list[Piece]) -> bool:
    gaps = [b.left - a.right > b.size for a, b in pairwise(line)]
    return any(gaps) and (len(line) > 2 or bool(FIGURE.fullmatch(line[-1].text)))


def _is_wordy(lines: list[list[Piece]]) -> bool:
    return sum(piece.width / piece.size for piece in _flat(lines)) > 12 * len(lines)


def _texts(cells: list[_Cell], band: int, lines: dict[_Cell, list[list[Piece]]]) -> list[str]:
    texts = []
    for cell, places in groupby(cells):
        text = text_of(_flat(lines.get(cell, [])))
        brief = cell.rows[0] < band and len(text) > _LONGEST_REPEAT
        texts.append(text[:_LONGEST_REPEAT].rsplit(" ", 1)[0] + " …" if brief else text)
        texts += [text if len(text) <= _LONGEST_REPEAT else ""] * (len(list(places)) - 1)
    return texts


def _stacked(
    cells: list[_Cell], band: int, lines: dict[_Cell, list[list[Piece]]], bands: int
) -> list[Line]:
    """The lines of a band that holds several rows with no rule between them, or none."""
    if any(cell.rows[0] < band or len(cell.rows) > 1 for cell in cells if cell in lines):
        return []
    owners = {id(p): cells.index(cell) for cell in cells for p in _flat(lines.get(cell, []))}
    found: list[Line] = []
    for row in rows(piece for cell in set(cells) for piece in _flat(lines.get(cell, []))):
        line: Line = {}
        for piece in row:
            column = owners[id(piece)]
            line[column] = line[column].joined(piece) if column in line else piece
        found.append(line)
    whole = [line for line in found if len(line) > 1 and min(line) == min(owners.values())]
    amounts = sum(any(map(is_amount, list(line.values())[1:])) for line in whole)
    full = sum(len(line) == len(cells) > 2 for line in whole)
    starts = not any(line[min(line)].text[0].islower() for line in whole)
    body = band and bands <= 3 and starts and (len(whole) > 3 or full > 1)
    return found if amounts > 1 or body else []

"""The lines that head an unruled table, as one full heading for each column."""

from itertools import pairwise

from fovea.ingest.parsers.pdf.pieces import Piece
from fovea.ingest.parsers.pdf.rules import Rules
from fovea.ingest.parsers.pdf.tables.cells import is_amount, text_of
from fovea.ingest.parsers.pdf.tables.columns import Columns

_TALLEST = 10  # lines


def header_height(lines: list[list[Piece]], rules: Rules) -> int:
    """How many of the lines are headings."""
    stub = min((line[0] for line in lines if len(line) > 1), key=lambda cell: cell.left)
    edge = max(line[0].right for line in lines if len(line) > 1 and line[0].left < stub.right)
    values = min(line[line[0].left < edge].left for line in lines if len(line) > 1)
    figures = any(is_amount(cell) for line in lines for cell in line[1:])
    labelled = False  # whether the first column has had its heading
    for index, line in enumerate(lines[:_TALLEST]):
        has_stub = line[0].left < edge or (len(line) == 1 and line[0].right < values)
        if any(map(is_amount, line[has_stub:])) or (has_stub and len(line) == 1):
            return index
        if labelled and not _goes_on(lines[index - 1], line, lines[-1], has_stub, rules):
            alike = index == 1 and lines[0][-1].style == line[-1].style
            return 0 if alike and not figures else index
        if has_stub and index and _is_underlined(lines[index - 1], line, rules):
            return index
        labelled |= has_stub
    return 1


def _is_underlined(above: list[Piece], line: list[Piece], rules: Rules) -> bool:
    """Whether each heading has a rule under it that spans no two cells of the next line."""
    under = [rules.between(cell.y, line[0].y - 0.5 * cell.size, cell.middle) for cell in above]
    return all(under) and len(above) >= len(line) - 1 and above[-1].style != line[-1].style


def _goes_on(
    above: list[Piece], line: list[Piece], last: list[Piece], has_stub: bool, rules: Rules
) -> bool:
    if line[0].y - above[0].y > 1.8 * line[0].size:
        return False
    if above[-1].style == line[-1].style != last[-1].style:
        return True
    if rules.between(above[0].y, line[0].y - 0.5 * line[0].size, above[0].middle):
        return False
    return not has_stub or all(cell.text[0] == "(" for cell in line[1:])


def headings(lines: list[list[Piece]], columns: Columns, rules: Rules) -> list[str]:
    """A heading that spans several columns is repeated in each."""
    stacks: list[list[Piece]] = [[] for _ in columns.extents]
    for line in reversed(lines):
        below = [text_of(stack) for stack in stacks]
        owners = [columns.nearest(cell) for cell in line]
        for position, cell in enumerate(line):
            span = _span(position, line, below, columns, rules) if any(below) else []
            others = set(owners[:position] + owners[position + 1 :])
            span = [n for n in span or columns.under(cell) if n and n not in others]
            for column in {owners[position], *span}:
                beside = sum(earlier.level_with(cell) for earlier in stacks[column])
                stacks[column].insert(beside, cell)
    return [text_of(stack) for stack in stacks]


def _span(
    position: int, line: list[Piece], below: list[str], columns: Columns, rules: Rules
) -> list[int]:
    """The columns under an upper heading: by its rule, by a pattern below, or by its middle."""
    cell = line[position]
    middles = [(left + right) / 2 for left, right in columns.extents]
    for rule in rules.between(cell.y, cell.y + cell.size, cell.middle):
        if sum(rule.covers(other.middle) for other in line) == 1 and not rule.covers(middles[0]):
            return [index for index, middle in enumerate(middles) if rule.covers(middle)]
    groups = [other for other in line if not columns.is_stub(other)]
    if cell not in groups:
        return []
    values = below[1:]
    size = len(values) // len(groups)
    if len(groups) > 1 and size > 1 and values == values[:size] * len(groups):
        return [1 + size * groups.index(cell) + offset for offset in range(size)]
    dated = len(groups) == 1 and all(text[-4:].isdecimal() for text in values)
    repeated = len(groups) > 1 and all(values.count(below[n]) > 1 for n in columns.under(cell))
    if len(columns.under(cell)) == 1 and not (
        dated or (repeated and 2 * len(groups) <= len(values))
    ):
        return []
    borders = [(a.middle + b.middle) / 2 for a, b in pairwise(groups)]
    index = groups.index(cell)
    left, right = [columns.extents[0].right, *borders, float("inf")][index : index + 2]
    reach = min(cell.middle - max(left, columns.extents[1].left), right - cell.middle)
    reach = min(reach, columns.extents[-1].right - cell.middle) + cell.size
    return [index for index, middle in enumerate(middles) if abs(middle - cell.middle) < reach]

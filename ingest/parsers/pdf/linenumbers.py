"""Pleadings, transcripts and manuscripts count their lines, in the middle of sentences."""

from collections.abc import Iterator
from itertools import pairwise

from fovea.ingest.parsers.pdf.columns import share_running_on
from fovea.ingest.parsers.pdf.pieces import Piece, rows
from fovea.ingest.parsers.pdf.surface import Surface

_FULL_PAGE = 15  # numbered lines, which need no other sign of what they are


def remove_line_numbers(page: Surface) -> None:
    numbers = [piece for piece in page.pieces if piece.text.isdecimal() and len(piece.text) < 6]
    if not numbers or page.form:
        return
    words = [piece for piece in page.pieces if not piece.text.isdecimal()]
    taken = {
        id(number)
        for column in _columns(numbers)
        for run in _counting(column)
        if _numbers_lines(run, words)
        for number in run
    }
    page.pieces = [piece for piece in page.pieces if id(piece) not in taken]


def _columns(numbers: list[Piece]) -> Iterator[list[Piece]]:
    """Numbers that stand under one another, from the top."""
    column: list[Piece] = []
    for number in sorted(numbers, key=lambda piece: piece.left):
        if column and number.left > column[0].right + 0.3 * number.size:
            yield sorted(column, key=lambda piece: piece.y)
            column = []
        column.append(number)
    yield sorted(column, key=lambda piece: piece.y)


def _counting(column: list[Piece]) -> Iterator[list[Piece]]:
    """The runs of a column that go up in equal steps. A page's number may stand in it too."""
    run = column[:1]
    for above, below in pairwise(column):
        step = int(below.text) - int(above.text)
        if step in (1, 2, 3, 4, 5, 10) and (len(run) < 2 or step == _step(run)):
            run.append(below)
        else:
            yield run
            run = [below]
    yield run


def _step(run: list[Piece]) -> int:
    return int(run[1].text) - int(run[0].text) if run[1:] else 5


def _numbers_lines(run: list[Piece], words: list[Piece]) -> bool:
    first, last, step = run[0], run[-1], _step(run)
    if step > 1 and int(first.text) % step:
        return False
    reach = first.size * (0.6 if run[1:] else 8)
    beside = [piece for piece in words if first.y - reach < piece.y < last.y + reach]
    if not beside or any(piece.overlaps(last) for piece in beside):
        return False
    in_left_margin = all(last.right < piece.left for piece in beside)
    if step == 1 and len(run) >= _FULL_PAGE and in_left_margin:
        # With more beside them, they number the rows of a table; with many more lines, paragraphs.
        return len(beside) < 1.8 * len(run) or _is_prose(run, beside, step)
    return (len(run) > 3 or step > 1) and _is_prose(run, beside, step)


def _is_prose(run: list[Piece], beside: list[Piece], step: int) -> bool:
    """Whether sentences run on past the numbers, with as many lines between as they count."""
    number = run[0]

    def distance(piece: Piece) -> float:
        return max(piece.left - number.right, number.left - piece.right)

    nearest = min(beside, key=distance)
    lines = [min(row, key=distance) for row in rows(p for p in beside if p.overlaps(nearest))]
    wide = sum(line.width > 12 * line.size for line in lines) > len(lines) / 2
    if not wide or share_running_on(lines) < 0.3:
        return False
    if len(run) == 1:  # The last page may have one alone, in the middle of a sentence.
        level = [line for line in lines if line.level_with(number)]
        return bool(level) and level[0].text[0].islower() and number.size <= level[0].size
    counted = step * (len(run) - 1) + 1
    return 0.6 * counted <= len(lines) <= 1.2 * counted + 1

"""Columns of prose that were drawn, or recognised, row by row across the page."""

from itertools import pairwise
from statistics import median

from fovea.ingest.parsers.pdf.pieces import Piece


def unweave(pieces: list[Piece]) -> list[Piece]:
    """Put each column of prose before the next. The rows of a table stay as they are."""
    ordered: list[Piece] = []
    placed = 0  # Pieces before this one are in `ordered`.
    refused: dict[int, int] = {}  # from a gutter to the end of the stretch that is no prose
    for index, (before, after) in enumerate(pairwise(pieces)):
        if index < placed or after.left < before.right or after.width < 7 * after.size:
            continue
        if abs(after.y - before.y) > 1.5 * after.size or index < refused.get(int(after.left), 0):
            continue
        # The line on the right may be indented, or the one on the left may end short.
        insets = (min(1.5 * after.size, (after.left - before.right) / 2), 0.2 * after.size)
        stretches = {
            after.left - x: _stretch(pieces, index, after.left - x, placed) for x in insets
        }
        gutter = max(stretches, key=lambda x: stretches[x][1] - stretches[x][0])
        start, end = stretches[gutter]
        left = [piece for piece in pieces[start:end] if piece.left < gutter]
        right = [piece for piece in pieces[start:end] if piece.left >= gutter]
        if _are_columns(left, right):
            ordered += pieces[placed:start] + unweave(left) + unweave(right)
            placed = end
        else:
            refused[int(after.left)] = end
    return ordered + pieces[placed:]


def runs_on(before: str, after: str) -> bool:
    """Whether a sentence plainly goes on from one line to the next."""
    return after[0].islower() and before[-1] not in ".!?:;"


def share_running_on(lines: list[Piece]) -> float:
    pairs = [runs_on(above.text, below.text) for above, below in pairwise(lines)]
    return sum(pairs) / len(pairs) if pairs else 0.0


def _stretch(pieces: list[Piece], index: int, gutter: float, floor: int) -> tuple[int, int]:
    """The pieces around `index` that go down the page and leave the gutter free."""

    def follows(earlier: Piece, later: Piece) -> bool:
        crossed = earlier.left < gutter < earlier.right or later.left < gutter < later.right
        return not crossed and -0.8 * later.size < later.y - earlier.y < 4 * later.size

    start, end = index, index + 2
    while start > floor and follows(pieces[start - 1], pieces[start]):
        start -= 1
    while end < len(pieces) and follows(pieces[end - 1], pieces[end]):
        end += 1
    return start, end


def _are_columns(left: list[Piece], right: list[Piece]) -> bool:
    # Of three columns, judge the two at this gutter.
    near_left = [a for a, b in pairwise(left) if b.left < a.right] + left[-1:]
    near_right = right[:1] + [b for a, b in pairwise(right) if b.left < a.right]
    sides = (near_left, near_right)
    if len(left) > 1.3 * len(near_left) or min(map(len, sides)) < 2:
        return False
    widths = [median(piece.width / piece.size for piece in side) for side in sides]
    if min(widths) < 7 or min(widths) < 0.5 * max(widths):
        return False
    if min(map(share_running_on, sides)) >= 0.3:
        return True
    # Scripts without capitals give no such sign, but their lines fill the column.
    return min(widths) > 12 and all(len(side) >= 5 and _is_flush(side) for side in sides)


def _is_flush(lines: list[Piece]) -> bool:
    edge = max(line.right for line in lines)
    return median((edge - line.right) / line.size for line in lines) < 1.5

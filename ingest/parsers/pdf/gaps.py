"""Whether a gap of under an em is a wide space, or parts two cells or columns."""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

from fovea.ingest.parsers.pdf.pieces import FIGURE, GAP, Piece
from fovea.ingest.parsers.pdf.rules import Rules

_ALIGNED = 4  # lines with an edge in one place, which chance does not give


def close_gaps(pieces: list[Piece], rules: Rules) -> list[Piece]:
    """Join the pieces that only a space parts, and mark the other near ones as `apart`."""
    lefts: defaultdict[int, list[Piece]] = defaultdict(list)
    for piece in pieces:
        lefts[round(piece.left)].append(piece)
    joined = pieces[:1]
    for before, after in pairwise(pieces):
        gap = (after.left - before.right) / after.size
        if not (0 < gap < GAP and before.level_with(after)):
            joined.append(after)
        elif (
            rules.walls(before.right - 1, after.left + 1, after.y - 0.3 * after.size)
            or (gap > 0.3 and _parts_cells(before, after, gap))
            or (gap > 0.3 and _is_gutter(before, after, lefts[round(after.left)]))
        ):
            joined.append(replace(after, apart=True))
        elif gap > 0.3 and abs(before.y - after.y) < 0.1 * after.size:
            joined[-1] = joined[-1].joined(after)
        else:
            joined.append(after)
    return joined


def _parts_cells(before: Piece, after: Piece, gap: float) -> bool:
    if before.text[-1] in ",;" or (before.text[-1] in ".:!?" and not before.text[-2:-1].isdigit()):
        return False
    if FIGURE.fullmatch(before.text) and FIGURE.fullmatch(after.text):
        return not _is_a_typewriters_space(before, after)
    return gap > 0.6 and (" " in before.text or " " in after.text)  # Those spaces are narrower.


def _is_gutter(before: Piece, after: Piece, aligned: list[Piece]) -> bool:
    near = sum(abs(piece.y - after.y) < 1.2 * _ALIGNED * after.size for piece in aligned)
    return near >= _ALIGNED and not _is_a_typewriters_space(before, after)


def _is_a_typewriters_space(before: Piece, after: Piece) -> bool:
    gap = after.left - before.right
    return all(abs(piece.width / len(piece.text) - gap) < 0.03 * gap for piece in (before, after))

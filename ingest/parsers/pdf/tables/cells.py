"""What ruled and unruled tables share: cells from pieces, and rows from wrapped lines."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from statistics import median

from fovea.ingest.parsers.pdf.pieces import BOLD, BULLETS, CURRENCY, FIGURE, Piece, glue, hyphenated
from fovea.ingest.parsers.pdf.rules import Rules

Line = dict[int, Piece]  # what stands on one baseline, by column

_YEAR = re.compile(r"(?:19|20)\d\d(?: ?[-–/] ?\d{2,4})?(?: ?\(\w\))?|\(\d\)")
_LOOSE_SIGN = re.compile(rf"(?<=^[{''.join(CURRENCY)}]) | (?=%)")
_SUFFIX = re.compile(r"[%)*†‡]+")
_OPEN_END = re.compile(r"(?:[,&/\x02-]|\b(?:and|or|of|the|for|to|in|on|from|by|with))$")


@dataclass(frozen=True, slots=True)
class Table:
    pieces: list[Piece]
    rows: list[list[str]]


def cells_of(row: list[Piece]) -> list[Piece]:
    """One baseline's pieces, with signs joined to their figures and without dot leaders."""
    if len(row) == 1 and not row[0].text.endswith((". .", "..")):
        return row
    cells: list[Piece] = []
    for piece in row:
        text = piece.text.rstrip(". …")
        if piece.text[len(text) :] not in ("", ".") or not text:  # dot leaders
            if not text:
                continue
            width = min(piece.width, 0.5 * piece.size * len(text))
            piece = replace(piece, text=text, right=piece.left + width)
        if not cells:
            cells.append(piece)
            continue
        last = cells[-1]
        gap = (piece.left - last.right) / last.size
        signed = last.text in CURRENCY and piece.text not in CURRENCY and FIGURE.match(piece.text)
        if signed or (_SUFFIX.fullmatch(piece.text) and gap < 1.5 and FIGURE.fullmatch(last.text)):
            cells[-1] = last.joined(piece, "")
        elif (gap < 0.45 and not piece.apart) or (last.text in BULLETS and gap < 3):
            cells[-1] = last.joined(piece, " " if gap > 0.1 or piece.size < last.size else "")
        else:
            cells.append(piece)
    return cells


def is_amount(cell: Piece) -> bool:
    """A figure, other than a year or a note's number, which may head a column."""
    return bool(FIGURE.fullmatch(cell.text)) and not _YEAR.fullmatch(cell.text)


def text_of(lines: Iterable[Piece]) -> str:
    """A cell's lines as one."""
    texts = [hyphenated(line.text) for line in lines]
    text = reduce(glue, texts) if texts else ""
    return _LOOSE_SIGN.sub("", text) if FIGURE.fullmatch(text) else text


def depth(line: Line) -> float:
    return max(line.values(), key=lambda cell: cell.size).y


def fold(lines: list[Line], count: int, rules: Rules) -> list[list[str]]:
    """Rows of `count` cells from lines, of which some only carry on the cells above."""
    steps = [depth(b) - depth(a) for a, b in pairwise(lines) if 0 in b and len(b) > 1]
    whole = [line for line in lines if len(line) > 1]
    pitch = median(steps or [depth(b) - depth(a) for a, b in pairwise(whole)] or [0.0])
    widths = [max((line[c].width for line in lines if c in line), default=0) for c in range(count)]
    rows: list[list[Line]] = []
    for line in lines:
        if rows and _carries_on(rows[-1], line, pitch, widths, rules):
            rows[-1].append(line)
        else:
            rows.append([line])
    texts = [[text_of(line[c] for line in row if c in line) for c in range(count)] for row in rows]
    _repeat_tall_cells(texts, rows, rules)
    return texts


def _repeat_tall_cells(texts: list[list[str]], rows: list[list[Line]], rules: Rules) -> None:
    """Where a rule parts each row from the next, one that spares a column passes a tall cell."""
    cells = [(c, cell) for row in rows for line in row for c, cell in line.items()]
    middles = {column: cell.middle for column, cell in cells}
    depths = [depth(max(row, key=len)) for row in rows]
    parted = [
        {column for column, x in middles.items() if rules.between(above, below, x)}
        for above, below in pairwise(depths)
    ]
    if not all(parted):
        return
    for column in set().union(*parted):
        cuts = [0, *(n for n, found in enumerate(parted, 1) if column in found), len(rows)]
        for start, stop in pairwise(cuts):
            filled = [row[column] for row in texts[start:stop] if row[column]]
            for row in texts[start:stop] if len(filled) == 1 else ():
                row[column] = filled[0]


def _carries_on(
    row: list[Line], line: Line, pitch: float, widths: list[float], rules: Rules
) -> bool:
    above = {column: cell for earlier in row for column, cell in earlier.items()}
    pairs = [
        (above[column], cell, widths[column]) for column, cell in line.items() if column in above
    ]
    first = next(iter(line.values()))
    step = depth(line) - depth(row[-1])
    if any(FIGURE.fullmatch(a.text) and FIGURE.fullmatch(b.text) for a, b, _ in pairs):
        return False
    if (
        rules.between(
            depth(row[-1]) + 0.22 * first.size, depth(line) - 0.6 * first.size, first.middle
        )
        and 0 in line
    ):
        return False
    if step < 0.85 * first.size or (not pairs and step < 0.55 * pitch):
        return True  # Cells of different heights are centred on their row.
    if not pairs or any(is_amount(b) and a.width < 12 * a.size for a, b, _ in pairs):
        return False
    whole = len(pairs) == len(above) == len(line) > 1  # Both are rows, to look at.
    if whole and all(_is_glossed(a.text, b.text) for a, b, _ in pairs):
        return step < 2 * first.size
    if 0 not in line and len(pairs) == len(line):
        prose = all(width > 12 * b.size and a.style == b.style for a, b, width in pairs)
        return prose or (step < 1.5 * first.size and not first.style & ~pairs[0][0].style & BOLD)
    if step > 1.5 * first.size or above.get(0, first).text.endswith(":"):
        return False
    if any(_is_mid_sentence(*pair, step < 0.9 * pitch) for pair in pairs):
        return True
    if whole:
        return step < 0.8 * pitch and all(_wraps(*pair, True) for pair in pairs)
    long_label = set(above) == {0} and above[0].width > 25 * first.size
    return all(_wraps(*pair, long_label or step < 0.9 * pitch) for pair in pairs)


def _is_glossed(above: str, below: str) -> bool:
    return below[0] == "(" != above[0] or above.count("(") > above.count(")")


def _is_mid_sentence(above: Piece, below: Piece, width: float, close: bool) -> bool:
    prose = above.width > max(18 * above.size, 0.75 * width) and above.text[-1] != "."
    return prose and (close or (below.text[0].islower() and not above.text[0].islower()))


def _wraps(above: Piece, below: Piece, width: float, close: bool) -> bool:
    if _OPEN_END.search(above.text[-6:]) and not FIGURE.fullmatch(above.text):
        return True
    full = above.width + 0.5 * below.size * (len(below.text.split()[0]) + 1) > 0.85 * width
    runs_on = below.text[0].islower() and (full or not above.text[0].islower())
    return runs_on or (full and close and above.style == below.style)

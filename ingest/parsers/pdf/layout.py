"""Reading order.

The order of drawing is right for most pages, and knows what geometry cannot. So it is kept,
except where it plainly differs from reading: pieces that stand side by side become table rows or
columns, and a block waits for the blocks above it.
"""

import re
from dataclasses import replace
from functools import reduce
from itertools import chain

from fovea.ingest.parsers.content import SUPERSCRIPTS
from fovea.ingest.parsers.pdf.bidi import is_right_to_left
from fovea.ingest.parsers.pdf.columns import runs_on, unweave
from fovea.ingest.parsers.pdf.pieces import BOLD, BULLETS, GAP, Piece, glue, hyphenated, level_runs
from fovea.ingest.parsers.pdf.surface import Surface
from fovea.ingest.parsers.pdf.tables import take_tables

Block = list[Piece]  # lines below one another

ITEM = re.compile(  # the bullet or number that opens an item, a reference or a clause
    r"(?:[•◦▪■□●○‣·*–—\-\uf000-\uf0ff]|\(?(?:\d{1,3}(?:\.\d+)*|[a-zA-Z]|[ivx]{2,5})[.)]"
    r"|\[\d+\]|\[[x ]\]|[☐☒☑]|\d{1,3}(?:\.\d+)+(?= [A-Z]))(?= )"
)
_FIGURE = re.compile(r"\W{0,3}\d[\d\W]*")
_LABEL = re.compile(r"(?:\w+ )?[\dA-Z][\dA-Z.]*")  # such as "Item 1A." or "4.2"
_LEADING = 3.2  # ems from one baseline to the next, beyond which a new block begins
_CELL_GAP = 1.5  # ems; justified prose seldom has wider spaces
_MOST_BLOCKS = 300  # A map or chart has more, and no order to find.


def arrange(page: Surface) -> list[Block]:
    """A page's lines, in blocks, in reading order. A table is one piece, as an inset is."""
    pieces, rules = page.pieces, page.rules
    if is_right_to_left("".join(piece.text for piece in pieces)):
        pieces = [replace(piece, left=-piece.right, right=-piece.left) for piece in pieces]
        rules = rules.mirrored()
    pieces = list(chain(*level_runs(_attach_drop_capitals(pieces))))
    pieces = _merge_neighbours(pieces, 0)
    pieces, tables = (pieces, []) if page.form else take_tables(pieces, rules)
    pieces = _merge_neighbours(unweave(pieces), _CELL_GAP)
    for piece in pieces:
        piece.text = hyphenated(piece.text)
    blocks: list[Block] = []
    for band in _bands(pieces):
        for line in _lines(band):
            if blocks and _is_below(blocks[-1][-1], line):
                blocks[-1].append(line)
            else:
                blocks.append([line])
    for inset in sorted([*tables, *page.insets], key=lambda inset: inset.y):
        _set_in(blocks, inset)
    return _top_down(blocks) if len(blocks) <= _MOST_BLOCKS else blocks


def _set_in(blocks: list[Block], inset: Piece) -> None:
    """Put a table or picture beside the nearest line over or under it, such as its caption."""
    places = [
        (inset.y - line.y - line.drop, index, count + 1)
        if line.y < inset.y
        else (line.y - inset.y - inset.drop + line.size, index, count)
        for index, block in enumerate(blocks)
        for count, line in enumerate(block)
        if line.overlaps(inset)
    ]
    if not places:
        blocks.insert(sum(block[0].y < inset.y for block in blocks), [inset])
        return
    _, index, count = min(places)
    blocks[index : index + 1] = filter(
        None, [blocks[index][:count], [inset], blocks[index][count:]]
    )


def _attach_drop_capitals(pieces: list[Piece]) -> list[Piece]:
    """A large initial stands on the baseline of a later line, but belongs to the first."""
    initials = [piece for piece in pieces if len(piece.text) == 1 and piece.text.isupper()]
    for initial in sorted(initials, key=lambda piece: -piece.size)[:5]:
        beside = [
            piece
            for piece in pieces
            if 2 * piece.size < initial.size
            and -0.5 * piece.size < piece.left - initial.right < piece.size
            and -0.6 * piece.size < initial.y - piece.y < 0.75 * initial.size
        ]
        if len(beside) > 1:
            first = min(beside, key=lambda piece: piece.y)
            first.text, first.left = initial.text + first.text, initial.left
            pieces = [piece for piece in pieces if piece is not initial]
    return pieces


def _merge_neighbours(pieces: list[Piece], widest_gap: float) -> list[Piece]:
    merged = pieces[:1]
    for piece in pieces[1:]:
        last = merged[-1]
        gap = (piece.left - last.right) / piece.size
        if not last.level_with(piece):
            merged.append(piece)
        elif gap > -0.5 and _belong_together(last, piece, gap, widest_gap):
            merged[-1] = _merge(last, piece, gap)
        elif len(piece.text) < 4 and last.left < piece.left < last.right:
            merged[-1] = _insert(last, piece)
        elif gap > 0 or piece.text != last.text:  # Bold is sometimes faked by printing twice.
            merged.append(piece)
    return merged


def _insert(line: Piece, mark: Piece) -> Piece:
    """Put a footnote mark that was drawn apart from its line after the nearest word."""
    position = len(line.text) * (mark.left - line.left) / line.width
    ends = (word.end() for word in re.finditer(r"\S+", line.text))
    end = min(ends, key=lambda end: abs(end - position))
    raised = _is_mark(mark, line) and mark.y < line.y - 0.2 * line.size
    text = mark.text.translate(SUPERSCRIPTS) if raised else f" {mark.text}"
    return replace(line, text=line.text[:end] + text + line.text[end:])


def _belong_together(first: Piece, second: Piece, gap: float, widest_gap: float) -> bool:
    if gap < GAP:
        return bool(widest_gap) or not second.apart
    marker = ITEM.match(f"{first.text} {second.text}")
    if widest_gap and gap < 5 and marker and marker[0] == first.text:
        return True
    return gap < widest_gap and not _FIGURE.fullmatch(second.text)


def _merge(first: Piece, second: Piece, gap: float) -> Piece:
    attached = gap <= 0.15 and first.text[-1].isdigit()
    if (attached or _is_mark(second, first)) and second.y < first.y - 0.2 * first.size:
        second = replace(second, text=second.text.translate(SUPERSCRIPTS))
    elif _is_mark(first, second) and first.y < second.y - 0.2 * second.size:
        first = replace(first, text=first.text.translate(SUPERSCRIPTS))
    return first.joined(second, " " if gap > 0.15 else "")


def _is_mark(piece: Piece, line: Piece) -> bool:
    return piece.text.lstrip("-−").isdecimal() and piece.size < 0.9 * line.size


def _is_below(above: Piece, below: Piece) -> bool:
    close = 0.4 * below.size < below.y - above.y < _LEADING * below.size
    return close and (above.tabular or below.tabular or above.overlaps(below))


def _bands(pieces: list[Piece]) -> list[list[Block]]:
    """Stacks of lines, grouped where they stand side by side: cells of a row, or columns."""
    bands: list[list[Block]] = []
    for piece in pieces:
        band = bands[-1] if bands else []
        if band and _extends(band, piece):
            band[-1].append(piece)
        elif band and (start := _start_beside(band[-1], piece)) is not None:
            if start and len(band) == 1:  # The lines above the row are not a part of it.
                bands[-1:] = [[band[0][:start]], [band[0][start:]]]
            bands[-1].append([piece])
        else:
            bands.append([[piece]])
    return bands


def _extends(band: list[Block], piece: Piece) -> bool:
    clear = len(band) == 1 or piece.left > band[-2][-1].right
    return clear and _is_below(band[-1][-1], piece)


def _start_beside(stack: Block, piece: Piece) -> int | None:
    """The first line of the stack that a new stack to its right would stand beside."""
    last = stack[-1]
    if piece.left < last.right or not stack[0].y - 2 * last.size < piece.y < last.y + last.size:
        return None
    start = len(stack) - 1
    while start and (above := stack[start - 1]).right < piece.left:
        wrapped = stack[start].y - above.y < 1.5 * above.size and stack[start].text[0].islower()
        if above.y < piece.y - 0.8 * piece.size and not wrapped:
            break
        start -= 1
    return start


def _lines(band: list[Block]) -> list[Piece]:
    if len(band) == 1:
        return band[0]
    if all(len(stack) == 1 for stack in band):
        return [_row(band)]
    if _are_columns(band):
        return list(chain(*band))
    *cells, last = band
    bottom = max(cell[-1].y for cell in cells)
    end = 1
    while end < len(last) and (last[end].y < bottom + 1 or _wraps(last[end - 1], last[end])):
        end += 1
    return [_row([*cells, last[:end]]), *last[end:]]


def _wraps(above: Piece, below: Piece) -> bool:
    return below.y - above.y < 1.45 * below.size and not _FIGURE.fullmatch(below.text)


def _row(cells: list[Block]) -> Piece:
    text = " ".join(reduce(glue, (line.text for line in cell)) for cell in cells)
    bottom = max(cell[-1].y for cell in cells)
    last = cells[-1][-1]
    numbered = len(cells) == 2 and _LABEL.fullmatch(cells[0][0].text) and len(cells[0]) == 1
    tabular = len(cells) > 1 and not (numbered and last.style & BOLD)  # or it is a heading
    return Piece(text, cells[0][0].left, last.right, bottom, last.size, tabular, last.style)


def _are_columns(band: list[Block]) -> bool:
    """Whether stacks side by side are columns of the page, and not wrapped cells of one row."""
    first, second = band[:2]
    widths = [max(line.width / line.size for line in stack) for stack in band]
    if max(map(len, band)) > 12 or (min(widths) > 10 and min(map(len, band)) > 4):
        return True
    if len(second) > 1 and sum(line.text[0] in BULLETS for line in first) > 1:
        return True
    alike = min(widths) > max(10, 0.7 * max(widths))
    return alike and len(first) > 1 and runs_on(first[-1].text, second[0].text)


def _top_down(blocks: list[Block]) -> list[Block]:
    """Keep the order, but let a block wait for those straight above it, such as a late title."""
    lefts = [min(line.left for line in block) for block in blocks]
    rights = [max(line.right for line in block) for block in blocks]
    waiting = dict.fromkeys(range(len(blocks)))
    ordered: list[Block] = []

    def is_above(upper: int, lower: int) -> bool:
        if (
            blocks[upper][-1].y + blocks[upper][-1].drop
            > blocks[lower][0].y - 0.5 * blocks[lower][0].size
        ):
            return False
        shared = min(rights[upper], rights[lower]) - max(lefts[upper], lefts[lower])
        return shared > 0.5 * min(rights[upper] - lefts[upper], rights[lower] - lefts[lower])

    def place(index: int) -> None:
        if index in waiting:
            del waiting[index]
            for upper in [other for other in waiting if is_above(other, index)]:
                place(upper)
            ordered.append(blocks[index])

    for index in range(len(blocks)):
        place(index)
    return ordered

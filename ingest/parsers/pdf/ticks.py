"""Tick boxes that are drawn with lines, read as "[x]" and "[ ]" beside their labels."""

from collections.abc import Iterator
from dataclasses import replace

from fovea.ingest.parsers.pdf.drawing import SMALL, Drawing
from fovea.ingest.parsers.pdf.pieces import TICKED, UNTICKED, Box, Piece, area, centre, holds
from fovea.ingest.parsers.pdf.rules import SNAP, Rules
from fovea.ingest.parsers.pdf.surface import Surface

_SMALLEST = 5.5  # points; a hollow bullet is smaller
_TYPED_TICKS = frozenset("xX×✓✔✗✘✕✖√•●■")
_LABEL_GAP = 2.2  # ems
_MOST_SHAPES = 1000  # A page with more is a chart.


def read_tick_boxes(page: Surface, drawing: Drawing) -> None:
    if len(drawing.marks) + len(drawing.rings) > _MOST_SHAPES:
        return
    marks = [page.frame.view(box) for box in drawing.marks]
    fields = [page.frame.view(box) for box in drawing.fields]
    rings = [page.frame.view(box) for box in drawing.rings if box[2] - box[0] >= _SMALLEST]
    if not any(_is_marked(ring, marks) for ring in rings):
        rings = []  # They are bullets, or the points of a chart.
    squares = list(_squares(page.rules))
    boxes = [box for box in squares + rings if not any(holds(f, centre(box)) for f in fields)]
    # A chart's legend has squares too, and all of them are filled.
    if all(any(_fills(mark, box) for mark in marks) for box in boxes):
        return
    pieces = list(page.pieces)
    for box in boxes:
        _place(pieces, box, _is_marked(box, marks))
    # An empty square that opens no line may end a proof, or be an ornament.
    if any(TICKED in piece.text or piece.text.startswith(f"{UNTICKED} ") for piece in pieces):
        page.pieces, page.rules = pieces, page.rules.outside(squares)


def _squares(rules: Rules) -> Iterator[Box]:
    """The cells of a grid are none, since their rules run on."""
    short = [rule for rule in rules.level if _SMALLEST <= rule.end - rule.start <= SMALL + SNAP]
    while short and len(short) < _MOST_SHAPES:
        top, left, right = short.pop(0)
        for rule in short:
            square = 0.75 < (rule.at - top) / (right - left) < 1.25
            if square and abs(rule.start - left) + abs(rule.end - right) < SNAP:
                walls = rules.walls(left - SNAP, right + SNAP, (top + rule.at) / 2)
                if len(walls) > 1:
                    short.remove(rule)
                    yield left, top, right, rule.at
                break


def _is_marked(box: Box, marks: list[Box]) -> bool:
    return any(holds(box, centre(mark)) for mark in marks)


def _fills(mark: Box, box: Box) -> bool:
    return all(abs(a - b) < 1 for a, b in zip(mark, box, strict=True)) and area(mark) > 0


def _place(pieces: list[Piece], box: Box, ticked: bool) -> None:
    left, top, right, bottom = box
    row = [p for p in pieces if top - 0.3 * p.size < p.y - 0.35 * p.size < bottom + 0.3 * p.size]
    inside = [piece for piece in row if holds(box, (piece.middle, piece.y - 0.35 * piece.size))]
    if len(row) == len(inside) or any(piece.text not in _TYPED_TICKS for piece in inside):
        return  # It has no label, or is a frame around a letter or a number.
    pieces[:] = [piece for piece in pieces if not any(piece is tick for tick in inside)]
    row = [piece for piece in row if piece not in inside]
    gaps = [max(piece.left - right, left - piece.right + 1) / piece.size for piece in row]
    gap, label = min(zip(gaps, row, strict=True), key=lambda entry: entry[0])
    index = next(index for index, piece in enumerate(pieces) if piece is label)
    sign = Piece(TICKED if ticked or inside else UNTICKED, left, right, label.y, label.size)
    follows = label.middle < left
    if gap > _LABEL_GAP or (follows and label.text.endswith(":")):
        pieces.insert(index + follows, replace(sign, apart=True))
    else:
        pieces[index] = label.joined(sign) if follows else sign.joined(label)

"""Tick boxes that are drawn with lines, read as "[x]" and "[ ]" beside their labels."""

from collections.abc import Iterator
from dataclasses import replace

from fovea.ingest.parsers.pdf.drawing import PAPER, SMALL, Colour, Drawing
from fovea.ingest.parsers.pdf.pieces import TICKED, UNTICKED, Box, Piece, centre, holds
from fovea.ingest.parsers.pdf.rules import SNAP, Rules
from fovea.ingest.parsers.pdf.surface import Surface

_SMALLEST = 5.5  # points; a hollow bullet is smaller
_TYPED_TICKS = frozenset("xX×✓✔✗✘✕✖√•●■")
_LABEL_GAP = 2.2  # ems
_MOST_SHAPES = 1000  # A page with more is a chart.


def read_tick_boxes(page: Surface, drawing: Drawing) -> None:
    if len(drawing.marks) + len(drawing.rings) > _MOST_SHAPES:
        return
    view = page.frame.view
    rings = [view(box) for box in drawing.rings if box[2] - box[0] >= _SMALLEST]
    squares = list(_squares(page.rules))
    if not (squares or rings):
        return
    marks, fields = list(map(view, drawing.marks)), list(map(view, drawing.fields))
    if not any(_is_marked(ring, marks) or _typed_tick(ring, page.pieces) for ring in rings):
        rings = []  # They are bullets, or the points of a chart.
    boxes = [box for box in squares + rings if not any(holds(f, centre(box)) for f in fields)]
    # A chart's legend has squares too, each with a colour of its own.
    colours = [_colour(box, drawing, page) for box in boxes]
    if PAPER not in colours and len(set(colours)) > max(1, len(colours) / 2):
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


def _colour(box: Box, drawing: Drawing, page: Surface) -> Colour | None:
    for patch in drawing.patches:
        if all(abs(a - b) < 2.5 for a, b in zip(page.frame.view(patch.box), box, strict=True)):
            return patch.colour
    return PAPER


def _opens_in(box: Box, piece: Piece) -> bool:
    return holds(box, (piece.left + 0.3 * piece.size, piece.y - 0.35 * piece.size))


def _typed_tick(box: Box, pieces: list[Piece]) -> Piece | None:
    """The piece that begins with a cross or tick typed into the box."""
    found = (p for p in pieces if _opens_in(box, p) and p.text.partition(" ")[0] in _TYPED_TICKS)
    return next(found, None)


def _place(pieces: list[Piece], box: Box, ticked: bool) -> None:
    left, top, right, bottom = box
    if typed := _typed_tick(box, pieces):
        rest = [replace(typed, text=typed.text[2:], left=right + 1)] if typed.text[2:] else []
        index = pieces.index(typed)
        pieces[index : index + 1] = rest
    row = [p for p in pieces if top - 0.3 * p.size < p.y - 0.35 * p.size < bottom + 0.3 * p.size]
    if not row or any(_opens_in(box, piece) for piece in row):
        return  # It has no label, or is a frame around a letter or a number.
    gaps = [max(piece.left - right, left - piece.right + 1) / piece.size for piece in row]
    gap, label = min(zip(gaps, row, strict=True), key=lambda entry: entry[0])
    index = next(index for index, piece in enumerate(pieces) if piece is label)
    sign = Piece(TICKED if ticked or typed else UNTICKED, left, right, label.y, label.size)
    follows = label.middle < left
    if gap > _LABEL_GAP or (follows and label.text.endswith(":")):
        pieces.insert(index + follows, replace(sign, apart=True))
    else:
        pieces[index] = label.joined(sign) if follows else sign.joined(label)

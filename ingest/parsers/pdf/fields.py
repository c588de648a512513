"""Filled-in values, put where a reader sees them: beside the words printed on the form."""

from dataclasses import dataclass

from fovea.ingest.parsers.pdf.pieces import TICKED, Box, Piece
from fovea.ingest.parsers.pdf.surface import Surface


@dataclass(frozen=True, slots=True)
class Entry:
    """What someone typed, chose or ticked."""

    name: str  # the field's own, often meaningless, such as "f1_01[0]"
    value: str
    box: Box


def fill_in(page: Surface, entries: list[Entry]) -> None:
    printed = list(page.pieces)
    for entry in entries:
        left, top, right, bottom = page.frame.view(entry.box)
        row = [piece for piece in printed if top < piece.y - 0.3 * piece.size < bottom]
        before = [piece for piece in row if piece.left < left]
        after = [piece for piece in row if 0 < piece.left - left < right - left + 2 * piece.size]
        over = [
            piece
            for piece in printed
            if 0 <= top - piece.y + 2 < 1.5 * piece.size and abs(piece.left - left) < 2 * piece.size
        ]
        if entry.value == TICKED and after:
            label = min(after, key=lambda piece: piece.left)
            label.text = f"{entry.value} {label.text}"
        elif before or over:
            label = max(before, key=lambda piece: piece.left) if before else over[-1]
            label.text = f"{label.text} {entry.value}"
        else:
            text = f"{entry.name}: {entry.value}" if entry.name else entry.value
            page.pieces.append(Piece(text, left, right, bottom, size=10, tabular=True))

"""The text in pictures: those on a PDF's page, and single ones for the parser of any format."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import groupby, pairwise

import pypdfium2 as pdfium
from PIL import Image, ImageChops, ImageOps

from fovea.ingest.parsers.bitmap import as_shown
from fovea.ingest.parsers.pdf.document import draw_part
from fovea.ingest.parsers.pdf.drawing import Drawing
from fovea.ingest.parsers.pdf.layout import arrange
from fovea.ingest.parsers.pdf.paragraphs import paragraphs
from fovea.ingest.parsers.pdf.pieces import (
    Box,
    Frame,
    Piece,
    centre,
    clusters,
    holds,
    intersect,
    rows,
)
from fovea.ingest.parsers.pdf.spelling import respell
from fovea.ingest.parsers.pdf.surface import Surface
from fovea.ingest.parsers.pdf.visibility import without

_NARROWEST, _LOWEST = 72, 9  # points; an icon or a rule holds no words
_SCALE = 2.5  # pixels to the point: 180 dpi
_PIXELS = 2000  # along the longer side, at most
_EDGE = [0] * 40 + [255] * 216  # by the step in grey from one pixel to the next
_TICK = re.compile(r"[$€£]?-?\d[\d,]*(?:\.\d+)?[%kKM]?")
_TICKS = 4  # on an axis, at least
_STROKES, _LETTER_HEIGHT = 14, 6  # edges across a short word, and the pixels that it is high


@dataclass(frozen=True, slots=True)
class Inset:
    """A picture on a page, drawn upright and without the text that is typed over it."""

    picture: Image.Image
    place: Box  # as `Frame.view` gives it


def read_picture(picture: Image.Image) -> tuple[str, str]:
    """Its paragraphs and tables, and a warning or "". `{pages}` in it stands for what was read."""
    from fovea.ingest.parsers.pdf import ocr

    if not ocr.available():
        return "", ocr.MISSING
    paper = as_shown(picture)
    paper.thumbnail((ocr.PIXELS, ocr.PIXELS))
    reading = ocr.recognise(paper)
    return respell([_text(reading.surface())])[0], "" if reading.complete else ocr.INCOMPLETE


def find_insets(page: pdfium.PdfPage, drawing: Drawing, frame: Frame) -> Iterator[Inset]:
    """The pictures that may hold words which the text layer lacks. Call under PDFium's lock."""
    for box in clusters(drawing.pictures, gap=1):  # A scan may be stored in strips.
        left, top, right, bottom = place = frame.view(box := intersect(box, page.get_bbox()))
        if box[0] >= box[2] or box[1] >= box[3] or right - left < _NARROWEST:
            continue
        if bottom - top >= _LOWEST and not _is_transcribed(box, drawing):
            scale = min(_SCALE, _PIXELS / max(right - left, bottom - top))
            with without(drawing.texts):
                picture = draw_part(page, frame, box, scale)
            if _may_hold_words(picture):
                yield Inset(picture, place)


class InsetReader:
    """Reads a document's pictures. One that recurs, such as a letterhead, is given once."""

    def __init__(self) -> None:
        self._seen: set[bytes] = set()

    def read(self, inset: Inset, page: Surface) -> str:
        """Put the picture's text on the page. Returns a warning, or ""."""
        from fovea.ingest.parsers.pdf import ocr

        if (digest := sha256(inset.picture.tobytes()).digest()) in self._seen:
            return ""
        self._seen.add(digest)
        if not ocr.available():
            return _of_a_picture(ocr.MISSING)
        reading = ocr.recognise(inset.picture)
        if reading.lines:
            page.ocr = True
            _set_on(page, reading.surface(), inset, upright=reading.picture is inset.picture)
        return "" if reading.complete else _of_a_picture(ocr.INCOMPLETE)


def _of_a_picture(warning: str) -> str:
    return warning.replace("{pages}", "{pages}: a picture")


def _text(surface: Surface) -> str:
    if _has_an_axis(surface.pieces):  # Its labels stand in rows and columns, but are no table.
        labels = dict.fromkeys(piece.text for piece in surface.pieces)
        return f"[Labels of a chart: {'; '.join(labels)}]"
    return "\n\n".join(part.text for part in paragraphs(arrange(surface)))


def _has_an_axis(pieces: list[Piece]) -> bool:
    """Whether figures with nothing to their left fall in equal steps, one under another."""
    figures = [piece for piece in pieces if _TICK.fullmatch(piece.text)]
    for top in figures:
        column = [piece for piece in figures if piece.y >= top.y and piece.overlaps(top)][:_TICKS]
        values = [float(re.sub(r"[^\d.-]", "", piece.text)) for piece in column]
        steps = {round(above - below, 6) for above, below in pairwise(values)}
        if len(column) == _TICKS and len(steps) == 1 and min(steps) > 0 and not _are_years(values):
            labelled = (any(p.level_with(c) and p.right < c.left for p in pieces) for c in column)
            if not all(labelled):
                return True
    return False


def _are_years(values: list[float]) -> bool:
    return all(1900 < value < 2100 for value in values)


def _set_on(page: Surface, found: Surface, inset: Inset, upright: bool) -> None:
    left, top, right, bottom = inset.place
    scale = (right - left) / inset.picture.width
    typed = [piece for piece in page.pieces if holds(inset.place, (piece.middle, piece.y))]
    mostly_scanned = _length(found.pieces) > _length(page.pieces)
    if typed and upright and mostly_scanned:  # What was typed onto a scan belongs in its lines.
        lines = [
            replace(
                line,
                left=left + scale * line.left,
                right=left + scale * line.right,
                y=top + scale * line.y,
                size=scale * line.size,
            )
            for line in found.pieces
        ]
        page.pieces = [piece for row in rows([*page.pieces, *lines]) for piece in row]
    else:
        size, drop = scale * found.pieces[0].size, 0 if typed else bottom - top
        page.insets.append(Piece(_text(found), left, right, top, size, tabular=True, drop=drop))


def _length(pieces: list[Piece]) -> int:
    return sum(len(piece.text) for piece in pieces)


def _is_transcribed(box: Box, drawing: Drawing) -> bool:
    """Whether a scanner has put its text there already, invisibly or beneath the picture."""
    last = max(
        (p.order for p in drawing.patches if p.colour is None and holds(box, centre(p.box))),
        default=0,
    )
    inside = [text for text in drawing.texts if holds(box, centre(text.box))]
    return any(text.invisible for text in inside) or sum(t.order < last for t in inside) > 5


def _may_hold_words(picture: Image.Image) -> bool:
    """Writing has many sharp edges side by side. OCR takes seconds to find that a sky has none."""
    grey = ImageOps.autocontrast(picture.convert("L"))
    for view in (grey, grey.transpose(Image.Transpose.TRANSPOSE)):
        edges = ImageChops.difference(view, ImageChops.offset(view, 2, 0)).point(_EDGE).tobytes()
        starts = range(0, len(edges), view.width)
        busy = (edges.count(b"\0\xff", start, start + view.width) >= _STROKES for start in starts)
        if any(flag and len(list(run)) >= _LETTER_HEIGHT for flag, run in groupby(busy)):
            return True
    return False

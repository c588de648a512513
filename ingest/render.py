"""Pictures of a PDF: a page with a quote highlighted on it, or a figure by itself."""

import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from difflib import SequenceMatcher
from io import BytesIO
from pathlib import Path

import pypdfium2 as pdfium
from PIL import Image, ImageChops, ImageDraw
from PIL.PngImagePlugin import PngInfo

from fovea.errors import DocumentError, PasswordError, UsageError
from fovea.ingest.parsers.pdf import ocr
from fovea.ingest.parsers.pdf.characters import Characters
from fovea.ingest.parsers.pdf.document import LOCK, draw, draw_part, open_document, open_page
from fovea.ingest.parsers.pdf.drawing import survey
from fovea.ingest.parsers.pdf.figures import figure_box
from fovea.ingest.parsers.pdf.page import look_at
from fovea.ingest.parsers.pdf.pieces import enclose
from fovea.ingest.parsers.source import damaged

Rectangle = tuple[float, float, float, float]  # left, top, right, bottom, in pixels
Letter = tuple[str, Rectangle]

_PIXELS = 1600  # along the longer side
_FIGURE_SCALE = 4  # pixels to the point, at most
_MARKER_PEN = (255, 226, 82)
_SHORTEST_MATCH = 12  # letters; fewer turn up by chance on any page
_SHORTEST_NEARBY_MATCH = 3
_LONGEST_QUOTE = 3000


def render_page(pdf: Path, page: int, quote: str) -> bytes:
    """A PNG of a page (from 1), with as much of the quote highlighted as stands on it.

    Its text chunk "Highlight" says where the highlight begins, as left, top, right and bottom.
    """
    picture, letters = _look_at(pdf, page, quote)
    ink = Image.new("RGB", picture.size, "white")
    pen = ImageDraw.Draw(ink)
    spans = _matches(_spelt(letters), _bare(quote))
    strokes = [s for start, end in spans for s in _strokes(box for _, box in letters[start:end])]
    for stroke in strokes:
        pen.rectangle(stroke, fill=_MARKER_PEN)
    output, chunks = BytesIO(), PngInfo()
    if strokes:
        chunks.add_text("Highlight", " ".join(f"{edge:.0f}" for edge in strokes[0]))
    ImageChops.multiply(picture, ink).save(output, "PNG", compress_level=3, pnginfo=chunks)
    return output.getvalue()


def render_figure(pdf: Path, page: int, caption: str) -> bytes:
    """A PNG of the figure with a caption on a page (from 1), or of the page if none is found."""
    with _open(pdf, page) as shown:
        picture = _figure(shown, caption) or draw(shown, _PIXELS)
    output = BytesIO()
    picture.save(output, "PNG", compress_level=3)
    return output.getvalue()


@contextmanager
def _open(pdf: Path, number: int) -> Iterator[pdfium.PdfPage]:
    try:
        with open_document(pdf, password=None) as document:
            with LOCK:
                document.init_forms()  # or filled-in fields would be drawn blank
                count = len(document)
            if not 1 <= number <= count:
                raise UsageError(f"{pdf.name} has no page {number}. Choose one from 1 to {count}.")
            with open_page(document, number - 1) as page:
                yield page
    except FileNotFoundError as error:
        raise DocumentError(f"{pdf} no longer exists. Add the document again.") from error
    except PasswordError as error:
        raise PasswordError(
            "The page cannot be shown, because the document is locked and its password is never "
            "stored. Open the original in a PDF viewer."
        ) from error
    except pdfium.PdfiumError as error:
        raise damaged(pdf.name, f"page {number} cannot be drawn") from error


def _figure(page: pdfium.PdfPage, caption: str) -> Image.Image | None:
    with closing(Characters(page)) as characters:
        letters = [(bare, n) for n, letter in enumerate(characters.text) for bare in _bare(letter)]
        spans = _matches("".join(letter for letter, _ in letters), _bare(caption))
        start, end = max(spans, key=lambda span: span[1] - span[0], default=(0, 0))
        indexes = [index for _, index in letters[start:end]]
        if not indexes or not (glyph := characters.glyph(indexes[0])):
            return None
        place = enclose(map(characters.box, indexes))
    if not (box := figure_box(survey(page), glyph.frame, page.get_bbox(), place)):
        return None
    scale = min(_FIGURE_SCALE, _PIXELS / max(box[2] - box[0], box[3] - box[1]))
    return draw_part(page, glyph.frame, box, scale)


def _look_at(pdf: Path, number: int, quote: str) -> tuple[Image.Image, list[Letter]]:
    """The page's picture and, if there is a quote to find, where its letters are."""
    wanted = bool(quote.strip())
    with _open(pdf, number) as page:
        sight = look_at(page, layered=False) if wanted and ocr.available() else None
        if not (sight and sight.scanned):
            picture = draw(page, _PIXELS)
            letters = list(_printed_letters(page, picture)) if wanted else []
            if not (sight and sight.insets) or _matches(_spelt(letters), _bare(quote)):
                return picture, letters
        picture = draw(page, ocr.PIXELS)  # The quote was read from a picture.
    reading = ocr.recognise(picture)
    return reading.picture, list(_recognised_letters(reading))


def _printed_letters(page: pdfium.PdfPage, picture: Image.Image) -> Iterator[Letter]:
    place = pdfium.PdfPosConv(page, (0, 0, *picture.size, 0)).to_bitmap
    with closing(Characters(page)) as layer:
        for index, character in enumerate(layer.text):
            for letter in _bare(character):
                box = layer.box(index)
                (x0, y0), (x1, y1) = place(*box[:2]), place(*box[2:])
                yield letter, (min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))


def _recognised_letters(reading: ocr.Reading) -> Iterator[Letter]:
    for line in reading.lines:  # OCR places whole lines, so share each out evenly.
        (left, top), (right, bottom) = line.corners.min(axis=0), line.corners.max(axis=0)
        step = (right - left) / len(line.text)
        for index, character in enumerate(line.text):
            for letter in _bare(character):
                yield letter, (left + index * step, top, left + (index + 1) * step, bottom)


def _spelt(letters: list[Letter]) -> str:
    return "".join(letter for letter, _ in letters)


def _bare(text: str) -> str:
    """Letters and digits alone, which reading a page leaves as they are."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def _matches(page: str, quote: str) -> list[tuple[int, int]]:
    """Spans of the page that hold parts of the quote, in any order, since columns are reordered."""
    if quote and (start := page.find(quote)) >= 0:
        return [(start, start + len(quote))]
    matcher = SequenceMatcher(None, quote[:_LONGEST_QUOTE], page, autojunk=False)
    spans = []
    # Each is a part of the quote, and the stretch of the page where it should be if in order.
    pending = [(0, min(len(quote), _LONGEST_QUOTE), 0, 0)]
    while pending:
        first, last, near, far = pending.pop()
        match = matcher.find_longest_match(first, last, 0, len(page))
        nearby = matcher.find_longest_match(first, last, max(near, 0), min(far, len(page)))
        if nearby.size >= max(match.size, _SHORTEST_NEARBY_MATCH):
            match = nearby
        elif match.size < _SHORTEST_MATCH:
            continue
        start, end, rest = match.b, match.b + match.size, match.a + match.size
        spans.append((start, end))
        pending.append((first, match.a, start - (match.a - first) - _SHORTEST_MATCH, start))
        pending.append((rest, last, end, end + (last - rest) + _SHORTEST_MATCH))
    return spans


def _strokes(boxes: Iterable[Rectangle]) -> list[Rectangle]:
    """One rectangle for each run of letters on a line, so that spaces are covered too."""
    strokes: list[Rectangle] = []
    for box in boxes:
        if strokes and _adjoin(last := strokes[-1], box):
            left, top = min(last[0], box[0]), min(last[1], box[1])
            strokes[-1] = (left, top, max(last[2], box[2]), max(last[3], box[3]))
        else:
            strokes.append(box)
    return strokes


def _adjoin(stroke: Rectangle, box: Rectangle) -> bool:
    """Whether a letter extends a stroke along its line, which may run across or down the page."""
    for along, across in ((0, 1), (1, 0)):
        thickness = box[across + 2] - box[across]
        drift = abs(stroke[across] - box[across]) + abs(stroke[across + 2] - box[across + 2])
        gap = max(box[along] - stroke[along + 2], stroke[along] - box[along + 2])
        if drift < 0.6 * thickness and gap < 1.5 * thickness:
            return True
    return False

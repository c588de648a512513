"""Text that is in the file but not on the page. Call this under PDFium's lock.

Geometry names the suspects: runs that are pale, covered, cut off or on a layer. Few pages have any.
Such a page is drawn with and without them, and a character that changes no pixel is not seen.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

import pypdfium2 as pdfium
from PIL import ImageChops
from PIL.Image import Image

from fovea.ingest.parsers.pdf.characters import Characters
from fovea.ingest.parsers.pdf.document import draw
from fovea.ingest.parsers.pdf.drawing import (
    PAPER,
    Colour,
    Drawing,
    Patch,
    Text,
    font_of,
    is_embedded,
    set_active,
)
from fovea.ingest.parsers.pdf.pieces import Box, area, intersect, overlap

_PIXELS = 1600  # along the longer side
_FAINT = 12  # of 255: a difference in colour that the eye misses
_MOST_ROUNDS = 6  # of drawing a page; runs piled deeper than this share a round
_MOST_PATCHES = 2000  # A page with more is a map.
_BAND = 24  # points of height, by which patches are looked up
_CHANGED = [0] * (_FAINT + 1) + [255] * (255 - _FAINT)


class Veil:
    """What hides parts of runs of text: for each such run, where on the page it leaves ink."""

    def __init__(self, page: pdfium.PdfPage, traces: dict[int, Image]) -> None:
        self._traces = traces
        self._page: Box = page.get_bbox()

    def hidden(self, characters: Characters) -> Iterator[int]:
        for index, handle in characters.of_runs(self._traces) if self._traces else ():
            if self.hides(characters, index, handle):
                yield index

    def hides(self, characters: Characters, index: int, handle: int) -> bool:
        left, bottom, right, top = ink = characters.ink(index)
        letter, trace = characters.text[index], self._traces[handle]
        if not overlap(ink, self._page):
            return True
        if letter > "\u024f" and not is_embedded(font_of(handle)):
            return False  # This machine may have no font to draw it with.
        if letter.isascii() and letter.isalnum():  # The tips that a cover leaves cannot be read.
            bottom, top = 0.75 * bottom + 0.25 * top, 0.25 * bottom + 0.75 * top
        scale = trace.width / (self._page[2] - self._page[0])
        x0, x1 = (round((x - self._page[0]) * scale) for x in (left, right))
        y0, y1 = (round((self._page[3] - y) * scale) for y in (top, bottom))
        slack = 0 if min(x1 - x0, y1 - y0) > 1 else 1
        return not trace.crop((x0 - slack, y0 - slack, x1 + slack, y1 + slack)).getbbox()


def unveil(page: pdfium.PdfPage, drawing: Drawing) -> Veil:
    """Take the runs that are not seen off the page and the drawing. Others may be half hidden."""
    unseen = {text.handle for text in drawing.texts if _is_stray(text, drawing)}
    traces = _traces(page, list(_suspects(page, drawing)))
    verdicts: defaultdict[int, set[bool]] = defaultdict(set)
    if traces:
        veil = Veil(page, traces)
        with closing(Characters(page)) as characters:
            for index, handle in characters.of_runs(traces):
                verdicts[handle].add(veil.hides(characters, index, handle))
    unseen.update(handle for handle, found in verdicts.items() if False not in found)
    for handle in unseen:
        set_active(handle, False)
    drawing.texts = [text for text in drawing.texts if text.handle not in unseen]
    return Veil(page, {handle: traces[handle] for handle in verdicts if len(verdicts[handle]) > 1})


@contextmanager
def without(texts: Iterable[Text]) -> Iterator[None]:
    """Meanwhile the page is drawn without these runs."""
    handles = [text.handle for text in texts]
    for handle in handles:
        set_active(handle, False)
    try:
        yield
    finally:
        for handle in handles:
            set_active(handle, True)


def _is_stray(text: Text, drawing: Drawing) -> bool:
    """Invisible text is read only where it spells out a scan, or letters turned into shapes."""
    if not text.invisible:
        return False
    letters = (box for box in drawing.shapes if box[3] - box[1] < 3 * (text.box[3] - text.box[1]))
    return not any(overlap(text.box, box) for boxes in (drawing.pictures, letters) for box in boxes)


def _suspects(page: pdfium.PdfPage, drawing: Drawing) -> Iterator[Text]:
    paper = page.get_bbox()
    cropped = paper != page.get_mediabox()
    # Some scanners put the text that they recognised beneath the picture.
    scan = sum(map(area, drawing.pictures)) > 0.5 * area(paper)
    bands: defaultdict[int, list[Patch]] = defaultdict(list)
    for patch in drawing.patches[-_MOST_PATCHES:]:
        for band in _bands(intersect(patch.box, paper)):
            bands[band].append(patch)
    grounds = {PAPER, *(patch.colour for patch in drawing.patches if patch.colour)}
    inks = {text.colour for text in drawing.texts}
    risky = {ink for ink in inks if any(_is_like(ink, ground) for ground in grounds)}
    for text in drawing.texts:
        if text.invisible:
            continue
        left, bottom, right, top = text.box
        middle = (bottom + top) / 2
        core = (left + 1, middle, right - 1, middle)
        near = bands.get(int(middle // _BAND), ())
        over = [patch for patch in near if patch.order > text.order and overlap(patch.box, core)]
        if scan and any(patch.colour is None for patch in over):
            continue
        # A line that only runs over the paper's edge is kept whole.
        off = _is_cut(text, paper) if cropped else not overlap(text.box, paper)
        under = (patch for patch in near if overlap(patch.box, core))
        blends = text.colour in risky and _blends_in(text, list(under))
        if over or off or blends or text.optional or _is_cut(text, text.clip):
            yield text


def _bands(box: Box) -> range:
    return range(int(box[1] // _BAND), int(box[3] // _BAND) + 1)


def _is_cut(text: Text, frame: Box) -> bool:
    left, bottom, right, top = text.box
    if frame[0] <= left and frame[1] <= bottom and right <= frame[2] and top <= frame[3]:
        return False
    slack = 0.4 * min(top - bottom, right - left)
    return max(frame[0] - left, frame[1] - bottom, right - frame[2], top - frame[3]) > slack


def _blends_in(text: Text, under: list[Patch]) -> bool:
    """Whether it has the colour of what lies beneath it, in any part. A picture may be blank."""
    for patch in reversed(under):
        if _is_like(text.colour, patch.colour or PAPER):
            return True
        if patch.box[0] <= text.box[0] + 1 and text.box[2] - 1 <= patch.box[2]:
            return False
    return _is_like(text.colour, PAPER)


def _is_like(ink: Colour, ground: Colour) -> bool:
    contrast = max(abs(a - b) for a, b in zip(ink[:3], ground[:3], strict=True))
    return contrast * ink[3] / 255 <= _FAINT


def _traces(page: pdfium.PdfPage, suspects: list[Text]) -> dict[int, Image]:
    """For each run, a picture that is blank where the run makes no difference."""
    if not suspects:
        return {}
    traces: dict[int, Image] = {}
    rotation = page.get_rotation()
    page.set_rotation(0)
    with without(suspects):
        bare = draw(page, _PIXELS)
    for group in _rounds(suspects):
        with without(set(suspects).difference(group)):
            trace = ImageChops.difference(draw(page, _PIXELS), bare).point(3 * _CHANGED)
        traces.update((text.handle, trace) for text in group)
    page.set_rotation(rotation)
    return traces


def _rounds(texts: list[Text]) -> list[list[Text]]:
    """Groups in which no run lies on another, whose ink would be taken for its own."""
    rounds: list[list[Text]] = [[] for _ in range(_MOST_ROUNDS)]
    placed: defaultdict[int, list[tuple[Box, int]]] = defaultdict(list)
    for text in texts:
        left, bottom, right, top = text.box
        inner = (left + 1, bottom + 1, right - 1, top - 1)
        bands = _bands(text.box)[:100]
        taken = {number for band in bands for box, number in placed[band] if overlap(box, inner)}
        number = min(set(range(_MOST_ROUNDS)) - taken, default=0)
        rounds[number].append(text)
        for band in bands:
            placed[band].append((inner, number))
    return [group for group in rounds if group]

"""A page's characters, as PDFium lists them. Call this under its lock."""

import ctypes
import math
import re
from collections.abc import Container, Iterator
from functools import lru_cache
from typing import NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

from fovea.ingest.parsers.pdf.drawing import text_object
from fovea.ingest.parsers.pdf.pieces import DIRECTIONS, LINE_END_HYPHEN, Box, Frame

UPRIGHT, DOWNWARDS, DIAGONAL = 0, 3, 4  # The others are quarter turns too.
UNKNOWN = "\ufffd"  # a glyph whose font does not say what it is


class Glyph(NamedTuple):
    """Where a character stands, seen from the side that it is written for."""

    frame: Frame
    left: float
    right: float
    y: float
    size: float


class Characters:
    """An index into `text` is also PDFium's index of the character."""

    def __init__(self, page: pdfium.PdfPage) -> None:
        self.frames = [Frame.of(page.get_bbox(), *direction) for direction in DIRECTIONS]
        self._textpage = page.get_textpage()
        self._handle = self._textpage.raw
        self._rect, self._matrix = raw.FS_RECTF(), raw.FS_MATRIX()
        self._doubles = [ctypes.c_double() for _ in range(4)]
        self.text = re.sub(f"[\ufffe\xad{LINE_END_HYPHEN}]", self._hyphen, self._listed())

    def close(self) -> None:
        self._textpage.close()

    def box(self, index: int) -> Box:
        """The room that a character takes in its line."""
        rect = self._rect
        raw.FPDFText_GetLooseCharBox(self._handle, index, rect)
        return rect.left, rect.bottom, rect.right, rect.top

    def ink(self, index: int) -> Box:
        left, right, bottom, top = self._doubles
        raw.FPDFText_GetCharBox(self._handle, index, left, right, bottom, top)
        return left.value, bottom.value, right.value, top.value

    def baseline(self, index: int, frame: Frame) -> float:
        x, y = self._doubles[:2]
        raw.FPDFText_GetCharOrigin(self._handle, index, x, y)
        return frame.depth(x.value, y.value)

    def turn_and_size(self, index: int, box: Box) -> tuple[int, float]:
        matrix = self._matrix
        raw.FPDFText_GetMatrix(self._handle, index, matrix)
        font_size = raw.FPDFText_GetFontSize(self._handle, index)
        turn, size = _as_drawn(font_size, matrix.a, matrix.b, matrix.c, matrix.d)
        height = box[2] - box[0] if turn % 2 else box[3] - box[1]
        # Type 3 fonts may declare any size, and scale their glyphs to make up for it.
        return turn, max(size if height / 6 < size < height * 6 else height, 0.1)

    def glyph(self, index: int) -> Glyph | None:
        """None for a character that is written at a slant."""
        box = self.box(index)
        turn, size = self.turn_and_size(index, box)
        if turn == DIAGONAL:
            return None
        frame = self.frames[turn]
        return Glyph(frame, *frame.extent(box), self.baseline(index, frame), size)

    def font(self, index: int) -> tuple[str, int]:
        """Its name and flags."""
        buffer, flags = ctypes.create_string_buffer(128), ctypes.c_int()
        raw.FPDFText_GetFontInfo(self._handle, index, buffer, len(buffer), flags)
        return re.sub(r"^[A-Z]{6}\+", "", buffer.value.decode("latin-1")), flags.value

    def run(self, index: int) -> int | None:
        """The handle of the run of text that draws a character."""
        handle: int | None = text_object(self._handle, index)
        return handle

    def of_runs(self, handles: Container[int]) -> Iterator[tuple[int, int]]:
        """The index of each character but white space that one of the runs draws, with the run."""
        for index, letter in enumerate(self.text):
            if letter not in " \xa0\r\n" and (handle := self.run(index)) and handle in handles:
                yield index, handle

    def count_runs(self, start: int, end: int) -> int:
        """How many runs draw a span. `run_box` then tells where each stands."""
        return int(raw.FPDFText_CountRects(self._handle, start, end - start))

    def run_box(self, number: int) -> Box:
        left, top, right, bottom = self._doubles
        raw.FPDFText_GetRect(self._handle, number, left, top, right, bottom)
        return left.value, bottom.value, right.value, top.value

    def _listed(self) -> str:
        count = self._textpage.count_chars()
        text: str = self._textpage.get_text_range(errors="surrogatepass") if count else ""
        if len(text) == count:
            return text
        # PDFium's text leaves some characters out, which would shift every later index.
        codes = (raw.FPDFText_GetUnicode(self._handle, index) for index in range(count))
        return "".join(chr(code) if 0 < code < 0x110000 else UNKNOWN for code in codes)

    def _hyphen(self, found: re.Match[str]) -> str:
        if found[0] != "\xad":
            ends_line = raw.FPDFText_IsHyphen(self._handle, found.start())
            return LINE_END_HYPHEN if ends_line else UNKNOWN
        # Some fonts call every hyphen a soft one. One that takes up room is there to be read.
        left, _, right, _ = self.box(found.start())
        return "-" if right - left > 0.5 else found[0]


@lru_cache  # A document has few sizes and directions.
def _as_drawn(font_size: float, a: float, b: float, c: float, d: float) -> tuple[int, float]:
    """The direction and the size of a font under a text matrix."""
    quarters = math.atan2(b * font_size, a * font_size) / (math.pi / 2)
    turn = round(quarters) % 4 if abs(quarters - round(quarters)) < 0.15 else DIAGONAL
    return turn, abs(font_size) * math.hypot(c, d)

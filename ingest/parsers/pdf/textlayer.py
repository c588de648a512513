"""A page's text layer as pieces.

A call into PDFium costs about as much as PDFium spends on a character. So a line is measured by
its ends, and word by word only where there is a sign of a gap or of raised figures inside it.
"""

import ctypes
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache
from itertools import pairwise

import pypdfium2 as pdfium
from pypdfium2 import raw

from fovea.ingest.parsers.content import SUPERSCRIPTS, UNSPACED
from fovea.ingest.parsers.pdf import bidi
from fovea.ingest.parsers.pdf.drawing import Drawing, font_of, text_object
from fovea.ingest.parsers.pdf.gaps import close_gaps
from fovea.ingest.parsers.pdf.pieces import (
    BOLD,
    FIGURE,
    GAP,
    ITALIC,
    LINE_END_HYPHEN,
    Box,
    Frame,
    Piece,
)
from fovea.ingest.parsers.pdf.rules import Rules
from fovea.ingest.parsers.pdf.surface import Surface

_LINE = re.compile(rf"\S(?:[^\r\n{LINE_END_HYPHEN}]*\S)?")  # up to and with such a hyphen
_WORD = re.compile(r"\S+")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_FIGURES = re.compile(r"\d[\d.,]*\d")
_BOLD = re.compile(rb"bold|black|heavy|demi|medi\b|medi(?=ital)|bx\d|[-.]bd?i?(?:\b|t)|^cmb", re.I)
_ITALIC = re.compile(rb"ital|obli|[-.]b?d?it?\b|ti\d", re.I)
_LETTERS = re.compile(r"[^\W\d](?:.*[^\W\d])?")
_SLANTED, _FORCE_BOLD = 1 << 6, 1 << 18  # among a font's flags
_SPACE = 0.45  # ems; a wider gap may part cells or columns
_DIRECTIONS = ((1, 0), (0, 1), (-1, 0), (0, -1))
_UPRIGHT, _DOWNWARDS, _DIAGONAL = 0, 3, 4


def extract(page: pdfium.PdfPage, drawing: Drawing) -> Surface:
    """The page's text, seen from the side that most of it is written for."""
    with closing(TextLayer(page)) as layer:
        surface, turn = layer.surface(drawing)
    if layer.vertical or turn == page.get_rotation() // 90:
        return surface
    # PDFium orders the words of a line as they are displayed, so turn the page and ask again.
    shown = page.get_rotation()
    page.set_rotation(90 * turn)
    with closing(TextLayer(page)) as layer:
        surface, _ = layer.surface(drawing)
    page.set_rotation(shown)
    return surface


class TextLayer:
    """The characters of a page. An index into `text` is also PDFium's index of the character."""

    def __init__(self, page: pdfium.PdfPage) -> None:
        self._page: Box = page.get_bbox()
        self._shown = page.get_rotation() // 90
        self._textpage = page.get_textpage()
        self._handle = self._textpage.raw
        self._rect, self._matrix = raw.FS_RECTF(), raw.FS_MATRIX()
        self._doubles = [ctypes.c_double() for _ in range(4)]
        self._rules: dict[Frame, Rules] = {}
        self._styles: dict[int, int] = {}  # by font
        self.vertical = False  # upright characters below one another, as in Japanese books
        self.text = self._characters().replace("\ufffe", LINE_END_HYPHEN)
        self.text = re.sub("\xad", self._soft_hyphen, self.text)

    def close(self) -> None:
        self._textpage.close()

    def box(self, index: int) -> Box:
        rect = self._rect
        raw.FPDFText_GetLooseCharBox(self._handle, index, rect)
        return rect.left, rect.bottom, rect.right, rect.top

    def surface(self, drawing: Drawing) -> tuple[Surface, int]:
        """The page's pieces, and by how many quarter turns its main text is turned."""
        frames = [Frame.of(self._page, *direction) for direction in _DIRECTIONS]
        self._rules = _RulesByFrame(drawing.rules)
        pieces: defaultdict[int, list[Piece]] = defaultdict(list)
        for line in _LINE.finditer(self.text):
            for turn, found in self._line(*line.span(), frames):
                pieces[turn].append(found)
        weights = {turn: sum(len(piece.text) for piece in group) for turn, group in pieces.items()}
        weights.pop(_DIAGONAL, 0)
        main = max(weights, key=weights.__getitem__, default=self._shown)
        rules = self._rules[frames[main]]
        upright = close_gaps(pieces.pop(main, []), rules)
        sideways = [close_gaps(group, Rules()) for group in pieces.values()]
        return Surface(frames[main], upright, sideways, rules), main

    def _characters(self) -> str:
        count = self._textpage.count_chars()
        text: str = self._textpage.get_text_range(errors="surrogatepass") if count else ""
        if len(text) == count:
            return text
        # PDFium's text leaves some characters out, which would shift every later index.
        codes = (raw.FPDFText_GetUnicode(self._handle, index) for index in range(count))
        return "".join(chr(code) if 0 < code < 0x110000 else "\ufffd" for code in codes)

    def _soft_hyphen(self, found: re.Match[str]) -> str:
        """Some fonts call every hyphen a soft one. One that takes up room is there to be read."""
        left, _, right, _ = self.box(found.start())
        return "-" if right - left > 0.5 else found[0]

    def _line(self, start: int, end: int, frames: list[Frame]) -> list[tuple[int, Piece]]:
        """A line's pieces, each with the direction in which it is written."""
        text = self.text[start:end]
        first, last = self.box(start), self.box(end - 1)
        typical, typical_box = self._typical(start, end, first, last)
        turn, size = self._turn_and_size(typical, typical_box)
        fall = first[1] - last[1]
        if turn == _UPRIGHT:
            straight = abs(fall) < 0.8 * size
        else:
            straight = self._turn(start) == self._turn(end - 1) == turn
        if not straight:
            if turn == _UPRIGHT and fall > 2 * abs(last[0] - first[0]) and _UNSPACED.search(text):
                turn, self.vertical = _DOWNWARDS, True
            elif len(spans := self._true_lines(start, end, size)) > 1:
                return [found for span in spans for found in self._line(*span, frames)]
        if turn == _DIAGONAL:
            return [(turn, Piece(text, 0, size, start * 4 * size, size))]  # each a block by itself
        frame = frames[turn]
        y = self._baseline(typical, frame)
        if not text.isascii() and bidi.RIGHT_TO_LEFT.search(text):
            return [(turn, part) for part in bidi.pieces(self._glyphs(start, end, frame), y, size)]
        whole = Piece(text, frame.extent(first)[0], frame.extent(last)[1], y, size)
        if self._is_plain(whole, start, end, frame):
            whole.style = self._style(start, end)
            return [(turn, whole)]
        return [(turn, part) for part in self._word_by_word(whole, start, end, frame)]

    def _true_lines(self, start: int, end: int, size: float) -> list[tuple[int, int]]:
        """PDFium runs on into text that is turned, and down a column of short cells."""
        boxes = {i: self.box(i) for i in range(start, end) if not self.text[i].isspace()}
        turns = {index: self._turn(index) for index in boxes}
        spans = []
        for before, after in pairwise(boxes):
            falls = turns[before] == _UPRIGHT and boxes[before][1] - boxes[after][1] > 0.8 * size
            if falls or turns[before] != turns[after]:
                spans.append((start, before + 1))
                start = after
        return [*spans, (start, end)]

    def _typical(self, start: int, end: int, first: Box, last: Box) -> tuple[int, Box]:
        """A character that is no bullet, drop capital or footnote mark, to speak for its line."""
        if end - start < 3 or abs(first[3] - first[1] - last[3] + last[1]) < 0.3:
            return start, first
        middle = _WORD.search(self.text, (start + end) // 2)
        index = middle.start() if middle else start
        three = [(start, first), (index, self.box(index)), (end - 1, last)]
        return sorted(three, key=lambda entry: entry[1][3] - entry[1][1])[1]

    def _turn(self, index: int) -> int:
        return self._turn_and_size(index, self.box(index))[0]

    def _turn_and_size(self, index: int, box: Box) -> tuple[int, float]:
        matrix = self._matrix
        raw.FPDFText_GetMatrix(self._handle, index, matrix)
        font_size = raw.FPDFText_GetFontSize(self._handle, index)
        turn, size = _as_drawn(font_size, matrix.a, matrix.b, matrix.c, matrix.d)
        height = box[2] - box[0] if turn % 2 else box[3] - box[1]
        # Type 3 fonts may declare any size, and scale their glyphs to make up for it.
        return turn, max(size if height / 6 < size < height * 6 else height, 0.1)

    def _style(self, start: int, end: int) -> int:
        """What the first letter, the last and one between them have in common."""
        style = BOLD | ITALIC
        letters = _LETTERS.search(self.text, start, end)
        first, stop = letters.span() if letters else (start, end)
        for index in (first, stop - 1, (first + stop) // 2):
            if style and (handle := text_object(self._handle, index)):
                if (font := font_of(handle)) not in self._styles:
                    self._styles[font] = self._font_style(index)
                style &= self._styles[font]
        return style

    def _font_style(self, index: int) -> int:
        buffer, flags = ctypes.create_string_buffer(128), ctypes.c_int()
        raw.FPDFText_GetFontInfo(self._handle, index, buffer, len(buffer), flags)
        name = re.sub(rb"^[A-Z]{6}\+", b"", buffer.value)
        bold = _BOLD.search(name) or flags.value & _FORCE_BOLD
        return BOLD * bool(bold) | ITALIC * bool(_ITALIC.search(name) or flags.value & _SLANTED)

    def _baseline(self, index: int, frame: Frame) -> float:
        x, y = self._doubles[:2]
        raw.FPDFText_GetCharOrigin(self._handle, index, x, y)
        return frame.depth(x.value, y.value)

    def _is_plain(self, line: Piece, start: int, end: int, frame: Frame) -> bool:
        """Whether a line surely has no wide gap and no figure raised next to another."""
        if not 0 < line.width < 0.62 * line.size * len(line.text) or "   " in line.text:
            return False
        if self._walls(line, frame) or self._ends_in_a_cell(line, end, frame):
            return False
        runs = raw.FPDFText_CountRects(self._handle, start, end - start)
        if runs == 1:
            return True
        if runs > line.text.count(" ") or self._raised_figures(start, end, line.size, frame):
            return False  # With more runs than words, the words are the quicker to measure.
        left, top, right, bottom = self._doubles
        reached = line.left
        for run in range(runs):
            raw.FPDFText_GetRect(self._handle, run, left, top, right, bottom)
            begins, ends = frame.extent((left.value, bottom.value, right.value, top.value))
            if abs(begins - reached) > 1.2 * _SPACE * line.size:
                return False
            reached = ends
        return True

    def _walls(self, line: Piece, frame: Frame) -> list[float]:
        return self._rules[frame].walls(line.left, line.right, line.y - 0.3 * line.size)

    def _ends_in_a_cell(self, line: Piece, end: int, frame: Frame) -> bool:
        """A long label hides the gap before its figure in the width of the line."""
        label, _, last = line.text.rpartition(" ")
        if not label or not FIGURE.fullmatch(last):
            return False
        before, after = self.box(end - len(last) - 2), self.box(end - len(last))
        return frame.extent(after)[0] - frame.extent(before)[1] > _SPACE * line.size

    def _word_by_word(self, line: Piece, start: int, end: int, frame: Frame) -> list[Piece]:
        letters = list(line.text)
        for index in self._raised_figures(start, end, line.size, frame):
            letters[index - start] = letters[index - start].translate(SUPERSCRIPTS)
        pieces: list[Piece] = []
        spans: list[tuple[int, int]] = []
        walls = self._walls(line, frame)
        for first, stop, left, right in self._words(start, end, line.size, frame):
            word = "".join(letters[first - start : stop - start])
            reached = pieces[-1].right if pieces else -math.inf
            near = -2 * line.size < left - reached < _SPACE * line.size
            if near and not any(reached - 1 < wall < left + 1 for wall in walls):
                spans[-1] = spans[-1][0], stop
                pieces[-1].text += " " + word
                pieces[-1].right = max(right, pieces[-1].right)
            else:
                y = self._baseline(first, frame)
                if abs(y - line.y) < 0.5 * line.size and not word.isdecimal():
                    y = line.y  # A footnote's mark, though, is known by its height.
                pieces.append(Piece(word, left, max(left, right), y, line.size))
                spans.append((first, stop))
        for piece, span in zip(pieces, spans, strict=True):
            piece.style = self._style(*span)
        return pieces

    def _words(
        self, start: int, end: int, size: float, frame: Frame
    ) -> Iterator[tuple[int, int, float, float]]:
        """Each word's span, and where it starts and ends along the line."""
        for word in _WORD.finditer(self.text, start, end):
            first, stop = word.span()
            left, right = frame.extent(self.box(first))[0], frame.extent(self.box(stop - 1))[1]
            # PDFium sees no gap where cells are parted by letter spacing: 9 and 0 would be 90.
            if word[0].isascii() and right - left > (0.6 * len(word[0]) + GAP) * size:
                extents = [frame.extent(self.box(index)) for index in range(first, stop)]
                for index, (before, after) in enumerate(pairwise(extents), first + 1):
                    if after[0] - before[1] > GAP * size:
                        yield first, index, left, before[1]
                        first, left = index, after[0]
            yield first, stop, left, right

    def _raised_figures(self, start: int, end: int, size: float, frame: Frame) -> list[int]:
        """Exponents and footnote marks that would pass for more digits: 10² is not 102."""
        raised = []
        for number in _FIGURES.finditer(self.text, start, end):
            level = self._baseline(number.start(), frame) - 0.2 * size
            index = number.end() - 1
            while self._baseline(index, frame) < level:
                raised.append(index)
                index -= 1
        return raised

    def _glyphs(self, start: int, end: int, frame: Frame) -> Iterator[bidi.Glyph]:
        for index in range(start, end):
            yield bidi.Glyph(*frame.extent(self.box(index)), self.text[index])


class _RulesByFrame(dict[Frame, Rules]):
    """Most pages are only ever seen from one side."""

    def __init__(self, boxes: list[Box]) -> None:
        self._boxes = boxes

    def __missing__(self, frame: Frame) -> Rules:
        return self.setdefault(frame, Rules.of(self._boxes, frame))


@lru_cache  # A document has few sizes and directions.
def _as_drawn(font_size: float, a: float, b: float, c: float, d: float) -> tuple[int, float]:
    """The direction and the size of a font under a text matrix."""
    quarters = math.atan2(b * font_size, a * font_size) / (math.pi / 2)
    turn = round(quarters) % 4 if abs(quarters - round(quarters)) < 0.15 else _DIAGONAL
    return turn, abs(font_size) * math.hypot(c, d)

"""A page's text layer as pieces.

A call into PDFium costs about as much as PDFium spends on a character. So a line is measured by
its ends, and word by word only where there is a sign of a gap or of raised figures inside it.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import pairwise

import pypdfium2 as pdfium

from fovea.ingest.parsers.content import SUPERSCRIPTS, UNSPACED
from fovea.ingest.parsers.pdf import bidi
from fovea.ingest.parsers.pdf.characters import DIAGONAL, DOWNWARDS, UPRIGHT, Characters
from fovea.ingest.parsers.pdf.drawing import Drawing, font_of
from fovea.ingest.parsers.pdf.gaps import close_gaps
from fovea.ingest.parsers.pdf.pieces import (
    BOLD,
    FIGURE,
    GAP,
    ITALIC,
    LINE_END_HYPHEN,
    OMITTED,
    Box,
    Frame,
    Piece,
)
from fovea.ingest.parsers.pdf.rules import Rules
from fovea.ingest.parsers.pdf.signs import read_signs
from fovea.ingest.parsers.pdf.strikes import read_strokes
from fovea.ingest.parsers.pdf.surface import Surface
from fovea.ingest.parsers.pdf.visibility import Veil

_LINE = re.compile(rf"\S(?:[^\r\n{LINE_END_HYPHEN}]*\S)?")  # up to and with such a hyphen
_WORD = re.compile(r"\S+")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_DIGITS = re.compile(r"[0-9]+")
_OMISSION = re.compile(f"( ?){OMITTED}[ {OMITTED}]*?( ?)(?![ {OMITTED}])(?=([.,;:)]?))")
_BOLD = re.compile(r"bold|black|heavy|demi|medi\b|medi(?=ital)|bx\d|[-.]bd?i?(?:\b|t)|^cmb", re.I)
_ITALIC = re.compile(r"ital|obli|[-.]b?d?it?\b|ti\d", re.I)
_LETTERS = re.compile(r"[^\W\d](?:.*[^\W\d])?")
_SLANTED, _FORCE_BOLD = 1 << 6, 1 << 18  # among a font's flags
_SPACE = 0.45  # ems; a wider gap may part cells or columns


def extract(page: pdfium.PdfPage, drawing: Drawing, veil: Veil) -> Surface:
    """The page's text, seen from the side that most of it is written for."""
    shown = page.get_rotation() // 90
    with closing(_TextLayer(page)) as layer:
        surface, turn = layer.surface(drawing, veil, shown)
    if layer.vertical or turn == shown:
        return surface
    # PDFium orders the words of a line as they are displayed, so turn the page and ask again.
    page.set_rotation(90 * turn)
    with closing(_TextLayer(page)) as layer:
        surface, _ = layer.surface(drawing, veil, turn)
    page.set_rotation(90 * shown)
    return surface


class _TextLayer(Characters):
    def __init__(self, page: pdfium.PdfPage) -> None:
        super().__init__(page)
        self._rules: dict[Frame, Rules] = {}
        self._styles: dict[int, int] = {}  # by font
        self._minuses: set[int] = set()  # the figures that have one drawn before them
        self.vertical = False  # upright characters below one another, as in Japanese books

    def surface(self, drawing: Drawing, veil: Veil, shown: int) -> tuple[Surface, int]:
        """The page's pieces, and by how many quarter turns its main text is turned."""
        frames = self.frames
        self._rules = _RulesByFrame(drawing.rules)
        struck, self._minuses = read_strokes(self, drawing)
        omitted = dict.fromkeys([*struck, *veil.hidden(self)], OMITTED)
        if edits := read_signs(self) | omitted:
            self.text = "".join(edits.get(n, letter) for n, letter in enumerate(self.text))
        pieces: defaultdict[int, list[Piece]] = defaultdict(list)
        for line in _LINE.finditer(self.text):
            for turn, found in self._line(*line.span(), frames):
                pieces[turn].append(found)
        weights = {turn: sum(len(piece.text) for piece in group) for turn, group in pieces.items()}
        weights.pop(DIAGONAL, 0)
        main = max(weights, key=weights.__getitem__, default=shown)
        rules = self._rules[frames[main]]
        upright = _close_up(close_gaps(pieces.pop(main, []), rules))
        sideways = [_close_up(close_gaps(group, Rules())) for group in pieces.values()]
        return Surface(frames[main], upright, sideways, rules, struck=bool(struck)), main

    def _line(self, start: int, end: int, frames: list[Frame]) -> list[tuple[int, Piece]]:
        """A line's pieces, each with the direction in which it is written."""
        text = self.text[start:end]
        first, last = self.box(start), self.box(end - 1)
        typical, typical_box = self._typical(start, end, first, last)
        turn, size = self.turn_and_size(typical, typical_box)
        fall = first[1] - last[1]
        if turn == UPRIGHT:
            straight = abs(fall) < 0.8 * size
        else:
            straight = self._turn(start) == self._turn(end - 1) == turn
        if not straight:
            if turn == UPRIGHT and fall > 2 * abs(last[0] - first[0]) and _UNSPACED.search(text):
                turn, self.vertical = DOWNWARDS, True
            elif len(spans := self._true_lines(start, end, size)) > 1:
                return [found for span in spans for found in self._line(*span, frames)]
        if turn == DIAGONAL:
            return [(turn, Piece(text, 0, size, start * 4 * size, size))]  # each a block by itself
        frame = frames[turn]
        y = self.baseline(typical, frame)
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
            falls = turns[before] == UPRIGHT and boxes[before][1] - boxes[after][1] > 0.8 * size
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
        return self.turn_and_size(index, self.box(index))[0]

    def _style(self, start: int, end: int) -> int:
        """What the first letter, the last and one between them have in common."""
        style = BOLD | ITALIC
        letters = _LETTERS.search(self.text, start, end)
        first, stop = letters.span() if letters else (start, end)
        for index in (first, stop - 1, (first + stop) // 2):
            if style and (handle := self.run(index)):
                if (font := font_of(handle)) not in self._styles:
                    self._styles[font] = self._font_style(index)
                style &= self._styles[font]
        return style

    def _font_style(self, index: int) -> int:
        name, flags = self.font(index)
        bold = _BOLD.search(name) or flags & _FORCE_BOLD
        return BOLD * bool(bold) | ITALIC * bool(_ITALIC.search(name) or flags & _SLANTED)

    def _is_plain(self, line: Piece, start: int, end: int, frame: Frame) -> bool:
        """Whether a line surely has no wide gap, no raised figure and no drawn sign."""
        if not 0 < line.width < 0.62 * line.size * len(line.text) or "   " in line.text:
            return False
        if any(start <= index < end for index in self._minuses):
            return False
        if self._walls(line, frame) or self._ends_in_a_cell(line, end, frame):
            return False
        runs = self.count_runs(start, end)
        if runs == 1:
            return True
        if runs > line.text.count(" ") or self._raised_figures(line, start, end, frame):
            return False  # With more runs than words, the words are the quicker to measure.
        reached = line.left
        for run in range(runs):
            begins, ends = frame.extent(self.run_box(run))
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
        for index in self._raised_figures(line, start, end, frame):
            letters[index - start] = letters[index - start].translate(SUPERSCRIPTS)
        for index in self._minuses.intersection(range(start, end)):
            letters[index - start] = "−" + letters[index - start]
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
                y = self.baseline(first, frame)
                if abs(y - line.y) < 0.5 * line.size and not word.isdigit():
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

    def _raised_figures(self, line: Piece, start: int, end: int, frame: Frame) -> list[int]:
        """Exponents and footnote marks, which would pass for plain digits: 10² is not 102."""
        raised: list[int] = []
        level = line.y - 0.2 * line.size
        for number in _DIGITS.finditer(self.text, start, end):
            first = stop = number.end()
            while first > start and self.text[first - 1] in "0123456789+-−":
                if not line.y - line.size < self.baseline(first - 1, frame) < level:
                    break
                first -= 1
            if first < stop and self._is_attached(first, stop, start, end, frame, line.size):
                raised += range(first, stop)
        return raised

    def _is_attached(
        self, first: int, stop: int, start: int, end: int, frame: Frame, size: float
    ) -> bool:
        """Whether figures follow a word closely, or open a note. Others are cells set higher."""
        before = self.text[start:first].rstrip()
        small = self.turn_and_size(first, self.box(first))[1] < 0.9 * size
        if not before:
            return small and stop < end
        last = start + len(before) - 1
        gap = frame.extent(self.box(first))[0] - frame.extent(self.box(last))[1]
        rise = self.baseline(last, frame) - self.baseline(first, frame)
        if before[-1] == "," and before[-2:-1].isdecimal():  # one of several marks
            return small and gap < _SPACE * size
        return rise > 0.2 * size and gap < (_SPACE if small else 0.15) * size

    def _glyphs(self, start: int, end: int, frame: Frame) -> Iterator[bidi.Glyph]:
        for index in range(start, end):
            yield bidi.Glyph(*frame.extent(self.box(index)), self.text[index])


class _RulesByFrame(dict[Frame, Rules]):
    """Most pages are only ever seen from one side."""

    def __init__(self, boxes: list[Box]) -> None:
        self._boxes = boxes

    def __missing__(self, frame: Frame) -> Rules:
        return self.setdefault(frame, Rules.of(self._boxes, frame))


def _close_up(pieces: list[Piece]) -> list[Piece]:
    """Without what is omitted. A line keeps its extent, so that it still wraps as it did."""

    def joint(found: re.Match[str]) -> str:
        return " " if (found[1] or found[2]) and not found[3] else ""

    closed = (
        replace(piece, text=_OMISSION.sub(joint, piece.text).strip())
        if OMITTED in piece.text
        else piece
        for piece in pieces
    )
    return [piece for piece in closed if piece.text]

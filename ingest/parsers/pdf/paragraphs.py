"""Wrapped lines become paragraphs, which may run on across columns and pages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from fovea.ingest.parsers.pdf.columns import runs_on
from fovea.ingest.parsers.pdf.layout import ITEM, Block
from fovea.ingest.parsers.pdf.pieces import BULLETS, CAPTION, LINE_END_HYPHEN, RAISED, Piece, glue

_SENTENCE_END = re.compile(r"[.!?:;。！？：؟।][\"'”’)\]»」]* ?[\d⁰¹²³⁴-⁹]{0,3}$")
_ENTRY_END = re.compile(r"(?:\. ?\. ?\.|…) ?\w+$")  # in a table of contents
_NEARBY_LINES = 6
_LOOK_BACK = 8  # paragraphs, over footnotes and captions that interrupt a sentence


@dataclass(slots=True)
class Paragraph:
    """One paragraph, or short lines that belong together, such as verse or table rows."""

    text: str
    first: Piece
    last: Piece
    full: bool  # Its last line reaches the margin.

    def is_continued_by(self, other: "Paragraph") -> bool:
        """Whether a sentence that was cut off here, with its column, goes on there."""
        if self.last.tabular or other.first.tabular or not _same_size(self.last, other.first):
            return False
        if ITEM.match(other.text) or CAPTION.match(other.text) or _ends_sentence(self.text):
            return False
        if other.text[0].islower():
            return self.full or self.text.endswith(LINE_END_HYPHEN) or self._stops_short()
        if self.last.style != other.first.style:
            return False
        if self._stops_short() and len(self.text) > 150 and len(other.text) > 60:
            return "\n" not in other.text[:60]
        flowing = self.first is not self.last and other.first is not other.last
        return self.full and flowing and "\n" not in other.text and not self.text[-1].isdigit()

    def _stops_short(self) -> bool:
        """Whether it is prose that breaks off after a word."""
        line = self.text.rpartition("\n")[2]
        return len(line) > 70 and (line[-1].islower() or line[-1] == ",") and "/" not in line[-30:]


def paragraphs(blocks: list[Block]) -> list[Paragraph]:
    """The paragraphs of one page."""
    found: list[Paragraph] = []
    for block in blocks:
        opening, *rest = _block_paragraphs(block)
        if cut_off := _cut_off(found, opening):
            cut_off.text = glue(cut_off.text, opening.text)
            cut_off.last, cut_off.full = opening.last, opening.full
        else:
            found.append(opening)
        found += rest
    return found


def _cut_off(earlier: list[Paragraph], opening: Paragraph) -> Paragraph | None:
    for paragraph in reversed(earlier[-_LOOK_BACK:]):
        if _same_size(paragraph.last, opening.first):
            last, first = paragraph.last, opening.first
            resumes = (first.y < last.y and first.left > last.left) or first.text[0].islower()
            return paragraph if resumes and paragraph.is_continued_by(opening) else None
    return None


def _block_paragraphs(block: Block) -> Iterator[Paragraph]:
    steps = [below.y - above.y for above, below in pairwise(block)]
    rights = [line.right for line in block]
    first, texts, wrapped = block[0], [block[0].text], False
    for index, (above, below) in enumerate(pairwise(block)):
        nearby = slice(max(0, index - _NEARBY_LINES), index + _NEARBY_LINES)
        usual = max(min(steps[nearby]), 1.1 * below.size)
        full = _is_full(above, below.text, max(rights[nearby]))
        spaced = steps[index] > 1.25 * usual or not _alike(above, below, full)
        if _stands_alone(first, above, below, full, texts[-1]):
            yield Paragraph("\n".join(texts), first, above, False)
            first, texts, wrapped = below, [below.text], False
        elif _wraps(above, below, full, spaced, texts[-1]):
            texts[-1], wrapped = glue(texts[-1], below.text), True
        elif _parts(above, below, spaced, wrapped):
            yield Paragraph("\n".join(texts), first, above, full)
            first, texts, wrapped = below, [below.text], False
        else:
            texts.append(below.text)
            wrapped = False
    full = _is_full(block[-1], "average", max(rights[-_NEARBY_LINES:]))
    yield Paragraph("\n".join(texts), first, block[-1], full)


def _alike(above: Piece, below: Piece, full: bool) -> bool:
    """Whether two lines are of one size, apart from small capitals or code that begins one."""
    small_capitals = 0.7 * below.size < above.size < below.size
    code = 0.85 * above.size < below.size < above.size and abs(above.left - below.left) < 1
    wraps_into_code = code and above.text[-1].islower()
    return _same_size(above, below) or (full and (small_capitals or wraps_into_code))


def _stands_alone(first: Piece, above: Piece, below: Piece, full: bool, so_far: str) -> bool:
    """Whether a heading or caption ends or begins here, though no space sets it off."""
    if (
        below.text[0].islower()
        or (full and below.text[0] == "(")
        or (above.tabular and below.tabular)
    ):
        return False
    finished = not full or _ends_sentence(above.text)
    if CAPTION.match(below.text) and (finished or not _same_size(above, below)):
        return True
    if below.style & ~above.style:
        return finished
    return bool(first.style & above.style & ~below.style) and (finished or len(so_far) < 120)


def _is_full(line: Piece, following: str, margin: float) -> bool:
    """Whether the line broke because the next word had no room."""
    word = min(len(following.partition(" ")[0]), 15) if following[0] < "\u0e00" else 4
    room = (margin - line.right) / line.size
    return room < 0.55 * word + 1 and line.width > 9 * line.size


def _wraps(above: Piece, below: Piece, full: bool, spaced: bool, so_far: str) -> bool:
    if (above.tabular and below.tabular) or below.text[0] in BULLETS + RAISED:
        return False
    if runs_on(above.text, below.text) and not ITEM.match(below.text):
        if above.text.endswith(LINE_END_HYPHEN):
            return True
        if above.tabular:  # Justified prose can have gaps as wide as a table's.
            return full and not spaced and not above.text[-1].isdigit()
        return (full or above.width > 7 * above.size) and not (spaced and not full)
    if spaced or not full or above.tabular or below.tabular or _ENTRY_END.search(above.text[-20:]):
        return False
    ended = _ends_sentence(above.text)
    if ITEM.match(below.text) and (ended or ITEM.match(so_far)):
        return False
    if above.text[-1].isdigit() and below.text[-1].isdigit():
        return False  # rows of figures
    indented = below.left > above.left + 0.7 * below.size
    return not (ended and indented and so_far is not above.text)


def _parts(above: Piece, below: Piece, spaced: bool, wrapped: bool) -> bool:
    """Whether a blank line belongs between two lines that do not wrap."""
    if above.tabular and below.tabular:
        return False
    return spaced or (wrapped and not ITEM.match(below.text))


def _ends_sentence(text: str) -> bool:
    return _SENTENCE_END.search(text[-8:]) is not None


def _same_size(one: Piece, other: Piece) -> bool:
    return abs(one.size - other.size) < 0.09 * other.size

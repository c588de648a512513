"""An outline from the type, for a document without bookmarks."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from fovea.ingest.parsers.pdf.flow import body_type
from fovea.ingest.parsers.pdf.paragraphs import Paragraph
from fovea.ingest.parsers.pdf.pieces import BOLD, BULLETS, CAPTION, ITALIC
from fovea.ingest.records import Heading

_DIVISIONS = (
    "exhibit|schedule|appendix|annex",
    "title",
    "part",
    "chapter",
    "article|item",
    "section",
)
_DIVISION = re.compile(
    rf"(?:{'|'.join(f'({names})' for names in _DIVISIONS)}) (?:\d+|[IVXL]+|[A-Z])[A-Z]?\b", re.I
)
_NUMBER = re.compile(r"(?:\d{1,2}(?:\.\d+)*\.?|[A-Z](?:\.\d+)+|[IVX]+\.)(?= \D)")
_WORD = re.compile(r"[^\W\d_]{3}|[^\W\d_\0-\u2e7f]{2}")
_LONGEST = 160  # characters
_DEEPEST = 6

_Look = tuple[int, bool, bool, bool]  # size, then capitals, bold and upright: larger is louder


class _Rank(NamedTuple):
    division: int  # 0 for an exhibit, and more for each smaller kind; last where none is named
    depth: int  # of its number: 2 for "4.1", 0 for none
    look: _Look

    def stands_over(self, other: "_Rank") -> bool:
        if self.division != other.division:
            return self.division < other.division
        if self.division < len(_DIVISIONS):
            return False
        return self.depth < other.depth if self.depth and other.depth else self.look > other.look


def infer_outline(pages: Sequence[list[Paragraph]]) -> list[Heading]:
    """Short lines in louder type than the body. The louder, the higher their level."""
    size, style = body_type(pages)
    if not size:
        return []
    found = [
        (number, paragraph.text, _rank(paragraph, size))
        for number, page in enumerate(pages, 1)
        for index, paragraph in enumerate(page)
        if _is_heading(paragraph, size, style) and _heads_text(page[index + 1 : index + 4], size)
    ]
    outline = []
    above: list[_Rank] = []
    for number, title, rank in found:
        while above and not above[-1].stands_over(rank):
            above.pop()
        above.append(rank)
        outline.append(Heading(title, min(len(above), _DEEPEST), number))
    return outline


def _rank(paragraph: Paragraph, body_size: float) -> _Rank:
    text, line = paragraph.text, paragraph.first
    division, number = _DIVISION.match(text), _NUMBER.match(text)
    size = round(8 * line.size / body_size)
    return _Rank(
        (division.lastindex or 0) - 1 if division else len(_DIVISIONS),
        number[0].rstrip(".").count(".") + 1 if number else 0,
        (size, text.isupper(), bool(line.style & BOLD), not line.style & ITALIC),
    )


def _is_heading(paragraph: Paragraph, size: float, style: int) -> bool:
    text, line = paragraph.text, paragraph.first
    if len(text) > _LONGEST or "\n" in text or line.tabular or line.size < 0.85 * size:
        return False
    if text[0].islower() or text[0] in BULLETS + '([“"' or CAPTION.match(text):
        return False
    if text[-1] in ",;" or "..." in text or not _WORD.search(text):
        return False
    numbered = bool(_DIVISION.match(text) or _NUMBER.match(text))
    if text[-1] in ".。" and not (_DIVISION.match(text) or (numbered and len(text) < 50)):
        return False
    stressed = line.style & paragraph.last.style & ~style
    if line.size > 1.12 * size or stressed & BOLD:
        return True
    return len(text) < 80 and (bool(stressed) or (numbered and text.isupper()))


def _heads_text(following: list[Paragraph], size: float) -> bool:
    """The labels of a drawing and the names on a cover have no text under them."""
    return any(len(p.text) > 60 or _is_sentence(p, size) for p in following)


def _is_sentence(paragraph: Paragraph, size: float) -> bool:
    return paragraph.text[-1] in ".。" and abs(paragraph.first.size - size) < 0.1 * size

"""Running heads and page numbers: what is printed around the text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise
from typing import TypeVar

from fovea.ingest.parsers.numerals import numeral
from fovea.ingest.parsers.pdf.linenumbers import remove_line_numbers
from fovea.ingest.parsers.pdf.pieces import Piece, level_runs
from fovea.ingest.parsers.pdf.surface import Surface

# A number that stands apart from any word but "page". Tabs part the pieces of a row.
_PAGE_NUMBER = re.compile(
    r"(?:^|\t|[-–—|•·\[(] |[\[(]|^[-–—]|\b(?:page|pg\.|p\.|seite|página|pagina|стр\.) ?|第 ?)"
    r"(\d{1,6}|(?=[ivx])x{0,3}(?:ix|iv|v?i{0,3}))"
    r"(?=$|\t| [-–—|•·]| ?[\])页頁]|[-–—]$| ?(?:/|of|von|de|sur|di|из) ?\d+\b)",
    re.IGNORECASE,
)
_OUTER_NUMBER = re.compile(r"^\d{1,6}(?= )|(?<= )\d{1,6}$")  # believed only if others agree
_PAGE_WORD = re.compile(r"(?:page|pg\.|p\.|seite|página|pagina|стр\.|第)\s?$", re.IGNORECASE)
_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}\.?"
_DATE = re.compile(
    rf"\d{{1,4}} ?([-–/.]) ?\d\d? ?\1 ?\d{{2,4}}|\d\d?/(?:19|20)\d\d\b|\b0\d/\d\d\b"
    rf"|\b\d\d?\.? (?:of |de )?{_MONTH}(?:,? (?:de )?\d{{4}})?\b|\b{_MONTH} (?:\d\d?,? )?\d+",
    re.IGNORECASE,
)
# What stands before a number that counts something other than pages.
_NAME = re.compile(
    r"(?:[:#№$€£]|\b(?:number|no\.?|nr\.?|ref\.?|reference|invoice|receipt|order|ticket|cheque|"
    r"total|balance|year|week|day|room|lot|batch|unit|exhibit|table|figure|question))\s*$",
    re.IGNORECASE,
)
_LONG_RUN = 10  # pages that count along, which only page numbers do
_ROMAN = {numeral(value, "lowerRoman"): value for value in range(1, 40)}
_ROWS_AT_AN_EDGE = 3

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Furniture:
    """What was taken off one page."""

    label: str  # the printed page number, if any
    new_heads: list[str]  # running heads and feet that no earlier page had


@dataclass(frozen=True, slots=True)
class _Row:
    pieces: list[Piece]
    text: str
    apart: bool  # from the next row towards the middle of the page

    def is_where(self, other: "_Row") -> bool:
        return abs(self.pieces[0].y - other.pieces[0].y) < self.pieces[0].size


@dataclass(frozen=True, slots=True)
class _Number:
    printed: str
    offset: int  # from the page's index
    row: _Row
    rest: str  # the row's other text
    sure: bool  # If not, it labels the page but stays in the text too.


def remove_furniture(pages: Sequence[Surface]) -> list[Furniture]:
    """Take it off the pages. Each distinct head is handed back once, so that no fact is lost."""
    for page in pages:
        remove_line_numbers(page)
    edges = [(list(_edge(page, top=True)), list(_edge(page, top=False))) for page in pages]
    rows = [top + bottom for top, bottom in edges]
    numbers = _page_numbers(rows)
    wordings = [
        {_wording(row, number): row for row in page_rows}
        for page_rows, number in zip(rows, numbers, strict=True)
    ]
    seen = {""}
    result = []
    for index, (page, number) in enumerate(zip(pages, numbers, strict=True)):
        nearby = _nearby(wordings, index)
        running = [row for edge in edges[index] for row in _running(edge, number, nearby)]
        taken = {id(piece) for row in running for piece in row.pieces}
        page.pieces = [piece for piece in page.pieces if id(piece) not in taken]
        heads = {_wording(row, number): row.text.replace("\t", " ") for row in running}
        new_heads = [text for wording, text in heads.items() if wording not in seen]
        result.append(Furniture(number.printed if number else "", new_heads))
        stamps = {"".join(piece.text for piece in group): group for group in page.sideways}
        page.sideways = [group for text, group in stamps.items() if text not in seen]
        seen.update(heads, stamps)
    return result


def _nearby(pages: list[T], index: int) -> list[T]:
    """Two to either side, since left and right pages often differ."""
    return pages[max(0, index - 2) : index] + pages[index + 1 : index + 3]


def _edge(page: Surface, top: bool) -> Iterator[_Row]:
    """The outermost rows in the top or bottom margin, from the outside in."""
    pieces = sorted(page.pieces, key=lambda piece: piece.y, reverse=not top)
    body_size = pieces[len(pieces) // 2].size if pieces else 0
    rows = list(islice(level_runs(pieces), _ROWS_AT_AN_EDGE + 1))
    if page.insets and len(rows) <= _ROWS_AT_AN_EDGE:  # Its text is in pictures.
        rows.append([min(page.insets, key=lambda inset: inset.y if top else -inset.y)])
    for row, inner in pairwise(rows):
        first, text = row[0], "\t".join(piece.text for piece in row)
        gap = abs(inner[0].y - first.y) / min(first.size, body_size)
        title = first.size > 1.5 * body_size and not text.isdigit()
        table_head = len(row) > 4 or (len(row) == len(inner) > 1 and gap < 2.5)
        at_edge = page.in_margin(first) and (first.y < page.frame.height / 2) == top
        # A web page printed as a PDF has its page numbers wherever the text ends.
        follows_text = not top and row is rows[0] and text.strip("- ").isdecimal() and gap > 1.6
        if title or not (at_edge or follows_text):
            return
        yield _Row(row, text, apart=gap > 1.6 and not table_head)


def _running(edge: list[_Row], number: _Number | None, nearby: list[dict[str, _Row]]) -> list[_Row]:
    """The rows that carry the page's number or recur in their place, as far as a gap."""
    count = 0
    for position, row in enumerate(edge, 1):
        wording = _wording(row, number)
        numbered = number is not None and number.row is row
        if not numbered and not any(wording in p and p[wording].is_where(row) for p in nearby):
            break
        if row.apart or (numbered and (not wording or wording.isdecimal())):
            count = position
    return edge[:count]


def _wording(row: _Row, number: _Number | None) -> str:
    """A row without its page number. It is empty if there was nothing else."""
    words = re.findall(
        r"\w+", number.rest if number and number.sure and number.row is row else row.text
    )
    figures = [word for word in words if word.isdecimal()]  # Their order tells dates apart.
    others = sorted(word for word in words if not word.isdecimal())
    return " ".join(others + figures).lower().removeprefix("page")


def _page_numbers(rows: list[list[_Row]]) -> list[_Number | None]:
    """For each page, the number in its margins that counts along with other pages."""
    clear = [list(_numbers(page, index, _PAGE_NUMBER)) for index, page in enumerate(rows)]
    support = Counter(offset for page in clear for offset in {number.offset for number in page})
    found = []
    for index, page in enumerate(clear):
        others = [number for other in _nearby(clear, index) for number in other]
        confirmed = [
            number
            for number in chain(page, _numbers(rows[index], index, _OUTER_NUMBER))
            if support[number.offset] > 3
            or any(o.offset == number.offset and o.row.is_where(number.row) for o in others)
        ]
        best = max(confirmed, key=lambda n: (support[n.offset], -len(n.rest)), default=None)
        if best and support[best.offset] > _LONG_RUN:
            best = replace(best, sure=True)
        found.append(None if best and not best.sure and _is_year(best.printed) else best)
    return found


def _numbers(rows: list[_Row], index: int, pattern: re.Pattern[str]) -> Iterator[_Number]:
    for row in rows:
        text = _DATE.sub(lambda date: "_" * len(date[0]), row.text)
        for found in pattern.finditer(text):
            start, end = found.span(found.lastindex or 0)
            printed, before = text[start:end], text[:start]
            value = int(printed) if printed.isdecimal() else _ROMAN.get(printed.lower(), 0)
            if not _NAME.search(before) or before.lower().startswith("page"):
                from_one = value - index <= 1 and (pattern is _PAGE_NUMBER or len(text) > 12)
                sure = from_one or bool(_PAGE_WORD.search(before))
                yield _Number(printed, value - index, row, row.text[:start] + row.text[end:], sure)


def _is_year(printed: str) -> bool:
    return len(printed) == 4 and printed.startswith(("19", "20"))

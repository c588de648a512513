"""Running heads, page numbers and line numbers: what is printed around the text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from fovea.ingest.readers.numerals import numeral
from fovea.ingest.readers.pdf.pieces import Piece, Surface

# A number that stands apart from any word but "page". Tabs part the pieces of a row.
_PAGE_NUMBER = re.compile(
    r"(?:^|\t|[-–—|•·\[(] |[\[(]|^[-–—]|\b(?:page|pg\.|p\.|seite|página|pagina|стр\.) ?|第 ?)"
    r"(\d{1,6}|(?=[ivx])x{0,3}(?:ix|iv|v?i{0,3}))"
    r"(?=$|\t| [-–—|•·]| ?[\])页頁]|[-–—]$| ?(?:/|of|von|de|sur|di|из) ?\d+\b)",
    re.IGNORECASE,
)
_ROMAN = {numeral(value, "lowerRoman"): value for value in range(1, 40)}
_ROWS_AT_AN_EDGE = 3
_NEARBY_PAGES = (-2, -1, 1, 2)  # Left and right pages often differ.


@dataclass(frozen=True, slots=True)
class Furniture:
    """What was taken off one page."""

    label: str  # the printed page number, if any
    first_seen: list[str]  # running heads and sideways lines that no earlier page had


@dataclass(frozen=True, slots=True)
class _Row:
    pieces: list[Piece]
    text: str
    apart: bool  # from the next row towards the middle of the page


def remove_furniture(pages: Sequence[Surface]) -> list[Furniture]:
    """Take it off the pages. Each distinct head is handed back once, so that no fact is lost."""
    for page in pages:
        _remove_line_numbers(page)
    edges = [(list(_edge(page, top=True)), list(_edge(page, top=False))) for page in pages]
    rows = [top + bottom for top, bottom in edges]
    labels = _printed_numbers(rows)
    places = [
        {_wording(row, label): row.pieces[0].y for row in page_rows}
        for page_rows, label in zip(rows, labels, strict=True)
    ]
    seen = {""}
    result = []
    for index, (page, label) in enumerate(zip(pages, labels, strict=True)):
        nearby = [places[index + step] for step in _NEARBY_PAGES if 0 <= index + step < len(pages)]
        running = [row for edge in edges[index] for row in _running(edge, label, nearby)]
        taken = {id(piece) for row in running for piece in row.pieces}
        page.pieces = [piece for piece in page.pieces if id(piece) not in taken]
        wordings = {_wording(row, label): row.text.replace("\t", " ") for row in running}
        wordings |= {line: line for line in page.sideways}
        first_seen = [text for wording, text in wordings.items() if wording not in seen]
        seen.update(wording for wording in wordings if wording not in page.sideways)
        seen.update(line for line in page.sideways if len(line) > 40)  # Short ones head columns.
        result.append(Furniture(label, first_seen))
    return result


def _edge(page: Surface, top: bool) -> Iterator[_Row]:
    """The outermost rows in the top or bottom margin, from the outside in."""
    pieces = sorted(page.pieces, key=lambda piece: piece.y, reverse=not top)
    body_size = pieces[len(pieces) // 2].size if pieces else 0
    start = 0
    for _ in range(_ROWS_AT_AN_EDGE):
        end = start
        while end < len(pieces) and pieces[end].level_with(pieces[start]):
            end += 1
        if end == len(pieces) or not page.in_margin(first := pieces[start]):
            return
        row = sorted(pieces[start:end], key=lambda piece: piece.left)
        text = "\t".join(piece.text for piece in row)
        if (first.y < page.frame.height / 2) != top or len(row) > 4:
            return
        if first.size > 1.3 * body_size and not text.isdigit():
            return  # A title, as on slides.
        yield _Row(row, text, abs(pieces[end].y - first.y) > 1.6 * min(first.size, body_size))
        start = end


def _running(edge: list[_Row], label: str, nearby: list[dict[str, float]]) -> list[_Row]:
    """The rows that carry the page's number or recur in their place, as far as a gap."""
    count = 0
    for position, row in enumerate(edge, 1):
        wording, first = _wording(row, label), row.pieces[0]
        recurs = any(abs(page.get(wording, -1e9) - first.y) < first.size for page in nearby)
        if not recurs and label not in _PAGE_NUMBER.findall(row.text):
            break
        if row.apart or not wording:
            count = position
    return edge[:count]


def _wording(row: _Row, label: str) -> str:
    """A row without its page number. It is empty if there was nothing else."""
    text = _PAGE_NUMBER.sub(lambda found: "" if found[1] == label else found[0], row.text)
    return " ".join(re.findall(r"\w+", text))


def _printed_numbers(rows: list[list[_Row]]) -> list[str]:
    """For each page, the number in its margins that counts along with the pages around it."""
    offsets = [
        {
            int(number) if number.isdecimal() else _ROMAN.get(number.lower(), 0): number
            for row in page_rows
            for number in _PAGE_NUMBER.findall(row.text)
        }
        for page_rows in rows
    ]
    support = Counter(value - index for index, page in enumerate(offsets) for value in page)
    labels = []
    for index, page in enumerate(offsets):
        confirmed = [
            value
            for value in page
            for step in _NEARBY_PAGES
            if 0 <= index + step < len(offsets) and value + step in offsets[index + step]
        ]
        best = max(confirmed, key=lambda value: support[value - index], default=None)
        labels.append("" if best is None else page[best])
    return labels


def _remove_line_numbers(page: Surface) -> None:
    """Pleadings, transcripts and manuscripts count their lines, in the middle of sentences."""
    numbers = [piece for piece in page.pieces if piece.text.isdecimal() and len(piece.text) < 5]
    if len(numbers) < 15:
        return
    margin = min((piece.left for piece in page.pieces if not piece.text.isdecimal()), default=0)
    column = sorted((piece for piece in numbers if piece.right < margin), key=lambda p: p.y)
    counts = all(int(below.text) == int(above.text) + 1 for above, below in pairwise(column))
    if len(column) >= 15 and counts:
        taken = set(map(id, column))
        rest = [piece for piece in page.pieces if id(piece) not in taken]
        if len(rest) < 1.8 * len(column):  # More are the cells of a table with numbered rows.
            page.pieces = rest

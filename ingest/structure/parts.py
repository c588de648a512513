"""Find the parts of a text, by the same rules in every format. A file's own outline prevails."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from fovea.ingest.records import Element, Heading, Page, Span
from fovea.ingest.structure import blocks
from fovea.ingest.structure.instruments import Instrument, find_instruments
from fovea.ingest.structure.lines import lines_of
from fovea.ingest.structure.marks import find_marks
from fovea.ingest.structure.numbering import Rank
from fovea.ingest.structure.sections import Section, nest

_Kind = Literal["heading", "clause", "list", "table", "figure"]
_LONGEST_HEADER = 500


@dataclass(frozen=True, slots=True)
class TableHeader:
    table: int  # where the table starts, with its caption
    rows: int  # where its first row starts
    text: str  # the rows that head its columns


@dataclass(frozen=True, slots=True)
class Parts:
    """What the library stores of a document's structure."""

    elements: list[Element]  # in no order, and with no level yet
    contents: list[Span]  # the lines of tables of contents and of indexes
    headers: list[TableHeader]
    instruments: list[Instrument]


def find_parts(text: str, outline: Sequence[Heading], pages: Sequence[Page]) -> Parts:
    return _Finder(text, pages).parts(outline)


class _Finder:
    def __init__(self, text: str, pages: Sequence[Page]) -> None:
        self._text, self._pages, self._lines = text, pages, lines_of(text)
        self._page_starts = [page.start for page in pages]

    def parts(self, outline: Sequence[Heading]) -> Parts:
        lines = self._lines
        contents = blocks.contents_lines(lines)
        tables = list(blocks.tables(lines, contents, set(self._page_starts)))
        skipped = contents.union(*(table.rows for table in tables))
        root = nest(find_marks(lines, skipped, outline, self._pages), lines, len(self._text))
        elements = [
            *(self._section(section) for child in root.children for section in child.walk()),
            *(self._run("table", table.lines, table.label, table.title) for table in tables),
            *(
                self._list(lines[r[0]].start, r[0], lines[r[-1]].end)
                for r in blocks.bulleted(lines)
            ),
            *(each for section in root.walk() for each in self._numbered_lists(section)),
            *self._captions(contents.union(*(table.lines for table in tables))),
        ]
        return Parts(
            elements,
            [Span(lines[i].start, lines[i].end) for i in sorted(contents)],
            list(map(self._header, tables)),
            find_instruments(self._text, lines, skipped),
        )

    def _header(self, table: blocks.Table) -> TableHeader:
        top, first_row = self._lines[table.lines.start], self._lines[table.rows.start]
        return TableHeader(top.start, first_row.start, table.header[:_LONGEST_HEADER])

    def _element(self, kind: _Kind, label: str, title: str, start: int, end: int) -> Element:
        while end > start + 1 and self._text[end - 1].isspace():
            end -= 1
        page = self._pages[max(0, bisect_right(self._page_starts, start) - 1)]
        return Element(kind, label, title, 1, page.page, start, end)

    def _section(self, section: Section) -> Element:
        mark = section.mark
        heads = mark.alone and (mark.rank != Rank.ITEM or mark.outline_level)
        label = mark.label.text if mark.label else ""
        kind: _Kind = "heading" if heads else "clause"
        return self._element(kind, label, mark.title, mark.start, section.end)

    def _run(self, kind: _Kind, run: range, label: str, title: str) -> Element:
        start, end = self._lines[run.start].start, self._lines[run[-1]].end
        return self._element(kind, label, title, start, end)

    def _list(self, start: int, line: int, end: int) -> Element:
        """A list, from the sentence that introduces it if there is one."""
        above = self._lines[line - 1]
        if not line or not above.text.rstrip("*_").endswith((":", "：", "—")):
            return self._element("list", "", "", start, end)
        wrapped = above.text[0].islower() and not above.apart
        opening = self._lines[max(0, line - 4)].start if wrapped else above.start
        lead = blocks.last_sentence(self._text[opening : above.end])
        return self._element("list", "", " ".join(lead.split()), above.end - len(lead), end)

    def _numbered_lists(self, parent: Section) -> Iterator[Element]:
        def style(section: Section) -> str | None:
            label = section.mark.label
            return label.style if label and section.mark.rank == Rank.ITEM else None

        for shared, group in groupby(parent.children, style):
            first, *others = group
            if shared and others:
                found = self._list(first.mark.start, first.mark.line, others[-1].end)
                if found.title or not any(item.mark.title for item in (first, *others)):
                    yield found

    def _captions(self, skipped: set[int]) -> Iterator[Element]:
        """Figures, and tables whose rows could not be told from other text."""
        for index, line in enumerate(self._lines):
            if index not in skipped and (caption := blocks.read_caption(line.text)):
                kind: _Kind = "table" if caption.kind == "table" else "figure"
                yield self._run(kind, range(index, index + 1), caption.label, caption.title)

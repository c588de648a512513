"""A document's headings, clauses, lists, tables and figures, worked out from its stored text.

The rules are the same for every format. A file's own outline, where it has one, prevails.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import Literal

from fovea.ingest.records import Element, Heading, Page, Span
from fovea.ingest.structure import blocks
from fovea.ingest.structure.definitions import Definition, find_definitions
from fovea.ingest.structure.instruments import Instrument, find_instruments
from fovea.ingest.structure.lines import lines_of
from fovea.ingest.structure.marks import find_marks
from fovea.ingest.structure.numbering import Rank
from fovea.ingest.structure.sections import Section, nest

__all__ = ["SECTIONS", "Structure", "name_of"]

SECTIONS = "heading", "clause"  # the kinds that others stand under
_Kind = Literal["heading", "clause", "list", "table", "figure"]
_HEADINGS_SHOWN, _LONGEST_NAME, _LONGEST_HEADER = 3, 80, 500


class Structure:
    """The elements of one text, and which of them enclose a place in it."""

    def __init__(
        self, text: str, outline: Sequence[Heading] = (), pages: Sequence[Page] = ()
    ) -> None:
        self.text = text
        self.pages = pages or [Page(1, "1", 0, len(text))]
        self._page_starts = [page.start for page in self.pages]
        self._lines = lines = lines_of(text)
        contents = blocks.contents_lines(lines)
        self.contents = [Span(lines[i].start, lines[i].end) for i in sorted(contents)]
        tables = list(blocks.tables(lines, contents, set(self._page_starts)))
        self._skipped = skipped = contents.union(*(table.rows for table in tables))
        root = nest(find_marks(lines, skipped, outline, self.pages), lines, len(text))
        self._headers = {lines[table.lines.start].start: table for table in tables}
        captioned = contents.union(*(table.lines for table in tables))
        bulleted = blocks.bulleted(lines)
        found = [
            *(self._section(section) for child in root.children for section in child.walk()),
            *(self._run("table", table.lines, table.label, table.title) for table in tables),
            *(self._list(lines[r.start].start, r.start, lines[r[-1]].end) for r in bulleted),
            *(each for section in root.walk() for each in self._numbered_lists(section)),
            *self._captions(captioned),
        ]
        self.elements: list[Element] = []  # in the order of the text, the outer before the inner
        self._parents: list[int] = []
        self._arrange(found)
        self._starts = [element.start for element in self.elements]

    @cached_property
    def definitions(self) -> list[Definition]:
        return find_definitions(self.text, self._lines, self.elements)

    @cached_property
    def instruments(self) -> list[Instrument]:
        return find_instruments(self.text, self._lines, self._skipped)

    def page_at(self, offset: int) -> Page:
        return self.pages[max(0, bisect_right(self._page_starts, offset) - 1)]

    def share_of_contents(self, span: Span) -> float:
        """How much of a span is a table of contents or an index."""
        first = bisect_right(self.contents, span.start, key=lambda line: line.end)
        last = bisect_left(self.contents, span.end, key=lambda line: line.start)
        lines = self.contents[first:last]
        held = sum(min(line.end, span.end) - max(line.start, span.start) for line in lines)
        return held / (span.end - span.start)

    def around(self, offset: int) -> list[Element]:
        """The elements that hold a character, the outermost first."""
        index, found = bisect_right(self._starts, offset) - 1, []
        while index >= 0:
            if offset < self.elements[index].end:
                found.append(self.elements[index])
            index = self._parents[index]
        return found[::-1]

    def context(self, offset: int, headings: int = _HEADINGS_SHOWN) -> str:
        """What a reader who starts at `offset` has missed: headings, a caption, column headings."""
        above = [element for element in self.around(offset) if element.start < offset]
        names = [name_of(e)[:_LONGEST_NAME] for e in above if e.kind in SECTIONS]
        parts = [" > ".join(names[-headings:])]
        for element in above:
            if element.kind in ("table", "list") and (name := name_of(element)) not in names:
                parts.append(name)
            table = self._headers.get(element.start) if element.kind == "table" else None
            if table and self._lines[table.rows.start].start < offset:
                parts.append(table.header[:_LONGEST_HEADER])
        return "\n".join(filter(None, parts))

    def in_context(self, span: Span) -> str:
        """A span's text, below its context."""
        return f"{self.context(span.start)}\n{self.text[span.start : span.end]}".lstrip()

    def _arrange(self, found: list[Element]) -> None:
        path: list[int] = []
        for element in sorted(found, key=lambda e: (e.start, -e.end, e.kind not in SECTIONS)):
            while path and self.elements[path[-1]].end <= element.start:
                path.pop()
            level = 1 + sum(self.elements[i].kind in SECTIONS for i in path)
            self._parents.append(path[-1] if path else -1)
            path.append(len(self.elements))
            self.elements.append(replace(element, level=level))

    def _element(self, kind: _Kind, label: str, title: str, start: int, end: int) -> Element:
        while end > start + 1 and self.text[end - 1].isspace():
            end -= 1
        return Element(kind, label, title, 1, self.page_at(start).page, start, end)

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
        lead = blocks.last_sentence(self.text[opening : above.end])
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


def name_of(element: Element) -> str:
    return f"{element.label} {element.title}".strip()

"""A document's headings, clauses, lists, tables and figures, as spans of its text."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from fovea.ingest.records import Element, Heading, Page, Span
from fovea.ingest.structure.definitions import Definition, find_definitions
from fovea.ingest.structure.lines import lines_of
from fovea.ingest.structure.parts import Parts, find_parts

__all__ = ["SECTIONS", "Structure", "name_of"]

SECTIONS = "heading", "clause"  # the kinds that others stand under
_HEADINGS_SHOWN, _LONGEST_NAME = 3, 80


class Structure:
    """The elements of one text, and which of them enclose a place in it."""

    def __init__(
        self,
        text: str,
        outline: Sequence[Heading] = (),
        pages: Sequence[Page] = (),
        parts: Parts | None = None,
    ) -> None:
        """Without its stored `parts`, they are found anew."""
        self.text = text
        self.pages = pages or [Page(1, "1", 0, len(text))]
        self._page_starts = [page.start for page in self.pages]
        self.parts = parts = parts or find_parts(text, outline, self.pages)
        self.contents, self.instruments = parts.contents, parts.instruments
        self._headers = {header.table: header for header in parts.headers}
        self.elements: list[Element] = []  # in the order of the text, the outer before the inner
        self._parents: list[int] = []
        self._arrange(parts.elements)
        self._starts = [element.start for element in self.elements]

    @cached_property
    def definitions(self) -> list[Definition]:
        return find_definitions(self.text, lines_of(self.text), self.elements)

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
            header = self._headers.get(element.start) if element.kind == "table" else None
            if header and header.rows < offset:
                parts.append(header.text)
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


def name_of(element: Element) -> str:
    return f"{element.label} {element.title}".strip()

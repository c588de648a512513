"""One document's windows, as a question finds them."""

from bisect import bisect_left, bisect_right
from functools import cached_property
from typing import Protocol

from fovea.ingest.records import Document, Passage
from fovea.ingest.store.store import Store

_LONGEST_RUN_ON = 4  # windows; a longer clause is a chapter, whose windows stand on their own


class _Stretch(Protocol):
    @property
    def start(self) -> int: ...

    @property
    def end(self) -> int: ...


class Windows:
    def __init__(self, store: Store, document: Document) -> None:
        self.document = document
        self.structure = store.structured(document)
        self.spans = store.windows(document)

    def over(self, span: _Stretch) -> range:
        """The indices of those that a span touches."""
        return range(bisect_right(self._ends, span.start), bisect_left(self._ends, span.end) + 1)

    def passage(self, index: int) -> Passage:
        span = self.spans[index]
        page, text = self.structure.page_at(span.start), self.structure.text[span.start : span.end]
        return Passage(
            self.document.name, index, page.page, page.label, span.start, span.end, 0.0, text
        )

    def runs_on(self, index: int) -> bool:
        """Whether a list, clause, table or sentence that starts in a window goes on in the next."""
        span, text = self.spans[index], self.structure.text
        if span.end == len(text):
            return False
        return text[span.end].islower() or any(
            span.start <= element.start < span.end
            and element.kind != "heading"
            and (element.kind != "clause" or len(self.over(element)) <= _LONGEST_RUN_ON)
            for element in self.structure.around(span.end)
        )

    @cached_property
    def _ends(self) -> list[int]:
        return [span.end for span in self.spans]

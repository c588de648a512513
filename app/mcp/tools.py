"""The tools. Their docstrings and annotations are what an assistant is told about them."""

import difflib
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from typing import Annotated, Any

from anyio import from_thread
from mcp.server.mcpserver import Context
from pydantic import Field

from fovea.answers import final
from fovea.errors import UnknownDocumentError, UsageError
from fovea.ingest.records import Document, Element
from fovea.library import Library
from fovea.mcp.results import (
    ROOM,
    Excerpt,
    Listed,
    Listing,
    Matches,
    Outline,
    PageText,
    Part,
    Quote,
    Reply,
    fitting,
    sentences,
)
from fovea.pages import choose_pages
from fovea.wording import certainty, warnings

_READ_AT_ONCE = 12_000  # characters
_LONGEST_TITLE = 200

Name = Annotated[str, Field(description="A name or id from list_documents.")]
Names = Annotated[
    list[str] | None, Field(description="Names or ids from list_documents. Default: all.")
]
Offset = Annotated[int, Field(ge=0, description="To go on, the last result's next_offset.")]


class Tools:
    """They hand the library only its own documents, because it would take a string for a path."""

    def __init__(self, library: Library) -> None:
        self._library = library

    def list_documents(self, offset: Offset = 0) -> Listing:
        """List the documents in the user's library."""
        documents = self._library.documents()
        shown = fitting(
            Listed.model_validate(asdict(each) | {"warnings": sentences(each.warnings)})
            for each in documents[offset:]
        )
        total = len(documents)
        return Listing(documents=shown, total=total, next_offset=_next(offset, shown, total))

    def search(
        self,
        query: Annotated[str, Field(description="Words that the passage is likely to use.")],
        documents: Names = None,
        top_k: Annotated[int, Field(ge=1, description="Most passages to return.")] = 5,
    ) -> Matches:
        """Find passages by keyword, best first, each with its document and page. This is quick."""
        if not query.strip():
            raise UsageError("The query is empty. Give some words to look for.")
        found = self._library.search(query, self._scope(documents), top_k=min(top_k, 50))
        return Matches(passages=fitting(map(Quote.of, found)))

    def read(
        self,
        document: Name,
        pages: Annotated[
            str | int | None, Field(description='A page of the file, or a range such as "3-5".')
        ] = None,
        section: Annotated[
            str | None, Field(description='A label or title from outline, such as "14.1".')
        ] = None,
        offset: Annotated[
            int, Field(ge=0, description="Where to begin: a result's start or next_offset.")
        ] = 0,
    ) -> Excerpt:
        """Read some pages of a document, or one section; with neither, from its beginning.

        If next_offset is not null there is more: repeat the call with it as offset.
        """
        if pages is not None and section:
            raise UsageError("Give pages or section, not both.")
        [found] = self._scope([document])
        within = self._library.pages(found)
        if pages is not None:
            within = choose_pages(within, str(pages), found.name)
        start, end = within[0].start, within[-1].end
        if section:
            part = _section(self._library.outline(found), section, offset)
            start, end = part.start, part.end
        start = max(start, offset)
        stop = min(end, start + _READ_AT_ONCE)
        text = self._library.text(found, start, stop) if start < stop else ""
        spans = ((page, max(page.start, start), min(page.end, stop)) for page in within)
        pieces = [
            PageText(
                page=page.page, page_label=page.label, text=text[a - start : b - start], start=a
            )
            for page, a, b in spans
            if a < b
        ]
        shown = fitting(pieces)
        stop = pieces[len(shown)].start if len(shown) < len(pieces) else stop
        return Excerpt(
            document=found.name,
            pages=shown,
            next_offset=stop if stop < end else None,
            warnings=sentences(found.warnings),
        )

    def outline(
        self,
        document: Name,
        depth: Annotated[int | None, Field(ge=1, description="Deepest level to list.")] = None,
        offset: Offset = 0,
    ) -> Outline:
        """List a document's headings, numbered clauses, lists, tables and figures, with pages."""
        [found] = self._scope([document])
        elements = [e for e in self._library.outline(found) if not depth or e.level <= depth]
        shown = fitting(
            Part.model_validate(asdict(each) | {"title": each.title[:_LONGEST_TITLE]})
            for each in elements[offset:]
        )
        following = _next(offset, shown, len(elements))
        return Outline(document=found.name, parts=shown, next_offset=following)

    def ask(self, question: str, context: Context[Any, Any], documents: Names = None) -> Reply:
        """Have Fovea's own model answer a question, with quotes and pages. Check it by the quotes.

        This is slower than search, and the first call loads the model.
        """
        seen = []
        with closing(self._library.stream(question, self._scope(documents))) as events:
            for event in events:
                from_thread.check_cancelled()
                seen.append(event)
                from_thread.run(context.report_progress, len(seen))
        answer = final(seen)
        cut = "The answer is too long to give whole." * (len(answer.text) > ROOM // 2)
        notes = certainty(answer), cut, *warnings(answer)
        return Reply(
            answer=answer.text[: ROOM // 2],
            status=answer.status,
            confidence=answer.confidence,
            citations=fitting(map(Quote.of, answer.citations), ROOM // 2),
            nearest=fitting(map(Quote.of, answer.nearest), ROOM // 4),
            notes=sentences(filter(None, notes)),
        )

    def _scope(self, names: Sequence[str] | None) -> list[Document]:
        documents = self._library.documents() if names else []
        known = {each.name.casefold(): each for each in documents}
        known |= {key: each for each in documents for key in (each.name, each.id)}
        scope = []
        for name in names or ():
            if not (found := known.get(name) or known.get(name.casefold())):
                raise UnknownDocumentError(
                    f"The library has no document {name[:200]!r}. Give a name or id from "
                    "list_documents. Files are added with `fovea add`, not from here."
                )
            scope.append(found)
        return scope


def _next(offset: int, shown: Sequence[object], total: int) -> int | None:
    return offset + len(shown) if offset + len(shown) < total else None


def _section(elements: Sequence[Element], name: str, offset: int) -> Element:
    """The first of this name that reaches past `offset`, since labels such as "(a)" recur."""
    wanted = _plain(name)
    known = [
        (_plain(key), each)
        for each in elements
        for key in (each.label, each.title, f"{each.label} {each.title}")
        if key.strip()
    ]
    if named := [each for key, each in known if key == wanted]:
        return next((each for each in named if each.end > offset), named[-1])
    near = difflib.get_close_matches(wanted[:_LONGEST_TITLE], {key for key, _ in known})
    advice = f"Did you mean {' or '.join(map(repr, near))}?" if near else "outline lists them."
    raise UsageError(f"There is no section {name[:_LONGEST_TITLE]!r}. {advice}")


def _plain(name: str) -> str:
    words = name.casefold().replace("§", " ").split()
    words = words[1:] if words[1:] and words[0] in ("section", "clause") else words
    return " ".join(word.rstrip(".:") for word in words)

"""The parts of a document that could not be read, named on an answer that may depend on them."""

import re
from collections.abc import Iterable, Iterator

from fovea.answers import Answer
from fovea.ingest.records import Document

_MOST = 3  # notes on one answer
# A library keeps a document's warnings as sentences, and has done so since its first format.
_UNREAD = re.compile(r"not be read|(was|were) not read|may lack|are missing|does not name")
_WHOLE_PAGES = re.compile(r"Pages? [\d, -]+ could not")
_PAGES = re.compile(r"\b[Pp]ages? (\d[\d, -]*)")


def unread_parts(answer: Answer, documents: Iterable[Document]) -> tuple[str, ...]:
    """Missing pages or files may alter any answer; a picture or a sign, one that is quoted nearby.

    What was not found may be in any of them.
    """
    notes = [
        f"{document.name}: {warning}"
        for document in documents
        if answer.status != "answered" or document.name in answer.sources
        for warning in document.warnings
        if _UNREAD.search(warning) and _may_matter(warning, document, answer)
    ]
    more = f"{len(notes) - _MOST} more parts could not be read. `fovea list --json` names them."
    return (*notes[:_MOST], more) if len(notes) > _MOST + 1 else tuple(notes)


def _may_matter(warning: str, document: Document, answer: Answer) -> bool:
    runs = list(_runs(warning))
    if answer.status != "answered" or not runs or _WHOLE_PAGES.match(warning):
        return True
    quoted = [each.page for each in answer.citations if each.document == document.name]
    return any(first - 1 <= page <= last + 1 for first, last in runs for page in quoted)


def _runs(warning: str) -> Iterator[tuple[int, int]]:
    """The first and last of each run of pages. Those of an attachment are not the document's."""
    if not warning.startswith("In ") and (named := _PAGES.search(warning)):
        for first, last in re.findall(r"(\d+)(?:-(\d+))?", named[1]):
            yield int(first), int(last or first)

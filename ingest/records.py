"""What parsers produce and the store hands back. Offsets count characters of the stored text."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fovea.errors import FoveaError

Status = Literal["added", "updated", "unchanged", "copy", "removed", "failed"]


@dataclass(frozen=True, slots=True)
class Page:
    """One physical page. A format without pages is a single one, unless it marks page breaks."""

    page: int  # from 1
    label: str  # as printed, such as "iv"
    start: int
    end: int  # exclusive
    ocr: bool = False


@dataclass(frozen=True, slots=True)
class Heading:
    """One entry of a document's outline."""

    title: str
    level: int  # from 1
    page: int


@dataclass(frozen=True, slots=True)
class Element:
    """A part of a document's structure. A heading or clause spans all that stands under it."""

    kind: Literal["heading", "clause", "list", "table", "figure"]
    label: str  # as people refer to it, such as "3.5.3", "(n)" or "Table 2"; may be empty
    title: str  # its heading or caption; may be empty
    level: int  # from 1
    page: int
    start: int
    end: int  # exclusive


@dataclass(frozen=True, slots=True)
class Content:
    """Everything read from one file."""

    format: str  # such as "pdf", "docx" or "email"
    text: str
    pages: tuple[Page, ...]
    outline: tuple[Heading, ...] = ()
    warnings: tuple[str, ...] = ()  # whole sentences, such as one naming unread pages


@dataclass(frozen=True, slots=True)
class Document:
    """A document in the library."""

    id: str  # derived from the file's content
    name: str  # unique in its library
    format: str
    pages: int
    windows: int
    characters: int
    warnings: tuple[str, ...] = ()
    language: str = "english"  # of its words in the Latin script, as `terms` takes it
    outdated: bool = False  # read by an older parser; adding it again reads it anew


@dataclass(frozen=True, slots=True)
class Span:
    """A run of a document's text. Its windows are spans that cover it without gap or overlap."""

    start: int
    end: int  # exclusive


@dataclass(frozen=True, slots=True)
class Passage:
    """A window that matches a query."""

    document: str  # the document's name
    index: int  # among its document's windows, from 0
    page: int  # the one that matches the words best; if it was not found by them, its first
    page_label: str
    start: int
    end: int
    score: float  # higher is better
    text: str
    context: str = ""  # from `search`: the headings above it, those of its table's columns too


@dataclass(frozen=True, slots=True)
class Outcome:
    """What adding did with one file."""

    path: Path
    status: Status
    document: Document | None = None  # None if it failed
    error: FoveaError | None = None


@dataclass(frozen=True, slots=True)
class Finding:
    """A fault that a check of the library found."""

    message: str  # whole sentences, with the remedy if one is still needed
    repaired: bool


def safely_worded(warning: str) -> str:
    """Format 1 stored advice that would install a stranger's package of the same name."""
    return str(warning).replace("'fovea[ocr]'", "'.[ocr]' in the Fovea folder")

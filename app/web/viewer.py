"""What the viewer shows of a place: a PDF page's picture, or a stretch of text."""

import base64
import io
import math
from dataclasses import dataclass, replace

from PIL import Image

from fovea.answers import DocumentRef
from fovea.errors import DocumentError, PasswordError, UsageError
from fovea.ingest.records import Document, Element, Page
from fovea.library import Library

_PART = 6000  # characters shown at once; a book in a text file is a single page
_REACH = 600  # how far a part runs on, to end with a line or a word
_HEADING = 200  # most characters that a jump highlights
_OPENING = 120  # characters
_OUTLINE = 600  # most entries, unless the top level alone has more


@dataclass(frozen=True, slots=True)
class Place:
    """A page of a document, and a span to highlight wherever it comes into view."""

    document: Document
    page: int
    start: int
    end: int
    part: int | None = None  # of a long page of text, from 0; -1 is the last, None the span's


@dataclass(frozen=True, slots=True)
class Picture:
    png: str  # in base 64
    highlight: tuple[float, ...] | None  # its first line's left, top, right and bottom, from 0 to 1


@dataclass(frozen=True, slots=True)
class Sheet:
    page: Page
    quote: str  # as much of the span as is in view
    picture: Picture | None = None
    before: str = ""  # without a picture, the text around the quote
    after: str = ""
    part: int = 0
    parts: int = 1
    note: str = ""
    figure: Picture | None = None  # beside a text, the one whose caption is quoted
    shown_from: int = 0  # the offset of the quote, or else of the first text in view


def sheet(library: Library, place: Place) -> Sheet:
    document = place.document
    page = library.pages(document)[min(max(place.page, 1), document.pages) - 1]
    if document.format != "pdf":
        shown = _text(library, place, page)
        return replace(shown, figure=figure(library, document, shown.shown_from))
    start, end = max(place.start, page.start), min(place.end, page.end)
    quote = library.text(document, start, end) if start < end else ""
    try:
        picture = _picture(library.page_image(document, page.page, quote))
        return Sheet(page, quote, picture, shown_from=start if quote else page.start)
    except PasswordError:
        note = "This PDF is locked and Fovea keeps no password, so here is its text."
    except (DocumentError, UsageError):
        note = "This page cannot be drawn, so here is its text."
    return replace(_text(library, place, page), note=note)


def figure(library: Library, document: DocumentRef, offset: int) -> Picture | None:
    """The figure whose caption holds this offset, or the page of a document that is a picture."""
    png = library.figure_image(document, offset)
    return _picture(png) if png else None


def outline(library: Library, document: Document) -> list[tuple[Element, str]]:
    """The entries that have a name, down to the deepest level that keeps the list short.

    One that has only a number comes with its opening words.
    """

    def opening(entry: Element) -> str:
        text = library.text(document, entry.start, min(entry.end, entry.start + _OPENING))
        return " ".join(text.split()).removeprefix(entry.label).lstrip(".:) ")

    entries = [each for each in library.outline(document) if each.label or each.title]
    levels = sorted(each.level for each in entries)
    deepest = max(levels[_OUTLINE] - 1, levels[0]) if len(levels) > _OUTLINE else math.inf
    return [
        (each, "" if each.title else opening(each)) for each in entries if each.level <= deepest
    ]


def heading_at(library: Library, document: Document, page: int, start: int) -> Place:
    """The place of the line that an entry of the outline begins with."""
    line = library.text(document, start, start + _HEADING).partition("\n")[0]
    return Place(document, page, start, start + len(line))


def _picture(png: bytes) -> Picture:
    with Image.open(io.BytesIO(png)) as image:
        edges = map(float, image.info.get("Highlight", "").split())
        highlight = tuple(edge / size for edge, size in zip(edges, image.size * 2, strict=False))
    return Picture(base64.b64encode(png).decode(), highlight or None)


def _text(library: Library, place: Place, page: Page) -> Sheet:
    def beginning(part: int) -> int:
        if not 0 < part < parts:
            return page.end if part else page.start
        at = page.start + part * _PART
        ahead = library.text(place.document, at, at + _REACH)
        return at + (ahead.find("\n") + 1 or ahead.find(" ") + 1)

    parts = max(1, round((page.end - page.start) / _PART))
    if place.part is None:
        part = min(max(place.start - page.start, 0) // _PART, parts - 1)
        part -= part > 0 and place.start < beginning(part)
    else:
        part = place.part % parts
    first, last = beginning(part), beginning(part + 1)
    if first <= place.start < last:  # A quote is never cut by the end of a part.
        last = max(last, min(place.end, page.end))
    start, end = (min(max(at, first), last) - first for at in (place.start, place.end))
    text = library.text(place.document, first, last)
    start, end = (start, end) if start < end else (0, 0)
    return Sheet(
        page,
        text[start:end],
        before=text[:start],
        after=text[end:],
        part=part,
        parts=parts,
        shown_from=first + start,
    )

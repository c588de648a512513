"""A PDF's page labels and outline. Call these under PDFium's lock."""

import ctypes
from collections.abc import Callable
from functools import partial
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from fovea.ingest.records import Heading


def page_labels(document: pdfium.PdfDocument) -> list[str]:
    """One for each page, or none if they only count the pages: the printed numbers may say more."""
    indexes = range(len(document))
    labels = [_string(partial(raw.FPDF_GetPageLabel, document, index)) for index in indexes]
    return [] if labels == [str(index + 1) for index in indexes] else labels


def outline(document: pdfium.PdfDocument) -> list[Heading]:
    """The bookmarks that lead to a page."""
    headings = []
    for bookmark in document.get_toc():
        target = bookmark.get_dest()
        index = target.get_index() if target else None
        if index is not None and index < len(document):
            title = _string(partial(raw.FPDFBookmark_GetTitle, bookmark))
            headings.append(Heading(title, bookmark.level + 1, index + 1))
    return headings


def _string(fill: Callable[[Any, int], int]) -> str:
    """pypdfium2's own getters raise on a title that was cut off inside a character."""
    buffer = ctypes.create_string_buffer(fill(None, 0))
    fill(buffer, len(buffer))
    return buffer.raw[:-2].decode("utf-16-le", "ignore")

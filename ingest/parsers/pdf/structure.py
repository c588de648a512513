"""A PDF's page labels and outline. Call these under PDFium's lock."""

from functools import partial

import pypdfium2 as pdfium
from pypdfium2 import raw

from fovea.ingest.parsers.pdf.document import read_string
from fovea.ingest.records import Heading


def page_labels(document: pdfium.PdfDocument) -> list[str]:
    """One for each page, or none if they only count the pages: the printed numbers may say more."""
    indexes = range(len(document))
    labels = [read_string(partial(raw.FPDF_GetPageLabel, document, index)) for index in indexes]
    return [] if labels == [str(index + 1) for index in indexes] else labels


def outline(document: pdfium.PdfDocument) -> list[Heading]:
    """The bookmarks that lead to a page."""
    headings = []
    for bookmark in document.get_toc():
        target = bookmark.get_dest()
        index = target.get_index() if target else None
        if index is not None and index < len(document):
            title = read_string(partial(raw.FPDFBookmark_GetTitle, bookmark))
            headings.append(Heading(title, bookmark.level + 1, index + 1))
    return headings

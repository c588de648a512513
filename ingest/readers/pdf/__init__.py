"""PDF."""

import threading

import pypdfium2 as pdfium

from fovea.errors import PasswordError
from fovea.ingest.readers.content import Sheet, assemble
from fovea.ingest.readers.source import Source, damaged
from fovea.ingest.records import Content

LOCK = threading.Lock()


def read(source: Source) -> Content:
    with LOCK:
        try:
            document = pdfium.PdfDocument(source.path, source.password)
        except pdfium.PdfiumError as error:
            if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
                raise PasswordError(f"{source.name} is locked. Give its --password.") from None
            raise damaged(source.name, "it does not open as a PDF") from error
        with document:
            source.limits.check_pages(source.name, len(document))
            return assemble("pdf", [Sheet(p.get_textpage().get_text_range()) for p in document])

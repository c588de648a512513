"""A PDF with files inside it. A portfolio shows those as its content; others only carry them."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import pypdfium2 as pdfium

from fovea.errors import DocumentError
from fovea.ingest.parsers import pdf
from fovea.ingest.parsers.attachments import attach
from fovea.ingest.parsers.content import assemble, one_line
from fovea.ingest.parsers.pdf.document import LOCK, open_document
from fovea.ingest.parsers.source import Source, faults_as_damage
from fovea.ingest.records import Content

logging.getLogger("pypdf").addHandler(logging.NullHandler())  # or it prints what it overcomes


def read(source: Source) -> Content:
    with open_document(source.path, source.password) as document:
        with LOCK:
            files = map(document.get_attachment, range(document.count_attachments()))
            names = [one_line(file.get_name()) for file in files]
        if names and _is_portfolio(source):  # Its own page only asks for a better viewer.
            return attach(assemble("portfolio", []), source, _files(document, names))
    content = pdf.read(source)
    if names:
        warning = f"Its attachments were not read: {', '.join(names)}. Save and add them too."
        return replace(content, warnings=(*content.warnings, warning))
    return content


def _is_portfolio(source: Source) -> bool:
    from pypdf import PdfReader  # PDFium does not tell, and pypdf is slow to load.

    try:
        with faults_as_damage(source.name, ""), source.path.open("rb") as file:
            reader = PdfReader(file)
            if reader.is_encrypted and not reader.decrypt(""):
                reader.decrypt(source.password or "")
            return "/Collection" in reader.root_object
    except DocumentError:
        return False


def _files(document: pdfium.PdfDocument, names: list[str]) -> Iterator[tuple[str, bytes]]:
    """One that does not unpack is given as empty, so that it is named and the rest are read."""
    for index, name in enumerate(names):
        data = b""
        with LOCK, suppress(pdfium.PdfiumError):
            data = bytes(document.get_attachment(index).get_data())
        yield name.rpartition(">")[2], data  # A file in a folder is named "<3>file.pdf".

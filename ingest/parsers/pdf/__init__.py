"""PDF: pieces of text from PDFium or OCR, then furniture, layout, paragraphs and spelling."""

from dataclasses import dataclass, field, replace
from itertools import zip_longest

import pypdfium2 as pdfium

from fovea.errors import DocumentError
from fovea.ingest.parsers.content import Sheet, assemble, name_pages
from fovea.ingest.parsers.pdf import inspection, structure
from fovea.ingest.parsers.pdf.characters import UNKNOWN
from fovea.ingest.parsers.pdf.document import (
    LOCK,
    Form,
    draw,
    may_have_layers,
    open_document,
    open_form,
    open_page,
)
from fovea.ingest.parsers.pdf.fields import fill_in
from fovea.ingest.parsers.pdf.flow import Leaf, join
from fovea.ingest.parsers.pdf.furniture import Furniture, remove_furniture
from fovea.ingest.parsers.pdf.headings import infer_outline
from fovea.ingest.parsers.pdf.layout import arrange
from fovea.ingest.parsers.pdf.page import look_at
from fovea.ingest.parsers.pdf.paragraphs import paragraphs
from fovea.ingest.parsers.pdf.pictures import InsetReader
from fovea.ingest.parsers.pdf.pieces import Frame
from fovea.ingest.parsers.pdf.spelling import respell
from fovea.ingest.parsers.pdf.surface import Surface
from fovea.ingest.parsers.source import Source
from fovea.ingest.records import Content

_DAMAGED = "{pages} could not be read, because the file is damaged there."
_DAMAGED_FORM = "{pages} may lack filled-in values, because the form is damaged there."
_STRUCK = "{pages}: text that is struck through was left out."
_UNKNOWN_SIGNS = f"{{pages}}: signs that their font does not name are given as {UNKNOWN}."
_DYNAMIC_FORM = "It is a dynamic XFA form, whose fields cannot be read. Print it to a new PDF."


@dataclass(slots=True)
class _Pages:
    surfaces: list[Surface] = field(default_factory=list)
    filled: dict[int, list[int]] = field(default_factory=dict)  # annotations, by page index
    unread: dict[str, list[int]] = field(default_factory=dict)  # from a warning to page numbers

    def warn(self, warning: str, index: int) -> None:
        if warning:
            self.unread.setdefault(warning, []).append(index + 1)


def read(source: Source) -> Content:
    with open_document(source.path, source.password) as document, open_form(document) as form:
        pages = _read_pages(document, form, source)
        with LOCK:
            labels, outline = structure.page_labels(document), structure.outline(document)
            dynamic = inspection.is_dynamic_form(document)
    furniture = remove_furniture(pages.surfaces)
    if pages.filled:
        _fill_forms(pages, source)
    leaves = list(map(_leaf, pages.surfaces, furniture))
    if len(outline) < 2:
        outline = infer_outline([leaf.paragraphs for leaf in leaves]) or outline
    sheets = _sheets(leaves, pages.surfaces, furniture, labels)
    for index, sheet in enumerate(sheets):
        pages.warn(_UNKNOWN_SIGNS * (UNKNOWN in sheet.text), index)
    warnings = [text.format(pages=name_pages(numbers)) for text, numbers in pages.unread.items()]
    content = assemble("pdf", sheets, outline, warnings + [_DYNAMIC_FORM] * dynamic)
    if not content.text and content.warnings:
        cause = " ".join(content.warnings)
        raise DocumentError(f"{source.name} has no text that can be read. {cause}")
    return content


def _read_pages(document: pdfium.PdfDocument, form: Form, source: Source) -> _Pages:
    with LOCK:
        count = len(document)
    source.limits.check_pages(source.name, count)
    pages, pictures, layered = _Pages(), InsetReader(), may_have_layers(source.path)
    for index in range(count):
        source.report(index, count)
        try:
            with open_page(document, index) as page:
                sight = look_at(page, layered)
                if filled := inspection.filled_annotations(page, form):
                    pages.filled[index] = filled
            surface, warning = sight.surface, _STRUCK * sight.surface.struck
            if sight.scanned:
                surface, warning = _recognise(document, index, surface)
            for inset in sight.insets:
                pages.warn(pictures.read(inset, surface), index)
        except pdfium.PdfiumError:
            surface, warning = Surface(Frame.of((0, 0, 1, 1), 1, 0)), _DAMAGED
        pages.surfaces.append(surface)
        pages.warn(warning, index)
    source.report(count, count)
    return pages


def _recognise(document: pdfium.PdfDocument, index: int, layer: Surface) -> tuple[Surface, str]:
    from fovea.ingest.parsers.pdf import ocr

    if inspection.is_garbled(layer):
        layer = Surface(layer.frame, comments=layer.comments)
    if not ocr.available():
        return layer, ocr.MISSING
    with open_page(document, index) as page:
        picture = draw(page, ocr.PIXELS)
    reading = ocr.recognise(picture)
    found = replace(reading.surface(), comments=layer.comments) if reading.lines else layer
    return found, "" if reading.complete else ocr.INCOMPLETE


def _fill_forms(pages: _Pages, source: Source) -> None:
    from fovea.ingest.parsers.pdf.entries import read_entries  # pypdf is slow to load.

    entries = read_entries(source, pages.filled)
    for index in pages.filled:
        if index in entries:
            fill_in(pages.surfaces[index], entries[index])
        else:
            pages.warn(_DAMAGED_FORM, index)


def _leaf(page: Surface, furniture: Furniture) -> Leaf:
    sideways = [
        part.text
        for group in page.sideways
        for part in paragraphs(arrange(Surface(page.frame, group)))
    ]
    heads = ["\n".join(furniture.new_heads)] if furniture.new_heads else []
    return Leaf(paragraphs(arrange(page)), heads, [*sideways, *page.comments])


def _sheets(
    leaves: list[Leaf], surfaces: list[Surface], furniture: list[Furniture], labels: list[str]
) -> list[Sheet]:
    joined = list(join(leaves))
    texts = respell([text for text, _ in joined])
    return [
        Sheet(text, label or taken.label, surface.ocr, joint)
        for text, (_, joint), surface, taken, label in zip_longest(
            texts, joined, surfaces, furniture, labels
        )
    ]

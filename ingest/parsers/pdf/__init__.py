"""PDF: pieces of text from PDFium or OCR, then furniture, layout, paragraphs and spelling."""

from dataclasses import dataclass, field
from itertools import zip_longest

import pypdfium2 as pdfium

from fovea.errors import DocumentError
from fovea.ingest.parsers.content import Sheet, assemble, name_pages
from fovea.ingest.parsers.pdf import inspection, structure
from fovea.ingest.parsers.pdf.document import LOCK, Form, draw, open_document, open_form, open_page
from fovea.ingest.parsers.pdf.drawing import survey
from fovea.ingest.parsers.pdf.fields import fill_in
from fovea.ingest.parsers.pdf.furniture import Furniture, remove_furniture
from fovea.ingest.parsers.pdf.headings import infer_outline
from fovea.ingest.parsers.pdf.layout import arrange
from fovea.ingest.parsers.pdf.paragraphs import Paragraph, paragraphs
from fovea.ingest.parsers.pdf.pieces import Frame, space_between
from fovea.ingest.parsers.pdf.spelling import respell
from fovea.ingest.parsers.pdf.surface import Surface
from fovea.ingest.parsers.pdf.textlayer import extract
from fovea.ingest.parsers.source import Source
from fovea.ingest.records import Content

_DAMAGED = "{pages} could not be read, because the file is damaged there."
_DAMAGED_FORM = "{pages} may lack filled-in values, because the form is damaged there."
_DYNAMIC_FORM = "It is a dynamic XFA form, whose fields cannot be read. Print it to a new PDF."


@dataclass(slots=True)
class _Pages:
    surfaces: list[Surface] = field(default_factory=list)
    filled: dict[int, list[int]] = field(default_factory=dict)  # annotations, by page index
    unread: dict[str, list[int]] = field(default_factory=dict)  # from a warning to page numbers


def read(source: Source) -> Content:
    with open_document(source.path, source.password) as document, open_form(document) as form:
        pages = _read_pages(document, form, source)
        with LOCK:
            labels, outline = structure.page_labels(document), structure.outline(document)
            dynamic = inspection.is_dynamic_form(document)
    furniture = remove_furniture(pages.surfaces)
    if pages.filled:
        _fill_forms(pages, source)
    warnings = [text.format(pages=name_pages(numbers)) for text, numbers in pages.unread.items()]
    if dynamic:
        warnings.append(_DYNAMIC_FORM)
    flows = [paragraphs(arrange(page)) for page in pages.surfaces]
    if len(outline) < 2:
        outline = infer_outline(flows) or outline
    content = assemble("pdf", _sheets(flows, pages.surfaces, furniture, labels), outline, warnings)
    if not content.text and warnings:
        raise DocumentError(f"{source.name} has no text that can be read. {' '.join(warnings)}")
    return content


def _read_pages(document: pdfium.PdfDocument, form: Form, source: Source) -> _Pages:
    with LOCK:
        count = len(document)
    source.limits.check_pages(source.name, count)
    pages = _Pages()
    for index in range(count):
        source.report(index, count)
        try:
            with open_page(document, index) as page:
                surface, warning = extract(page, survey(page)), ""
                surface.form = inspection.is_form(page)
                scanned = inspection.needs_ocr(page, surface)
                if filled := inspection.filled_annotations(page, form):
                    pages.filled[index] = filled
            if scanned:
                surface, warning = _recognise(document, index, surface)
        except pdfium.PdfiumError:
            surface, warning = Surface(Frame.of((0, 0, 1, 1), 1, 0)), _DAMAGED
        pages.surfaces.append(surface)
        if warning:
            pages.unread.setdefault(warning, []).append(index + 1)
    source.report(count, count)
    return pages


def _recognise(document: pdfium.PdfDocument, index: int, layer: Surface) -> tuple[Surface, str]:
    from fovea.ingest.parsers.pdf import ocr

    if inspection.is_garbled(layer):
        layer = Surface(layer.frame)
    if not ocr.available():
        return layer, ocr.MISSING
    with open_page(document, index) as page:
        picture = draw(page, ocr.PIXELS)
    reading = ocr.recognise(picture)
    return reading.surface() if reading.lines else layer, "" if reading.complete else ocr.INCOMPLETE


def _fill_forms(pages: _Pages, source: Source) -> None:
    from fovea.ingest.parsers.pdf.entries import read_entries  # pypdf is slow to load.

    entries = read_entries(source, pages.filled)
    for index in pages.filled:
        if index in entries:
            fill_in(pages.surfaces[index], entries[index])
        else:
            pages.unread.setdefault(_DAMAGED_FORM, []).append(index + 1)


def _sheets(
    flows: list[list[Paragraph]],
    surfaces: list[Surface],
    furniture: list[Furniture],
    labels: list[str],
) -> list[Sheet]:
    texts: list[str] = []
    joints: list[str] = []
    for flow, following, surface, taken in zip_longest(flows, flows[1:], surfaces, furniture):
        parts = [paragraph.text for paragraph in flow]
        heads = ["\n".join(taken.new_heads)] if taken.new_heads else []
        sideways = [
            part.text
            for group in surface.sideways
            for part in paragraphs(arrange(Surface(surface.frame, group)))
        ]
        # Heads and sideways text go where they interrupt no sentence that runs across pages.
        start = 1 if joints and joints[-1] != "\n\n" else 0
        room = len(parts) > start or not (heads or sideways)
        runs_on = bool(flow and following and room) and flow[-1].is_continued_by(following[0])
        end = max(start, len(parts) - runs_on)
        texts.append("\n\n".join(parts[:start] + heads + parts[start:end] + sideways + parts[end:]))
        joints.append(space_between(parts[-1], following[0].text) if runs_on else "\n\n")
    return [
        Sheet(text, label or taken.label, surface.ocr, joint)
        for text, joint, surface, taken, label in zip_longest(
            respell(texts), joints, surfaces, furniture, labels
        )
    ]

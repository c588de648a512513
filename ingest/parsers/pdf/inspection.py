"""Quick questions to PDFium that decide whether slow work is needed. Call them under its lock."""

import re
from functools import partial
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from fovea.ingest.parsers.pdf.document import Form, annotations, read_string
from fovea.ingest.parsers.pdf.surface import Surface

_MEANINGLESS = re.compile("[\0-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")
_EMPTY_STRING = 2  # bytes: the terminator alone
_FIELDS_OF_A_FORM = 20
_OUTLINED_TEXT = 40  # paths on a page without text, which may be letters turned into shapes


def is_dynamic_form(document: pdfium.PdfDocument) -> bool:
    return bool(document.get_formtype() == raw.FORMTYPE_XFA_FULL)


def is_form(page: pdfium.PdfPage) -> bool:
    return sum(kind == raw.FPDF_ANNOT_WIDGET for _, kind in annotations(page)) >= _FIELDS_OF_A_FORM


def filled_annotations(page: pdfium.PdfPage, form: Form) -> list[int]:
    """The indexes of the page's text boxes, and of its form fields that may hold a value."""
    return [
        index
        for index, (annotation, kind) in enumerate(annotations(page))
        if kind == raw.FPDF_ANNOT_FREETEXT
        or (kind == raw.FPDF_ANNOT_WIDGET and not _is_blank(annotation, form))
    ]


def _is_blank(widget: Any, form: Form) -> bool:
    """Whether a field surely shows no value. One that PDFium cannot place in the form may."""
    if not any(raw.FPDFAnnot_HasKey(widget, key) for key in (b"V", b"AS", b"Parent")):
        return True
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
    if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
        return read_string(partial(raw.FPDFAnnot_GetStringValue, widget, b"AS")) == "Off"
    if kind == raw.FPDF_FORMFIELD_TEXTFIELD:
        # PDFium takes fields of one name for the first of them, so the widget is asked as well.
        shared = raw.FPDFAnnot_GetFormFieldValue(form, widget, None, 0)
        own = raw.FPDFAnnot_GetStringValue(widget, b"V", None, 0)
        return bool(shared == own == _EMPTY_STRING)
    return bool(kind == raw.FPDF_FORMFIELD_SIGNATURE)


def is_garbled(surface: Surface) -> bool:
    """Whether the page's fonts do not say which letters their glyphs are."""
    sample = "".join(piece.text for piece in surface.pieces[:: 1 + len(surface.pieces) // 10])
    return len(_MEANINGLESS.findall(sample)) > max(10, 0.3 * len(sample))


def needs_ocr(page: pdfium.PdfPage, surface: Surface) -> bool:
    """Whether the page shows something that its text layer does not have."""
    if is_garbled(surface):
        return True
    if len(surface.pieces) > 6 or not all(map(surface.in_margin, surface.pieces)):
        return False
    objects = list(page.get_objects())
    pictures = [item for item in objects if item.type == raw.FPDF_PAGEOBJ_IMAGE]
    if not surface.pieces:
        return bool(pictures) or len(objects) > _OUTLINED_TEXT
    # Courts and scanners stamp a line of real text into the margin of a scan.
    width, height = page.get_size()
    return sum(map(_area, pictures)) > 0.6 * float(width * height)


def _area(item: pdfium.PdfObject) -> float:
    left, bottom, right, top = item.get_bounds()
    area = (right - left) * (top - bottom)
    while item := item.container:  # Bounds are in the units of the enclosing form.
        matrix = item.get_matrix()
        area *= abs(matrix.a * matrix.d - matrix.b * matrix.c)
    return float(area)

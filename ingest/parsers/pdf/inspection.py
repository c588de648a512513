"""Quick questions to PDFium that decide whether slow work is needed. Call them under its lock."""

from functools import partial
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from fovea.ingest.parsers.pdf.document import Form, annotations, read_string
from fovea.ingest.parsers.pdf.drawing import Drawing
from fovea.ingest.parsers.pdf.signs import MEANINGLESS
from fovea.ingest.parsers.pdf.surface import Surface

_EMPTY_STRING = 2  # bytes: the terminator alone
_FIELDS_OF_A_FORM = 20
_OUTLINED_TEXT = 40  # paths on a page without text, which may be letters turned into shapes


def is_dynamic_form(document: pdfium.PdfDocument) -> bool:
    return bool(document.get_formtype() == raw.FORMTYPE_XFA_FULL)


def is_form(drawing: Drawing) -> bool:
    return len(drawing.fields) >= _FIELDS_OF_A_FORM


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
    return len(MEANINGLESS.findall(sample)) > max(10, 0.3 * len(sample))


def needs_ocr(drawing: Drawing, surface: Surface) -> bool:
    """Whether the page shows something, and its text layer is of no use for any of it."""
    if surface.pieces or surface.struck:
        return is_garbled(surface)
    return bool(drawing.pictures) or len(drawing.shapes) > _OUTLINED_TEXT

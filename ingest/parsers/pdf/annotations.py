"""What was added to a page afterwards: comments, strokes and covers. Call under PDFium's lock."""

import ctypes
import sys
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from fovea.ingest.parsers.content import comment
from fovea.ingest.parsers.pdf.characters import Characters
from fovea.ingest.parsers.pdf.document import annotations, read_string
from fovea.ingest.parsers.pdf.drawing import PAPER, SMALL, Drawing, Patch
from fovea.ingest.parsers.pdf.pieces import Box, around, centre, holds

_NO_REMARKS = raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP, raw.FPDF_ANNOT_FREETEXT
_COVERS = raw.FPDF_ANNOT_SQUARE, raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_STAMP
_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW


@dataclass(frozen=True, slots=True)
class Remark:
    text: str
    author: str
    marked: list[Box]  # the words that it is about

    def read(self, characters: Characters) -> str:
        letters = (
            letter if any(holds(box, centre(characters.box(index))) for box in self.marked) else " "
            for index, letter in enumerate(characters.text if self.marked else "")
        )
        return comment(self.text, self.author, "".join(letters))


def add_annotations(page: pdfium.PdfPage, drawing: Drawing) -> list[Remark]:
    """Add to the drawing what the annotations draw, and hand back what they say."""
    remarks = []
    for annotation, kind in annotations(page):
        if kind == raw.FPDF_ANNOT_LINK or raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN:
            continue
        box, marked = _box(annotation), _marked(annotation)
        if kind == raw.FPDF_ANNOT_WIDGET:
            drawing.fields.append(box)
            continue
        if kind == raw.FPDF_ANNOT_STRIKEOUT:
            drawing.rules += map(_stroke, marked or [box])
        elif kind == raw.FPDF_ANNOT_INK and max(box[2] - box[0], box[3] - box[1]) < 2 * SMALL:
            drawing.marks.append(box)
        elif kind in _COVERS:
            drawing.patches.append(Patch(sys.maxsize, box, PAPER))
        if kind not in _NO_REMARKS and (text := _string(annotation, b"Contents")).strip():
            remarks.append(Remark(text, _string(annotation, b"T"), marked))
    return remarks


def read_remarks(page: pdfium.PdfPage, remarks: list[Remark]) -> list[str]:
    if not remarks:
        return []
    with closing(Characters(page)) as characters:
        return [remark.read(characters) for remark in remarks]


def _string(annotation: Any, key: bytes) -> str:
    return read_string(partial(raw.FPDFAnnot_GetStringValue, annotation, key))


def _box(annotation: Any) -> Box:
    rect = raw.FS_RECTF()
    raw.FPDFAnnot_GetRect(annotation, rect)
    return around([(rect.left, rect.bottom), (rect.right, rect.top)])


def _marked(annotation: Any) -> list[Box]:
    boxes, quad = [], raw.FS_QUADPOINTSF()
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
        raw.FPDFAnnot_GetAttachmentPoints(annotation, index, ctypes.byref(quad))
        corners = (quad.x1, quad.y1), (quad.x2, quad.y2), (quad.x3, quad.y3), (quad.x4, quad.y4)
        boxes.append(around(corners))
    return boxes


def _stroke(words: Box) -> Box:
    """The rule that a viewer draws through marked words."""
    left, bottom, right, top = words
    x, y = centre(words)
    return (x, bottom, x, top) if top - bottom > 3 * (right - left) else (left, y, right, y)

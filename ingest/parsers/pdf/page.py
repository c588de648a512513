"""One page as a reader sees it: its text layer less what is hidden, and its pictures by OCR."""

from dataclasses import dataclass

import pypdfium2 as pdfium

from fovea.ingest.parsers.pdf import inspection
from fovea.ingest.parsers.pdf.annotations import add_annotations, read_remarks
from fovea.ingest.parsers.pdf.drawing import survey
from fovea.ingest.parsers.pdf.pictures import Inset, find_insets
from fovea.ingest.parsers.pdf.surface import Surface
from fovea.ingest.parsers.pdf.textlayer import extract
from fovea.ingest.parsers.pdf.ticks import read_tick_boxes
from fovea.ingest.parsers.pdf.visibility import unveil


@dataclass(frozen=True, slots=True)
class Sight:
    """What PDFium finds on a page, and what is left for OCR."""

    surface: Surface
    scanned: bool  # All of it is.
    insets: list[Inset]


def look_at(page: pdfium.PdfPage, layered: bool) -> Sight:
    """Call this under PDFium's lock. `layered` says whether the file may have layers."""
    drawing = survey(page, layered)
    remarks = add_annotations(page, drawing)
    surface = extract(page, drawing, unveil(page, drawing))
    surface.comments = read_remarks(page, remarks)
    surface.form = inspection.is_form(drawing)
    if inspection.needs_ocr(drawing, surface):
        return Sight(surface, True, [])
    read_tick_boxes(surface, drawing)
    return Sight(surface, False, list(find_insets(page, drawing, surface.frame)))

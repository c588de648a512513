"""Safe access to PDFium, which is not thread-safe and frees its objects in no set order."""

import ctypes
import mmap
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NewType

import pypdfium2 as pdfium
from PIL.Image import Image

from fovea.errors import DocumentError, PasswordError
from fovea.ingest.parsers.pdf.pieces import DIRECTIONS, Box, Frame
from fovea.ingest.parsers.source import damaged

LOCK = threading.RLock()

Form = NewType("Form", object)  # PDFium's handle on a document's fields


@contextmanager
def open_document(path: Path, password: str | None) -> Iterator[pdfium.PdfDocument]:
    """The lock is not held meanwhile, so a long file does not keep other threads waiting."""
    with LOCK:
        document = _unlock(path, password)
    try:
        yield document
    finally:
        with LOCK:
            document.close()


@contextmanager
def open_page(document: pdfium.PdfDocument, index: int) -> Iterator[pdfium.PdfPage]:
    with LOCK, closing(document[index]) as page:
        yield page


@contextmanager
def open_form(document: pdfium.PdfDocument) -> Iterator[Form]:
    """For questions only. After pypdfium2's `init_forms`, each page would lay out its fields."""
    callbacks = pdfium.raw.FPDF_FORMFILLINFO(version=2)  # none, but it must outlive the form
    with LOCK:
        form = pdfium.raw.FPDFDOC_InitFormFillEnvironment(document, callbacks)
    try:
        yield Form(form)
    finally:
        with LOCK:
            pdfium.raw.FPDFDOC_ExitFormFillEnvironment(form)


def annotations(page: pdfium.PdfPage) -> Iterator[tuple[Any, int]]:
    """Each annotation with its subtype. It is open until the next is asked for."""
    for index in range(pdfium.raw.FPDFPage_GetAnnotCount(page.raw)):
        annotation = pdfium.raw.FPDFPage_GetAnnot(page.raw, index)
        try:
            yield annotation, pdfium.raw.FPDFAnnot_GetSubtype(annotation)
        finally:
            pdfium.raw.FPDFPage_CloseAnnot(annotation)


def read_string(fill: Callable[[Any, int], int]) -> str:
    """pypdfium2's own getters raise on a string that was cut off inside a character."""
    size = fill(None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    fill(buffer, size)
    return bytes(buffer)[:-2].decode("utf-16-le", "ignore")


def draw(page: pdfium.PdfPage, longest_side: int) -> Image:
    """A picture of the page, of a size that does not depend on the size of its paper."""
    with closing(page.render(scale=longest_side / max(page.get_size()))) as bitmap:
        picture: Image = bitmap.to_pil().convert("RGB")
    return picture


def draw_part(page: pdfium.PdfPage, frame: Frame, box: Box, scale: float) -> Image:
    """A picture of a part of the page, turned as the frame is, at `scale` pixels to the point."""
    part, whole = frame.view(box), frame.view(page.get_bbox())
    crop = part[0] - whole[0], whole[3] - part[3], whole[2] - part[2], part[1] - whole[1]
    turn = (90 * DIRECTIONS.index(frame[:2]) - page.get_rotation()) % 360
    with closing(page.render(scale, rotation=turn, crop=crop, draw_annots=False)) as bitmap:
        picture: Image = bitmap.to_pil().convert("RGB")
    return picture


def may_have_layers(path: Path) -> bool:
    """Whether a form may be on a layer. It says so in a dictionary that is never compressed."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return re.search(rb"/OC[\s<]", data) is not None


def _unlock(path: Path, password: str | None) -> pdfium.PdfDocument:
    # One password is given for a whole folder, and must not shut the files that need none.
    for attempt in dict.fromkeys((None, password or None)):
        try:
            return pdfium.PdfDocument(path, attempt)
        except pdfium.PdfiumError as error:
            if error.err_code == pdfium.raw.FPDF_ERR_SECURITY:
                raise DocumentError(
                    f"{path.name} is protected by a certificate or by DRM. "
                    "Save a copy without protection, and add that."
                ) from error
            if error.err_code != pdfium.raw.FPDF_ERR_PASSWORD:
                raise damaged(path.name, "it does not open as a PDF") from error
    if password:
        raise PasswordError(f"The password does not open {path.name}. Check it and try again.")
    raise PasswordError(f"{path.name} is locked. Give its password (--password).")

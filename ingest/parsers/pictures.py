"""Pictures inside a document. Their text is read by OCR; one that cannot be read is named."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from io import BytesIO

from PIL import Image, ImageOps

from fovea.ingest.parsers.flow import Block, Flow
from fovea.ingest.parsers.source import Source

MARK = "\ufffc"  # with a number, stands where a picture of the gallery does
FAULTS = (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError)

_FORMATS = ("PNG", "JPEG", "TIFF", "GIF", "BMP", "WEBP")  # EPS would start a program.
_SMALLEST = 64 * 64  # pixels; an icon holds no words
_UNREADABLE = "A picture on {pages} could not be read. Save the file as a PDF to have it read."


@contextmanager
def open_picture(data: bytes) -> Iterator[Image.Image]:
    """Raises one of `FAULTS`, also while the picture is used."""
    with (
        warnings.catch_warnings(action="ignore"),  # about size and odd tags
        Image.open(BytesIO(data), formats=_FORMATS) as picture,
    ):
        yield picture


def as_shown(picture: Image.Image) -> Image.Image:
    """Upright, on white, and in 8-bit colour."""
    upright = ImageOps.exif_transpose(picture)
    if upright.mode.startswith("I"):  # 16-bit greys, which `convert` would clip to white
        upright = upright.convert("I").point(lambda level: level / 257)
    paper = Image.new("RGBA", upright.size, "white")
    return Image.alpha_composite(paper, upright.convert("RGBA")).convert("RGB")


class Pictures:
    """Reads each of a document's pictures once, however often it is shown."""

    def __init__(self, source: Source) -> None:
        self._gallery = source.gallery
        self._read: dict[bytes, tuple[str, str]] = {}

    def place(self, flow: Flow, data: bytes) -> None:
        if self._gallery is not None:
            flow.follow_with([Block(f"{MARK}{len(self._gallery)}")])
            self._gallery.append(data)
            return
        if (key := sha256(data).digest()) not in self._read:
            self._read[key] = _read(data)
        text, warning = self._read[key]
        if warning:
            flow.warn(warning)
        flow.follow_with(Block(part) for part in text.split("\n\n") if part)


def _read(data: bytes) -> tuple[str, str]:
    from fovea.ingest.parsers.pdf.pictures import read_picture

    try:
        with open_picture(data) as picture:
            if picture.width * picture.height < _SMALLEST or min(picture.size) < 12:
                return "", ""
            text, warning = read_picture(picture)
    except FAULTS:
        return "", _UNREADABLE
    return text, warning.replace("{pages}", "A picture on {pages}")

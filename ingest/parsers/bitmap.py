"""Opening a picture's bytes, and seeing it as a viewer shows it."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO

from PIL import Image, ImageOps

FAULTS = (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError)

_FORMATS = ("PNG", "JPEG", "TIFF", "GIF", "BMP", "WEBP")  # EPS would start a program.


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

"""A figure's picture. None is stored: it is taken from the original file when it is wanted."""

import re
from io import BytesIO
from pathlib import Path

from fovea.errors import DocumentError
from fovea.ingest.limits import Limits
from fovea.ingest.parsers.bitmap import FAULTS, as_shown, open_picture
from fovea.ingest.parsers.content import one_line
from fovea.ingest.parsers.dispatch import parse
from fovea.ingest.parsers.pictures import MARK
from fovea.ingest.parsers.source import Source
from fovea.ingest.records import Element
from fovea.ingest.render import render_figure
from fovea.ingest.structure.blocks import read_caption
from fovea.progress import ignore_progress

_PIXELS = 1600  # along the longer side
_PICTURE = re.compile(rf"{MARK}(\d+)")
_REACH = 3  # lines between a picture and its caption, such as a title and a source


def picture_of(path: Path, format: str, figure: Element, caption: str, limits: Limits) -> bytes:
    """A PNG, or a DocumentError that says why there is none."""
    if format == "pdf":
        return render_figure(path, figure.page, caption)
    if format == "image":
        return as_png(path.read_bytes(), path.name, figure.page - 1)
    gallery: list[bytes] = []
    text = parse(Source(path, None, limits, ignore_progress, gallery=gallery)).text
    number = _beside(one_line(caption), [line for line in map(one_line, text.split("\n")) if line])
    if number is None or not gallery[number:]:
        raise DocumentError("The file holds no picture beside its caption.")
    return as_png(gallery[number], "Its picture")


def as_png(data: bytes, name: str, frame: int = 0) -> bytes:
    """Upright, on white, and no larger than a screen or a model needs."""
    try:
        with open_picture(data) as picture:
            picture.seek(frame)
            paper = as_shown(picture)
    except FAULTS as error:
        raise DocumentError(
            f"{name} is not a PNG, JPEG, TIFF, GIF, BMP or WebP picture that opens."
        ) from error
    paper.thumbnail((_PIXELS, _PIXELS))
    paper.save(output := BytesIO(), "PNG", compress_level=3)
    return output.getvalue()


def _beside(caption: str, lines: list[str]) -> int | None:
    """The number of a caption's picture. A document puts all its captions above, or all below."""
    captions = [at for at, line in enumerate(lines) if read_caption(line)]

    def nearest(at: int, step: int) -> tuple[int, int] | None:
        """How far off it is, and its number."""
        for distance in range(1, _REACH + 1):
            if not 0 <= (other := at + step * distance) < len(lines) or read_caption(lines[other]):
                break
            if found := _PICTURE.search(lines[other]):
                return distance, int(found[1])
        return None

    def closeness(step: int) -> float:
        return sum(1 / found[0] for at in captions if (found := nearest(at, step)))

    usual = max((-1, 1), key=closeness)
    own = [at for at in captions if lines[at].startswith(caption)]
    found = (nearest(at, step) for step in (usual, -usual) for at in own)
    return next((number for _, number in filter(None, found)), None)

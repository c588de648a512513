"""Text from the picture of a page, with the models inside the `ocr` extra."""

import os
import threading
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from PIL.Image import Image

from fovea.errors import DocumentError
from fovea.ingest.parsers.content import one_line
from fovea.ingest.parsers.pdf.pieces import Frame, Piece, rows
from fovea.ingest.parsers.pdf.surface import Surface

PIXELS = 2000  # along the longer side: 180 dpi on office paper
MISSING = (
    "{pages} could not be read without OCR. To read scans and pictures, run "
    "pip install '.[ocr]' in the Fovea folder."
)
INCOMPLETE = (
    "{pages} could not be read in full by OCR, which knows printed Latin, Chinese and Japanese "
    "script. For other scripts, add a text layer first, such as with OCRmyPDF."
)

_LOCK = threading.Lock()
_SURE = 0.85  # Scripts that the model does not know come out as look-alikes, with less confidence.
_MODELS = {"Det": "*det*.onnx", "Cls": "*cls*.onnx", "Rec": "*rec*.onnx"}


@dataclass(frozen=True, slots=True)
class Line:
    text: str
    corners: Any  # [4, 2] in pixels, clockwise from the top left
    confidence: float


@dataclass(frozen=True, slots=True)
class Reading:
    """What was recognised, and whether the page also has writing that was not."""

    lines: list[Line]
    picture: Image  # turned upright
    complete: bool

    def surface(self) -> Surface:
        """The lines with the scan's tilt undone, row by row as a printer would have drawn them."""
        slopes = [line.corners[1] - line.corners[0] for line in self.lines]
        dx, dy = np.sum(slopes, axis=0) if slopes else (1.0, 0.0)
        tilt = float(dy / dx)
        heights = [float(np.linalg.norm(line.corners[3] - line.corners[0])) for line in self.lines]
        usual = median(heights or [0.0])
        pieces = []
        for line, height in zip(self.lines, heights, strict=True):
            (left, y0), (right, y1) = (line.corners[[0, 1]] + line.corners[[3, 2]]) / 2
            size = 0.75 * (usual if 0.7 < height / usual < 1.4 else height)  # Boxes are rough.
            y = (y0 + y1 - tilt * (left + right)) / 2
            shift, padding = tilt * y, 0.2 * size
            left, right = left + shift + padding, right + shift - padding
            pieces.append(Piece(line.text, float(left), float(right), float(y), size))
        frame = Frame.of((0, 0, *self.picture.size), 1, 0)
        return Surface(frame, [piece for row in rows(pieces) for piece in row], ocr=True)


def available() -> bool:
    return all(find_spec(package) for package in ("rapidocr", "onnxruntime"))


def recognise(picture: Image) -> Reading:
    """Read a page, whichever way up it was scanned."""
    attempts = [(picture, _lines(picture))]
    lines = attempts[0][1]
    extents = np.sum([np.ptp(line.corners, axis=0) for line in lines] or [(1, 0)], axis=0)
    sideways = extents[1] > extents[0]
    if sideways:
        attempts = []
    for angle in (90, 270) if sideways else (180,):
        if not attempts or _share_read(attempts[-1][1]) < 0.7:
            turned = picture.rotate(angle, expand=True)
            attempts.append((turned, _lines(turned)))
    picture, lines = max(attempts, key=lambda attempt: _share_read(attempt[1]))
    share = _share_read(lines)
    threshold = 0.6 if share > 0.7 else _SURE if share > 0.3 else float("inf")
    kept = [line for line in lines if line.text and line.confidence >= threshold]
    return Reading(kept, picture, complete=share > 0.7)


def _share_read(lines: list[Line]) -> float:
    """How much of the writing, by length, gave a plausible number of confident characters."""
    total = read = 0.0
    for line in lines:
        width, height = np.linalg.norm(line.corners[[1, 3]] - line.corners[0], axis=1)
        total += width
        if line.confidence >= _SURE and len(line.text.replace(" ", "")) > 0.6 * width / height:
            read += width
    return read / total if total else 1.0


def _lines(picture: Image) -> list[Line]:
    with _LOCK:
        result = _engine()(picture, use_cls=False, text_score=0.0)
    if getattr(result, "txts", None) is None:
        return []
    found = zip(result.txts, result.boxes, result.scores, strict=True)
    return [Line(one_line(text), corners.astype(float), score) for text, corners, score in found]


@cache
def _engine() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime
    import rapidocr

    onnxruntime.disable_telemetry_events()
    settings = {"Global.log_level": "critical"}
    for task, pattern in _MODELS.items():  # Without a path, rapidocr would download a model.
        model = next((Path(rapidocr.__file__).parent / "models").glob(pattern), None)
        if model is None:
            raise DocumentError("The OCR models are missing. Reinstall the rapidocr package.")
        settings[f"{task}.model_path"] = str(model)
    return rapidocr.RapidOCR(params=settings)

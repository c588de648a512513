"""What a page draws, in the order of painting. Call this under PDFium's lock."""

import ctypes
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

from fovea.ingest.parsers.pdf.pieces import Box, Point, around, intersect

Colour = tuple[int, int, int, int]  # red, green, blue and opacity, each to 255

PAPER: Colour = (255, 255, 255, 255)
_THIN = 3.0  # points; a bar that is no thicker is a rule
SMALL = 22.0  # points; a tick box is no larger
_MOST_SEGMENTS = 2000  # A path with more is no table's grid.
_FILLED = raw.FPDF_TEXTRENDERMODE_FILL
_UNPAINTED = raw.FPDF_TEXTRENDERMODE_INVISIBLE
_EVERYWHERE = (-1e9, -1e9, 1e9, 1e9)


def _by_address(function: Any, returns: Any, *takes: Any) -> Any:
    """The same function on plain addresses, which is twice as quick and gives hashable handles."""
    return ctypes.cast(function, ctypes.PYFUNCTYPE(returns, *takes))


_P, _INT = ctypes.c_void_p, ctypes.c_int
text_object = _by_address(raw.FPDFText_GetTextObject, _P, _P, _INT)
font_of = _by_address(raw.FPDFTextObj_GetFont, _P, _P)
is_embedded = _by_address(raw.FPDFFont_GetIsEmbedded, _INT, _P)
set_active = _by_address(raw.FPDFPageObj_SetIsActive, _INT, _P, _INT)
_page_object = _by_address(raw.FPDFPage_GetObject, _P, _P, _INT)
_form_size = _by_address(raw.FPDFFormObj_CountObjects, _INT, _P)
_form_object = _by_address(raw.FPDFFormObj_GetObject, _P, _P, ctypes.c_ulong)
_type = _by_address(raw.FPDFPageObj_GetType, _INT, _P)
_bounds = _by_address(raw.FPDFPageObj_GetBounds, _INT, _P, _P, _P, _P, _P)
_fill = _by_address(raw.FPDFPageObj_GetFillColor, _INT, _P, _P, _P, _P, _P)
_matrix = _by_address(raw.FPDFPageObj_GetMatrix, _INT, _P, _P)
_render_mode = _by_address(raw.FPDFTextObj_GetTextRenderMode, _INT, _P)
_draw_mode = _by_address(raw.FPDFPath_GetDrawMode, _INT, _P, _P, _P)
_path_size = _by_address(raw.FPDFPath_CountSegments, _INT, _P)
_segment = _by_address(raw.FPDFPath_GetPathSegment, _P, _P, _INT)
_segment_type = _by_address(raw.FPDFPathSegment_GetType, _INT, _P)
_point = _by_address(raw.FPDFPathSegment_GetPoint, _INT, _P, _P, _P)
_clip = _by_address(raw.FPDFPageObj_GetClipPath, _P, _P)
_clip_paths = _by_address(raw.FPDFClipPath_CountPaths, _INT, _P)
_clip_size = _by_address(raw.FPDFClipPath_CountPathSegments, _INT, _P, _INT)
_clip_segment = _by_address(raw.FPDFClipPath_GetPathSegment, _P, _P, _INT, _INT)
_mark_count = _by_address(raw.FPDFPageObj_CountMarks, _INT, _P)
_mark = _by_address(raw.FPDFPageObj_GetMark, _P, _P, ctypes.c_ulong)
_mark_name = _by_address(raw.FPDFPageObjMark_GetName, _INT, _P, _P, ctypes.c_ulong, _P)


class Text(NamedTuple):
    """A run of text, as one operator shows it."""

    handle: int
    order: int
    box: Box
    colour: Colour
    clip: Box
    invisible: bool  # by its rendering mode or opacity, as the OCR layer of a scan is
    optional: bool  # on a layer, which may be switched off


class Patch(NamedTuple):
    """A filled shape, or a picture, which has no colour."""

    order: int
    box: Box
    colour: Colour | None


@dataclass(slots=True)
class Drawing:
    texts: list[Text] = field(default_factory=list)
    patches: list[Patch] = field(default_factory=list)
    rules: list[Box] = field(default_factory=list)  # level or upright
    rings: list[Box] = field(default_factory=list)  # small, hollow and round or rounded
    marks: list[Box] = field(default_factory=list)  # small and dark, such as ticks
    fields: list[Box] = field(default_factory=list)  # of a form
    shapes: list[Box] = field(default_factory=list)  # every path

    @property
    def pictures(self) -> list[Box]:
        return [patch.box for patch in self.patches if patch.colour is None]


def survey(page: pdfium.PdfPage, layered: bool = False) -> Drawing:
    """`layered` says that a form may be on a layer, which PDFium does not tell."""
    walk = _Walk(layered)
    count = raw.FPDFPage_CountObjects(page.raw)
    walk.visit((_page_object(page.raw, index) for index in range(count)), None, _EVERYWHERE, False)
    return walk.drawing


class _Walk:
    def __init__(self, layered: bool) -> None:
        self.drawing = Drawing()
        self._layered = layered
        self._order = 0
        self._floats, self._ints = (ctypes.c_float * 6)(), (ctypes.c_uint * 4)()
        self._to_floats = [ctypes.addressof(self._floats) + 4 * index for index in range(4)]
        self._to_ints = [ctypes.addressof(self._ints) + 4 * index for index in range(4)]
        self._clips: dict[int, Box] = {}  # Objects share clipping paths and marks.
        self._layers: dict[int, bool] = {}

    def visit(self, handles: Iterable[int], to_page: Any, clip: Box, optional: bool) -> None:
        """`to_page` is the matrix of the forms that enclose the objects, if there are any."""
        for handle in handles:
            self._order += 1
            kind = _type(handle)
            _bounds(handle, *self._to_floats)
            box: Any = tuple(self._floats[:4])
            if box[0] == box[2] and kind == raw.FPDF_PAGEOBJ_TEXT:
                continue  # white space
            if to_page:
                box = to_page.on_rect(*box)
            if kind == raw.FPDF_PAGEOBJ_TEXT:
                colour, mode = self._colour(handle), _render_mode(handle)
                invisible = mode == _UNPAINTED or (mode == _FILLED and not colour[3])
                within, layered = self._clip(handle, to_page, clip), self._is_on_layer(handle)
                self.drawing.texts.append(
                    Text(handle, self._order, box, colour, within, invisible, optional or layered)
                )
            elif kind == raw.FPDF_PAGEOBJ_PATH:
                self._path(handle, box, to_page)
            elif kind == raw.FPDF_PAGEOBJ_IMAGE:
                shown = intersect(box, self._clip(handle, to_page, clip))
                self.drawing.patches.append(Patch(self._order, shown, None))
            elif kind == raw.FPDF_PAGEOBJ_FORM:
                parts = (_form_object(handle, index) for index in range(_form_size(handle)))
                within = self._clip(handle, to_page, clip)
                layered = optional or self._layered or self._is_on_layer(handle)
                self.visit(parts, self._matrix(handle, to_page), within, layered)

    def _path(self, handle: int, box: Box, to_page: Any) -> None:
        drawing = self.drawing
        drawing.shapes.append(box)
        short, long = sorted((box[2] - box[0], box[3] - box[1]))
        if short <= _THIN:
            if long > _THIN:
                drawing.rules.append(box)
            return
        _draw_mode(handle, *self._to_ints[:2])
        filled, stroked = self._ints[:2]
        size = _path_size(handle)
        colour = self._colour(handle) if filled else PAPER
        if filled and colour[3] > 128:
            drawing.patches.append(Patch(self._order, box, colour))
        if (size <= 5 and not stroked and long > SMALL) or size > _MOST_SEGMENTS:
            return
        for outline in self._outlines(handle, size, self._matrix(handle, to_page)):
            self._outline(outline, bool(stroked), dark=sum(colour[:3]) < 500 and colour[3] > 128)

    def _outline(self, points: list[Point], stroked: bool, dark: bool) -> None:
        box = around(points)
        short, long = sorted((box[2] - box[0], box[3] - box[1]))
        sides = [around(pair) for pair in pairwise(points)]
        straight = [side for side in sides if min(side[2] - side[0], side[3] - side[1]) < 0.5]
        if short > 1.5 and long <= SMALL:
            closed = len(points) > 4 and points[0] == points[-1]
            if dark or (stroked and not closed):
                self.drawing.marks.append(box)
            elif stroked and len(points) > 8 and short > 0.8 * long:
                self.drawing.rings.append(box)
            if len(straight) < len(sides):
                return
        if stroked:
            self.drawing.rules += straight
        elif short <= _THIN < long:
            self.drawing.rules.append(box)

    def _outlines(self, handle: int, size: int, matrix: Any) -> Iterator[list[Point]]:
        points: list[Point] = []
        for segment in (_segment(handle, index) for index in range(size)):
            if points and _segment_type(segment) == raw.FPDF_SEGMENT_MOVETO:
                yield points
                points = []
            points.append(matrix.on_point(*self._point(segment)))
        if points:
            yield points

    def _point(self, segment: int) -> Point:
        _point(segment, *self._to_floats[:2])
        return self._floats[0], self._floats[1]

    def _matrix(self, handle: int, to_page: Any) -> Any:
        _matrix(handle, self._floats)
        matrix = pdfium.PdfMatrix(*self._floats)
        return matrix.multiply(to_page) if to_page else matrix

    def _colour(self, handle: int) -> Colour:
        if not _fill(handle, *self._to_ints):
            return 0, 0, 0, 255
        red, green, blue, opacity = self._ints[:]
        return red, green, blue, opacity

    def _clip(self, handle: int, to_page: Any, outer: Box) -> Box:
        clip = _clip(handle)
        for path in range(_clip_paths(clip)):
            if first := _clip_segment(clip, path, 0):
                if first not in self._clips:
                    segments = (_clip_segment(clip, path, n) for n in range(_clip_size(clip, path)))
                    box = around(map(self._point, segments))
                    self._clips[first] = to_page.on_rect(*box) if to_page else box
                box = self._clips[first]
                outer = box if outer is _EVERYWHERE else intersect(outer, box)
        return outer

    def _is_on_layer(self, handle: int) -> bool:
        for index in range(_mark_count(handle)):
            if (mark := _mark(handle, index)) not in self._layers:
                name = ctypes.create_string_buffer(6)  # It stays empty if the name is longer.
                _mark_name(mark, name, len(name), self._ints)
                self._layers[mark] = name.raw == "OC\0".encode("utf-16-le")
            if self._layers[mark]:
                return True
        return False

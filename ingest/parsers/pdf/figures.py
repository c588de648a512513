"""Where a figure stands on its page. Call this under PDFium's lock."""

from fovea.ingest.parsers.pdf.drawing import Drawing
from fovea.ingest.parsers.pdf.pieces import Box, Frame, area, clusters, enclose, intersect, overlap

_GAP = 14  # points between the parts of one figure
_LABELS = 24  # points from a drawing within which short text, such as an axis's, belongs to it
_LONGEST_LABEL = 0.7  # of the figure's width; a longer line is prose
_SMALLEST = 30 * 30  # square points
_MOST_SHAPES = 5000


def figure_box(drawing: Drawing, frame: Frame, paper: Box, caption: Box) -> Box | None:
    """The pictures and drawings next to a caption, with their labels and the caption itself."""
    shapes = (intersect(box, paper) for box in drawing.pictures + drawing.shapes[:_MOST_SHAPES])
    parts = [box for box in shapes if box[0] <= box[2] and area(box) < 0.8 * area(paper)]
    left, top, right, bottom = frame.view(caption)

    def distance(box: Box) -> float:
        """A caption is more often under its figure than over it."""
        start, upper, end, lower = frame.view(box)
        aside = max(start - right, left - end, 0)
        return aside + max(top - lower, 1.5 * (upper - bottom), 0)

    found = sorted((box for box in clusters(parts, _GAP) if area(box) > _SMALLEST), key=distance)
    if not found:
        return None
    _, upper, _, lower = frame.view(found[0])
    panels = [  # side by side over one caption
        box for box in found[1:] if overlap(frame.view(box), (left, upper, right, lower))
    ]
    figure = enclose([found[0], *panels])
    longest = _LONGEST_LABEL * max(figure[2] - figure[0], figure[3] - figure[1])
    labels = [
        box
        for box in (text.box for text in drawing.texts)
        if overlap(box, figure, _LABELS) and max(box[2] - box[0], box[3] - box[1]) < longest
    ]
    x0, y0, x1, y1 = enclose([figure, caption, *labels])
    return intersect((x0 - 4, y0 - 4, x1 + 4, y1 + 4), paper)

"""The text in a picture, for the parser of any format."""

from PIL import Image, ImageOps

from fovea.ingest.parsers.pdf import ocr
from fovea.ingest.parsers.pdf.layout import arrange
from fovea.ingest.parsers.pdf.paragraphs import paragraphs
from fovea.ingest.parsers.pdf.spelling import respell


def read_picture(picture: Image.Image) -> tuple[str, str]:
    """Its paragraphs and tables, and a warning or "". `{pages}` in it stands for what was read."""
    if not ocr.available():
        return "", ocr.MISSING
    upright = ImageOps.exif_transpose(picture).convert("RGBA")
    paper = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright)
    paper.thumbnail((ocr.PIXELS, ocr.PIXELS))
    reading = ocr.recognise(paper.convert("RGB"))
    text = "\n\n".join(part.text for part in paragraphs(arrange(reading.surface())))
    return respell([text])[0], "" if reading.complete else ocr.INCOMPLETE

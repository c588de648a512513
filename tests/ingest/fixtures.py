"""Builders of small documents, for any test that needs a real file."""

from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

from PIL import Image, ImageDraw, ImageFont
from pypdf import PdfWriter
from pypdf.generic import (
    ArrayObject,
    DecodedStreamObject,
    DictionaryObject,
    FloatObject,
    NameObject,
    NumberObject,
    TextStringObject,
)
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase.pdfmetrics import stringWidth
from reportlab.pdfgen.canvas import Canvas

from fovea.ingest import parsers
from fovea.ingest.limits import Limits

PROSE = (
    "The supplier delivers the goods to the warehouse on the first working day of each month and "
    "bears the cost of carriage until they have been counted and signed for by the buyer, who may "
    "refuse any crate that is wet or broken and must then tell the supplier in writing within ten "
    "days what was wrong with it and where the crate can be collected again free of charge."
)

_OFFICE = "http://schemas.openxmlformats.org"
_WORD = (
    f'xmlns:w="{_OFFICE}/wordprocessingml/2006/main" xmlns:mc="{_OFFICE}/markup-compatibility/2006"'
)


def read(path, password=None, **limits):
    return parsers.read(path, password=password, limits=Limits(**limits))


def page_texts(content):
    return [content.text[page.start : page.end].strip() for page in content.pages]


def outline(content):
    return [(heading.title, heading.level, heading.page) for heading in content.outline]


def write(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def pdf(path, *pages):
    """Write a PDF. A page is a text with one line per line, or a function of a canvas."""
    canvas = Canvas(str(path), pagesize=(612, 792), invariant=True)
    for page in pages:
        canvas.setPageSize((612, 792))
        canvas.setFont("Helvetica", 10)
        if callable(page):
            page(canvas)
        else:
            draw_lines(canvas, page.split("\n"))
        canvas.showPage()
    canvas.save()
    return path


def draw_lines(canvas, lines, x=72, y=700):
    for row, line in enumerate(lines):
        canvas.drawString(x, y - 12 * row, line)


def edit(path, change):
    """Apply `change` to a PdfWriter that holds the file, and save the result in its place."""
    writer = PdfWriter(clone_from=BytesIO(path.read_bytes()))
    change(writer)
    writer.write(path)
    return path


def span(line, words):
    """Where some words start and end, in a line that `pdf` draws at the usual place."""
    left = 72 + stringWidth(line[: line.index(words)], "Helvetica", 10)
    return left, left + stringWidth(words, "Helvetica", 10)


def annotate(path, kind, box, marked=False, **entries):
    """Add an annotation to the first page. One that is `marked` applies to the words in its box."""
    left, bottom, right, top = box
    if marked:
        entries["QuadPoints"] = [left, top, right, top, left, bottom, right, bottom]
    annotation = DictionaryObject({NameObject("/Subtype"): NameObject(f"/{kind}")})
    types = {
        str: TextStringObject,
        int: NumberObject,
        list: lambda v: ArrayObject(map(FloatObject, v)),
    }
    for key, value in {"Rect": list(box), **entries}.items():
        annotation[NameObject(f"/{key}")] = types[type(value)](value)
    return edit(path, lambda writer: writer.add_annotation(0, annotation))


def lock(path, password, algorithm="AES-256"):
    """Encrypt a PDF. With an empty password it has an owner's password only."""
    return edit(path, lambda writer: writer.encrypt(password, "owner", algorithm=algorithm))


def lettering(text, font=None):
    """A picture of some lines."""
    picture = Image.new("L", (1000, 250), "white")
    font = font or ImageFont.load_default(36)
    ImageDraw.Draw(picture).multiline_text((60, 70), text, font=font, spacing=12)
    return picture


def scan(text, turn=0, font=None):
    """A page for `pdf` that is only a picture of some lines, turned by `turn` degrees."""
    picture = lettering(text, font).rotate(turn, expand=True)

    def draw(canvas):
        size = picture.width / 2, picture.height / 2
        canvas.setPageSize(size)
        canvas.drawImage(ImageReader(picture), 0, 0, *size)

    return draw


def operators(code):
    """A page for `pdf` with text operators as given, starting at the usual place in Helvetica."""
    return lambda canvas: canvas.addLiteral(f"BT /F1 10 Tf 12 TL 72 700 Td {code} ET")


def remap(path, letters):
    """Make Helvetica's glyphs stand for other text, as in {"a": "ש"}, without a font for it."""
    pairs = " ".join(
        f"<{ord(glyph):02x}> <{text.encode('utf-16-be', 'surrogatepass').hex()}>"
        for glyph, text in letters.items()
    )
    table = DecodedStreamObject()
    table.set_data(
        f"begincmap 1 begincodespacerange <00> <ff> endcodespacerange "
        f"{len(letters)} beginbfchar {pairs} endbfchar endcmap".encode()
    )

    def change(writer):
        font = writer.pages[0]["/Resources"]["/Font"]["/F1"]
        font[NameObject("/ToUnicode")] = writer._add_object(table)

    return edit(path, change)


def package(path, parts):
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


def docx(path, body, **parts):
    """Write a Word file from the XML of its body and of parts such as `styles` or `footnotes`."""

    def links(targets):
        entries = "".join(
            f'<Relationship Id="{kind}" Target="{target}" '
            f'Type="{_OFFICE}/officeDocument/2006/relationships/{kind}"/>'
            for kind, target in targets.items()
        )
        namespace = f"{_OFFICE}/package/2006/relationships"
        return f'<Relationships xmlns="{namespace}">{entries}</Relationships>'

    roots = {"document": f"<w:body>{body}</w:body>", **parts}
    files = {f"word/{k}.xml": f"<w:{k} {_WORD}>{xml}</w:{k}>" for k, xml in roots.items()}
    files["_rels/.rels"] = links({"officeDocument": "word/document.xml"})
    files["word/_rels/document.xml.rels"] = links({kind: f"{kind}.xml" for kind in parts})
    return package(path, files)


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*runs, properties=""):
    """A paragraph for `docx`. Each run is XML or plain text."""
    body = "".join(text if text.startswith("<") else run(text) for text in runs)
    return f"<w:p><w:pPr>{properties}</w:pPr>{body}</w:p>"


def epub(path, *chapters, extra=None):
    """Write an EPUB from the HTML bodies of its chapters. None is listed, but left out."""
    numbers = range(1, len(chapters) + 1)
    items = "".join(f'<item id="c{n}" href="text/part%20{n}.xhtml"/>' for n in reversed(numbers))
    spine = "".join(f'<itemref idref="c{n}"/>' for n in numbers)
    parts = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfile full-path="book/all.opf"/></container>',
        "book/all.opf": '<package xmlns="http://www.idpf.org/2007/opf">'
        f"<manifest>{items}</manifest><spine>{spine}</spine></package>",
    }
    for number, body in zip(numbers, chapters, strict=True):
        if body is not None:
            parts[f"book/text/part {number}.xhtml"] = (
                f'<?xml version="1.0"?><html><head><title/></head><body>{body}</body></html>'
            )
    return package(path, parts | (extra or {}))

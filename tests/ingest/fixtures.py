"""Builders of small documents, for any test that needs a real file."""

from io import BytesIO

from pypdf import PdfWriter
from reportlab.pdfgen.canvas import Canvas


def pdf(path, *pages):
    """Write a PDF. A page is a text with one line per line, or a function of a canvas."""
    canvas = Canvas(str(path), pagesize=(612, 792), invariant=True)
    for page in pages:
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


def lock(path, password, algorithm="AES-256"):
    """Encrypt a PDF. With an empty password it has an owner's password only."""
    return edit(path, lambda writer: writer.encrypt(password, "owner", algorithm=algorithm))

"""Typeset assets/supply-agreement.md as assets/supply-agreement.pdf."""

import re
from pathlib import Path
from xml.sax.saxutils import escape

from reportlab.lib import colors
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import Flowable, Paragraph, SimpleDocTemplate, Table

SOURCE = Path(__file__).parent.parent / "assets" / "supply-agreement.md"
MARGIN = 72
BODY = ParagraphStyle("body", fontName="Times-Roman", fontSize=11.5, leading=16, spaceAfter=9)
TITLE = ParagraphStyle("title", fontName="Helvetica-Bold", fontSize=24, leading=30, spaceAfter=20)
HEADING = ParagraphStyle(
    "heading", TITLE, fontSize=12.5, leading=16, spaceBefore=14, spaceAfter=7, keepWithNext=True
)
TABLE = [
    ("FONT", (0, 0), (-1, -1), "Times-Roman", 11),
    ("FONT", (0, 0), (-1, 0), "Helvetica-Bold", 10),
    ("BACKGROUND", (0, 0), (-1, 0), colors.whitesmoke),
    ("GRID", (0, 0), (-1, -1), 0.5, colors.grey),
    ("RIGHTPADDING", (0, 0), (-1, -1), 22),
]


class Agreement(SimpleDocTemplate):
    """Pages with a running footer, and an outline of the headings."""

    def afterFlowable(self, flowable: Flowable) -> None:
        if getattr(flowable, "style", None) is HEADING:
            self.canv.bookmarkPage(title := flowable.getPlainText())
            self.canv.addOutlineEntry(title, title)

    def afterPage(self) -> None:
        self.canv.setFont("Helvetica", 8.5)
        self.canv.setFillColor(colors.grey)
        self.canv.drawString(MARGIN + 6, 40, "Harrowgate Optics / Brightwater Instruments")
        self.canv.drawRightString(A4[0] - MARGIN - 6, 40, str(self.page))


def typeset(block: str) -> Flowable:
    if block.startswith("|"):
        head, _, *body = ([c.strip() for c in row[1:-1].split("|")] for row in block.splitlines())
        return Table([head, *body], style=TABLE, hAlign="LEFT", spaceAfter=12, splitByRow=False)
    if block.startswith("#"):
        marks, title = block.split(" ", 1)
        return Paragraph(escape(title), TITLE if marks == "#" else HEADING)
    return Paragraph(re.sub(r"^\w+\.\d+", r"<b>\g<0></b>", escape(block)), BODY)


def main() -> None:
    blocks = SOURCE.read_text(encoding="utf-8").strip().split("\n\n")
    pdf = Agreement(
        str(SOURCE.with_suffix(".pdf")),
        pagesize=A4,
        title="Supply Agreement",
        author="Fovea",
        invariant=True,  # The same bytes each time, and so the same document id.
    )
    pdf.build([typeset(block) for block in blocks])


if __name__ == "__main__":
    main()

"""A table's row is one line, and each cell stands under its heading."""

import textwrap

import pytest
from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import Paragraph, Table

from tests.ingest.fixtures import PROSE, draw_lines, outline, pdf, read

ACCOUNT = [
    ["Item", "Paid out", "Paid in", "Balance"],
    ["Raffle", "", "186.00", "686.00"],
    ["Hall hire", "95.00", "", "591.00"],
    ["Refund", "", "4.50", ""],
    ["Trophy", "37.50", "", "558.00"],
]
ROSTER = [
    ["Station", "Duty", "Reports to"],
    ["North gate", "Check the chains and the padlocks on both gates before seven", "Warden"],
    ["Boat shed", "Bail out the dinghies and hang up the life jackets to dry", "Harbour master"],
    ["Tea room", "Light the urn", "Cook"],
]
EVERYTHING = (0, 0), (-1, -1)
RULINGS = {
    "none": [],
    "rows": [("LINEBELOW", *EVERYTHING, 0.5, "black")],
    "grid": [("GRID", *EVERYTHING, 0.5, "black")],
    "stripes": [("ROWBACKGROUNDS", *EVERYTHING, ["lightgrey", None])],
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file.pdf"


def table(rows, widths, *style):
    def draw(canvas):
        flowable = Table(rows, widths, style=[("VALIGN", *EVERYTHING, "TOP"), *style])
        flowable.drawOn(canvas, 72, 700 - flowable.wrapOn(canvas, 500, 700)[1])

    return draw


def cells(path, *pages):
    lines = read(pdf(path, *pages)).text.split("\n")
    return [[cell.strip() for cell in line.split("|")] for line in lines if line]


@pytest.mark.parametrize("ruling", RULINGS)
@pytest.mark.parametrize("align", ["LEFT", "CENTER", "RIGHT"])
def test_an_empty_cell_keeps_its_place(path, ruling, align):
    page = table(ACCOUNT, 80, ("ALIGN", (1, 0), (-1, -1), align), *RULINGS[ruling])
    assert cells(path, page) == ACCOUNT


@pytest.mark.parametrize("ruling", RULINGS)
@pytest.mark.parametrize("alignment", [0, 4])  # ragged and justified
def test_wrapped_cells_stay_in_their_rows(path, ruling, alignment):
    style = ParagraphStyle("cell", alignment=alignment)
    rows = [[Paragraph(text, style) for text in row] for row in ROSTER]
    assert cells(path, table(rows, [80, 130, 100], *RULINGS[ruling])) == ROSTER


@pytest.mark.parametrize("rows", [ACCOUNT, [row[::2] for row in ROSTER]])
@pytest.mark.parametrize("order", [lambda r, c: (c, r), lambda r, c: (-r, -c)])
def test_the_order_of_drawing_does_not_matter(path, rows, order):
    places = [(r, c) for r, row in enumerate(rows) for c in range(len(row))]

    def page(canvas):
        for r, c in sorted(places, key=lambda place: order(*place)):
            canvas.drawString(72 + 90 * c, 700 - 16 * r, rows[r][c])

    assert cells(path, page) == rows


@pytest.mark.parametrize("ruling", ["none", "grid"])
def test_a_merged_heading_is_repeated(path, ruling):
    rows = [
        ["", "2023", "", "2024", ""],
        ["Region", "Units", "Value", "Units", "Value"],
        ["North", "12", "340", "15", "410"],
        ["South", "7", "190", "9", "260"],
    ]
    spans = ("SPAN", (1, 0), (2, 0)), ("SPAN", (3, 0), (4, 0))
    page = table(rows, 70, *spans, ("ALIGN", (1, 0), (-1, -1), "CENTER"), *RULINGS[ruling])
    heads = ["Region", "2023 Units", "2023 Value", "2024 Units", "2024 Value"]
    assert cells(path, page) == [heads, *rows[2:]]


@pytest.mark.parametrize("ruling", ["grid", "rows"])
@pytest.mark.parametrize("place", ["TOP", "MIDDLE"])
def test_a_tall_cell_is_repeated_in_each_row(path, ruling, place):
    rows = [
        ["Route", "Ticket", "Fare"],
        ["Outer Isle", "Adult", "14.20"],
        ["", "Child", "7.10"],
        ["Seal Point", "Adult", "9.40"],
        ["", "Child", "4.70"],
        ["", "Van", "31.00"],
    ]
    spans = ("SPAN", (0, 1), (0, 2)), ("SPAN", (0, 3), (0, 5)), ("VALIGN", *EVERYTHING, place)
    routes = ["Route", *["Outer Isle"] * 2, *["Seal Point"] * 3]
    expected = [[route, *row[1:]] for route, row in zip(routes, rows, strict=True)]
    assert cells(path, table(rows, 80, *spans, *RULINGS[ruling])) == expected


def test_a_table_stands_between_its_caption_and_the_prose_under_it(path):
    def page(canvas):
        draw_lines(canvas, textwrap.wrap(PROSE, 90), y=580)
        table(ACCOUNT, 80)(canvas)
        canvas.drawString(72, 712, "Table 1: Club account (in pounds)")

    assert cells(path, page) == [["Table 1: Club account (in pounds)"], *ACCOUNT, [PROSE]]


@pytest.mark.parametrize("gutter", [5, 7, 12])
@pytest.mark.parametrize("alignment", ["justified", "ragged"])
def test_three_tight_columns_drawn_row_by_row_are_no_table(path, gutter, alignment):
    lines = textwrap.wrap(f"{PROSE} {PROSE}", 36)
    height = -(-len(lines) // 3)

    def page(canvas):
        width = max(map(canvas.stringWidth, lines))
        for index in sorted(range(len(lines)), key=lambda index: index % height):
            line, (column, row) = lines[index], divmod(index, height)
            slack = (width - canvas.stringWidth(line)) / max(line.count(" "), 1)
            space = slack if alignment == "justified" and index < len(lines) - 1 else 0
            canvas.drawString(40 + column * (width + gutter), 700 - 12 * row, line, wordSpace=space)

    assert " ".join(read(pdf(path, page)).text.split()) == f"{PROSE} {PROSE}"


def test_without_bookmarks_the_type_gives_the_outline(path):
    def page(*headings):
        def draw(canvas):
            for index, (title, size) in enumerate(headings):
                canvas.setFont("Helvetica-Bold", size)
                canvas.drawString(72, 650 - 110 * index, title)
                canvas.setFont("Helvetica", 10)
                draw_lines(canvas, textwrap.wrap(PROSE, 90), y=630 - 110 * index)

        return draw

    pages = page(("Delivery", 16), ("Carriage", 12)), page(("Refusal", 12), ("Payment", 16))
    expected = [("Delivery", 1, 1), ("Carriage", 2, 1), ("Refusal", 2, 2), ("Payment", 1, 2)]
    assert outline(read(pdf(path, *pages))) == expected

"""Reading order, tables and what is printed around the text."""

import random
import re
import textwrap

import pytest

from tests.ingest.fixtures import PROSE, draw_lines, edit, operators, page_texts, pdf, read

FIGURES = [
    ("Item", "2023", "2024"),
    ("Revenue", "$1,250", "$1,410"),
    ("Cost of sales", "(730)", "(802)"),
    ("Net loss", "(15)", "9"),
    ("Sites", "3", "4"),
    ("Staff", "8", "12"),
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file.pdf"


def grid(rows, lefts, by_row, top=700):
    """A page with each text in its row and column, drawn in one order or the other."""
    cells = [(r, c, text) for r, row in enumerate(rows) for c, text in enumerate(row)]

    def draw(canvas):
        for row, column, text in sorted(cells, key=lambda cell: cell[0 if by_row else 1]):
            canvas.drawString(lefts[column], top - 12 * row, text)

    return draw


def columns(lefts, by_row, top=700):
    lines = textwrap.wrap(PROSE, {2: 48, 3: 32}[len(lefts)])
    height = -(-len(lines) // len(lefts))
    return grid([lines[row::height] for row in range(height)], lefts, by_row, top)


@pytest.mark.parametrize("by_row", [False, True])
@pytest.mark.parametrize("lefts", [(72, 330), (50, 230, 410)])
def test_sentences_stay_whole_across_columns(path, lefts, by_row):
    assert read(pdf(path, columns(lefts, by_row))).text == PROSE


def test_a_title_drawn_last_is_read_first(path):
    def page(canvas):
        columns((72, 330), by_row=False, top=600)(canvas)
        canvas.setFont("Helvetica", 18)
        canvas.drawString(72, 650, "Terms of delivery for all goods sold")

    assert read(pdf(path, page)).text == f"Terms of delivery for all goods sold\n\n{PROSE}"


@pytest.mark.parametrize("by_row", [False, True])
def test_table_rows_stay_together(path, by_row):
    content = read(pdf(path, grid(FIGURES, (72, 300, 400), by_row)))
    assert content.text.split("\n") == [" | ".join(row) for row in FIGURES]


def test_cells_parted_by_letter_spacing_are_not_one_number(path):
    pdf(path, operators("(Leeds) Tj 100 0 Td 60 Tc (90) Tj 0 Tc 140 0 Td (12) Tj"))
    assert read(path).text == "Leeds 9 0 12"


def test_a_wrapped_cell_stays_in_its_row(path):
    def page(canvas):
        draw_lines(canvas, ["Audit of the", "annual accounts"])
        draw_lines(canvas, ["$400"], x=300)
        draw_lines(canvas, ["Payroll"], y=670)
        draw_lines(canvas, ["$90"], x=300, y=670)

    assert read(pdf(path, page)).text == "Audit of the annual accounts | $400\nPayroll | $90"


def test_a_clause_keeps_its_hanging_number(path):
    def page(canvas):
        draw_lines(canvas, ["Duties of the supplier under this part"], y=720)
        draw_lines(canvas, ["4.2"])
        draw_lines(canvas, textwrap.wrap(PROSE, 90), x=108)

    assert read(pdf(path, page)).text.endswith(f"\n4.2 {PROSE}")


@pytest.mark.parametrize(("drawn", "shown"), [(0, 90), (0, 180), (90, 90), (90, 0), (270, 0)])
def test_rotated_pages(path, drawn, shown):
    def page(canvas):
        canvas.translate(306, 396)
        canvas.rotate(drawn)
        grid(FIGURES, (-200, 0, 100), by_row=True, top=50)(canvas)

    edit(pdf(path, page), lambda writer: writer.pages[0].rotate(shown))
    assert read(path).text.split("\n") == [" | ".join(row) for row in FIGURES]


def test_running_heads_are_given_once_and_interrupt_no_sentence(path):
    lines = textwrap.wrap(PROSE, 50)

    def page(index):
        def draw(canvas):
            canvas.drawString(72, 760, "Supply Agreement")
            draw_lines(canvas, lines[2 * index : 2 * index + 2], y=500)
            canvas.drawString(280, 40, f"Page {41 + index}")

        return draw

    content = read(pdf(path, *map(page, range(4))))
    assert content.text == f"Supply Agreement\n\n{PROSE}"
    assert [page.label for page in content.pages] == ["41", "42", "43", "44"]


def test_lines_that_differ_only_in_their_figures_are_not_running_heads(path):
    pages = [f"Invoice total: {total}\nPay within a month." for total in (310, 75, 1200)]
    assert page_texts(read(pdf(path, *pages))) == pages


def test_line_numbers_stay_out_of_sentences(path):
    rows = [(str(number), line) for number, line in enumerate(textwrap.wrap(PROSE, 24), 1)]
    assert " ".join(read(pdf(path, grid(rows, (40, 100), by_row=True))).text.split()) == PROSE


def test_a_watermark_stays_out_of_sentences(path):
    lines = textwrap.wrap(PROSE, 90)

    def page(canvas):
        draw_lines(canvas, lines[:2])
        canvas.saveState()
        canvas.rotate(45)
        canvas.drawString(500, 300, "DRAFT")
        canvas.restoreState()
        draw_lines(canvas, lines[2:], y=676)

    assert read(pdf(path, page)).text == f"{PROSE}\n\nDRAFT"


@pytest.mark.parametrize("seed", range(20))
def test_no_layout_loses_or_repeats_a_word(path, seed):
    rng = random.Random(seed)
    words = []

    def page(canvas):
        for _ in range(rng.randrange(1, 40)):
            line = [f"{rng.choice('wW')}{len(words) + n}x" for n in range(rng.randrange(1, 7))]
            words.extend(line)
            canvas.saveState()
            canvas.setFont("Helvetica", rng.choice([6, 10, 10, 10, 24]))
            canvas.translate(rng.choice([40, 60, 220, 330]), 12 * rng.randrange(2, 64))
            canvas.rotate(rng.choice([0] * 12 + [45, 90, 180, 270]))
            canvas.drawString(0, 0, rng.choice(["", "", "• ", "4.2 "]) + " ".join(line))
            canvas.restoreState()

    text = read(pdf(path, page, page, page)).text
    assert sorted(re.findall(r"[wW]\d+x", text)) == sorted(words)

"""Page numbers, line numbers and footnotes, and the figures that only look like them."""

import textwrap

import pytest

from tests.ingest.fixtures import PROSE, draw_lines, page_texts, pdf, read

BODIES = ["The belt was changed.", "A pallet broke.", "The boiler was shut.", "All ran well."]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file.pdf"


def with_margins(path, lines, y):
    def page(body, line):
        def draw(canvas):
            canvas.drawString(72, 500, body)
            for index, part in enumerate(line.split("\t")):
                canvas.drawString(72 + 300 * index, y, part)

        return draw

    return read(pdf(path, *map(page, BODIES, lines)))


@pytest.mark.parametrize("y", [760, 40])
@pytest.mark.parametrize(
    ("pattern", "first"),
    [
        ("{}/09/2029", 17),
        ("0{}/09/29", 1),
        ("{} - 09 - 2029", 1),
        ("{}/2029", 3),
        ("{} September 2029", 1),
        ("Log\tMarch {}", 1),
        ("Invoice {}", 1),
        ("Receipt number\t{}", 7714),
        ("Amount due:\t{}", 45),
        ("Annual report\t{}", 2019),
        ("Voucher {}", 310),
    ],
)
def test_dates_and_figures_are_not_page_numbers(path, pattern, first, y):
    lines = [pattern.format(first + index) for index in range(4)]
    content = with_margins(path, lines, y)
    assert [page.label for page in content.pages] == ["1", "2", "3", "4"]
    for line, text in zip(lines, page_texts(content), strict=True):
        assert line.replace("\t", " ") in text


@pytest.mark.parametrize("pattern", ["{}", "- {} -", "Page {} of 4", "{}/4", "3 May 2029\t{}"])
def test_page_numbers_are_dropped(path, pattern):
    content = with_margins(path, [pattern.format(number) for number in range(1, 5)], 40)
    assert page_texts(content)[2:] == BODIES[2:]


def test_a_number_that_may_be_either_labels_the_page_and_stays(path):
    content = with_margins(path, ["512", "513", "514", "515"], 40)
    assert [page.label for page in content.pages] == ["512", "513", "514", "515"]
    assert page_texts(content)[2] == f"514\n\n{BODIES[2]}"


@pytest.mark.parametrize("x", [60, 90, 330])
@pytest.mark.parametrize(("first", "step"), [(1, 1), (201, 1), (41, 5), (1, 2), (1, 10)])
@pytest.mark.parametrize("apart", [False, True])
def test_line_numbers_in_either_margin(path, x, first, step, apart):
    lines = textwrap.wrap(f"{PROSE} {PROSE}", 46)

    def page(canvas):
        calls = []
        for number, line in enumerate(lines, first):
            y = 700 - 14 * (number - first)
            calls.append((0, canvas.drawString, 100, y, line))
            if not number % step:
                calls.append((apart, canvas.drawRightString, x, y, str(number)))
        for _, draw, *arguments in sorted(calls, key=lambda call: call[0]):
            draw(*arguments)

    assert read(pdf(path, page)).text == f"{PROSE} {PROSE}"


def test_numbered_paragraphs_and_rows_keep_their_numbers(path):
    def paragraphs(canvas):
        for number in range(5):
            canvas.drawString(50, 700 - 70 * number, str(11 + number))
            draw_lines(canvas, textwrap.wrap(PROSE, 95), y=700 - 70 * number)

    def rows(canvas):
        for number in range(1, 9):
            canvas.drawString(50, 700 - 14 * number, str(number))
            canvas.drawString(72, 700 - 14 * number, "Deliver the goods to the warehouse")

    first, second = page_texts(read(pdf(path, paragraphs, rows)))
    assert [word for word in first.split() if word.isdigit()] == ["11", "12", "13", "14", "15"]
    assert [word for word in second.split() if word.isdigit()] == list("12345678")


@pytest.mark.parametrize(("size", "mark"), [(8, "7"), (10, "7"), (8, "*"), (8, "")])
@pytest.mark.parametrize("opening", [[], ["Figure 2: The warehouse."]])
def test_a_sentence_runs_on_past_notes_and_captions(path, size, mark, opening):
    lines, note = textwrap.wrap(PROSE, 70), "See the ledger for that year."

    def first(canvas):
        draw_lines(canvas, lines[:3], y=200)
        canvas.line(72, 112, 180, 112)
        canvas.setFont("Helvetica", 6)
        canvas.drawString(72, 103, mark)
        canvas.setFont("Helvetica", size)
        canvas.drawString(77, 100, note)

    def second(canvas):
        draw_lines(canvas, opening, y=600)
        draw_lines(canvas, lines[3:], y=560)

    content = read(pdf(path, first, second))
    assert PROSE in content.text
    assert note in page_texts(content)[0]
    assert page_texts(content)[1].endswith("".join(opening))


def test_a_paragraph_that_fills_a_page_is_parted_between_sentences(path):
    lines = textwrap.wrap(f"{PROSE} {PROSE}", 70)

    def middle(canvas):
        draw_lines(canvas, lines[2:8])
        canvas.setFont("Helvetica", 8)
        canvas.drawString(72, 100, "* See the ledger.")

    content = read(pdf(path, "\n".join(lines[:2]), middle, "\n".join(lines[8:])))
    assert content.text == f"{PROSE}\n\n* See the ledger.\n\n{PROSE}"


def test_a_sentence_runs_on_past_a_note_at_the_foot_of_a_column(path):
    lines = textwrap.wrap(PROSE, 45)

    def page(canvas):
        draw_lines(canvas, lines[:4])
        canvas.setFont("Helvetica", 8)
        canvas.drawString(72, 640, "* See the ledger.")
        canvas.setFont("Helvetica", 10)
        draw_lines(canvas, lines[4:], x=320)

    assert read(pdf(path, page)).text == f"{PROSE}\n\n* See the ledger."


def test_a_line_in_smaller_type_is_no_note_in_the_middle_of_a_sentence(path):
    lines = textwrap.wrap(PROSE, 70)

    def first(canvas):
        for index, line in enumerate(lines[:3]):
            canvas.setFont("Helvetica", 9 if index == 1 else 10)
            canvas.drawString(72, 200 - 12 * index, line)

    assert read(pdf(path, first, "\n".join(lines[3:]))).text == PROSE

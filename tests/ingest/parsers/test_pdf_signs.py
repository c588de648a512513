"""Minus signs, raised figures and tick boxes."""

import pytest

from tests.ingest.fixtures import annotate, operators, pdf, read, remap, span


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file.pdf"


@pytest.mark.parametrize("name", ["\x01", "\x02", "\x03", "\x9d", "\uf02d", "\ufffd", "À", "2"])
def test_a_minus_is_known_by_its_shape_whatever_its_font_calls_it(path, name):
    content = read(remap(pdf(path, "It fell to -31.5 degrees from 21."), {"-": name}))
    assert (content.text, content.warnings) == ("It fell to −31.5 degrees from 21.", ())


def test_a_minus_that_is_drawn_as_a_rule(path):
    line = "It fell to    31.5 degrees."
    left, _ = span(line, "31.5")

    def page(canvas):
        canvas.drawString(72, 700, line)
        canvas.line(left - 6, 703, left - 1, 703)

    assert read(pdf(path, page)).text == "It fell to −31.5 degrees."


def test_a_sign_without_a_name_is_marked_and_its_page_named(path):
    content = read(remap(pdf(path, "Take 50 #g a day."), {"#": "\x05"}))
    assert content.text == "Take 50 \ufffdg a day."
    assert content.warnings == ("Page 1: signs that their font does not name are given as \ufffd.",)


def test_old_style_figures_and_nameless_bullets(path):
    remap(pdf(path, "o Built in 19#7."), {"o": "\uf0a7", "#": "\uf734"})
    assert read(path).text == "• Built in 1947."


@pytest.mark.parametrize(
    ("before", "raised", "after", "text"),
    [
        ("It rose in 2019.", "7", " Then it fell.", "It rose in 2019.⁷ Then it fell."),
        ("The cost", "12", " was high.", "The cost¹² was high."),
        ("It is 10", "-3", " metres.", "It is 10⁻³ metres."),
        ("", "4", "See the ledger.", "⁴ See the ledger."),
    ],
)
def test_a_raised_figure_stays_raised(path, before, raised, after, text):
    code = f"({before}) Tj /F1 7 Tf 4 Ts ({raised}) Tj /F1 10 Tf 0 Ts ({after}) Tj"
    assert read(pdf(path, operators(code))).text == text


def square(canvas, x, y):
    canvas.rect(x, y, 9, 9)


def four_lines(canvas, x, y):
    corners = [(x, y), (x + 9, y), (x + 9, y + 9), (x, y + 9)]
    for index, corner in enumerate(corners):
        canvas.line(*corners[index - 1], *corner)


def rounded(canvas, x, y):
    canvas.roundRect(x, y, 9, 9, 2)


def circle(canvas, x, y):
    canvas.circle(x + 4.5, y + 4.5, 4.5)


def tick(canvas, x, y):
    canvas.lines([(x + 1, y + 5, x + 4, y + 1), (x + 4, y + 1, x + 11, y + 11)])


def dot(canvas, x, y):
    canvas.circle(x + 4.5, y + 4.5, 2, stroke=0, fill=1)


def filled(canvas, x, y):
    canvas.rect(x, y, 9, 9, fill=1)


def typed(canvas, x, y):
    canvas.drawString(x + 1, y + 1, "X")


def dingbat(canvas, x, y):
    canvas.saveState()
    canvas.setFont("ZapfDingbats", 9)
    canvas.drawString(x + 1, y + 1, "✔")
    canvas.restoreState()


@pytest.mark.parametrize("box", [square, four_lines, rounded, circle])
@pytest.mark.parametrize("mark", [tick, dot, typed, dingbat])
@pytest.mark.parametrize("step", [(0, -16), (70, 0)])
def test_drawn_tick_boxes(path, box, mark, step):
    def page(canvas):
        for index, label in enumerate(["Tyres", "Mirror", "Lamp"]):
            x, y = 72 + index * step[0], 700 + index * step[1]
            box(canvas, x, y)
            if label == "Mirror":
                mark(canvas, x, y)
            canvas.drawString(x + 14, y + 1, label)

    assert " ".join(read(pdf(path, page)).text.split()) == "[ ] Tyres [x] Mirror [ ] Lamp"


def test_boxes_after_their_labels_and_ticked_by_pen(path):
    def page(canvas):
        for x, label in ((72, "Yes"), (140, "No")):
            canvas.drawString(x, 701, label)
            square(canvas, x + 22, 700)

    annotate(pdf(path, page), "Ink", (161, 699, 174, 712))
    assert read(path).text == "Yes [ ] No [x]"


def test_boxes_in_a_table_keep_their_columns(path):
    def page(canvas):
        canvas.drawString(72, 720, "Check")
        for x, heading in ((200, "Pass"), (260, "Fail")):
            canvas.drawString(x, 720, heading)
        for y, label, x in ((700, "Brakes", 200), (680, "Lamps", 260)):
            canvas.drawString(72, y, label)
            square(canvas, 200, y)
            square(canvas, 260, y)
            filled(canvas, x, y)

    assert (
        read(pdf(path, page)).text == "Check | Pass | Fail\nBrakes | [x] | [ ]\nLamps | [ ] | [x]"
    )


def test_a_legend_has_no_tick_boxes(path):
    def page(canvas):
        for y, colour, label in ((700, "navy", "Sales"), (686, "yellow", "Costs")):
            canvas.drawString(86, y, label)
            canvas.saveState()
            canvas.setFillColor(colour)
            filled(canvas, 72, y)
            canvas.restoreState()

    assert read(pdf(path, page)).text == "Sales\nCosts"

"""What a reader of the page does not see is not stored, and what they see is."""

import pytest
from PIL import Image
from pypdf.generic import ArrayObject, DictionaryObject, NameObject, RectangleObject
from reportlab.lib.utils import ImageReader

from tests.ingest.fixtures import annotate, edit, pdf, read, span

LINE = "The fee is 64 78 pounds a year."
PICTURE = ImageReader(Image.new("RGB", (8, 8), "navy"))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file.pdf"


def text_of(path, *steps):
    """The text of a page with one plain line, and then what each step draws."""

    def page(canvas):
        canvas.drawString(72, 740, "Seen.")
        for step in steps:
            step(canvas)

    return " ".join(read(pdf(path, page)).text.split())


def write(text="Secret.", colour="black", x=72, y=700, mode=0, alpha=1):
    def draw(canvas):
        canvas.saveState()
        canvas.setFillColor(colour, alpha)
        canvas.drawString(x, y, text, mode=mode)
        canvas.restoreState()

    return draw


def paint(colour, box=(70, 695, 200, 15), alpha=1):
    def draw(canvas):
        canvas.saveState()
        canvas.setFillColor(colour, alpha)
        canvas.rect(*box, stroke=0, fill=1)
        canvas.restoreState()

    return draw


def picture(*box):
    return lambda canvas: canvas.drawImage(PICTURE, *box)


def clip(*box):
    return lambda canvas: canvas.addLiteral("{} {} {} {} re W n".format(*box))


@pytest.mark.parametrize(
    "steps",
    [
        [write(colour="white")],
        [write(colour="#fdfdfd")],
        [paint("navy"), write(colour="navy")],
        [write(), paint("white")],
        [write(), paint("black")],
        [write(), paint("white", (70, 695, 20, 15)), paint("white", (90, 695, 60, 15))],
        [write(), picture(70, 695, 200, 15)],
        [write(mode=3)],
        [write(alpha=0)],
        [write(x=700)],
        [clip(0, 720, 612, 72), write()],
    ],
)
def test_unseen_text_is_left_out(path, steps):
    assert text_of(path, *steps) == "Seen."


@pytest.mark.parametrize(
    "steps",
    [
        [paint("navy"), write(colour="white")],
        [picture(70, 695, 200, 15), write(colour="white")],
        [write(colour="#c8c8c8")],
        [write(colour="white", mode=2)],  # outlined
        [write(), paint("yellow", alpha=0.6)],
        [picture(0, 0, 612, 730), write(mode=3)],  # a scan's text, over it
        [write(), picture(0, 0, 612, 730)],  # and under it
        [clip(70, 690, 200, 20), write()],
    ],
)
def test_text_that_only_looks_suspect_is_kept(path, steps):
    assert text_of(path, *steps) == "Seen. Secret."


def test_a_correction_over_a_cover_replaces_the_old_words(path):
    steps = write("Due on 6 April."), paint("white"), write("Due on 9 March.")
    assert text_of(path, *steps) == "Seen. Due on 9 March."


@pytest.mark.parametrize("colour", ["white", "black"])
def test_a_cover_over_part_of_a_line_hides_only_that(path, colour):
    left, right = span(LINE, "64")
    cover = paint(colour, (left - 1, 697, right - left + 2, 12))
    assert text_of(path, write(LINE), cover) == "Seen. The fee is 78 pounds a year."


@pytest.mark.parametrize("turn", [0, 90])
def test_cropping_cuts_lines_and_columns(path, turn):
    def crop(writer):
        writer.pages[0].cropbox = RectangleObject((60, 690, span(LINE, "64")[1] + 1, 720))
        writer.pages[0].rotate(turn)

    assert read(edit(pdf(path, f"{LINE}\n\nBelow."), crop)).text == "The fee is 64"


def test_a_shape_added_as_an_annotation_covers_text(path):
    pdf(path, "Seen.\n\nSecret.")
    annotate(path, "Square", (60, 668, 200, 690), IC=[1, 1, 1], C=[1, 1, 1])
    assert read(path).text == "Seen."


@pytest.mark.parametrize("as_form", [False, True])
def test_of_two_layers_in_one_place_only_the_one_switched_on_is_read(path, as_form):
    def page(canvas):
        for name, text in (("Off", "The height is 1.9 metres."), ("On", "It is 2.4 metres high.")):
            if as_form:
                canvas.beginForm(name)
                canvas.drawString(72, 700, text)
                canvas.endForm()
                canvas.doForm(name)
            else:
                canvas.addLiteral(f"/OC /{name} BDC BT /F1 10 Tf 72 700 Td ({text}) Tj ET EMC")

    def entries(**values):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})

    def layer(writer):
        off, on = (writer._add_object(entries(Type=NameObject("/OCG"))) for _ in range(2))
        shown = entries(OCGs=ArrayObject([off, on]), D=entries(OFF=ArrayObject([off])))
        writer.root_object.update(entries(OCProperties=shown))
        resources = writer.pages[0]["/Resources"]
        resources.update(entries(Properties=entries(Off=off, On=on)))
        for name, form in resources.get("/XObject", {}).items():
            form.get_object().update(entries(OC=off if name.endswith("Off") else on))

    assert read(edit(pdf(path, page), layer)).text == "It is 2.4 metres high."


def stroke(words, rise=3, line=LINE):
    left, right = span(line, words)
    return lambda canvas: canvas.line(left, 700 + rise, right, 700 + rise)


@pytest.mark.parametrize(
    ("line", "words", "left"),
    [
        (LINE, "64", "The fee is 78 pounds a year."),
        ("Pay within 9030 days.", "90", "Pay within 30 days."),
        ("Pay by cheque or in cash.", " or in cash", "Pay by cheque."),
        ("Never pay in cash.", "Never", "pay in cash."),
        ("Pay in cash.", "Pay in cash.", ""),
    ],
)
def test_struck_words_are_left_out(path, line, words, left):
    assert text_of(path, write(line), stroke(words, line=line)) == f"Seen. {left}".strip()
    assert read(path).warnings == ("Page 1: text that is struck through was left out.",)


def test_a_stroke_is_found_however_it_is_drawn(path):
    left, right = span(LINE, "64")
    expected = "Seen. The fee is 78 pounds a year."
    assert text_of(path, paint("red", (left, 702.5, right - left, 0.6)), write(LINE)) == expected
    assert text_of(path, write(LINE), stroke("64", 2), stroke("64", 4)) == expected

    def turn(canvas):
        canvas.translate(780, 0)
        canvas.rotate(90)

    assert "is 78 pounds" in text_of(path, turn, write(LINE), stroke("64"))
    text_of(path, write(LINE))
    annotate(path, "StrikeOut", (left, 697.5, right, 709), marked=True)
    assert " ".join(read(path).text.split()) == expected


def test_underlines_and_grid_lines_strike_nothing_out(path):
    steps = write(LINE), stroke("64", rise=-1.5), lambda canvas: canvas.line(20, 703, 590, 703)
    assert text_of(path, *steps) == f"Seen. {LINE}"
    assert read(path).warnings == ()


def test_comments_are_marked_as_comments(path):
    left, right = span(LINE, "78 pounds")
    pdf(path, LINE)
    annotate(path, "Highlight", (left, 697, right, 709), marked=True, Contents="Too low.", T="Ann")
    annotate(path, "Text", (300, 700, 320, 720), Contents="Ask the\rclerk.")
    annotate(path, "Text", (300, 600, 320, 620), Contents="Withdrawn.", F=2)
    assert read(path).text.split("\n\n") == [
        LINE,
        '[Comment by Ann on "78 pounds": Too low.]',
        "[Comment: Ask the clerk.]",
    ]

from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import numpy as np
import pytest
from PIL import Image
from reportlab.pdfbase.pdfmetrics import stringWidth

from fovea.errors import DocumentError, PasswordError, UsageError
from fovea.ingest.parsers.pdf import ocr
from fovea.ingest.render import render_figure, render_page
from tests.ingest.fixtures import edit, lock, pdf, read, scan, write

LINES = ["Rent is due monthly. Notice of termi-", "nation takes sixty days.", "Keys cost $40."]


@pytest.fixture
def lease(tmp_path):
    return pdf(tmp_path / "lease.pdf", "Cover", "\n".join(LINES))


def highlight(png, page_size=(612, 792)):
    """The left, top, right and bottom of what is yellow, in points from the top left."""
    picture = Image.open(BytesIO(png))
    assert picture.format == "PNG"
    pixels = np.asarray(picture).astype(int)
    ys, xs = np.nonzero(pixels[..., 0] - pixels[..., 2] > 100)
    scale = max(page_size) / max(picture.size)
    return tuple(scale * n for n in (xs.min(), ys.min(), xs.max(), ys.max())) if len(xs) else None


def place(left, first_line, right, last_line):
    """Where lines of the lease stand, from the end of the text `left` to that of `right`."""
    x0, x1 = (72 + stringWidth(text, "Helvetica", 10) for text in (left, right))
    return pytest.approx((x0, 83 + 12 * first_line, x1, 94 + 12 * last_line), abs=2)


def test_the_quote_is_highlighted(lease):
    png = render_page(lease, 2, "due monthly")
    assert highlight(png) == place("Rent is ", 0, "Rent is due monthly", 0)


def test_a_quote_with_a_split_word(lease):
    png = render_page(lease, 2, "Notice of termination takes")
    assert highlight(png) == place("", 0, "Rent is due monthly. Notice of termi", 1)


def test_a_quote_that_begins_on_another_page(lease):
    png = render_page(lease, 2, "As was agreed by both sides: Rent is due monthly")
    assert highlight(png) == place("", 0, "Rent is due monthly", 0)


@pytest.mark.parametrize("quote", ["", " ? ", "Pets are not allowed on any day."])
def test_nothing_is_highlighted_by_chance(lease, quote):
    assert highlight(render_page(lease, 2, quote)) is None


def test_the_highlight_turns_with_the_page(lease):
    edit(lease, lambda writer: writer.pages[1].rotate(90))
    left, top, right, bottom = highlight(render_page(lease, 2, "due monthly"))
    assert (top, 792 - right, bottom, 792 - left) == place("Rent is ", 0, "Rent is due monthly", 0)


@pytest.mark.skipif(not ocr.available(), reason="needs the ocr extra")
def test_a_quote_on_a_scan(tmp_path):
    path = pdf(tmp_path / "scan.pdf", scan("Rent is due monthly.\nKeys cost forty."))
    box = highlight(render_page(path, 1, "Keys cost forty."), page_size=(500, 125))
    assert box == pytest.approx((30, 60, 155, 82), abs=10)


def test_threads_may_read_and_render_at_once(lease):
    def work(_):
        return read(lease).text, render_page(lease, 2, "Keys")

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(4))) == {work(0)}


@pytest.mark.parametrize("page", [0, 3])
def test_a_page_that_is_not_there(lease, page):
    with pytest.raises(UsageError, match="from 1 to 2"):
        render_page(lease, page, "")


def test_files_that_cannot_be_drawn(lease, tmp_path):
    with pytest.raises(DocumentError, match="no longer exists"):
        render_page(tmp_path / "gone.pdf", 1, "")
    with pytest.raises(DocumentError, match="is damaged"):
        render_page(write(tmp_path / "bad.pdf", "%PDF-1.7"), 1, "")
    with pytest.raises(PasswordError, match="never stored"):
        render_page(lock(lease, "secret"), 1, "")


@pytest.mark.parametrize("turn", [0, 90])
@pytest.mark.parametrize(("caption", "colour"), [("Figure 1: Sales", 0), ("Figure 2: Costs", 2)])
def test_a_figure_is_cut_out_upright_by_its_caption(tmp_path, caption, colour, turn):
    def page(canvas):
        for y, title, fill in ((560, "Figure 1: Sales", "red"), (330, "Figure 2: Costs", "blue")):
            canvas.setFillColor("black")
            canvas.drawString(100, y - 20, title)
            canvas.line(100, y, 400, y)
            canvas.setFillColor(fill)
            for bar in range(4):
                canvas.rect(110 + 70 * bar, y, 40, 40 + 30 * bar, stroke=0, fill=1)

    path = edit(pdf(tmp_path / "file.pdf", page), lambda writer: writer.pages[0].rotate(turn))
    figure = Image.open(BytesIO(render_figure(path, 1, caption)))
    pure = {pixel for _, pixel in figure.getcolors(9999) if sorted(pixel) == [0, 0, 255]}
    assert [pixel.index(255) for pixel in pure] == [colour]
    assert figure.width / figure.height == pytest.approx(310 / 160, rel=0.05)


def test_without_a_figure_the_whole_page_is_given(tmp_path):
    path = pdf(tmp_path / "file.pdf", "Figure 1: Sales")
    assert render_figure(path, 1, "Figure 1: Sales") == render_figure(path, 1, "No such caption")

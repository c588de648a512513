"""Reading around a quote: turning pages, the outline, and enlarging."""

import base64
import random

import pytest
from playwright.sync_api import expect

from fovea.serving.models import Models
from fovea.web.viewer import Place, outline, sheet
from tests import tiny
from tests.app.test_figures import CAPTIONS, Eye, colour_of, report
from tests.app.web.browsing import DESKTOP, PHONE, ask, button
from tests.app.web.serving import upload
from tests.ingest import fixtures

pytestmark = [
    pytest.mark.usefixtures("one_page"),
    pytest.mark.filterwarnings("ignore:::gradio.queueing"),
]


def cite(page, library, name, quote):
    start = library.text(name).index(quote)
    detail = {"document": name, "page": 1, "start": start, "end": start + len(quote)}
    page.evaluate("detail => document.dispatchEvent(new CustomEvent('cite', {detail}))", detail)


@pytest.mark.parametrize("seed", range(5))
def test_the_parts_of_a_long_page_hold_all_of_it_and_any_quote_whole(library, tmp_path, seed):
    rng = random.Random(seed)
    words = rng.choices(["rent ", "roof.\n\n", "x" * 700], [400, seed * 5, 1], k=6000)
    (path := tmp_path / "book.txt").write_text("".join(words))
    book = library.add(path, condense=False)
    text = library.text(book)
    parts = sheet(library, Place(book, 1, 0, 0)).parts
    assert parts > 1
    assert "".join(sheet(library, Place(book, 1, 0, 0, n)).after for n in range(parts)) == text
    for start in range(rng.randrange(300), len(text), 300):
        shown = sheet(library, Place(book, 1, start, start + 400))
        assert shown.quote == text[start : start + 400]


def test_a_clause_without_a_title_is_listed_with_its_opening_words(library, tmp_path):
    clauses = "1.1 The tenant shall pay the rent monthly.", "1.2 The rent is reviewed each year."
    (path := tmp_path / "lease.md").write_text("\n\n".join(["# 1 Rent", *clauses]))
    entries = outline(library, library.add(path, condense=False))
    shown = [f"{entry.label} {entry.title}{opening}" for entry, opening in entries]
    assert shown == ["1 Rent", *clauses]


def test_a_text_is_leafed_through_and_entered_by_its_outline(page, client, server):
    titles = ("Rent", "Repairs <b>", "Notices")
    chapters = (f"# {title}\n\n{tiny.prose(150, seed)}" for seed, title in enumerate(titles))
    upload(client, "lease.md", "\n\n".join(chapters).replace("<", "\\<"))
    cite(page, server.service.library, "lease.md", "Rent")
    viewer = page.get_by_label("Source")
    expect(viewer.locator("mark")).to_have_text("Rent")
    expect(button(page, "Previous page")).to_be_disabled()
    button(page, "Next page").click()
    expect(viewer).to_contain_text("part 2 of")
    page.keyboard.press("ArrowLeft")
    expect(viewer.locator("mark")).to_have_text("Rent")

    button(page, "Outline").click()
    expect(page.get_by_label("Outline").get_by_role("button")).to_have_text(list(titles))
    button(page, "Notices").click()
    expect(viewer.locator("mark")).to_contain_text("Notices")
    expect(viewer.locator("mark")).to_be_in_viewport()
    expect(page.get_by_label("Outline")).to_be_hidden()
    page.get_by_role("tab", name="Review").click()
    expect(viewer).to_be_hidden()
    page.get_by_role("tab", name="Ask").click()


def test_an_enlarged_page_keeps_its_highlight_in_view(page, client, server, tmp_path):
    def corner(canvas):  # The first of the page's text stands at its far corner.
        canvas.drawString(440, 60, "The rent is due on Friday.")

    upload(client, "deed.pdf", fixtures.pdf(tmp_path / "a.pdf", corner, "Signed.").read_bytes())
    for size in (DESKTOP, PHONE):
        page.set_viewport_size(size)
        cite(page, server.service.library, "deed.pdf", "The rent is due on Friday.")
        expect(page.locator(".target")).to_be_in_viewport(ratio=1)
        small = page.locator(".paper").bounding_box()
        button(page, "Enlarge").click()
        expect(page.locator(".target")).to_be_in_viewport(ratio=1)
        paper, target = (page.locator(each).bounding_box() for each in (".paper", ".target"))
        assert paper["width"] > 1.5 * small["width"]
        assert (target["x"] - paper["x"]) / paper["width"] == pytest.approx(440 / 612, abs=0.03)

        page.get_by_label("Go to page").fill("99")
        page.keyboard.press("Enter")
        expect(page.get_by_label("Source")).to_contain_text("PDF page 2 of 2")
        expect(page.get_by_label("Go to page")).to_have_value("2")
        page.keyboard.press("Escape")
        expect(page.get_by_label("Source")).to_be_hidden()


def test_an_answer_from_a_figure_shows_it(page, client, tmp_path, monkeypatch):
    monkeypatch.setattr(Models, "vision", Eye())
    monkeypatch.setattr("fovea.ingest.parsers.pdf.ocr.available", lambda: False)
    upload(client, "mill.docx", report(tmp_path / "mill.docx").read_bytes())
    turn = ask(page, "What does Figure 2 show?")
    expect(turn.locator(".warning").first).to_contain_text("read from a picture")
    turn.locator(".citation").click()
    expect(page.locator("mark")).to_have_text(CAPTIONS[1])
    for picture in (turn.locator(".citation img"), page.locator(".sheet .figure")):
        expect(picture).to_be_in_viewport()
        assert colour_of(base64.b64decode(picture.get_attribute("src").partition(",")[2])) == "blue"

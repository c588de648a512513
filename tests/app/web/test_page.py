"""The main journeys, in Chromium."""

import base64
import io
import re
import threading

import pytest
from PIL import Image
from playwright.sync_api import expect

from fovea.answers import MemoryUse, WindowUse
from fovea.progress import Progress
from fovea.qa.pipeline import Pipeline
from tests import tiny
from tests.app.web.browsing import RENT, answer_with, ask, button, drop, open_streams, send
from tests.app.web.serving import LEASE, PATIENCE_S, files_in, running, until, upload
from tests.ingest import fixtures

MARKER_PEN = (255, 226, 82)
pytestmark = [
    pytest.mark.usefixtures("one_page"),
    pytest.mark.filterwarnings("ignore:::gradio.queueing"),
]


def test_from_the_sample_to_a_highlighted_page_and_an_export(page):
    streams = open_streams(page)
    button(page, "Try the sample agreement").click()
    button(page, "Which law governs the agreement?").click()
    citation = page.locator(".citation").first
    citation.click()
    quote = citation.locator("q").inner_text()
    number = re.search(r"p\. (\d)", citation.locator(".source").inner_text())[1]
    viewer = page.get_by_label("Source")
    expect(viewer).to_contain_text(f"Printed page {number} · PDF page {number} of 8")
    png = base64.b64decode(viewer.locator("img").get_attribute("src").partition(",")[2])
    assert MARKER_PEN in {colour for _, colour in Image.open(io.BytesIO(png)).getcolors(1 << 20)}
    button(page, "Previous page").click()
    expect(viewer).to_contain_text(f"PDF page {int(number) - 1} of 8")
    page.keyboard.press("Escape")
    expect(viewer).to_be_hidden()

    ask(page, "And its disputes?")
    # Gradio logs an error if a reload cuts a stream. Playwright hears events only while it waits.
    until(lambda: page.wait_for_timeout(1) or not streams)
    page.reload()
    button(page, "Which law governs the agreement?").first.click()
    expect(page.locator(".turn")).to_have_count(2)
    with page.expect_download() as download:
        page.get_by_label("Export as Markdown").click()
    exported = download.value.path().read_text(encoding="utf-8").replace("\\", "")
    assert "## And its disputes?" in exported and quote in exported

    page.get_by_label("Delete conversation").click()
    expect(page.locator(".turn, .conversation")).to_have_count(0)


def test_several_files_with_a_locked_and_a_bad_one(page, server, tmp_path):
    (lease := tmp_path / "lease.txt").write_text(LEASE)
    (picture := tmp_path / "scan.png").write_bytes(b"\x89PNG and so on")
    deed = fixtures.lock(fixtures.pdf(tmp_path / "deed.pdf", "The tenant keeps bees."), "sesame")
    drop(page, lease, picture, deed)
    expect(page.locator("#notices")).to_contain_text("scan.png is damaged")
    expect(page.locator(".locked")).to_contain_text("deed.pdf is locked")
    page.get_by_placeholder("Password").fill("wrong")
    button(page, "Unlock").click()
    expect(page.locator("#notices")).to_contain_text("The password does not open deed.pdf")
    page.get_by_placeholder("Password").fill("sesame")
    page.keyboard.press("Enter")
    expect(page.locator(".document", has_text="condensed")).to_have_count(2)
    until(lambda: not files_in(server.uploads))

    tick = page.get_by_role("checkbox", name="lease.txt")
    tick.click()
    expect(tick).not_to_be_checked()
    turn = ask(page, "What does the tenant keep?")
    expect(turn.locator(".passage")).to_have_text([re.compile("deed.pdf")])
    turn.locator(".citation").first.click()
    expect(page.get_by_label("Source")).to_contain_text("This PDF is locked")
    expect(page.locator("mark")).to_have_text("The tenant keeps bees.")

    button(page, "Tick all").click()
    expect(tick).to_be_checked()
    expect(ask(page, RENT).locator(".strip")).to_have_count(2)
    page.get_by_label("Delete deed.pdf").click()
    expect(page.locator("#notices")).to_contain_text("Deleted deed.pdf, and 2 saved answers")
    expect(page.locator("#desk")).not_to_contain_text("bees")


def test_a_long_list_is_filtered_and_unticked(page, client):
    for number in range(12):
        upload(client, f"note {number}.txt", f"Note {number}.")
    expect(page.locator(".document")).to_have_count(12)
    page.get_by_placeholder("Filter by name").fill("NOTE 1")
    expect(page.locator(".document .name")).to_have_text([f"note {n}.txt" for n in (1, 10, 11)])
    button(page, "Untick all").click()
    expect(page.locator("#shelf h2")).to_contain_text("0 of 12")
    send(page, RENT)
    expect(page.get_by_role("alert")).to_contain_text("Tick at least one")
    page.get_by_placeholder("Filter by name").fill("")
    expect(page.locator(".document")).to_have_count(12)


def test_progress_unread_pages_and_printed_numbers(page, server, tmp_path, monkeypatch):
    def scan(canvas):
        canvas.drawInlineImage(Image.effect_noise((60, 60), 90), 0, 0, 612, 792)

    report = fixtures.pdf(tmp_path / "report.pdf", LEASE, scan)
    fixtures.edit(report, lambda writer: writer.set_page_label(0, 1, "/r", start=4))
    monkeypatch.setattr("fovea.ingest.parsers.pdf.ocr.available", lambda: False)
    resume = threading.Event()

    def condense(document, progress):
        progress(Progress("Condensing", 0, 4))
        progress(Progress("Condensing", 1, 4))
        resume.wait(PATIENCE_S)

    monkeypatch.setattr(server.service.library, "condense", condense)
    try:
        drop(page, report)
        expect(page.locator(".document")).to_contain_text(re.compile(r"25%, about \d+ s left"))
        expect(page.locator(".document .warning")).to_contain_text(re.compile("OCR|ocr"))
        ask(page, RENT).locator(".citation").first.click()
    finally:
        resume.set()
    expect(page.get_by_label("Source")).to_contain_text("Printed page iv · PDF page 1 of 2")


def test_passages_come_first_and_stop_or_leaving_frees_the_model(page, client, server, slow_model):
    upload(client, "lease.txt", LEASE)
    send(page, RENT)
    expect(page.locator("#draft .passage")).to_contain_text("The tenant pays")
    expect(page.locator("#draft .answer")).to_contain_text("word word")
    button(page, "Stop").click()
    expect(page.get_by_role("alert")).to_contain_text("Stopped.")
    until(lambda: not server.service.questions)
    expect(button(page, "Ask")).to_be_visible()

    button(page, "Summarise").click()
    expect(page.locator(".writing .answer")).to_contain_text("word")
    page.close()
    until(lambda: not server.service.questions)
    assert server.service.library.conversations() == []


def test_errors_are_sentences_and_the_page_goes_on(page, client, monkeypatch):
    send(page, RENT)
    expect(page.get_by_role("alert")).to_have_text("The library is empty. Add a file first.")
    upload(client, "lease.txt", LEASE)
    with monkeypatch.context() as patch:
        patch.setattr(Pipeline, "stream", lambda *_: 1 / 0)
        send(page, RENT)
        expect(page.get_by_role("alert")).to_contain_text("Something went wrong inside Fovea.")
    button(page, "Summarise").click()
    expect(page.locator("#transcript h3")).to_have_text("Summarise")


def test_pinning_a_window_and_changing_a_setting(page, client):
    # Opened first, because Gradio resets the controls a few frames after it first shows them.
    expect(page.get_by_text("Sharp windows")).to_be_hidden()
    page.get_by_role("button", name="Settings").click()
    upload(client, "book.txt", LEASE + "\n\n" + tiny.prose(150))
    expect(page.locator(".document")).to_contain_text("condensed")
    page.get_by_label("number input for Sharp windows").fill("1")
    first = ask(page, "Who repairs the roof?")
    expect(first.locator("figcaption")).to_contain_text(re.compile(r"tokens in [\d,]+ slots"))
    expect(first.locator(".legend")).to_contain_text("1 sharp")
    first.locator("button.cell.condensed").last.click()
    window = re.search(r"Window \d+", page.locator(".sheet .detail").inner_text())[0]
    button(page, "Pin as sharp").click()
    expect(page.get_by_label("Pinned as sharp")).to_contain_text(window)
    second = ask(page, "When is the roof repaired?")
    expect(second.locator(".legend")).to_contain_text("2 sharp")
    expect(second.get_by_title(f"{window}: sharp")).to_be_visible()
    page.close()


def test_a_map_of_4000_windows_on_a_phone(page, client, monkeypatch):
    upload(client, "book.txt", LEASE)
    ratios = dict.fromkeys([*range(899), 3999], 128) | {0: 1, 2500: 1}
    windows = tuple(WindowUse("book.txt", index, 0.0, ratios.get(index)) for index in range(4000))
    answer_with(monkeypatch, memory=MemoryUse(1_000_000, 2_000, windows))
    page.set_viewport_size({"width": 390, "height": 760})
    turn = ask(page, RENT)
    expect(turn.locator(".legend li")).to_have_text(["2 sharp", "899 condensed", "3,099 left out"])
    boxes = [cell.bounding_box() for cell in turn.locator("button.sharp").all()]
    assert [box["width"] >= 3 and box["x"] < 390 for box in boxes] == [True, True]
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    expect(page.get_by_role("checkbox", name="book.txt")).to_be_hidden()
    button(page, "Library").click()
    expect(page.get_by_role("checkbox", name="book.txt")).to_be_visible()


def test_markup_and_dollars_stay_text(page, client, other_site, monkeypatch):
    markup = (
        f'<img src="{other_site.url}/a"> ![b]({other_site.url}/b) $$5 to $$9 ${{1+1}} {{{{x}}}}'
    )
    name = "<img src=a onerror=b()> **$1$.txt"
    upload(client, name, f"The rent is {markup} a month.")
    expect(page.locator(".document .name")).to_have_text(name)
    turn = ask(page, f"Is the rent {markup}?")
    turn.locator(".citation").first.click()
    expect(page.locator(".sheet .text")).to_contain_text(markup)
    answer_with(monkeypatch, text=markup, notes=(markup,))
    expect(ask(page, RENT).locator(".answer")).to_have_text(markup)
    expect(page.locator("#desk img, #desk strong, #desk .katex")).to_have_count(0)
    assert not other_site.visits


def test_the_page_works_behind_a_password(browser, tmp_path, tiny_model, monkeypatch):
    monkeypatch.setenv("GRADIO_TEMP_DIR", "")  # so that the shared server gets its own back
    (lease := tmp_path / "lease.txt").write_text(LEASE)
    credentials = {"username": "anyone", "password": "correct horse"}
    with running(tmp_path / "library", tiny_model, token="correct horse") as server:
        page = browser.new_page(http_credentials=credentials)
        page.set_default_timeout(1000 * PATIENCE_S)
        page.goto(server.url)
        drop(page, lease)
        expect(page.locator(".document")).to_be_visible()
        expect(ask(page, RENT).locator(".passage")).to_contain_text("The tenant pays")
        page.close()

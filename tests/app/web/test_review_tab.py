"""The Review tab, in Chromium."""

import csv
import io
import threading

import pytest
from openpyxl import load_workbook
from playwright.sync_api import expect

from tests.app.web.serving import LEASE, PATIENCE_S, files_in, until, upload

expect.set_options(timeout=1000 * PATIENCE_S)


@pytest.fixture
def page(browser, server, client):
    upload(client, "lease.txt", LEASE)
    upload(client, "<b>note.txt", "The supplier delivers the goods every month.")
    opened = browser.new_page()
    opened.set_default_timeout(1000 * PATIENCE_S)
    open_tab(opened, server)
    yield opened
    opened.close()


def open_tab(page, server):
    page.goto(server.url)
    page.wait_for_selector(".pane > * *")
    page.get_by_role("tab", name="Review").click()


def run(page, questions=None):
    if questions:
        page.get_by_label("What to ask").fill(questions)
    page.get_by_role("button", name="Run review").click()


def download(page, label):
    with page.expect_download() as started:
        page.get_by_role("link", name=label).click()
    return io.BytesIO(started.value.path().read_bytes())


def test_a_review_is_shown_downloaded_and_erased_with_its_document(page, server):
    run(page, "Who pays the rent?\nWho delivers goods?")
    expect(page.locator("#review-state")).to_contain_text("Finished. 4 rows")
    grid = page.frame_locator("#review-state iframe")
    expect(grid.locator("tbody th")).to_have_text(["<b>note.txt", "lease.txt"])
    cell = grid.locator("tbody tr").last.locator("td").first
    cell.locator("summary").click()
    expect(cell.locator("figcaption, p").first).to_be_visible()
    assert load_workbook(download(page, "Excel"))["Grid"]["C1"].value == "Who delivers goods?"
    assert len([*csv.DictReader(io.TextIOWrapper(download(page, "CSV"), "utf-8-sig"))]) == 4

    server.service.library.remove("lease.txt")
    until(lambda: not files_in(server.uploads))


def test_a_stopped_review_resumes_even_after_the_page_was_closed(page, server, monkeypatch):
    library, go, batches = server.service.library, threading.Event(), []
    ask_many = library.ask_many

    def held(questions, **options):
        batches.append(len(questions))
        assert go.wait(PATIENCE_S)
        return ask_many(questions, **options)

    monkeypatch.setattr(library, "ask_many", held)
    questions = "\n".join(f"Who pays rent {number}?" for number in range(10))
    run(page, questions)
    until(lambda: batches)
    open_tab(page, server)
    page.get_by_role("button", name="Stop review").click()
    expect(page.locator("#review-state")).to_contain_text("Stopping")
    go.set()
    expect(page.locator("#review-state")).to_contain_text("Stopped")
    run(page, questions)
    expect(page.locator("#review-state")).to_contain_text("Finished. 20 rows")
    assert batches == [16, 4]


def test_a_list_names_stored_documents_and_never_the_servers_files(page, server, tmp_path):
    (private := tmp_path / "private.txt").write_text("The rent is private.")
    (listing := tmp_path / "list.csv").write_text(f"question;file\nRent?;{private}\n")
    page.locator("#review-form input[type=file]").set_input_files(listing)
    expect(page.get_by_label("What to ask")).to_be_hidden()
    run(page)
    expect(page.locator("#review-state").get_by_role("alert")).to_contain_text("has no document")
    assert len(server.service.library.documents()) == 2

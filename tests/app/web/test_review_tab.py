"""The Review tab, in Chromium."""

import csv

import pytest
from playwright.sync_api import expect

from tests.app.web.browsing import PHONE, button
from tests.app.web.reviewing import END, MARKUP, RENT, SUBLET, leases, review

model = pytest.fixture(leases, name="model")


def open_tab(page, name=None):
    page.get_by_role("tab", name="Review").click()
    if name:
        page.locator("#review-list").get_by_text(name).click()
        expect(page.locator("#review-grid td").first).to_be_visible()


def column(page, number):
    """0 is that of the headings."""
    return page.locator(f"#review-grid tbody tr > :nth-child({number + 1}) :is(bdi, span)")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_a_review_is_set_up_filled_live_and_extended(page, model, tmp_path):
    open_tab(page)
    (listing := tmp_path / "list.csv").write_text(f"Question;Type\n{END};date\n")
    expect(button(page, "NDA")).to_be_visible()
    page.locator("[name=list]").set_input_files(listing)
    expect(page.locator("#review-form").get_by_label("Type")).to_have_value("date")
    listing.unlink()
    page.get_by_label("What to ask").fill(f"What is {MARKUP}?")
    page.locator("#review-form").get_by_label("c.txt").uncheck()
    page.get_by_label("Name of the review").fill(MARKUP)

    page.reload()
    expect(page.locator("#review-form").get_by_label("c.txt")).not_to_be_checked()
    model.allowed = 1
    button(page, "Run review").click()
    expect(column(page, 1)).to_have_text(["1 Mar 2031", ""])
    button(page, "Stop").click()
    expect(page.locator("#review-open [role=status]")).to_have_text("Stopping…")
    model.go.set()
    button(page, "Continue").click()
    expect(column(page, 2)).to_have_text([MARKUP] * 2)
    page.get_by_role("gridcell", name=MARKUP).first.click()
    expect(page.locator("#review-cell .value")).to_have_text(MARKUP)

    button(page, "Add questions or documents").click()
    page.locator("#review-form").get_by_label("c.txt").check()
    button(page, "Add and run").click()
    expect(column(page, 1)).to_have_text(["1 Mar 2031", "03/04/2031", "9 Dec 2029"])
    expect(column(page, 2)).to_have_text([MARKUP] * 3)
    assert len(model.asked) == 6
    button(page, "All reviews").click()
    expect(page.locator("#review-list .name")).to_have_text(MARKUP)
    assert not page.locator("#reviews img").count()


def test_doubtful_cells_are_checked_by_keyboard(page, client, model):
    review(client)
    open_tab(page, "Leases")
    panel = page.locator("#review-cell")
    press(page, "n")
    expect(panel.locator("h3")).to_have_text(END)
    expect(page.locator("#viewer mark")).to_have_text(panel.locator("q").inner_text())
    expect(page.locator("#viewer .name")).to_have_text("b.txt")
    press(page, "e", *"soon", "Enter")
    expect(panel.locator("form").get_by_role("alert")).to_contain_text("4 March 2031")
    panel.get_by_label("Your value").fill("3 April 2031")
    press(page, "Enter")
    expect(panel.locator("h3")).to_have_text(RENT)
    panel.get_by_label("Note").fill("Net of tax")
    press(page, "Enter", "c")
    expect(panel).to_contain_text("Confirmed on")
    expect(page.locator("td.checked span")).to_have_text(["3 Apr 2031", "$900"])
    press(page, "ArrowRight")
    expect(panel).to_contain_text("Nearest passages")
    press(page, "Escape")
    expect(panel).to_be_hidden()
    expect(page.locator("#viewer .sheet")).to_be_hidden()

    button(page, "Export").click()
    with page.expect_download() as started:
        page.get_by_role("link", name="CSV").click()
    rows = csv.DictReader(started.value.path().read_text("utf-8-sig").splitlines())
    assert [(row["value"], row["reviewer_note"]) for row in rows if row["check"]] == [
        ("2031-04-03", ""),
        ("900", "Net of tax"),
    ]


def test_values_sort_and_filter_and_follow_a_deletion(page, client, server, model):
    review(client)
    open_tab(page, "Leases")
    page.get_by_title(RENT).click()
    expect(column(page, 2)).to_have_text(["$80", "$900", "$1,250"])
    page.get_by_title(END).click(click_count=2)
    expect(column(page, 1)).to_have_text(["1 Mar 2031", "9 Dec 2029", "03/04/2031"])
    for question, field, given, left in (
        (RENT, "At least", "100", ["a.txt", "b.txt"]),
        (END, "From", "2030-01-01", ["a.txt"]),
    ):
        button(page, f"Filter {question}").click()
        page.get_by_label(field, exact=True).fill(given)
        press(page, "Escape")
        expect(column(page, 0)).to_have_text(left)
    button(page, "Show 2 more").click()
    button(page, f"Filter {SUBLET}").click()
    page.locator("#review-heading select").select_option("Yes")
    expect(column(page, 0)).to_have_text(["c.txt"])
    button(page, "Remove from the review").click()
    expect(page.locator("#review-grid thead th")).to_have_count(3)
    server.service.library.remove("a.txt")
    expect(column(page, 0)).to_have_text(["c.txt", "b.txt"])
    button(page, "More").click()
    button(page, "Delete this review").click()
    expect(button(page, "Run review")).to_be_visible()
    assert client.get("/api/reviews").json() == []


def test_a_long_review_on_a_phone(page, client, model):
    questions = [f"What is in clause {number}?" for number in range(200)]
    review(client, questions=questions, documents=["a.txt"])
    page.set_viewport_size(PHONE)
    open_tab(page, "Leases")
    assert page.locator("#review-grid td").count() < 50
    page.locator("#review-grid").evaluate("grid => grid.scrollTo(0, grid.scrollHeight)")
    page.locator("tr", has_text="clause 199?").locator("td").click()
    expect(page.locator("#review-cell h3")).to_have_text(questions[-1])
    for name in ("Confirm", "More"):
        expect(button(page, name)).to_be_in_viewport(ratio=1)
    page.locator("#review-cell .citation").click()
    expect(page.locator("#viewer mark")).to_be_in_viewport()
    page.go_back()
    expect(page.locator("#viewer .sheet")).to_be_hidden()
    button(page, "Confirm").click()
    expect(page.locator("td.checked")).to_be_in_viewport()

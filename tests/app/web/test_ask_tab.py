"""Asking from the page: no dead ends, and answers that say how sure they are."""

import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

import fovea
from fovea.answers import Citation, MemoryUse, WindowUse
from fovea.web import model_menu
from fovea.web.model_menu import Choice
from fovea.web.service import Service
from fovea.web.session import SessionState
from fovea.web.views import Views
from tests import tiny
from tests.app.web.browsing import PHONE, RENT, answer_with, ask, button, send
from tests.app.web.serving import LEASE, until, upload

ROOF = "Who repairs the roof?"
pytestmark = [
    pytest.mark.usefixtures("one_page"),
    pytest.mark.filterwarnings("ignore:::gradio.queueing"),
]


def test_suggested_questions_work_after_a_question(page):
    button(page, "Try the sample agreement").click()
    for question in (
        "Which law governs the agreement?",
        "What is the cap on each party's liability?",
    ):
        page.locator(".suggestions").get_by_text(question).click()
        expect(page.locator("#transcript h3")).to_have_text(question)
        page.get_by_label("New conversation").click()


def test_answers_go_on_behind_a_double_click_and_another_conversation(
    page, client, server, slow_model
):
    upload(client, "lease.txt", LEASE)
    page.get_by_role("textbox", name="Question").fill(RENT)
    button(page, "Ask").dblclick(delay=150)
    expect(page.locator(".writing .answer")).to_contain_text("word " * 5)
    page.get_by_label("New conversation").click()
    expect(page.locator(".turn")).to_have_count(0)
    send(page, ROOF)
    expect(page.locator(".writing h3")).to_have_text(ROOF)
    expect(page.locator(".answering")).to_have_count(2)
    page.locator(".answering").get_by_text(RENT).click()
    expect(page.locator(".writing h3")).to_have_text(RENT)

    slow_model.finish.set()
    expect(page.locator("#transcript h3")).to_have_text(RENT)
    expect(page.locator(".conversation")).to_have_count(2)
    expect(page.locator("#draft .turn, .answering")).to_have_count(0)
    library = server.service.library
    saved = [turn.question for c in library.conversations() for turn in library.resume(c.id).turns]
    assert sorted(saved) == [RENT, ROOF]


def test_a_refused_question_stays_and_the_last_ticks_come_back(page, client):
    earlier = ""
    for question in (RENT, RENT, "Is this \ufffd?"):
        send(page, question)
        refusal = page.locator(f'#draft .failed:not([data-draft="{earlier}"])')
        earlier = refusal.get_attribute("data-draft")  # Only this tells two refusals apart.
        expect(page.locator("#draft h3")).to_have_text(question)
        expect(page.get_by_role("alert")).to_contain_text("The library is empty")
        expect(page.get_by_role("textbox", name="Question")).to_have_value(question)

    upload(client, "lease.txt", LEASE)
    upload(client, "note.txt", "The roof leaks.")
    ask(page, RENT)
    expect(page.get_by_role("textbox", name="Question")).to_have_value("")
    (tick := page.get_by_role("checkbox", name="lease.txt")).click()
    expect(tick).not_to_be_checked()
    ask(page, ROOF)
    page.get_by_label("New conversation").click()
    button(page, "Tick all").click()
    expect(tick).to_be_checked()
    button(page, RENT).click()
    expect(tick).not_to_be_checked()


def test_a_document_deleted_elsewhere_leaves_the_page(page, client):
    upload(client, "lease.txt", LEASE)
    ask(page, RENT).locator(".passage").click()
    button(page, "Pin as sharp").click()
    expect(page.get_by_label("Pinned as sharp")).to_be_visible()
    client.delete("/api/documents/lease.txt")
    expect(page.locator("#frame")).not_to_contain_text("lease.txt")
    expect(page.locator("#frame")).not_to_contain_text("$900")


def test_certainty_tables_lists_and_copying(page, client, monkeypatch):
    rows, items = "Item | 2031\nRent | $900", "The tenant pays:\n(a) rent;\n(b) water."
    text = f"{rows}\n\n{items}\n\n{tiny.prose(60)}"
    windows = upload(client, "lease.txt", text).json()["windows"]
    quotes = tuple(
        Citation("lease.txt", 1, "1", quote, text.index(quote), text.index(quote) + len(quote))
        for quote in (rows, items)
    )
    memory = MemoryUse(900, 200, (WindowUse("lease.txt", 0, 1.0, 1),))
    with monkeypatch.context() as patch:
        answer_with(patch, text="$900", citations=quotes, confidence=0.93, memory=memory)
        sure = ask(page, RENT)
    expect(sure.locator("h3 ~ :not(.passages)").first).to_have_text("$900")
    expect(sure).to_contain_text("Confident: about 9 in 10 such answers are right.")
    expect(sure.locator(".rows > * > *")).to_have_text(["Item", "2031", "Rent", "$900"])
    assert sure.locator("q").last.inner_text() == items
    expect(sure.locator(".legend li")).to_have_text(["1 sharp", f"{windows - 1} left out"])

    answer_with(monkeypatch, text="$9", citations=quotes[:1], confidence=0.2, notes=("Check it.",))
    unsure = ask(page, "What does the tenant pay?")
    shown = unsure.locator(".citation, .answer, .warning").all_text_contents()
    assert "Rent" in shown[0] and shown[1:] == ["$9", "Check it."]
    unsure.get_by_text("Copy with citation").click()
    page.get_by_role("textbox", name="Question").press("ControlOrMeta+V")
    expect(page.get_by_role("textbox", name="Question")).to_have_value(
        "Fovea is unsure of the answer. These passages come closest:\n"
        '- "Item | 2031\n  Rent | $900" (lease.txt, p. 1)\n\nIts best guess: $9\n\n'
        "Notes:\n- Unsure: about 2 in 10 such answers are right.\n- Check it."
    )


def test_on_a_phone_the_drawer_gives_way_and_back_stays_in_the_page(page, client, server):
    upload(client, "lease.txt", LEASE)
    page.set_viewport_size(PHONE)
    drawer, viewer = page.locator("#library"), page.get_by_label("Source")

    def uncovered():
        return page.evaluate("!history.state?.covered")

    for dismiss in (page.go_back, lambda: page.mouse.click(380, 300), lambda: send(page, RENT)):
        button(page, "Library").click()
        expect(drawer).to_be_visible()
        dismiss()
        expect(drawer).to_be_hidden()
        until(uncovered)
    page.locator("#transcript .passage").click()
    expect(viewer).to_be_visible()
    page.go_back()
    expect(viewer).to_be_hidden()
    expect(page.locator("#transcript h3")).to_have_text(RENT)
    page.go_back()
    assert not page.url.startswith(server.url)


def test_a_larger_model_is_asked_again_once_its_download_is_accepted(
    page, client, server, tiny_model, tmp_path, monkeypatch
):
    large = str(shutil.copytree(tiny_model, tmp_path / "tiny-large"))
    offered = [
        Choice("small", tiny_model, "", ""),
        Choice("medium", str(tmp_path / "absent"), "", ""),
        Choice("large", large, "", "6.2 GB"),
    ]
    monkeypatch.setattr(model_menu, "_recommended", lambda: offered)
    asked, library = [], server.service.library
    page.on("dialog", lambda dialog: asked.append(dialog.message))
    upload(client, "lease.txt", LEASE)
    turn = ask(page, RENT)

    page.get_by_title("Model").click()
    expect(page.locator("#models [data-model=large]")).to_contain_text("6.2 GB download")
    page.locator("#models [data-model=medium]").click()
    expect(page.locator("#notices")).to_contain_text("no model folder")
    expect(page.locator(".model.ready")).to_have_text(Path(tiny_model).name)

    turn.get_by_text("Ask the large model").click()
    expect(page.locator("#transcript h3")).to_have_text([RENT, RENT])
    expect(page.locator(".model.ready")).to_have_text("tiny-large")
    assert asked == ["Switch to tiny-large and ask again? It is a download of 6.2 GB."]
    turns = library.resume(library.conversations()[0].id).turns
    assert [turn.answer.model for turn in turns] == [tiny_model, large]

    page.get_by_title("Model").click()
    page.locator("#models [data-model=small]").click()
    expect(page.locator(".model.ready")).to_have_text(Path(tiny_model).name)


def test_the_page_says_where_passages_go(tmp_path):
    endpoint = "http://me:secret@127.0.0.1:9/v1"
    with fovea.Library(tmp_path, model="llama", endpoint=endpoint) as library:
        drawn = Views(Service(library)).draw(SessionState(), ["status", "welcome", "pins"])
    assert "passages are sent to 127.0.0.1:9." in drawn["pins"]
    assert not re.search("secret|Nothing leaves|data-model", "".join(drawn.values()))

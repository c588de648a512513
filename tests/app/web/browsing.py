"""What a user does on the page."""

from playwright.sync_api import expect

from fovea.answers import Answer
from fovea.qa.pipeline import Pipeline
from tests.app.web.serving import PATIENCE_S

RENT = "What rent does the tenant pay?"
DESKTOP, PHONE = {"width": 1400, "height": 800}, {"width": 390, "height": 760}

expect.set_options(timeout=1000 * PATIENCE_S)


def start_afresh(page):
    """Clear what the last test left, once its documents and conversations have been removed."""
    page.set_viewport_size(DESKTOP)
    page.keyboard.press("Escape")
    page.get_by_label("Question", exact=True).fill("")
    page.evaluate(
        "document.querySelectorAll('[data-action=dismiss], [data-action=new]')"
        ".forEach(each => each.click())"
    )
    expect(page.locator(".turn, .sheet, .document, .conversation, #notices p")).to_have_count(0)


def drop(page, *paths):
    page.locator("#files input").set_input_files(paths)


def send(page, question):
    page.get_by_role("textbox", name="Question").fill(question)
    page.keyboard.press("Enter")


def ask(page, question):
    """The finished turn."""
    send(page, question)
    turn = page.locator("#transcript .turn", has=page.get_by_text(question, exact=True))
    expect(turn).to_be_visible()
    return turn


def open_streams(page):
    """The streams of answers that the page holds open, kept up to date."""
    streams = set()
    page.on("request", lambda request: "/queue/data" in request.url and streams.add(request))
    page.on("requestfinished", streams.discard)
    page.on("requestfailed", streams.discard)
    return streams


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def answer_with(monkeypatch, **changes):
    """Make the model's every answer differ in these fields."""
    stream = Pipeline.stream

    def changed(*arguments, **options):
        *events, answer = stream(*arguments, **options)
        yield events[0]
        yield Answer(**{"text": "Yes.", "status": "answered", "memory": answer.memory} | changes)

    monkeypatch.setattr(Pipeline, "stream", changed)

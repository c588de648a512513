"""Take assets/screenshot.png: the page, answering about the sample with the default model.

Arguments are passed on to `fovea serve`.
"""

import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Page

from fovea.research.bench.web import browser, serving

PICTURE = Path(__file__).parent.parent / "assets" / "screenshot.png"
QUESTIONS = (
    "Which law governs the agreement?",
    "What is the cap on each party's liability?",
    "How much notice must the Customer give to terminate?",
)
PATIENCE_MS = 1_800_000


def ask(page: Page, question: str) -> None:
    page.get_by_label("New conversation").click()
    page.get_by_role("heading", name="What would you like to know?").wait_for()
    page.get_by_label("Question", exact=True).fill(question)
    page.keyboard.press("Enter")
    answer = page.locator("#transcript .answer, #draft .failed").inner_text()
    print(question, answer, *page.locator(".citation q").all_inner_texts(), sep="\n  ")


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as library,
        serving(Path(library), *sys.argv[1:]) as url,
        browser() as chromium,
    ):
        page = chromium.new_page(viewport={"width": 1400, "height": 720}, device_scale_factor=1.5)
        page.set_default_timeout(PATIENCE_MS)
        page.goto(url)
        page.get_by_role("button", name="Try the sample agreement").click()
        page.locator(".document:has-text('· condensed'), .model.failed").wait_for()
        for question in QUESTIONS:
            ask(page, question)
        page.locator(".citation").first.click(timeout=60_000)
        page.locator(".paper img").evaluate("image => image.decode()")
        page.mouse.move(0, 0)
        page.screenshot(path=PICTURE, animations="disabled")


if __name__ == "__main__":
    main()

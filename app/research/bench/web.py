"""How soon the page can be used, how soon passages show, and what condensing costs a question."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import resources
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import httpx

from fovea.errors import FoveaError
from fovea.library import Library

if TYPE_CHECKING:
    from playwright.sync_api import Browser

_SAMPLE = "supply-agreement.md"
_QUESTIONS = (
    "How much notice must the Customer give to terminate?",
    "What is the cap on each party's liability?",
    "Which law governs the agreement?",
)
_PATIENCE_S = 1800
_COPIES = 100  # of the sample, in the document that keeps the condenser busy


def measure(model: str | None = None, device: str = "auto", rounds: int = 9) -> dict[str, float]:
    """The rows about the page need Playwright, and Chromium on the PATH."""
    flags = ["--device", device, *(["--model", model] if model else [])]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "library")
        with (
            Library(folder) as library,
            resources.as_file(resources.files("fovea.assets") / _SAMPLE) as sample,
        ):
            text = library.text(library.add(sample, name=_SAMPLE, condense=False))
        rows = _in_a_browser(folder, flags) if has_browser() else {}
        with (
            serving(folder, *flags) as url,
            httpx.Client(base_url=url, timeout=_PATIENCE_S, trust_env=False) as client,
        ):
            return rows | _beside_condensing(client, text, rounds)


@contextmanager
def serving(library: Path, *flags: str) -> Iterator[str]:
    """The address of a `fovea serve` in its own process."""
    command = [sys.executable, "-m", "fovea", "serve", "--port", "0", "--library", str(library)]
    environment = {name: value for name, value in os.environ.items() if name != "FOVEA_TOKEN"}
    with subprocess.Popen(
        [*command, *flags], stdout=subprocess.PIPE, text=True, env=environment
    ) as server:
        try:
            assert server.stdout
            addresses = [word for word in server.stdout.readline().split() if "://" in word]
            if not addresses:
                raise FoveaError("The server did not start. Its message is above.")
            yield addresses[0]
        finally:
            server.terminate()


def has_browser() -> bool:
    return bool(find_spec("playwright") and _chromium())


@contextmanager
def browser() -> Iterator["Browser"]:
    """The system's Chromium, which can reach nothing but this machine."""
    from playwright.sync_api import sync_playwright

    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=_chromium(), args=[offline, "--no-proxy-server", "--disable-gpu"]
        )


def _chromium() -> str | None:
    found = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    return next(filter(None, found), None)


def _in_a_browser(library: Path, flags: list[str]) -> dict[str, float]:
    with browser() as chromium:
        page = chromium.new_page()
        page.set_default_timeout(1000 * _PATIENCE_S)

        def appears(selector: str) -> None:  # Playwright's own waits poll ever more slowly.
            page.wait_for_function("selector => document.querySelector(selector)", arg=selector)

        started = time.perf_counter()
        with serving(library, *flags) as url:
            page.goto(url, wait_until="commit")
            appears("#shelf .document")
            usable = time.perf_counter() - started
            appears(".model.ready, .model.failed")
            waits = []
            for question in _QUESTIONS:
                page.get_by_label("Question", exact=True).fill(question)
                started = time.perf_counter()
                page.keyboard.press("Enter")
                appears("#draft .passage, #transcript .passage, #draft .failed")
                waits.append(time.perf_counter() - started)
                page.get_by_label("New conversation").click()
                appears("#thread:not(:has(.turn))")
    return {
        "Page usable after starting (s)": usable,
        f"Passages on the page after asking, slowest of {len(waits)} (s)": max(waits),
    }


def _beside_condensing(client: httpx.Client, text: str, rounds: int) -> dict[str, float]:
    """The same questions of a condensed document, with the server idle and then condensing."""
    questions = [_QUESTIONS[number % len(_QUESTIONS)] for number in range(rounds)]
    while _status(client)["condensing"] or any(
        each["condensed"] < each["windows"] for each in client.get("/api/documents").json()
    ):
        time.sleep(0.2)
    for question in _QUESTIONS[:rounds]:  # Warms the caches.
        _time_question(client, question)
    idle = [_time_question(client, question) for question in questions]
    busy = []
    for number, question in enumerate(questions):
        if not _status(client)["condensing"]:
            _start_condensing(client, "\n\n".join([f"Round {number}.", *[text] * _COPIES]))
        time.sleep(0.5 + 2 * number / rounds)  # so that they arrive at all stages of a window
        busy.append(_time_question(client, question))
    delays = [slow - quick for (_, slow), (_, quick) in zip(busy, idle, strict=True)]
    return {
        f"Passages over HTTP while condensing, slowest of {rounds} (s)": max(s for s, _ in busy),
        "First token over HTTP, idle, median (s)": statistics.median(s for _, s in idle),
        "Delay of a question by condensing, median (s)": statistics.median(delays),
        f"Delay of a question by condensing, longest of {rounds} (s)": max(delays),
    }


def _start_condensing(client: httpx.Client, text: str) -> None:
    client.post("/api/documents", files={"file": ("long.txt", text)}).raise_for_status()
    while not _status(client)["condensing"]:
        time.sleep(0.05)


def _status(client: httpx.Client) -> dict[str, Any]:
    status: dict[str, Any] = client.get("/api/status").json()
    if status["error"]:
        raise FoveaError(status["error"])
    return status


def _time_question(client: httpx.Client, question: str) -> tuple[float, float]:
    """Seconds until the passages, and until an answer of one token."""
    body = {"question": question, "documents": [_SAMPLE], "max_tokens": 1, "stream": True}
    started, seen = time.perf_counter(), {}
    with client.stream("POST", "/api/ask", json=body) as response:
        for line in response.raise_for_status().iter_lines():
            if line.startswith("data: {"):
                message = json.loads(line.removeprefix("data: "))
                if "error" in message:
                    raise FoveaError(message["error"]["message"])
                seen[message["type"]] = time.perf_counter() - started
    return seen["passages"], seen["answer"]

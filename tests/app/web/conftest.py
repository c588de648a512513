import http.server
import re
import threading
from types import SimpleNamespace

import httpx
import pytest

from fovea.qa.pipeline import Pipeline
from fovea.research.bench import web
from tests.app.web.browsing import DESKTOP, start_afresh
from tests.app.web.serving import LEASE, PATIENCE_S, running, until, upload


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory, tiny_model):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FOVEA_MAX_FILE_MB", "1")
        # oneDNN keeps a kernel for each shape, up to about 100 MB, which would pass for a leak.
        patch.setattr("torch.backends.mkldnn.is_available", lambda: False)
        with running(tmp_path_factory.mktemp("served"), tiny_model) as server:
            yield server


@pytest.fixture
def server(shared_server):
    """A server whose library is empty."""
    yield shared_server
    service = shared_server.service
    until(lambda: not service.questions)
    for saved in service.library.conversations():
        service.library.resume(saved.id).delete()
    for document in service.library.documents():
        service.library.remove(document)
        service.background.notice(document)


@pytest.fixture
def client(server):
    with httpx.Client(base_url=server.url, timeout=PATIENCE_S, trust_env=False) as opened:
        yield opened


@pytest.fixture
def lease(client):
    return upload(client, "lease.txt", LEASE).json()


@pytest.fixture(scope="module")
def browser():
    if not web.has_browser():
        pytest.skip("needs Playwright, and Chromium on the PATH")
    with web.browser() as chromium:
        yield chromium


@pytest.fixture(scope="module")
def context(browser):
    opened = browser.new_context(viewport=DESKTOP)
    opened.set_default_timeout(1000 * PATIENCE_S)
    return opened


@pytest.fixture(scope="module")
def one_page(context):
    """Loading the page is most of a test's time. A module that uses this hands it from test to
    test, so a test that changes more than the library and the conversation must close it."""


def is_fault(message):
    """The browser also logs refusals that the Review tab handles: a bad value, a deleted review."""
    refused = re.search(r"status of 40[04]", message.text) and "/review" in message.location["url"]
    return message.type == "error" and not refused


@pytest.fixture
def page(context, server, request):
    """Whatever a test does, the page asks only its own server, and nothing in it fails."""
    opened, requests, faults = next(iter(context.pages), None) or context.new_page(), [], []
    listeners = {
        "request": lambda sent: requests.append(sent.url),
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: is_fault(message) and faults.append(message.text),
        "dialog": lambda dialog: dialog.accept(),
    }
    for event, listener in listeners.items():
        opened.on(event, listener)
    if opened.url.startswith(server.url):
        start_afresh(opened)
    else:
        opened.goto(server.url)
    opened.wait_for_selector(".welcome")
    failures = request.session.testsfailed
    yield opened
    if "one_page" not in request.fixturenames or request.session.testsfailed > failures:
        opened.close()
    for event, listener in listeners.items():
        opened.remove_listener(event, listener)
    assert [url for url in requests if not url.startswith((server.url + "/", "data:"))] == []
    assert faults == []


@pytest.fixture
def slow_model(monkeypatch):
    """After its passages, an answer writes ten words and stalls until `finish` is set."""
    model = SimpleNamespace(finish=threading.Event(), steps=0)
    stream = Pipeline.stream

    def dawdle(*arguments, **options):
        events = stream(*arguments, **options)
        yield next(events)
        words = iter(["word "] * 10)
        while not model.finish.wait(0.05):
            model.steps += 1
            yield next(words, "")
        yield from events

    monkeypatch.setattr(Pipeline, "stream", dawdle)
    yield model
    model.finish.set()


@pytest.fixture
def other_site():
    """A second server on loopback, which notes every request that reaches it."""
    visits = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            visits.append(self.path)
            self.send_response(204)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as site:
        threading.Thread(target=site.serve_forever, args=(0.02,), daemon=True).start()
        yield SimpleNamespace(url=f"http://127.0.0.1:{site.server_port}", visits=visits)
        site.shutdown()

import http.server
import threading
from types import SimpleNamespace

import httpx
import pytest

from fovea.qa.pipeline import Pipeline
from fovea.research.bench import web
from tests.app.web.serving import PATIENCE_S, running, until


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory, tiny_model):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FOVEA_MAX_FILE_MB", "1")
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


@pytest.fixture(scope="module")
def browser():
    if not web.has_browser():
        pytest.skip("needs Playwright, and Chromium on the PATH")
    with web.browser() as chromium:
        yield chromium


@pytest.fixture(scope="module")
def context(browser):
    opened = browser.new_context(viewport={"width": 1400, "height": 800})
    opened.set_default_timeout(1000 * PATIENCE_S)
    return opened


@pytest.fixture
def page(context, server):
    """Whatever a test does, the page asks only its own server, and nothing in it fails."""
    opened, requests, faults = context.new_page(), [], []
    opened.on("request", lambda request: requests.append(request.url))
    opened.on("pageerror", faults.append)
    opened.on("console", lambda message: message.type == "error" and faults.append(message.text))
    opened.on("dialog", lambda dialog: dialog.accept())
    opened.goto(server.url)
    opened.wait_for_selector(".welcome")
    yield opened
    opened.close()
    assert [url for url in requests if not url.startswith((server.url + "/", "data:"))] == []
    assert faults == []


@pytest.fixture
def slow_model(monkeypatch):
    """After its passages, an answer repeats one word until `finish` is set."""
    model = SimpleNamespace(finish=threading.Event(), steps=0)
    stream = Pipeline.stream

    def dawdle(*arguments, **options):
        events = stream(*arguments, **options)
        yield next(events)
        while not model.finish.wait(0.05):
            model.steps += 1
            yield "word "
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

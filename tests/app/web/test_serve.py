"""Starting and stopping: the token, the port, the model, and condensing across a restart."""

import base64
import signal
import socket
import subprocess
import sys
import threading

import httpx
import psutil
import pytest
from typer.testing import CliRunner

import fovea
from fovea.cli import app
from fovea.errors import FoveaError, UsageError
from fovea.models.architectures.network import Network
from fovea.research.bench.web import measure, serving
from fovea.web.access import Access
from fovea.web.background import Background
from fovea.web.failures import Refusal
from fovea.web.meter import Meter
from fovea.web.scratch import Scratch, erase_abandoned
from tests import tiny
from tests.app.web.serving import LEASE, PATIENCE_S, files_in, until, upload

TOKEN = "correct horse"


def refusal(access, **headers):
    try:
        return access.check(headers)
    except Refusal as error:
        return error.code


@pytest.mark.parametrize(
    "choice", [{"host": "0.0.0.0"}, {"host": "::"}, {"names": ["a.invalid"]}, {"token": "short"}]
)
def test_other_machines_get_no_access_without_a_good_token(choice):
    with pytest.raises(UsageError, match="token"):
        Access(**choice)


@pytest.mark.parametrize(
    ("host", "private", "shared"),
    [
        ("localhost:7860", None, None),
        ("[::1]:7860", None, None),
        ("192.0.2.7:7860", "foreign_host", None),
        ("Proxy.invalid", "foreign_host", None),
        ("localhost.other.invalid", "foreign_host", "foreign_host"),
        ("[", "foreign_host", "foreign_host"),
        ("", "foreign_host", "foreign_host"),
    ],
)
def test_host_names(host, private, shared):
    assert refusal(Access(), host=host) == private
    access = Access("0.0.0.0", TOKEN, ["proxy.invalid"])
    assert refusal(access, host=host, authorization=f"Bearer {TOKEN}") == shared


@pytest.mark.parametrize("given", ["", "Bearer", "Bearer wrong", TOKEN, "Basic !", "Basic é"])
def test_a_wrong_token_is_refused(given):
    assert refusal(Access(token=TOKEN), host="localhost", authorization=given) == "token_needed"


def test_a_password_may_hold_colons_and_accents():
    given = "Basic " + base64.b64encode("anyone:clé:à:molette".encode()).decode()
    assert refusal(Access(token="clé:à:molette"), host="localhost", authorization=given) is None


def test_a_refusal_gives_the_flags_that_let_the_client_in():
    docker, site = "host.docker.internal", "http://localhost:3000"
    with pytest.raises(Refusal, match=f"--allow-host {docker} --token PASSWORD$"):
        Access().check({"host": f"{docker}:7860"})
    with pytest.raises(Refusal, match=f"--allow-origin {site}$"):
        Access().check({"host": "localhost:7860", "origin": site})
    access = Access(token=TOKEN, names=[docker], origins=["http://LocalHost:3000/"])
    headers = {"host": f"{docker}:7860", "origin": site}
    assert refusal(access, **headers, authorization=f"Bearer {TOKEN}") is None
    assert refusal(access, **headers, **{"access-control-request-method": "GET"}) == "token_needed"


@pytest.mark.parametrize("origin", ["*", "null", "localhost:3000", "http://localhost/chat"])
def test_an_origin_is_one_site(origin):
    with pytest.raises(UsageError, match="such as http://localhost:3000"):
        Access(origins=[origin])


def test_only_the_folder_of_a_dead_server_is_erased(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    living, dead = Scratch(), Scratch()
    (own := tmp_path / "fovea-notes").mkdir()
    for folder in (living.folder, dead.folder, own):
        (folder / "lease.txt").write_text(LEASE)
    dead._lock.release()
    erase_abandoned()
    assert {path.parent for path in files_in(tmp_path)} == {living.folder, own}
    living.erase()
    assert [*tmp_path.iterdir()] == [own]


def test_a_busy_port_is_a_sentence():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = CliRunner().invoke(app, ["serve", "--port", str(taken.getsockname()[1])])
    assert isinstance(result.exception, FoveaError)
    assert "Choose another --port" in str(result.exception)


@pytest.fixture
def terminal():
    """Children heed a hang-up, also when the tests run under nohup."""
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGHUP, before)


@pytest.mark.usefixtures("terminal")
def test_the_command_guards_every_route_and_works_without_its_model(tmp_path, monkeypatch):
    (temporary := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    killed = "import os, fovea.web.scratch as s; kept = s.Scratch(); os._exit(9)"
    subprocess.run([sys.executable, "-c", killed], check=False)
    [abandoned] = temporary.glob("fovea-*")
    site = "http://localhost:3000"
    flags = "--token", TOKEN, "--model", str(tmp_path / "absent"), "--allow-origin", site
    with (
        serving(tmp_path / "library", *flags) as url,
        httpx.Client(base_url=url, timeout=PATIENCE_S, trust_env=False) as client,
    ):
        [uploads] = temporary.glob("fovea-*")
        assert uploads != abandoned
        asks_leave = {"Origin": site, "Access-Control-Request-Method": "POST"}
        preflight = client.options("/v1/chat/completions", headers=asks_leave)
        assert preflight.headers["Access-Control-Allow-Origin"] == site
        (result := uploads / "result.csv").write_text("a,b")
        for path in ("/", "/theme.css", "/api/status", "/v1/models", f"/gradio_api/file={result}"):
            refused = client.get(path)
            assert refused.status_code == 401
            assert refused.headers["WWW-Authenticate"].startswith("Basic")
            assert client.get(path, auth=("anyone", TOKEN)).status_code == 200
        assert upload(client, "lease.txt", LEASE).status_code == 401

        client.headers["Authorization"] = f"Bearer {TOKEN}"
        assert upload(client, "lease.txt", LEASE).status_code == 201
        assert client.post("/api/search", json={"query": "roof"}).json()[0]["text"] == LEASE
        failure = client.post("/api/ask", json={"question": "Who repairs the roof?"}).json()
        assert "no model folder" in failure["error"]["message"]
        assert "no model folder" in until(lambda: client.get("/api/status").json()["error"])
        alive = (p for p in psutil.Process().children() if p.status() != psutil.STATUS_ZOMBIE)
        [server] = [p for p in alive if site in p.cmdline()]
        server.send_signal(signal.SIGHUP)
        until(lambda: server.status() == psutil.STATUS_ZOMBIE)
    assert not uploads.exists()


def test_condensing_takes_the_shortest_first_and_resumes(library, tmp_path, monkeypatch):
    for name, sentences in (("book.txt", 120), ("letter.txt", 5)):
        (tmp_path / name).write_text(tiny.prose(sentences))
        library.add(tmp_path / name, condense=False)
    book, letter = library.documents()
    steps, update = [], Meter.update

    def stop_midway(meter, progress):
        steps.append((meter.name, progress.done))
        update(meter, progress)
        if steps[-1] == ("book.txt", 2) and background is first:
            first._stopping.set()

    monkeypatch.setattr(Meter, "update", stop_midway)
    background = first = Background(library)
    first.start()
    until(lambda: ("book.txt", 2) in steps)
    first.stop()
    assert (library.condensed(letter), library.condensed(book)) == (1, 2)

    steps.clear()
    background = Background(library)
    background.start()
    until(lambda: book in background.finished)
    background.stop()
    assert steps[0] == ("book.txt", 2)
    assert library.condensed(book) == book.windows


def test_a_question_overtakes_a_window_that_is_half_condensed(library, tmp_path, monkeypatch):
    (tmp_path / "lease.txt").write_text(LEASE)
    (tmp_path / "letter.txt").write_text(tiny.prose(5))
    lease = library.add(tmp_path / "lease.txt")
    letter = library.add(tmp_path / "letter.txt", condense=False)
    condensing = threading.Thread(target=library.condense, args=[letter])
    begun, asked, layers = threading.Event(), threading.Event(), []
    run_layer, scheduler = Network._run_layer, library._pipeline.models.engine.scheduler

    def noted(network, index, *rest):
        layers.append(background := threading.current_thread() is condensing)
        if background and index == 0:
            begun.set()
            until(lambda: scheduler._waiting or asked.is_set())
        return run_layer(network, index, *rest)

    monkeypatch.setattr(Network, "_run_layer", noted)
    condensing.start()
    begun.wait(PATIENCE_S)
    library.ask("Who repairs the roof?", lease, max_tokens=1, wait=0)
    asked.set()
    condensing.join(PATIENCE_S)
    assert layers[:2] == [True, False]
    assert library.condensed(letter) == 1


def test_the_benchmark_gives_a_row_for_each_target(tiny_model):
    rows = measure(tiny_model, "cpu", rounds=1)
    assert rows["Page usable after starting (s)"] > 0
    assert rows["Passages on the page after asking, slowest of 3 (s)"] > 0
    assert "Delay of a question by condensing, longest of 1 (s)" in rows


def test_the_time_left_counts_only_work_done_since_starting(monkeypatch):
    clock, meter = iter([100, 110]), Meter("book.txt")
    monkeypatch.setattr("fovea.web.meter.monotonic", lambda: next(clock))
    meter.update(fovea.Progress("Condensing", 50, 100))
    assert meter.seconds_left is None
    meter.update(fovea.Progress("Condensing", 55, 100))
    assert meter.seconds_left == 90

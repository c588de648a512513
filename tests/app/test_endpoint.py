"""Answers from an OpenAI-compatible server, with a stand-in on loopback."""

import json
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

import fovea
from fovea.errors import ModelError, UsageError
from fovea.serving import endpoint
from fovea.serving.endpoint import Endpoint

DEPOSIT = "The deposit is 1,250 pounds."
QUESTION = "How much is the deposit?"


def events(*pieces, finish="stop"):
    choices = [{"delta": {"content": piece}} for piece in pieces]
    choices += [{"delta": {}, "finish_reason": finish}] * bool(finish)
    return "".join(f"data: {json.dumps({'choices': [each]})}\n\n" for each in choices)


class StandIn(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], body))
        self.server.awake.wait()
        status, text = self.server.reply
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as running:
        running.requests, running.awake = [], threading.Event()
        running.reply = 200, events("<th", "ink>Hm.</think>\n", "1,250", " pounds") + "data: [DONE]"
        running.url = f"http://127.0.0.1:{running.server_port}"
        running.awake.set()
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.awake.set()
        running.shutdown()


@pytest.fixture
def remote(server, tmp_path):
    (tmp_path / "lease.txt").write_text(f"The rent is due monthly. {DEPOSIT}")
    options = {"endpoint": server.url, "model": "served", "rerank": False}
    with fovea.Library(tmp_path / "remote", **options) as library:
        library.add(tmp_path / "lease.txt", condense=False)
        yield library


def test_passages_go_as_text_and_the_reply_is_grounded(remote, server, caplog, monkeypatch):
    monkeypatch.setenv("FOVEA_ENDPOINT_KEY", "secret")
    _, *pieces, answer = remote.stream(QUESTION)
    assert "".join(pieces) == answer.text == "1,250 pounds"
    assert (answer.citations[0].quote, answer.model, answer.confidence) == (DEPOSIT, "served", None)
    [(path, key, body)] = server.requests
    assert (path, key, body["model"]) == ("/v1/chat/completions", "Bearer secret", "served")
    assert DEPOSIT in body["messages"][0]["content"] and QUESTION in body["messages"][0]["content"]
    assert caplog.messages == [f"Questions and their passages are sent to {server.url}."]


def test_it_needs_no_local_model(remote, server):
    program = (
        "import sys, fovea; "
        "library = fovea.Library(sys.argv[1], endpoint=sys.argv[2], model='m', rerank=False); "
        "library.condense(); print(library.ask('Deposit?').text, 'torch' in sys.modules)"
    )
    command = [sys.executable, "-c", program, remote.folder, server.url]
    assert subprocess.check_output(command, text=True) == "1,250 pounds False\n"


@pytest.mark.parametrize(
    ("status", "text", "remedy"),
    [
        (400, '{"error": {"message": "the request exceeds the context size"}}', "Lower --top-k"),
        (401, "Unauthorized", "FOVEA_ENDPOINT_KEY"),
        (404, '{"error": "no such model"}', "no such model"),
        (307, "", "Check --endpoint"),
        (200, events("1,2", finish=None), "broke off"),
        (200, 'data: {"choi', "broke off"),
        (200, "<html>Welcome</html>", "OpenAI's format"),
        (200, events("1", finish=None) + 'data: {"error": {"message": "slot lost"}}', "slot lost"),
    ],
)
def test_a_failure_names_its_remedy(remote, server, status, text, remedy):
    server.reply = status, text
    with pytest.raises(ModelError, match=remedy):
        remote.ask(QUESTION)


def test_a_silent_server_is_given_up_on(remote, server, monkeypatch):
    monkeypatch.setattr(endpoint, "_TIMEOUT", httpx.Timeout(0.05, connect=10))
    server.awake.clear()
    with pytest.raises(ModelError, match="fell silent"):
        remote.ask(QUESTION)


def test_a_refused_connection_is_explained():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        unserved = Endpoint(f"127.0.0.1:{closed.getsockname()[1]}", "m")
        with pytest.raises(ModelError, match="No server answers"):
            list(unserved.complete(["?"], fovea.Settings()))


@pytest.mark.parametrize("route", ["", "/", "/v1", "/v1/", "/v1/chat/completions"])
def test_an_address_is_taken_as_people_write_it(route):
    url = Endpoint(f"localhost:11434{route}", "m").url
    assert url == "http://localhost:11434/v1/chat/completions"


def test_another_machine_is_warned_of_before_anything_is_sent(caplog):
    Endpoint("https://user:secret@models.example", "m")
    assert "not this machine" in caplog.text and "secret" not in caplog.text


@pytest.mark.parametrize(("address", "model"), [("ftp://a", "m"), ("http://", "m"), ("a", None)])
def test_an_impossible_server_is_refused(address, model):
    with pytest.raises(UsageError):
        Endpoint(address, model)

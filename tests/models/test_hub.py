"""Downloads, by the hub's own client from a stand-in hub on loopback."""

import hashlib
import json
import socket
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import transformers
from huggingface_hub import constants

from fovea.errors import ModelError
from fovea.models import catalog
from fovea.models.runtime import hub, loading
from fovea.settings import Settings

COMMIT = "c" * 40


class StandIn(BaseHTTPRequestHandler):
    def do_GET(self):
        files, name = self.server.files, self.path.partition(f"/resolve/{COMMIT}/")[2]
        if "nobody" in self.path:
            return self.reply(404, **{"X-Error-Code": "RepoNotFound"})
        if "d" * 40 in self.path:
            return self.reply(404, **{"X-Error-Code": "RevisionNotFound"})
        if name and "gated" in self.path:
            return self.reply(403, **{"X-Error-Code": "GatedRepo"})
        if name:
            return self.reply(200, files[name], ETag=hashlib.sha1(files[name]).hexdigest())
        listing = [
            {"type": "file", "path": path, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
            for path, data in files.items()
        ]
        about = listing if "/tree/" in self.path else {"id": "someone/model", "sha": COMMIT}
        return self.reply(200, json.dumps(about).encode())

    do_HEAD = do_GET

    def reply(self, status, body=b"", **headers):
        self.send_response(status)
        headers |= {"Content-Length": len(body), "X-Repo-Commit": COMMIT}
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")


@pytest.fixture(autouse=True)
def _stand_in(tiny_model, tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.files = {path.name: path.read_bytes() for path in Path(tiny_model).iterdir()}
        server.files["original/params.json"] = b"{}"  # as in Llama 3's repositories
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        address = f"http://127.0.0.1:{server.server_port}"
        files = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", files)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", tmp_path / "hub")
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        yield
        server.shutdown()


def pin(monkeypatch, revision):
    pinned = replace(catalog.SMALL, name="someone/model", revision=revision)
    monkeypatch.setattr(catalog, "RECOMMENDED", [pinned])


def test_a_downloaded_model_loads_with_no_connection(monkeypatch, caplog):
    assert hub.cached("someone/model") is None
    folder = hub.fetch("someone/model")
    assert "Downloading someone/model (0 MB)" in caplog.text
    assert hub.cached("someone/model") == folder
    connections = []
    monkeypatch.setattr(socket.socket, "connect", lambda _, address: connections.append(address))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address: connections.append(address))
    assert loading.load(Settings(model="someone/model", device="cpu")).name == "someone/model"
    assert not connections


def test_transformers_is_told_to_fetch_no_kernels(tiny_model, monkeypatch):
    asked = []
    monkeypatch.setattr(
        transformers.PreTrainedModel, "set_use_kernels", lambda _, use, *rest: asked.append(use)
    )
    loading.load(Settings(model=tiny_model, device="cpu"))
    assert asked == [False]


def test_a_recommended_model_comes_at_its_pinned_revision(monkeypatch, caplog):
    pin(monkeypatch, COMMIT)
    assert hub.fetch("small") == hub.cached("small")
    assert not (hub.fetch("small").parents[1] / "refs" / "main").exists()
    assert caplog.text.count("(727 MB)") == 1


def test_a_mirror_without_the_pinned_revision_serves_its_own(monkeypatch, caplog):
    pin(monkeypatch, "d" * 40)
    assert hub.fetch("small") == hub.cached("small")
    assert "lacks the revision" in caplog.text


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("gated/model", "Accept its licence.*HF_TOKEN"),
        ("nobody/model", "no model nobody/model. Use small, medium, large"),
        ("not a name", "no model not a name"),
    ],
)
def test_a_refusal_gets_its_own_advice(name, advice):
    with pytest.raises(ModelError, match=advice):
        hub.fetch(name)

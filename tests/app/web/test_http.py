"""The JSON routes, and the guard in front of them."""

import gc
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import psutil
import pytest

from fovea.qa.pipeline import Pipeline
from fovea.web import service as service_module
from tests import tiny
from tests.app.web.serving import LEASE, files_in, until, upload
from tests.ingest import fixtures

RENT = "What rent does the tenant pay?"


def ask(client, question=RENT, **fields):
    return client.post("/api/ask", json={"question": question, **fields})


def asking(client, question=RENT, **fields):
    return client.stream("POST", "/api/ask", json={"question": question, "stream": True, **fields})


def messages(response):
    lines = (line for line in response.iter_lines() if line.startswith("data: {"))
    return (json.loads(line.removeprefix("data: ")) for line in lines)


def failure(response):
    return response.status_code, response.json()["error"]["code"]


class TestDocuments:
    def test_add_list_search_and_remove(self, client, server):
        added = upload(client, "a #1 & b.txt", LEASE)
        assert (added.status_code, added.json()["name"]) == (201, "a #1 & b.txt")
        assert not files_in(server.uploads)
        until(lambda: client.get("/api/documents").json()[0]["condensed"] == 1)
        [found] = client.post("/api/search", json={"query": "roof"}).json()
        assert (found["document"], found["page"], found["text"]) == ("a #1 & b.txt", 1, LEASE)

        removed = client.delete("/api/documents/a %231 %26 b.txt").json()
        assert removed == {"removed": "a #1 & b.txt", "answers_erased": 0}
        assert client.get("/api/documents").json() == []
        library = server.service.library.folder
        assert not any(b"landlord" in path.read_bytes() for path in files_in(library))

    def test_a_locked_pdf_needs_its_password(self, client, server, tmp_path):
        locked = fixtures.lock(fixtures.pdf(tmp_path / "a.pdf", LEASE), "sesame").read_bytes()
        refused = upload(client, "deed.pdf", locked)
        assert failure(refused) == (422, "password_needed")
        assert refused.json()["error"]["message"] == "deed.pdf is locked. Give its password."
        assert upload(client, "deed.pdf", locked, password="sesame").json()["pages"] == 1
        assert not files_in(server.uploads)

    def test_an_unreadable_file_is_named(self, client):
        refused = upload(client, "scan.png", b"\x89PNG and so on")
        assert failure(refused) == (422, "unreadable_document")
        assert refused.json()["error"]["message"].startswith("scan.png is damaged")

    def test_a_name_is_never_taken_for_a_path(self, client, lease, tmp_path):
        (private := tmp_path / "private.txt").write_text("The roof code is 4711.")
        named = {"documents": [str(private)]}
        assert failure(ask(client, **named)) == (404, "unknown_document")
        assert client.post("/api/search", json={"query": "roof"} | named).status_code == 404
        assert len(client.get("/api/documents").json()) == 1


class TestAsking:
    def test_the_answer_is_the_librarys_own(self, client, server, lease):
        answer = ask(client, documents=[lease["id"]], max_tokens=4).json()
        direct = server.service.library.ask(RENT, max_tokens=4).to_json()
        assert answer | {"timing": None} == direct | {"timing": None}

    def test_a_stream_gives_passages_then_text_then_the_answer(self, client, lease):
        with asking(client) as response:
            first, *pieces, last = messages(response)
        assert first["passages"][0]["text"] == LEASE
        assert "".join(piece["text"] for piece in pieces) == last["answer"]

    @pytest.mark.parametrize(
        ("fields", "named"),
        [
            ({"question": " "}, "question"),
            ({"question": "x" * 5000}, "5,000 characters"),
            ({"top_k": -1}, "top_k"),
            ({"top_k": "many"}, "top_k"),
            ({"model": "another"}, "model"),
            ({"pinned": [["lease.txt", 7]]}, "Unpin"),
        ],
    )
    def test_a_bad_request_names_its_fault(self, client, lease, fields, named):
        for stream in (False, True):
            refused = ask(client, **fields, stream=stream)
            assert failure(refused) == (400, "bad_request")
            assert named in refused.json()["error"]["message"]

    def test_other_mistakes_are_json_too(self, client):
        assert failure(ask(client)) == (404, "unknown_document")
        assert failure(client.post("/api/ask", content="{")) == (400, "bad_request")
        assert failure(client.get("/api/nothing")) == (404, "unknown_route")
        assert "/api/ask" in client.get("/api/openapi.json").json()["paths"]

    @pytest.mark.parametrize(
        ("path", "body"),
        [
            ("/api/ask", {"question": "Rent \ud83d?"}),
            ("/api/ask", {"question": RENT, "history": [["\udc00", "a"]]}),
            ("/api/ask", {"question": RENT, "\udc00": 1}),
            ("/api/search", {"query": "rent \ud83d"}),
            ("/v1/chat/completions", {"messages": [{"role": "user", "content": "Rent \ud83d?"}]}),
        ],
    )
    def test_half_a_character_is_named(self, client, lease, path, body):
        headers = {"Content-Type": "application/json"}
        refused = client.post(path, content=json.dumps(body), headers=headers)
        assert failure(refused) == (400, "bad_request")
        assert "lone surrogate" in refused.text

    def test_an_unforeseen_failure_shows_no_details(self, client, lease, monkeypatch):
        monkeypatch.setattr(Pipeline, "stream", lambda *_: 1 / 0)
        refused = ask(client)
        assert failure(refused) == (500, "internal_error")
        assert "division" not in refused.text


class TestGuard:
    @pytest.mark.parametrize("path", ["/", "/config", "/api/documents", "/v1/models"])
    def test_other_sites_are_refused(self, client, server, other_site, path):
        allowed = client.get(path, headers={"Origin": server.url})
        assert allowed.status_code == 200
        assert "default-src 'self'" in allowed.headers["Content-Security-Policy"]
        assert allowed.headers["Cache-Control"] == "no-store"
        assert client.get(path, headers={"Host": "other.invalid"}).status_code == 403
        for origin in (other_site.url, "null"):
            assert client.get(path, headers={"Origin": origin}).status_code == 403

    def test_gradio_neither_fetches_nor_records(self, client, other_site):
        assert client.get(f"/gradio_api/file={other_site.url}/a").status_code == 403
        remote = {"path": f"{other_site.url}/a", "meta": {"_type": "gradio.FileData"}}
        joined = client.post("/gradio_api/queue/join", json={"data": [None, [remote]]})
        assert joined.status_code == 403
        for path in (f"/gradio_api/proxy={other_site.url}", "/gradio_api/runs", "/docs"):
            assert client.get(path).status_code == 404
        config = client.get("/config").json()
        assert not config["analytics_enabled"] and not config["run_history"]
        assert not other_site.visits

    def test_only_the_servers_own_files_are_served(self, client, server):
        (result := server.uploads / "result.csv").write_text("a,b")
        assert client.get(f"/gradio_api/file={result}").text == "a,b"
        result.unlink()
        for private in files_in(server.service.library.folder):
            assert client.get(f"/gradio_api/file={private}").status_code == 403

    def test_sizes_are_bounded(self, client, server):
        assert failure(upload(client, "big.txt", "word " * 250_000)) == (413, "too_large")
        assert failure(ask(client, "word " * 500_000)) == (413, "too_large")
        chunked = client.post("/gradio_api/upload", content=iter([b"endless"]))
        assert chunked.status_code == 411

        too_much = client.post("/gradio_api/upload", files={"files": ("a", "word " * 250_000)})
        assert too_much.text.startswith("An upload may take at most 1 MB.")

        def leave(number):
            files = {"files": ("left.txt", str(number) * 900_000)}
            return client.post("/gradio_api/upload", files=files).status_code

        assert [leave(number) for number in range(5)] == [200, 200, 200, 200, 429]
        for path in files_in(server.uploads):
            path.unlink()


class TestLoad:
    def test_a_client_that_leaves_frees_the_model(self, client, server, lease, slow_model):
        with asking(client) as response:
            events = messages(response)
            assert [next(events)["type"], next(events)["type"]] == ["passages", "text"]
        until(lambda: not server.service.questions)

        steps = slow_model.steps
        with pytest.raises(httpx.ReadTimeout):
            client.post("/api/ask", json={"question": RENT}, timeout=0.5)
        until(lambda: slow_model.steps > steps and not server.service.questions)

    def test_the_queue_is_bounded_and_passages_skip_it(
        self, client, lease, slow_model, monkeypatch
    ):
        monkeypatch.setattr(service_module, "MAX_QUESTIONS", 4)
        with ExitStack() as stack:
            streams = [messages(stack.enter_context(asking(client))) for _ in range(4)]
            assert [next(stream)["type"] for stream in streams] == ["passages"] * 4
            assert failure(ask(client)) == (429, "busy")
            slow_model.finish.set()
            assert [list(stream)[-1]["type"] for stream in streams] == ["answer"] * 4

    def test_a_removal_lets_answers_under_way_finish(self, client, server, lease, slow_model):
        with asking(client) as response, ThreadPoolExecutor() as pool:
            removal = pool.submit(client.delete, "/api/documents/lease.txt")
            until(lambda: server.service.leaving)
            assert client.get("/api/documents").json() == []
            assert not removal.done()
            slow_model.finish.set()
            assert list(messages(response))[-1]["type"] == "answer"
            assert removal.result().status_code == 200

    def test_eight_clients_ask_while_another_adds_and_removes(self, client, server, caplog):
        library, names = server.service.library, [f"lease-{number}.txt" for number in range(8)]
        questions = {name: f"What does tenant{number} pay?" for number, name in enumerate(names)}
        for number, name in enumerate(names):
            upload(client, name, f"The tenant{number} pays {number} pounds.")
        brief = {"max_tokens": 6}
        alone = {name: library.ask(questions[name], name, **brief).text for name in names}
        assert len(set(alone.values())) > 1
        over = threading.Event()

        def churn():
            rounds = 0
            while not over.wait(0.05):
                added = upload(client, "churn.txt", tiny.prose(5, rounds)).raise_for_status()
                client.delete(f"/api/documents/{added.json()['id']}").raise_for_status()
                rounds += 1
            return rounds

        def converse(name, turns):
            for turn in range(turns):
                scope = [name] if turn % 3 else []
                with asking(client, questions[name], documents=scope, **brief) as response:
                    first, *pieces, last = messages(response.raise_for_status())
                assert first["passages"][0]["document"] == name
                assert "".join(piece["text"] for piece in pieces) == last["answer"]
                assert last["answer"] == alone[name] or not scope

        def resident_after(turns):
            list(pool.map(converse, names, [turns] * len(names)))
            gc.collect()
            return psutil.Process().memory_info().rss

        with ThreadPoolExecutor(9) as pool:
            churning = pool.submit(churn)
            try:
                warm, later = resident_after(4), resident_after(25)
            finally:
                over.set()
        assert churning.result() > 0
        assert later - warm < 40e6
        assert not [record for record in caplog.records if record.levelname == "ERROR"]
        until(lambda: not server.service.questions)
        assert len(list((library.folder / "documents").iterdir())) == len(names)

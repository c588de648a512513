"""Reviews over HTTP."""

import json

import pytest

from fovea.errors import ModelError
from tests.app.web.reviewing import END, QUESTIONS, finished, leases, review
from tests.app.web.serving import until

model = pytest.fixture(leases, name="model")
URL = "/api/reviews/Leases"


def values(client):
    return [cell["value"] for cell in client.get(f"{URL}/cells").json()]


def test_a_review_is_made_extended_renamed_and_deleted(client, model):
    made = review(client, documents=["a.txt"])
    assert values(client) == ["2031-03-01", 1250, False]
    assert client.post("/api/reviews", json={"name": "leases", "questions": ["Who?"]}).is_error
    model.asked.clear()
    client.post(f"{URL}/add", json={"questions": ["Who?"], "documents": ["c.txt"]})
    assert finished(client, "Leases")["counts"]["answered"] == 8
    assert len(model.asked) == 5
    client.post(f"{URL}/remove", json={"questions": ["Who?", "rent"], "documents": ["a.txt"]})
    assert values(client) == ["2029-12-09", True]
    client.patch(URL, json={"name": "Q1/Q2 é"})
    assert [each["name"] for each in client.get("/api/reviews").json()] == ["Q1/Q2 é"]
    download = client.get(f"/api/reviews/{made['id']}/export/csv").headers["content-disposition"]
    assert download.endswith("Q1%2FQ2%20%C3%A9.csv")
    client.delete(f"/api/reviews/{made['id']}")
    assert client.get(f"/api/reviews/{made['id']}").json()["error"]["code"] == "unknown_review"


def test_checks_outlast_a_rerun(client, model):
    review(client)
    unclear, unsure = (
        f"{URL}/cells/{cell['cell']}" for cell in client.get(f"{URL}/cells?doubtful=1").json()
    )
    for body in ({"check": "corrected", "value": "soon"}, {"check": "corrected"}, {"value": 1}, {}):
        assert client.patch(unclear, json=body).status_code == 400
    client.patch(unclear, json={"check": "corrected", "value": "3 April 2031"})
    client.patch(unsure, json={"check": "confirmed", "note": "See 4.1"})
    client.post(f"{URL}/run", json={"again": "all"})
    assert finished(client, "Leases")["counts"]["checked"] == 2 and len(model.asked) == 18
    cell = client.get(unclear).json()
    assert (cell["value"], cell["value_by"], cell["model_value"]) == ("2031-04-03", "person", None)
    cell = client.patch(unsure, json={"check": None}).json()
    assert (cell["check"], cell["reviewer_note"]) == (None, "See 4.1")


def test_a_stopped_review_exports_and_goes_on(client, model):
    model.allowed = 3
    client.post("/api/reviews", json={"name": "Leases", "questions": QUESTIONS})
    until(lambda: len(model.asked) == 4)
    assert client.post(f"{URL}/stop").json()["state"] == "stopping"
    model.go.set()
    assert finished(client, "Leases")["counts"]["pending"] == 5
    assert all(client.get(f"{URL}/export/{each}").is_success for each in ("xlsx", "csv", "html"))
    rows = map(json.loads, client.get(f"{URL}/export/jsonl").text.splitlines())
    assert [row["status"] for row in rows].count("pending") == 5
    client.post(f"{URL}/run")
    assert finished(client, "Leases")["counts"]["pending"] == 0 and len(model.asked) == 9


def test_a_model_that_fails_is_named_and_loses_nothing(client, server, model, monkeypatch):
    def fail():
        raise ModelError("It does not fit.")

    monkeypatch.setattr(server.service.library, "load", fail)
    made = review(client)
    assert (made["run"]["error"], made["counts"]["pending"]) == ("It does not fit.", 9)


def test_a_client_names_stored_things_and_never_files(client, server, model, tmp_path):
    (path := tmp_path / "private.txt").write_text("What is private?")
    named = [{"question": END, "document": str(path)}]
    for body in ({"questions": str(path)}, {"questions": named}, {"documents": [str(path)]}):
        assert client.post("/api/reviews", json={"questions": [END]} | body).status_code == 404
    assert client.put("/api/question-lists/Mine", json={"questions": named}).status_code == 404
    assert len(server.service.library.documents()) == 3
    made = review(client, questions=[{"question": END, "document": "B"}])
    assert model.asked == [(END, "b.txt")]
    assert client.post(f"/api/reviews/{made['id']}/run", json={"model": str(path)}).is_error


def test_lists_are_read_saved_and_used(client, model):
    pasted = f"Question\tType\nTerm\t\n{END}\tdate\n".encode("utf-16")
    binary = {"Content-Type": "application/octet-stream"}
    read = client.post("/api/question-lists/read", content=pasted, headers=binary).json()
    client.put("/api/question-lists/Mine", json={"questions": read["questions"][-1:]})
    lists = client.get("/api/question-lists").json()
    assert [each["ready_made"] for each in lists] == [True] * 5 + [False]
    made = review(client, name=None, questions="mine", documents=["a.txt"])
    assert made["name"].startswith("Mine, ") and made["questions"][0]["type"] == "date"
    assert client.delete("/api/question-lists/Mine").is_success
    assert client.delete("/api/question-lists/Lease").status_code == 400

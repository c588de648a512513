"""Three leases on a server, and a script that stands in for the model."""

import threading
from types import SimpleNamespace

from tests.app.review.samples import scripted
from tests.app.web.serving import LEASE, PATIENCE_S, until, upload

END, RENT, SUBLET = "When does it end?", "How much is the rent?", "May the tenant sublet?"
QUESTIONS = [
    {"id": "end", "question": END, "type": "date"},
    {"id": "rent", "question": RENT, "type": "money"},
    {"id": "sublet", "question": SUBLET, "type": "yes/no"},
]
MARKUP = "<img src=x onerror=alert(1)>"
NAMES = ["a.txt", "b.txt", "c.txt"]
REPLIES = {  # A question mark makes the model unsure.
    END: ["1 March 2031", "03/04/2031", "9 December 2029"],
    RENT: ["$1,250", "$900?", "$80"],
    SUBLET: ["No.", None, "Yes."],
}


def leases(server, client, monkeypatch):
    """The model gives `allowed` more answers, and then waits for `go`."""
    for name in NAMES:
        upload(client, name, f"{LEASE} {name}")
    model = SimpleNamespace(allowed=10**6, go=threading.Event())

    def reply(question, name):
        model.allowed -= 1
        assert model.allowed >= 0 or model.go.wait(PATIENCE_S)
        return dict(zip(NAMES, REPLIES.get(question, ()), strict=False)).get(name, MARKUP)

    model.asked = scripted(monkeypatch, server.service.library, reply)
    yield model
    model.go.set()
    for review in client.get("/api/reviews").json():
        finished(client, review["id"])
        client.delete(f"/api/reviews/{review['id']}")


def finished(client, id):
    until(lambda: client.get(f"/api/reviews/{id}").json()["run"]["state"] == "idle")
    return client.get(f"/api/reviews/{id}").json()


def review(client, name="Leases", **fields):
    made = client.post("/api/reviews", json={"name": name, "questions": QUESTIONS} | fields)
    assert made.status_code == 201, made.text
    return finished(client, made.json()["id"])

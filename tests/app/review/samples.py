"""Questions for the tiny model, and reviews with answers of a test's own choosing."""

import json
from functools import cache

from fovea import Answer, Citation, Document, Review
from fovea.review.entries import Entry, Outcome, pack
from fovea.review.plan import Cell
from fovea.review.questions.rows import Row
from fovea.review.scopes import Scope
from tests import tiny

QUESTIONS = [f"When must the {word} pay rent?" for word in tiny.WORDS[8:18]]


def answered(text, quote="The rent is due monthly.", page=2, label="ii"):
    return Answer(text, "answered", (Citation("", page, label, quote, 0, len(quote)),))


def review_of(*rows):
    """Each row is a document's name, a question, and an answer or an error."""
    entries = []
    for number, (name, question, reply) in enumerate(rows, start=1):
        scope = Scope(name, (Document(name, name, "text", 1, 1, 1),))
        cell = Cell(Row(str(number), question), scope, str(number))
        if isinstance(reply, str):
            entries.append(Entry(cell, Outcome(status="error", text=reply)))
        else:
            outcome = Outcome(status=reply.status, text=reply.text)
            entries.append(Entry(cell, outcome, packed=pack(reply)))
    return Review(entries)


def scripted(monkeypatch, library, reply):
    """Have `reply(question, document)` stand in for the model, and give what it was asked.

    A reply in words is quoted from the start of its document, and None is not found.
    """
    asked, opening = [], cache(lambda document: library.text(document, 0, 30))

    def ask_each(questions, **options):
        for index, question in enumerate(questions):
            document = question.documents[0]
            asked.append((question.text, document.name))
            answer = reply(question.text, document.name)
            quote = (Citation(document.name, 1, "1", opening(document), 0, 30),)
            if answer is None:
                answer = Answer("The documents do not answer this.", "not_found", nearest=quote)
            elif isinstance(answer, str):
                answer = Answer(answer, "answered", quote, confidence=0.3 if "?" in answer else 0.9)
            yield index, answer

    monkeypatch.setattr(library, "load", lambda: "scripted")
    monkeypatch.setattr(library, "ask_each", ask_each)
    return asked


def untimed(rows):
    """Rows as JSON, from a review or from its JSON Lines file, less what differs between runs."""
    if hasattr(rows, "read_text"):
        records = map(json.loads, rows.read_text("utf-8").splitlines())
    else:
        records = (row.to_json() for row in rows)
    return [record | {"timing": record["timing"]["new_tokens"]} for record in records]

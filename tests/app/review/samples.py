"""Questions for the tiny model, and reviews with answers of a test's own choosing."""

import json

from fovea import Answer, Citation, Document, Review
from fovea.review.journal import Journal
from fovea.review.plan import Cell
from fovea.review.scopes import Scope
from tests import tiny

QUESTIONS = [f"When must the {word} pay rent?" for word in tiny.WORDS[8:18]]


def answered(text, quote="The rent is due monthly.", page=2, label="ii"):
    return Answer(text, "answered", (Citation("", page, label, quote, 0, len(quote)),))


def review_of(*rows):
    """Each row is a document's name, a question, and an answer or an error."""
    cells, answers, errors = [], {}, {}
    for number, (name, question, reply) in enumerate(rows, start=1):
        scope = Scope(name, (Document(name, name, "text", 1, 1, 1),))
        cells.append(Cell(str(number), question, scope, str(number)))
        (errors if isinstance(reply, str) else answers)[str(number)] = reply
    journal = Journal()
    journal.add(answers)
    return Review(cells, journal, errors)


def untimed(rows):
    """Rows as JSON, from a review or from its JSON Lines file, less what differs between runs."""
    if hasattr(rows, "read_text"):
        records = map(json.loads, rows.read_text("utf-8").splitlines())
    else:
        records = (row.to_json() for row in rows)
    return [record | {"timing": record["timing"]["new_tokens"]} for record in records]

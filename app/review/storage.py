"""Plans and entries, to and from the library's tables."""

import json
from collections.abc import Iterable, Sequence
from sqlite3 import Row as Record

from fovea.ingest.store.catalog import as_document
from fovea.ingest.store.reviews import Editor, File, Stored
from fovea.review.entries import Check, Entry, Outcome
from fovea.review.plan import Cell, Plan
from fovea.review.questions.rows import Row
from fovea.review.scopes import Scope
from fovea.review.values.types import ColumnType


def load_plan(stored: Stored) -> Plan:
    asked = (json.loads(record["question"]) for record in stored.questions())
    rows = [Row(**each | {"type": ColumnType(each["type"])}) for each in asked]
    files: dict[str, list[Scope]] = {}
    for file in stored.files():
        found = (as_document(file),) if file["id"] else ()
        scope = Scope(file["file"], found, () if found else (file["error"],))
        files.setdefault(file["reference"], []).append(scope)
    return Plan(rows, files, bool(stored.head["each"]))


def store_plan(editor: Editor, plan: Plan) -> None:
    files = [
        File(reference, scope.name, next(iter(scope.ids), None), next(iter(scope.errors), None))
        for reference, scopes in plan.files.items()
        for scope in scopes
    ]
    editor.lay_out([(row.reference, row.to_json()) for row in plan.rows], files, plan.each)


def load_entries(cells: Sequence[Cell], records: Iterable[Record]) -> list[Entry]:
    by_key = {record["key"]: record for record in records}
    return [_entry(cell, by_key.get(cell.key)) for cell in cells]


def store_outcome(editor: Editor, entry: Entry) -> None:
    assert entry.outcome
    sources = [document.id for document in entry.cell.scope.behind(entry.answer())]
    editor.put_outcome(entry.cell.key, sources, entry.outcome.to_json(), entry.packed)


def _entry(cell: Cell, record: Record | None) -> Entry:
    if record is None:
        return Entry.of(cell)
    outcome = record["outcome"] and Outcome.from_json(record["outcome"])
    check = record["checked"] and Check.from_json(record["checked"])
    return Entry.of(cell, outcome, check, record["answer"])

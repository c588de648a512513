"""How a chat's turn is stored, and what becomes of it when a document goes or is read again.

A turn's `sources` are the documents that its answer quotes or was drawn from, and take the answer
along. It `mentions` others too, such as near misses, and loses only what names those.
"""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from sqlite3 import Row
from typing import TYPE_CHECKING, Any

from fovea.ingest.records import Content, Document
from fovea.ingest.search.terms import content_terms, is_prefix

if TYPE_CHECKING:
    import sqlite_utils

Json = dict[str, Any]

_REMOVED = {"answer": "[Removed with its document.]", "status": "removed", "citations": []}
_STRUCK = "[…]"
_CONCERNED = (
    "?1 IN (SELECT value FROM json_each(sources) UNION SELECT key FROM json_each(mentions))"
)


def columns(answer: Json, sources: Sequence[str], mentions: Mapping[str, str]) -> Json:
    """`mentions` gives the name, by id, under which the answer knows each document.

    Windows that were left out are not kept, and the others are packed, so that the size of a turn
    does not follow the length of its documents.
    """
    used, last = [], 0
    for window in _windows(answer):
        if window["ratio"] or window["score"]:
            used.append(window | {"index": window["index"] - last})  # Even steps pack best.
            last = window["index"]
    return {
        "answer": json.dumps(_with_windows(answer, [])),
        "windows": zlib.compress(json.dumps(used).encode()) if used else None,
        "sources": json.dumps(sources),
        "mentions": json.dumps(mentions),
    }


def answer_in(row: Row | Json) -> Json:
    windows, index = json.loads(zlib.decompress(row["windows"])) if row["windows"] else [], 0
    for window in windows:
        index = window["index"] = index + window["index"]
    return _with_windows(json.loads(row["answer"]), windows)


def new_turn(db: sqlite_utils.Database, answer: Json, sources: Sequence[Document]) -> Json:
    """The columns of a turn. A document may have been removed while it was being answered."""
    if any(not db.table("documents").count_where("id = ?", [source.id]) for source in sources):
        return columns(_REMOVED, [], {})
    named = _names(answer)
    lookup = "SELECT name, id FROM documents WHERE name IN (SELECT value FROM json_each(?))"
    ids = dict(db.execute(lookup, [json.dumps(sorted(named))]).fetchall())
    ids |= {source.name: source.id for source in sources}
    if _quoted(answer) - ids.keys():
        return columns(_REMOVED, [], {})
    for name in named - ids.keys():
        answer = _without(answer, name)
    drawn_on = {source.name for source in sources} | _quoted(answer)
    mentions = {id: name for name, id in ids.items()}
    return columns(answer, [id for id in mentions if mentions[id] in drawn_on], mentions)


def upgraded(row: Row | Json, names: Mapping[str, str]) -> Json:
    """The columns of a turn of format 1, whose sources included its near misses."""
    answer, sources = json.loads(row["answer"]), json.loads(row["sources"])
    mentions = {id: names[id] for id in sources if id in names}
    renamed = not _names(answer) <= set(mentions.values())
    if _quoted(answer) and not renamed:  # Otherwise there is no telling which it drew on.
        sources = [id for id in sources if mentions.get(id) in _quoted(answer)]
    return columns(answer, sources, mentions)


def forget_quotes(db: sqlite_utils.Database, document: str) -> int:
    """Blank the answers that drew on a document, and return how many there were."""
    blanked = 0
    for row in _concerned(db, document):
        sources, mentions = json.loads(row["sources"]), json.loads(row["mentions"])
        if document in sources:
            changed, blanked = columns(_REMOVED, [], {}), blanked + 1
        else:
            changed = columns(_without(answer_in(row), mentions.pop(document)), sources, mentions)
        db.table("turns").update(row["id"], changed)
    return blanked


def follow_rereading(db: sqlite_utils.Database, document: str, content: Content) -> None:
    """Keep every quote of a document, and point it at its place in the new text."""
    for row in _concerned(db, document):
        answer, name = json.loads(row["answer"]), json.loads(row["mentions"]).get(document)
        for quote in _quotes(answer):
            if name and quote.get("document") == name:
                quote["start"], quote["end"] = _place(quote, content)
        db.table("turns").update(row["id"], {"answer": json.dumps(answer)})


@contextmanager
def forgetting_words(db: sqlite_utils.Database, document: Document) -> Iterator[None]:
    """Around a document's deletion: strike from questions about it the words that only it held."""
    turns = db.execute(
        f"SELECT id, conversation, question FROM turns WHERE sources = '[]' OR {_CONCERNED}",
        [document.id],
    ).fetchall()
    words = {word for *_, question in turns for word in question.split()}
    spellings = {word: set(content_terms(word, document.language)) for word in words}
    before = _indexed(db, set().union(*spellings.values()))
    yield
    gone = before - _indexed(db, before)
    struck = {word for word in words if spellings[word] & gone}
    touched = [turn for turn in turns if not struck.isdisjoint(turn["question"].split())]
    for id, conversation, question in touched:
        db.execute("UPDATE turns SET question = ? WHERE id = ?", [_strike(question, struck), id])
        db.execute(  # A title is the start of the first question.
            "UPDATE conversations SET title = substr(?1, 1, length(title)) "
            "WHERE id = ?2 AND ?3 = (SELECT min(id) FROM turns WHERE conversation = ?2)",
            [_strike(question, struck), conversation, id],
        )
    # An answer records its question in full, which for a follow-up includes an earlier one.
    for conversation in {turn["conversation"] for turn in touched}:
        for id, text in db.execute(
            "SELECT id, answer FROM turns WHERE conversation = ?", [conversation]
        ).fetchall():
            answer = json.loads(text)
            if asked := answer.get("route", {}).get("question"):
                answer["route"]["question"] = _strike(asked, struck)
                db.table("turns").update(id, {"answer": json.dumps(answer)})


def _strike(question: str, words: Set[str]) -> str:
    return " ".join(_STRUCK if word in words else word for word in question.split())


def _indexed(db: sqlite_utils.Database, terms: set[str]) -> set[str]:
    holder = "SELECT 1 FROM windows_fts WHERE windows_fts MATCH ? LIMIT 1"
    return {t for t in terms if not is_prefix(t) and db.execute(holder, [f'"{t}"']).fetchone()}


def _concerned(db: sqlite_utils.Database, document: str) -> list[Row]:
    return list(db.execute(f"SELECT * FROM turns WHERE {_CONCERNED}", [document]))


def _place(quote: Json, content: Content) -> tuple[int, int]:
    """The nearest span with the quote's words, or else an empty one at the top of its page."""
    page = content.pages[min(quote["page"], len(content.pages)) - 1]
    loosely = r"[\s|]++".join(map(re.escape, quote["quote"].replace("|", " ").split()))
    spans = (found.span() for found in re.finditer(loosely, content.text)) if loosely else ()
    return min(
        spans,
        key=lambda span: (not page.start <= span[0] < page.end, abs(span[0] - quote["start"])),
        default=(page.start, page.start),
    )


def _quotes(answer: Json) -> list[Json]:
    return [quote for kind in ("citations", "nearest") for quote in answer.get(kind, ())]


def _windows(answer: Json) -> list[Json]:
    return list(answer.get("memory", {}).get("windows", ()))


def _with_windows(answer: Json, windows: list[Json]) -> Json:
    if "memory" not in answer:
        return answer
    return answer | {"memory": answer["memory"] | {"windows": windows}}


def _names(answer: Json) -> set[str]:
    used = [window for window in _windows(answer) if window["ratio"] or window["score"]]
    return _quoted(answer) | {window["document"] for window in used}


def _quoted(answer: Json) -> set[str]:
    return {quote["document"] for quote in _quotes(answer) if "document" in quote}


def _without(answer: Json, name: str) -> Json:
    """An answer with no window or note of a document that it was not drawn from."""
    if "notes" in answer:
        answer = answer | {"notes": [note for note in answer["notes"] if name not in note]}
    return _with_windows(answer, [w for w in _windows(answer) if w["document"] != name])

"""Saved chats. They share the library's database, so a document and its quotes go together."""

from __future__ import annotations

import json
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from sqlite3 import Row
from typing import TYPE_CHECKING, Any

from fovea.errors import UsageError
from fovea.ingest.records import Document
from fovea.ingest.search.terms import content_terms, is_prefix
from fovea.ingest.store.database import Database, request_scrub, storable

if TYPE_CHECKING:
    import sqlite_utils

_REMOVED = json.dumps(
    {"answer": "[Removed with its document.]", "status": "removed", "citations": []}
)
_BRIEF = "json_remove(answer, '$.memory', '$.citations', '$.nearest', '$.logprobs') AS answer"
_STRUCK = "[…]"


@dataclass(frozen=True, slots=True)
class Turn:
    question: str
    answer: dict[str, Any]  # as `fovea ask --json` prints it


@dataclass(frozen=True, slots=True)
class Conversation:
    id: str
    title: str
    updated: datetime
    documents: tuple[str, ...]  # ids, perhaps of removed documents; none means the whole library
    turns: tuple[Turn, ...] = ()


class Conversations:
    """The saved chats of one library."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, title: str, documents: Sequence[Document]) -> str:
        """Start a chat about `documents`, or about the whole library, and return its id."""
        id = secrets.token_hex(6)
        scope = [document.id for document in documents]
        with self._database.writing() as db:
            db.table("conversations").insert(
                {"id": id, "title": storable(title), "updated": _now(), "documents": scope}
            )
        return id

    def append(
        self, id: str, question: str, answer: Mapping[str, Any], sources: Sequence[Document]
    ) -> None:
        """Save a turn whose answer drew on `sources`."""
        ids = [source.id for source in sources]
        with self._database.writing() as db:
            touch = "UPDATE conversations SET updated = ? WHERE id = ?"
            if not db.execute(touch, [_now(), id]).rowcount:
                raise _unknown(id)
            # A source may have been removed while the answer was being written.
            gone = any(not db.table("documents").count_where("id = ?", [i]) for i in ids)
            db.table("turns").insert(
                {
                    "conversation": id,
                    "question": storable(question),
                    "answer": _REMOVED if gone else json.dumps(dict(answer)),
                    "sources": [] if gone else ids,
                }
            )

    def set_documents(self, id: str, documents: Sequence[Document]) -> None:
        """From now on the chat is about `documents`, or about the whole library."""
        scope = json.dumps([document.id for document in documents])
        with self._database.writing() as db:
            db.execute("UPDATE conversations SET documents = ? WHERE id = ?", [scope, id])

    def get(self, id: str, *, brief: bool = False) -> Conversation:
        """If `brief`, each answer has no quotes and no record of every window."""
        answer = _BRIEF if brief else "answer"
        with self._database.reading() as query:
            rows = query("SELECT * FROM conversations WHERE id = ?", storable(id))
            if not rows:
                raise _unknown(id)
            turns = query(
                f"SELECT question, {answer} FROM turns WHERE conversation = ? ORDER BY id", id
            )
        return _conversation(rows[0], turns)

    def list(self) -> list[Conversation]:
        """Every chat, without its turns, the last one used first."""
        rows = self._database.query("SELECT * FROM conversations ORDER BY updated DESC, rowid DESC")
        return [_conversation(row, ()) for row in rows]

    def delete(self, id: str) -> None:
        self.get(id, brief=True)
        with self._database.writing() as db:
            db.execute("DELETE FROM conversations WHERE id = ?", [id])
            request_scrub(db)
        self._database.scrub()


def forget_quotes(db: sqlite_utils.Database, document: str) -> int:
    """Blank the answers that drew on a document, and return how many there were."""
    changed: int = db.execute(
        "UPDATE turns SET answer = ?, sources = '[]' "
        "WHERE ? IN (SELECT value FROM json_each(sources))",
        [_REMOVED, document],
    ).rowcount
    return changed


@contextmanager
def forgetting_words(db: sqlite_utils.Database, document: Document) -> Iterator[None]:
    """Around a document's deletion: strike from questions about it the words that only it held."""
    turns = db.execute(
        "SELECT id, conversation, question FROM turns "
        "WHERE sources = '[]' OR ? IN (SELECT value FROM json_each(sources))",
        [document.id],
    ).fetchall()
    words = {word for *_, question in turns for word in question.split()}
    spellings = {word: set(content_terms(word, document.language)) for word in words}
    before = _indexed(db, set().union(*spellings.values()))
    yield
    gone = before - _indexed(db, before)
    for id, conversation, question in turns:
        kept = [_STRUCK if spellings[word] & gone else word for word in question.split()]
        if kept != question.split():
            db.execute("UPDATE turns SET question = ? WHERE id = ?", [" ".join(kept), id])
            db.execute(  # A title is the start of the first question.
                "UPDATE conversations SET title = substr(?1, 1, length(title)) "
                "WHERE id = ?2 AND ?3 = (SELECT min(id) FROM turns WHERE conversation = ?2)",
                [" ".join(kept), conversation, id],
            )


def _indexed(db: sqlite_utils.Database, terms: set[str]) -> set[str]:
    holder = "SELECT 1 FROM windows_fts WHERE windows_fts MATCH ? LIMIT 1"
    return {t for t in terms if not is_prefix(t) and db.execute(holder, [f'"{t}"']).fetchone()}


def follow_edit(db: sqlite_utils.Database, old: str, new: str) -> None:
    """Let chats about a document go on with its new version."""
    db.execute("UPDATE conversations SET documents = replace(documents, ?, ?)", [old, new])


def _conversation(row: Row, turns: Sequence[Row]) -> Conversation:
    return Conversation(
        row["id"],
        row["title"],
        datetime.fromisoformat(row["updated"]),
        tuple(dict.fromkeys(json.loads(row["documents"]))),
        tuple(Turn(turn["question"], json.loads(turn["answer"])) for turn in turns),
    )


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def _unknown(id: str) -> UsageError:
    return UsageError(f"There is no saved chat {id!r}. Pick another, or start a new one.")

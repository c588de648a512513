"""Saved chats. They share the library's database, so a document and its quotes go together."""

from __future__ import annotations

import json
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from sqlite3 import Row
from typing import TYPE_CHECKING, Any

from fovea.errors import UsageError
from fovea.ingest.records import Document
from fovea.ingest.store.database import Database, request_scrub, storable
from fovea.ingest.store.turns import answer_in, new_turn

if TYPE_CHECKING:
    import sqlite_utils

_BRIEF = "json_remove(answer, '$.memory', '$.citations', '$.nearest', '$.logprobs')"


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
        with self._database.writing() as db:
            touch = "UPDATE conversations SET updated = ? WHERE id = ?"
            if not db.execute(touch, [_now(), id]).rowcount:
                raise _unknown(id)
            turn = {"conversation": id, "question": storable(question)}
            db.table("turns").insert(turn | new_turn(db, dict(answer), sources))

    def set_documents(self, id: str, documents: Sequence[Document]) -> None:
        """From now on the chat is about `documents`, or about the whole library."""
        scope = json.dumps([document.id for document in documents])
        with self._database.writing() as db:
            db.execute("UPDATE conversations SET documents = ? WHERE id = ?", [scope, id])

    def get(self, id: str, *, brief: bool = False) -> Conversation:
        """If `brief`, each answer has no quotes and no record of every window."""
        answer = f"{_BRIEF} AS answer, NULL AS windows" if brief else "answer, windows"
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
        try:
            self.get(id, brief=True)
            with self._database.writing() as db:
                db.execute("DELETE FROM conversations WHERE id = ?", [id])
                request_scrub(db)
        finally:  # An earlier attempt may have been cut off between the two.
            self._database.scrub()


def follow_edit(db: sqlite_utils.Database, old: str, new: str) -> None:
    """Let chats about a document go on with its new version."""
    db.execute("UPDATE conversations SET documents = replace(documents, ?, ?)", [old, new])


def _conversation(row: Row, turns: Sequence[Row]) -> Conversation:
    return Conversation(
        row["id"],
        row["title"],
        datetime.fromisoformat(row["updated"]),
        tuple(dict.fromkeys(json.loads(row["documents"]))),
        tuple(Turn(turn["question"], answer_in(turn)) for turn in turns),
    )


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def _unknown(id: str) -> UsageError:
    return UsageError(f"There is no saved chat {id!r}. Pick another, or start a new one.")

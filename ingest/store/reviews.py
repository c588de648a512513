"""Saved reviews. They share the library's database, so a document and its cells go together."""

from __future__ import annotations

import json
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain, count
from sqlite3 import Row
from typing import TYPE_CHECKING, Any

from fovea.errors import UsageError
from fovea.ingest.store.database import Database, Query, querying, request_scrub, storable

if TYPE_CHECKING:
    import sqlite_utils

Json = Mapping[str, Any]

TABLES = {  # each after those that it refers to
    "reviews": """
        id TEXT PRIMARY KEY,
        name TEXT NOT NULL UNIQUE,
        each INTEGER NOT NULL,
        options TEXT NOT NULL,  -- JSON
        updated TEXT NOT NULL,
        revision INTEGER NOT NULL,  -- counts the changes
        reshaped INTEGER NOT NULL  -- the last revision that did more than write cells
    """,
    "review_questions": """
        review TEXT NOT NULL REFERENCES reviews ON DELETE CASCADE,
        number INTEGER NOT NULL,
        reference TEXT NOT NULL,  -- the files that it names; empty for the review's own
        question TEXT NOT NULL,  -- JSON
        PRIMARY KEY (review, number)
    """,
    "review_files": """
        review TEXT NOT NULL REFERENCES reviews ON DELETE CASCADE,
        number INTEGER NOT NULL,
        reference TEXT NOT NULL,
        name TEXT NOT NULL,
        document TEXT REFERENCES documents ON DELETE CASCADE,
        error TEXT,  -- why there is no document
        PRIMARY KEY (review, number)
    """,
    "review_cells": """
        review TEXT NOT NULL REFERENCES reviews ON DELETE CASCADE,
        key TEXT NOT NULL,
        revision INTEGER NOT NULL,
        sources TEXT NOT NULL,  -- JSON: ids of the documents that take the cell along
        checked TEXT,  -- JSON: what a person made of it
        outcome TEXT,  -- JSON: what the model made of it, in brief
        answer BLOB,  -- and in full; last, so that reading the rest stays quick
        PRIMARY KEY (review, key)
    """,
    "question_lists": """
        name TEXT PRIMARY KEY,
        questions TEXT NOT NULL  -- JSON
    """,
}
JSON_COLUMNS = {  # for a repair to check
    table: re.findall(r"(\w+) TEXT.*-- JSON", columns) for table, columns in TABLES.items()
}
_CITING = "?1 IN (SELECT value FROM json_each(sources))"
_RESHAPE = "UPDATE reviews SET revision = revision + 1, reshaped = revision + 1"


def create_reviews(db: sqlite_utils.Database) -> None:
    """The migration that adds `TABLES`."""
    for table, columns in TABLES.items():
        db.execute(f"CREATE TABLE {table} ({columns})")
    db.execute("CREATE INDEX review_files_by_document ON review_files (document)")


def forget_cells(db: sqlite_utils.Database, document: str) -> None:
    """Before a document is deleted: delete its cells, and the questions that only it was asked."""
    _reshape_those_with(db, document)
    db.execute(f"DELETE FROM review_cells WHERE {_CITING}", [document])
    if db.execute("DELETE FROM review_files WHERE document = ?", [document]).rowcount:
        db.execute(
            "DELETE FROM review_questions WHERE reference != '' "
            "AND (review, reference) NOT IN (SELECT review, reference FROM review_files)"
        )


def follow_new_version(db: sqlite_utils.Database, old: str, new: str) -> None:
    """Before an edited document's old version is deleted: drop answers, and keep people's work."""
    _reshape_those_with(db, old)
    db.execute("UPDATE review_files SET document = ?2 WHERE document = ?1", [old, new])
    db.execute(
        "UPDATE review_cells SET outcome = NULL, answer = NULL, sources = replace(sources, ?1, ?2) "
        f"WHERE {_CITING}",
        [old, new],
    )


def _reshape_those_with(db: sqlite_utils.Database, document: str) -> None:
    holders = "SELECT review FROM review_files WHERE document = ?"
    db.execute(f"{_RESHAPE} WHERE id IN ({holders})", [document])


@dataclass(frozen=True, slots=True)
class File:
    """One of a review's files: a stored document's id, or else why there is none."""

    reference: str
    name: str
    document: str | None
    error: str | None


class Stored:
    """One review, as one transaction sees it."""

    def __init__(self, query: Query, id: str) -> None:
        rows = query("SELECT * FROM reviews WHERE id = ?", id)
        if not rows:
            raise UnknownReviewError("This review has been deleted. Open another, or start one.")
        self._query, self.id, self.head = query, id, rows[0]

    def questions(self) -> list[Row]:
        return self._query(
            "SELECT * FROM review_questions WHERE review = ? ORDER BY number", self.id
        )

    def files(self) -> list[Row]:
        """With the columns of each one's document, which are null if it has none."""
        return self._query(
            "SELECT reference, review_files.name AS file, error, documents.* FROM review_files "
            "LEFT JOIN documents ON id = document WHERE review = ? ORDER BY number",
            self.id,
        )

    def cells(self, brief: bool = False, since: int = -1) -> list[Row]:
        """Those that were written after a revision."""
        answer = "NULL AS answer" if brief else "answer"
        return self._query(
            f"SELECT key, checked, outcome, {answer} FROM review_cells "
            "WHERE review = ? AND revision > ?",
            self.id,
            since,
        )

    def cell(self, key: str) -> list[Row]:
        return self._query("SELECT * FROM review_cells WHERE review = ? AND key = ?", self.id, key)


class Editor(Stored):
    """One review, in a transaction that changes it."""

    def __init__(self, db: sqlite_utils.Database, id: str) -> None:
        db.execute(
            "UPDATE reviews SET revision = revision + 1, updated = ? WHERE id = ?", [_now(), id]
        )
        super().__init__(querying(db.conn), id)
        self._db = db

    def rename(self, name: str) -> None:
        if _folded(name) in _names(self._query, self.id):
            raise _taken(name)
        self._query("UPDATE reviews SET name = ? WHERE id = ?", name, self.id)
        self._query(f"{_RESHAPE} WHERE id = ?", self.id)

    def set_options(self, options: Json) -> None:
        self._query("UPDATE reviews SET options = ? WHERE id = ?", json.dumps(options), self.id)

    def lay_out(
        self, questions: Sequence[tuple[str, Json]], files: Sequence[File], each: bool
    ) -> None:
        """Replace the questions, each with its reference, and the files. Cells stay."""
        self._query(f"{_RESHAPE}, each = ? WHERE id = ?", each, self.id)
        self._query("DELETE FROM review_questions WHERE review = ?", self.id)
        self._query("DELETE FROM review_files WHERE review = ?", self.id)
        self._db.conn.executemany(
            "INSERT INTO review_questions VALUES (?, ?, ?, ?)",
            [(self.id, n, named, json.dumps(asked)) for n, (named, asked) in enumerate(questions)],
        )
        self._db.conn.executemany(
            "INSERT INTO review_files VALUES (?, ?, ?, ?, ?, ?)",
            [
                (self.id, number, file.reference, file.name, file.document, file.error)
                for number, file in enumerate(files)
                if file.document is None or self._holds([file.document])
            ],
        )

    def put_outcome(
        self, key: str, sources: Sequence[str], outcome: Json, answer: bytes | None
    ) -> None:
        self._put(key, sources, outcome=json.dumps(outcome), answer=answer)

    def put_check(self, key: str, sources: Sequence[str], check: Json | None) -> None:
        """`sources` count only for a cell that has no answer yet."""
        known = json.loads(rows[0]["sources"]) if (rows := self.cell(key)) else sources
        self._put(key, known, checked=check and json.dumps(check))

    def erase_cells(self, keys: Iterable[str], documents: Iterable[str]) -> None:
        """Those with these keys, and those that drew on these documents."""
        for id in documents:
            self._query(f"DELETE FROM review_cells WHERE {_CITING} AND review = ?2", id, self.id)
        self._db.conn.executemany(
            "DELETE FROM review_cells WHERE review = ? AND key = ?", [(self.id, k) for k in keys]
        )
        request_scrub(self._db)

    def _put(self, key: str, sources: Sequence[str], **columns: object) -> None:
        if self._holds(sources):  # One may have been removed while the answer was being written.
            row = {"review": self.id, "key": key, "revision": self.head["revision"], **columns}
            row["sources"] = json.dumps(list(sources))
            self._query(
                f"INSERT INTO review_cells ({', '.join(row)}) VALUES ({', '.join('?' * len(row))}) "
                f"ON CONFLICT DO UPDATE SET {', '.join(f'{c} = excluded.{c}' for c in row)}",
                *row.values(),
            )

    def _holds(self, documents: Sequence[str]) -> bool:
        return all(self._query("SELECT 1 FROM documents WHERE id = ?", id) for id in documents)


class UnknownReviewError(UsageError, LookupError):
    """The library holds no such review, cell or list of questions."""


class ReviewStore:
    """The saved reviews and question lists of one library."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def heads(self) -> list[Row]:
        """Every review's own row, the last one changed first."""
        return self._database.query("SELECT * FROM reviews ORDER BY updated DESC")

    def find(self, name_or_id: str) -> str | None:
        """A review's id. Letter case does not count."""
        wanted = _folded(name_or_id)
        found = (row["id"] for row in self.heads() if wanted in (row["id"], _folded(row["name"])))
        return next(found, None)

    @contextmanager
    def creating(self, name: str, exactly: bool) -> Iterator[Editor]:
        """A new review. Unless `exactly`, a name that is taken gets a number."""
        id = secrets.token_hex(6)
        with self._database.writing() as db:
            taken = _names(querying(db.conn), id)
            if exactly and _folded(name) in taken:
                raise _taken(name)
            candidates = chain([name], (f"{name} ({number})" for number in count(2)))
            free = next(each for each in candidates if _folded(each) not in taken)
            db.execute("INSERT INTO reviews VALUES (?, ?, 1, '{}', ?, 0, 0)", [id, free, _now()])
            yield Editor(db, id)

    @contextmanager
    def reading(self, id: str) -> Iterator[Stored]:
        with self._database.reading() as query:
            yield Stored(query, id)

    @contextmanager
    def editing(self, id: str) -> Iterator[Editor]:
        with self._database.writing() as db:
            yield Editor(db, id)

    def delete(self, id: str) -> None:
        with self._database.writing() as db:
            db.execute("DELETE FROM reviews WHERE id = ?", [id])
            request_scrub(db)
        self.scrub()

    def scrub(self) -> None:
        """Erase the traces of what was deleted."""
        self._database.scrub()

    def lists(self) -> dict[str, list[Json]]:
        rows = self._database.query("SELECT * FROM question_lists ORDER BY name COLLATE NOCASE")
        return {row["name"]: json.loads(row["questions"]) for row in rows}

    def put_list(self, name: str, questions: Sequence[Json]) -> None:
        with self._database.writing() as db:
            db.execute("REPLACE INTO question_lists VALUES (?, ?)", [name, json.dumps(questions)])

    def delete_list(self, name: str) -> None:
        with self._database.writing() as db:
            db.execute("DELETE FROM question_lists WHERE name = ?", [name])
            request_scrub(db)
        self.scrub()


def _names(query: Query, other_than: str) -> set[str]:
    return {_folded(row[0]) for row in query("SELECT name FROM reviews WHERE id != ?", other_than)}


def _folded(name: str) -> str:
    return storable(name).strip().casefold()


def _taken(name: str) -> UsageError:
    return UsageError(f"There is a review named {name!r} already. Choose another name.")


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")

"""The changes that put a document into the database or take it out, within a transaction."""

from __future__ import annotations

import hashlib
import json
import os
import unicodedata
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import chain, count
from pathlib import Path
from sqlite3 import Row
from typing import TYPE_CHECKING

from fovea.ingest import parsers
from fovea.ingest.records import Content, Document, Span, Status
from fovea.ingest.search.languages import detect
from fovea.ingest.search.terms import terms
from fovea.ingest.search.windows import cut
from fovea.ingest.store.conversations import follow_edit
from fovea.ingest.store.database import querying, request_scrub
from fovea.ingest.store.files import is_gone
from fovea.ingest.store.reviews import follow_new_version, forget_cells
from fovea.ingest.store.structure import pack
from fovea.ingest.store.turns import follow_rereading, forget_quotes, forgetting_words
from fovea.ingest.structure import Structure

if TYPE_CHECKING:
    import sqlite_utils


@dataclass(frozen=True, slots=True)
class Index:
    """A text's structure, windows and terms, worked out before the library is locked."""

    structure: Structure
    language: str
    stride: int
    windows: Sequence[Span]
    terms: Sequence[str]  # for each window, separated by spaces

    @classmethod
    def of(cls, content: Content, stride: int, windows: Sequence[Span] | None = None) -> Index:
        """Give the `windows` of a text that was cut before, since its memory depends on them."""
        text, structure = content.text, Structure(content.text, content.outline, content.pages)
        language, windows = detect(text), windows or cut(text, stride, structure)
        indexed = [" ".join(terms(structure.in_context(span), language)) for span in windows]
        return cls(structure, language, stride, windows, indexed)


class Catalog:
    """The documents, and the files that they came from, as one writer sees them."""

    def __init__(self, db: sqlite_utils.Database) -> None:
        self._db = db
        self._query = querying(db.conn)

    def get(self, id: str) -> Document | None:
        rows = self._query("SELECT * FROM documents WHERE id = ?", id)
        return as_document(rows[0]) if rows else None

    def document_at(self, path: Path) -> str | None:
        rows = self._query("SELECT document FROM files WHERE path = ?", os.fsencode(path))
        return rows[0]["document"] if rows else None

    def insert(self, id: str, content: Content, index: Index) -> None:
        """Store a document, for `track` or `keep` to name."""
        self._db.table("documents").insert(
            {"id": id, "name": id, "uploaded": False, **_facts(content), **_summary(index)}
        )
        self._insert_layout(id, content)
        self._insert_index(id, index)

    def revise(self, id: str, index: Index, content: Content | None) -> None:
        """Cut a document into other windows, and take its content if it was read again."""
        if content:
            self._query("DELETE FROM pages WHERE document = ?", id)
            self._query("DELETE FROM headings WHERE document = ?", id)
            self._db.table("documents").update(id, _facts(content))
            self._insert_layout(id, content)
            follow_rereading(self._db, id, content)
        self._query("DELETE FROM windows WHERE document = ?", id)
        self._db.table("documents").update(id, _summary(index))
        self._insert_index(id, index)

    def keep(self, id: str, name: str) -> Status:
        """Record that a document was uploaded as `name`, from a file that will not last."""
        self._query("UPDATE documents SET uploaded = 1 WHERE id = ?", id)
        if self._name(id) != id:
            return "copy"
        self._rename(id, Path(printable(name).replace("\\", "/")).name or "Untitled")
        return "added"

    def track(self, id: str, path: Path) -> Status:
        """Record that the file at `path` now holds this document."""
        old = self.document_at(path)
        if old == id:
            return "unchanged"
        is_new = self._name(id) == id
        others = self._paths(id)
        inherited = self.release(path, successor=id) if old else None
        self._db.table("files").insert({"path": os.fsencode(path), "document": id})
        # A copy whose original is gone was moved, and takes over from it.
        moved_from = [other for other in others if is_gone(other)]
        for other in moved_from:
            self._query("DELETE FROM files WHERE path = ?", os.fsencode(other))
        if is_new or (others and moved_from == others):
            self._rename(id, inherited or path.name, path.parent.name)
        return "updated" if old else "added" if is_new else "copy"

    def release(self, path: Path, successor: str | None = None) -> str | None:
        """Stop tracking a file, and delete its document unless something else holds it.

        Returns the name that this sets free, if any.
        """
        id = self.document_at(path)
        if id is None:
            return None
        name, paths = self._name(id), self._paths(id)
        self._query("DELETE FROM files WHERE path = ?", os.fsencode(path))
        if self._query("SELECT 1 FROM documents WHERE id = ? AND uploaded", id):
            return None
        if paths[0] != path:  # a document is named after its first file
            return None
        if successor:
            follow_new_version(self._db, id, successor)
        if len(paths) > 1:
            self._rename(id, paths[1].name, paths[1].parent.name, avoid=name if successor else "")
        else:
            self.delete(id)
        if successor:
            follow_edit(self._db, id, successor)
        return name

    def delete(self, id: str) -> int:
        """Delete a document, and return how many saved answers went with it."""
        forget_cells(self._db, id)
        if document := self.get(id):
            with forgetting_words(self._db, document):
                self._query("DELETE FROM documents WHERE id = ?", id)
        self._query("REPLACE INTO removals VALUES (?)", id)
        request_scrub(self._db)
        return forget_quotes(self._db, id)

    def _insert_layout(self, id: str, content: Content) -> None:
        self._db.table("pages").insert_all(
            {"document": id, **asdict(page)} for page in content.pages
        )
        self._db.table("headings").insert_all(
            {"document": id, "number": number, **asdict(heading)}
            for number, heading in enumerate(content.outline)
        )

    def _insert_index(self, id: str, index: Index) -> None:
        self._query("REPLACE INTO structures VALUES (?, ?)", id, pack(index.structure.parts))
        self._db.table("windows").insert_all(
            {
                "document": id,
                "number": number,
                "start": window.start,
                "end": window.end,
                "text": index.structure.text[window.start : window.end],
                "terms": index.terms[number],
            }
            for number, window in enumerate(index.windows)
        )

    def _paths(self, id: str) -> list[Path]:
        rows = self._query("SELECT path FROM files WHERE document = ? ORDER BY rowid", id)
        return [Path(os.fsdecode(row["path"])) for row in rows]

    def _name(self, id: str) -> str:
        return str(self._query("SELECT name FROM documents WHERE id = ?", id)[0]["name"])

    def _rename(self, id: str, name: str, folder: str = "", avoid: str = "") -> None:
        """Take the first free one of "a.pdf", "a (folder).pdf", "a (2).pdf" and so on."""
        stem, suffix = Path(name).stem, Path(name).suffix
        marks = chain([folder] if folder else [], count(2))
        for candidate in map(printable, chain([name], (f"{stem} ({m}){suffix}" for m in marks))):
            taken = self._query("SELECT 1 FROM documents WHERE name = ? AND id != ?", candidate, id)
            if not taken and candidate != avoid:
                self._query("UPDATE documents SET name = ? WHERE id = ?", candidate, id)
                return


def as_document(row: Row) -> Document:
    return Document(
        row["id"],
        row["name"],
        row["format"],
        row["pages"],
        row["windows"],
        row["characters"],
        tuple(json.loads(row["warnings"])),
        row["language"],
        row["parser"] < parsers.VERSION,
    )


def checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def printable(name: str) -> str:
    """A name as it would be typed: composed, on one line, without undecodable bytes."""
    characters = unicodedata.normalize("NFC", name.strip())
    return "".join("_" if unicodedata.category(c) in ("Cc", "Cs") else c for c in characters)


def _facts(content: Content) -> dict[str, int | str]:
    return {
        "format": content.format,
        "pages": len(content.pages),
        "characters": len(content.text),
        "warnings": json.dumps(content.warnings),
        "checksum": checksum(content.text),
        "parser": parsers.VERSION,
    }


def _summary(index: Index) -> dict[str, int | str]:
    return {
        "language": index.language,
        "stride": index.stride,
        "windows": len(index.windows),
        "terms": sum(window.count(" ") + 1 for window in index.terms),
    }

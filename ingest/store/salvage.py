"""Build a new database from what can be read of a damaged one, and from the original files."""

import json
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from fovea.errors import DocumentError, LibraryError
from fovea.ingest import parsers
from fovea.ingest.limits import Limits
from fovea.ingest.records import Content, Heading, Page
from fovea.ingest.search.windows import DEFAULT_STRIDE
from fovea.ingest.store import reviews
from fovea.ingest.store.catalog import Catalog, Index, checksum
from fovea.ingest.store.conversations import forget_quotes
from fovea.ingest.store.database import Database
from fovea.ingest.store.files import holding
from fovea.ingest.store.folders import DAMAGED, Folders
from fovea.progress import OnProgress, Progress

Rows = list[dict[str, Any]]
_JSON = {"conversations": {"documents"}, "turns": {"answer", "sources"}, **reviews.JSON_COLUMNS}


class _Wreck:
    """A damaged database, read as far as it goes."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.unreadable = False  # whether any read has failed
        connection.row_factory = sqlite3.Row
        with suppress(sqlite3.DatabaseError):
            connection.execute("PRAGMA writable_schema = ON")  # lets a truncated file be read

    def rows(self, table: str, **where: str) -> Rows:
        condition = " AND ".join(f"{column} = :{column}" for column in where) or "1"
        found: Rows = []
        for way in ("", "NOT INDEXED"):  # the damage may lie in an index alone
            found = []
            with suppress(sqlite3.DatabaseError, UnicodeError):
                sql = f"SELECT * FROM {table} {way} WHERE {condition}"
                found.extend(map(dict, self._connection.execute(sql, where)))
                return found
        self.unreadable = True
        return found

    def content(self, document: dict[str, Any]) -> Content | None:
        """A document's content, if it is all there."""
        windows, pages, headings = (
            self.rows(table, document=document["id"]) for table in ("windows", "pages", "headings")
        )
        with suppress(TypeError, ValueError):  # a damaged cell may hold anything
            text = "".join(row["text"] for row in sorted(windows, key=lambda row: row["number"]))
            if checksum(text) == document["checksum"] and len(pages) == document["pages"]:
                return Content(
                    document["format"],
                    text,
                    tuple(
                        Page(r["page"], r["label"], r["start"], r["end"], r["ocr"]) for r in pages
                    ),
                    tuple(Heading(r["title"], r["level"], r["page"]) for r in headings),
                    tuple(json.loads(document["warnings"])),
                )
        return None


def rebuild(database: Database, limits: Limits, progress: OnProgress) -> list[str]:
    """Replace the database, and return the names of the documents that could not be saved.

    If anything may have been lost, the damaged file is kept in a folder of its own.
    """
    folders = Folders(database)
    before = database.path.stat().st_mtime_ns
    shutil.rmtree(folders.scaffold, ignore_errors=True)
    fresh = Database(folders.scaffold)
    with closing(sqlite3.connect(database.path)) as connection:
        wreck = _Wreck(connection)
        rows = {str(row["id"]): row for row in wreck.rows("documents")}
        ids = [*rows, *(folder.name for folder in folders.all() if wreck.unreadable)]
        ids = list(dict.fromkeys(ids))
        lost = {}
        for done, id in enumerate(ids):
            progress(Progress("Rebuilding the library", done, len(ids)))
            if not _save_document(wreck, fresh, id, rows.get(id), folders, limits):
                lost[id] = str(rows[id]["name"]) if id in rows else id
        _save_chats(wreck, fresh, list(lost))
    if database.path.stat().st_mtime_ns != before:
        raise LibraryError(
            "The library changed during the repair. Stop other Foveas and try again."
        )
    if lost or wreck.unreadable:
        kept = Path(tempfile.mkdtemp(prefix=DAMAGED, dir=database.folder))
        shutil.copy(database.path, kept)
        for folder in folders.all():
            if folder.name in lost:
                folder.rename(kept / folder.name)
    # The old file's journal, if a kill left one, must never be played into the new file.
    Path(f"{database.path}-journal").unlink(missing_ok=True)
    fresh.path.replace(database.path)
    folders.scaffold.rmdir()
    return list(lost.values())


def _save_document(
    wreck: _Wreck,
    fresh: Database,
    id: str,
    row: dict[str, Any] | None,
    folders: Folders,
    limits: Limits,
) -> bool:
    files = [file for file in wreck.rows("files", document=id) if isinstance(file["path"], bytes)]
    paths = [Path(os.fsdecode(file["path"])) for file in files]
    originals = holding(id, [folders.source(id), *paths])
    content = (wreck.content(row) if row else None) or next(_contents(originals, limits), None)
    if content is None:
        return False
    stride = row["stride"] if row else DEFAULT_STRIDE
    name = row["name"] if row else paths[0].name if paths else f"recovered-{id}.{content.format}"
    index = Index.of(content.text, stride)
    with fresh.writing() as db:
        catalog = Catalog(db)
        catalog.insert(id, content, index)
        catalog.keep(id, str(name))
        db.table("documents").update(id, {"uploaded": bool(not files or (row and row["uploaded"]))})
        db.table("files").insert_all(files, ignore=True)
    return True


def _contents(paths: Iterator[Path], limits: Limits) -> Iterator[Content]:
    for path in paths:
        with suppress(DocumentError):
            yield parsers.read(path, limits=limits)


def _save_chats(wreck: _Wreck, fresh: Database, lost: list[str]) -> None:
    with fresh.writing() as db:
        for table in _JSON:
            for row in wreck.rows(table):
                try:
                    for column in _JSON[table]:
                        json.loads(row[column] or "null")
                    db.table(table).insert(row)
                except (sqlite3.IntegrityError, TypeError, ValueError):
                    wreck.unreadable = True
        for id in lost:
            forget_quotes(db, id)
            reviews.forget_cells(db, id)

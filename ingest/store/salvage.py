"""Build a new database from what can be read of a damaged one, and from the original files."""

import json
import os
import shutil
import sqlite3
import tempfile
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fovea.errors import DocumentError, LibraryError
from fovea.ingest import parsers
from fovea.ingest.limits import Limits
from fovea.ingest.records import Content, safely_worded
from fovea.ingest.search.windows import DEFAULT_STRIDE
from fovea.ingest.store import reviews, turns
from fovea.ingest.store.catalog import Catalog, Index
from fovea.ingest.store.database import Database
from fovea.ingest.store.files import holding
from fovea.ingest.store.folders import DAMAGED, Folders
from fovea.ingest.store.originals import Folder, Label, folders_in
from fovea.ingest.store.wreck import Wreck, open_wreck
from fovea.progress import OnProgress, Progress

# Every other table is carried over row by row.
_REBUILT = {
    *("documents", "files", "pages", "headings", "structures"),
    *("windows", "vocabulary", "unscrubbed"),
}
JSON_COLUMNS = {
    "conversations": ["documents"],
    "turns": ["sources", "mentions"],
    **reviews.JSON_COLUMNS,
}
UNREADABLE = (AttributeError, LookupError, TypeError, ValueError, zlib.error)  # from a damaged cell


@dataclass(frozen=True, slots=True)
class Salvage:
    saved: int  # documents
    lost: list[str]  # the names of those that the old database listed


def rebuild(database: Database, limits: Limits, progress: OnProgress) -> Salvage:
    """Replace the database. If anything may have been lost, the damaged file is set aside."""
    folders, before = Folders(database), _stamp(database.path)
    folders.clear_scaffold()
    if folders.scaffold.exists():
        raise LibraryError(f"{folders.scaffold} is in the way of the repair. Rename it.")
    fresh = Database(folders.scaffold)
    with fresh.writing() as db:
        tables = [name for name in db.table_names() if _is_carried(name)]
    with open_wreck(database.path, fresh.path) as wreck:
        rows = {str(row["id"]): row for row in wreck.rows("documents")}
        removals = [] if wreck.predates("removals") else wreck.rows("removals")
        unlisted = {folder.id for folder in folders_in(database.folder) if folder.is_in_use()}
        unlisted -= {*rows, *(row["document"] for row in removals)}
        ids, missing = [*rows, *sorted(unlisted)], []
        for done, id in enumerate(ids):
            progress(Progress("Rebuilding the library", done, len(ids)))
            if not _save_document(wreck, fresh, folders.of(id), rows.get(id), limits):
                missing.append(id)
        _carry_over(wreck, fresh, tables, missing)
    if _stamp(database.path) != before:
        raise LibraryError(
            "The library changed during the repair. Stop other Foveas and try again."
        )
    lost = {id: str(rows[id]["name"]) for id in missing if id in rows}
    if (lost or wreck.unreadable) and before[0]:
        kept = Path(tempfile.mkdtemp(prefix=DAMAGED, dir=database.folder))
        shutil.copy(database.path, kept)
        for folder in folders_in(database.folder):
            if folder.id in lost:
                folder.path.rename(kept / folder.id)
    # The old file's journal, if a kill left one, must never be played into the new file.
    Path(f"{database.path}-journal").unlink(missing_ok=True)
    fresh.path.replace(database.path)
    folders.clear_scaffold()
    return Salvage(len(ids) - len(missing), list(lost.values()))


def restore(database: Database, folder: Folder, limits: Limits, label: Label | None) -> bool:
    """Put a document back from its copy or a tracked file, and tell whether one was readable."""
    paths = [folder.copy(), *map(Path, label.paths if label else ())]
    for path in holding(folder.id, filter(None, paths)):
        with suppress(DocumentError):
            content = parsers.read(path, limits=limits)
            label = label or Label(f"recovered-{folder.id}{path.suffix}", [], True, DEFAULT_STRIDE)
            _insert(database, folder.id, label, content, Index.of(content, label.stride))
            return True
    return False


def check_row(table: str, row: dict[str, Any]) -> None:
    """Raise one of `UNREADABLE` if a row's values cannot be decoded."""
    for column in JSON_COLUMNS.get(table, ()):
        json.loads(row[column] or "null")
    if table == "turns":
        turns.answer_in(row)


def _is_carried(table: str) -> bool:
    return table not in _REBUILT and not table.startswith(("_sqlite", "sqlite_", "windows_fts"))


def _save_document(
    wreck: Wreck, fresh: Database, folder: Folder, row: dict[str, Any] | None, limits: Limits
) -> bool:
    tracked = [file["path"] for file in wreck.rows("files", document=folder.id)]
    paths, label = [os.fsdecode(p) for p in tracked if isinstance(p, bytes)], folder.label()
    if row:
        stride = row["stride"] if isinstance(row["stride"], int) else DEFAULT_STRIDE
        paths = paths or (label.paths if label and wreck.unreadable else [])
        label = Label(str(row["name"]), paths, bool(row["uploaded"]), stride)
        if found := wreck.content(row):
            content, windows = found
            content = replace(content, warnings=tuple(map(safely_worded, content.warnings)))
            index = Index.of(content, stride, windows)
            _insert(fresh, folder.id, label, content, index, parser=row.get("parser", 1))
            return True
    elif paths and not label:
        label = Label(Path(paths[0]).name, paths, False, DEFAULT_STRIDE)
    return restore(fresh, folder, limits, label)


def _insert(
    database: Database, id: str, label: Label, content: Content, index: Index, **columns: object
) -> None:
    with database.writing() as db:
        catalog = Catalog(db)
        if catalog.get(id):  # Another process has just added it.
            return
        catalog.insert(id, content, index)
        catalog.keep(id, label.name)
        files = db.table("files")
        files.insert_all(
            ({"path": os.fsencode(p), "document": id} for p in label.paths), ignore=True
        )
        uploaded = label.uploaded or not files.count_where("document = ?", [id])
        db.table("documents").update(id, {"uploaded": uploaded, **columns})


def _carry_over(wreck: Wreck, fresh: Database, tables: Sequence[str], lost: Sequence[str]) -> None:
    """`tables` are in the order of their making, so each follows those that it refers to."""
    with fresh.writing() as db:
        names = dict(db.execute("SELECT id, name FROM documents").fetchall())
        for table in (table for table in tables if not wreck.predates(table)):
            for row in wreck.rows(table):
                try:
                    if table == "turns" and "mentions" not in row:
                        row |= turns.upgraded(row, names)
                    check_row(table, row)
                    db.table(table).insert(row)
                except (sqlite3.IntegrityError, *UNREADABLE):
                    wreck.unreadable = True
        for id in lost:
            turns.forget_quotes(db, id)
            reviews.forget_cells(db, id)


def _stamp(path: Path) -> tuple[int, int]:
    """A file's size and the time of its last change."""
    with suppress(FileNotFoundError):
        return path.stat().st_size, path.stat().st_mtime_ns
    return 0, 0

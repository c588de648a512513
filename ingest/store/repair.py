"""Check everything that a library stores, and mend what can be mended."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from fovea.ingest.limits import Limits
from fovea.ingest.records import Finding
from fovea.ingest.store.catalog import as_document, checksum, stored_text
from fovea.ingest.store.database import DamagedLibraryError, Database, Query
from fovea.ingest.store.files import File, holding
from fovea.ingest.store.folders import DAMAGED, Folders
from fovea.ingest.store.salvage import rebuild
from fovea.progress import OnProgress, Progress


def repair(database: Database, limits: Limits, progress: OnProgress) -> Iterator[Finding]:
    """Yield each fault, once it has been dealt with."""
    folders = Folders(database)
    if not _is_sound(database, progress):
        with database.explained():
            lost = rebuild(database, limits, progress)
        yield Finding("The database or its search index was damaged, and was rebuilt.", True)
        for name in lost:
            yield Finding(f"{name} could not be recovered. Add its file again.", False)
    with database.reading() as query:
        untidy = folders.leftovers(query) or query("SELECT 1 FROM unscrubbed")
    if untidy:
        folders.tidy()
        yield Finding("Interrupted work had left data behind, which was erased.", True)
    for id, name in database.query("SELECT id, name FROM documents WHERE format = 'pdf'"):
        if finding := _mend_source(database, folders, id, name, limits):
            yield finding
    for kept in sorted(database.folder.glob(f"{DAMAGED}*/{database.path.name}")):
        yield Finding(
            f"{kept.parent} keeps the damaged database, with text that `fovea remove` does not "
            "erase. Delete that folder if you miss no document or chat.",
            False,
        )


def _is_sound(database: Database, progress: OnProgress) -> bool:
    try:
        verdicts = [row[0] for row in database.query("PRAGMA integrity_check")]
        if not verdicts:  # the library has not been created
            return True
        if verdicts != ["ok"] or database.query("PRAGMA foreign_key_check"):
            return False
        ids = database.query("SELECT id FROM documents")
        for done, (id,) in enumerate(ids):
            progress(Progress("Checking the library", done, len(ids)))
            with database.reading() as query:
                if not _is_whole(query, id):
                    return False
        for values in database.query(
            "SELECT answer, sources FROM turns UNION ALL SELECT documents, '[]' FROM conversations"
        ):
            for value in values:
                json.loads(value)
        with database.writing() as db:  # FTS5 spells its check as an insertion
            db.execute("INSERT INTO windows_fts (windows_fts, rank) VALUES ('integrity-check', 1)")
    except (DamagedLibraryError, TypeError, ValueError):  # a damaged cell may hold anything
        return False
    return True


def _is_whole(query: Query, id: str) -> bool:
    return all(
        checksum(stored_text(query, id)) == row["checksum"]
        and query("SELECT count(*) FROM pages WHERE document = ?", id)[0][0]
        == as_document(row).pages
        for row in query("SELECT * FROM documents WHERE id = ?", id)  # none if just removed
    )


def _mend_source(
    database: Database, folders: Folders, id: str, name: str, limits: Limits
) -> Finding | None:
    copy = folders.source(id)
    tracked = database.query("SELECT path FROM files WHERE document = ?", id)
    paths = [copy, *(Path(os.fsdecode(row["path"])) for row in tracked)]
    intact = next(holding(id, paths), None)
    if intact == copy:
        return None
    fault = f"The copy of {name} that shows its pages was missing or damaged"
    with database.writing():
        copy.unlink(missing_ok=True)
        if intact is None:
            return Finding(f"{fault}. Its text is safe. Add the file again to restore it.", False)
        folders.keep_source(File.inspect(intact, limits))
    return Finding(f"{fault}, and was restored.", True)

"""Check everything that a library stores, and mend what can be mended."""

from collections.abc import Iterator
from pathlib import Path

from fovea.ingest.limits import Limits
from fovea.ingest.records import Document, Finding
from fovea.ingest.store.catalog import as_document, checksum
from fovea.ingest.store.database import (
    DamagedLibraryError,
    Database,
    LostDatabaseError,
    Query,
    querying,
)
from fovea.ingest.store.files import File, holding
from fovea.ingest.store.folders import DAMAGED, Folders, label_of
from fovea.ingest.store.intake import needs_copy
from fovea.ingest.store.salvage import JSON_COLUMNS, UNREADABLE, check_row, rebuild, restore
from fovea.ingest.store.text import stored_text
from fovea.progress import OnProgress, Progress


def repair(database: Database, limits: Limits, progress: OnProgress) -> Iterator[Finding]:
    """Yield each fault, once it has been dealt with."""
    folders = Folders(database)
    with database.explained():
        yield from _mend_database(database, limits, progress)
        with database.reading() as query:
            untidy = folders.is_untidy(query) or query("SELECT 1 FROM unscrubbed")
        folders.tidy()
        folders.clear_scaffold()  # A kill may have left it empty.
        if folders.sweep() or untidy:
            yield Finding("Interrupted work had left data behind, which was erased.", True)
        yield from _restore_strays(database, folders, limits)
        for row in database.query("SELECT * FROM documents"):
            yield from _mend_folder(database, folders, as_document(row), limits)
    for kept in sorted(database.folder.glob(f"{DAMAGED}*/{database.path.name}")):
        yield Finding(
            f"{kept.parent} keeps the damaged database, with text that `fovea remove` does not "
            "erase. Delete that folder if you miss no document or chat.",
            False,
        )


def _mend_database(database: Database, limits: Limits, progress: OnProgress) -> Iterator[Finding]:
    try:
        if _is_sound(database, progress):
            return
    except LostDatabaseError:
        saved = rebuild(database, limits, progress).saved
        yield Finding(
            f"The database was missing or empty. It was rebuilt from the library's copies and "
            f"your files (documents: {saved:,}). Saved chats and reviews were kept only in it.",
            True,
        )
        return
    except (DamagedLibraryError, *UNREADABLE):
        pass
    lost = rebuild(database, limits, progress).lost
    yield Finding("The database or its search index was damaged, and was rebuilt.", True)
    for name in lost:
        yield Finding(f"{name} could not be recovered. Add its file again.", False)


def _is_sound(database: Database, progress: OnProgress) -> bool:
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
    for table in JSON_COLUMNS:
        for row in database.query(f"SELECT * FROM {table}"):
            check_row(table, dict(row))
    with database.writing() as db:  # FTS5 spells its check as an insertion
        db.execute("INSERT INTO windows_fts (windows_fts, rank) VALUES ('integrity-check', 1)")
    return True


def _is_whole(query: Query, id: str) -> bool:
    return all(
        checksum(stored_text(query, id)) == row["checksum"]
        and query("SELECT count(*) FROM pages WHERE document = ?", id)[0][0]
        == as_document(row).pages
        for row in query("SELECT * FROM documents WHERE id = ?", id)  # none if just removed
    )


def _restore_strays(database: Database, folders: Folders, limits: Limits) -> Iterator[Finding]:
    with database.reading() as query:
        strays = folders.strays(query)
    for folder in strays:
        label, copy = folder.label(), folder.copy()
        name = label.name if label else "A document"
        if restore(database, folder, limits, label):
            yield Finding(f"{name} was missing from the database, and was put back.", True)
            continue
        remedy = f"Add {copy}, with its password if it has one" if copy else "Add its file again"
        yield Finding(
            f"{name} is missing from the database, and cannot be read from {folder.path}, which "
            f"keeps its memory. {remedy}, or delete that folder.",
            False,
        )


def _mend_folder(
    database: Database, folders: Folders, document: Document, limits: Limits
) -> Iterator[Finding]:
    folder = folders.of(document.id)
    with database.reading() as query:
        label = label_of(query, document.id)
    if label is None:  # It has just been removed.
        return
    if label != folder.label():
        with database.writing() as db:
            folders.label(querying(db.conn), document.id)
    copy = folder.copy()
    if not copy and not needs_copy(document.format, label.uploaded):
        return
    intact = next(holding(document.id, filter(None, [copy, *map(Path, label.paths)])), None)
    never_kept = document.outdated and document.format != "pdf"  # by format 1
    if (copy and intact == copy) or (never_kept and not copy and not intact):
        return
    fault = f"The copy of {document.name} was missing or damaged"
    with database.writing():
        if copy and not intact:  # It must not pass for the original, but may be all that is left.
            copy.replace(copy.with_stem("damaged"))
        elif intact:
            if copy:
                copy.unlink()
            folder.keep_copy(File.inspect(intact, limits), document.format)
    if intact:
        yield Finding(f"{fault}, and was restored.", True)
    else:
        yield Finding(f"{fault}. Its text is safe. Add the file again to restore it.", False)

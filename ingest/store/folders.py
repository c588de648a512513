"""Keeping the documents' folders in step with the database.

A folder is filled before its document's rows are committed and erased after they are gone, always
under the database's write lock. It is erased only on a record: a row in `removals`, or the marker
of an addition that never finished. A folder that the database merely does not list is a stray. It
may hold the only copy of a file, and a repair puts it back in the library.
"""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from fovea.errors import LibraryError
from fovea.ingest.store.database import Database, Query, querying
from fovea.ingest.store.originals import Folder, Label, folder_in, folders_in
from fovea.paths import DOCUMENT_ID, entries

DAMAGED = "damaged-"  # begins the name of a folder that keeps what a repair could not read
_MARKER = re.compile(rf"{DOCUMENT_ID.pattern}\.adding")
_SCAFFOLDING = re.compile(r"(library|wreck)\.db(-journal)?")
_PARTIAL = re.compile(r"(source|label)\.partial")
_SWEEPS = 20


class Folders:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.scaffold = database.folder / "library.new"  # where a repair builds the new database

    def of(self, id: str) -> Folder:
        return folder_in(self._database.folder, id)

    def begin(self, id: str) -> Folder:
        """Make a folder for a document that is not yet committed."""
        folder = self.of(id)
        if not folder.path.exists():
            folder.path.parent.mkdir(mode=0o700, exist_ok=True)
            folder.marker.touch(mode=0o600)
        return folder

    def label(self, query: Query, id: str) -> None:
        """Bring a document's label up to date, and make its folder if that is missing."""
        if label := label_of(query, id):
            self.of(id).make()
            self.of(id).write_label(label)

    def restore(self, id: str) -> None:
        """Make a listed document's folder again. Whoever writes there finds out if this failed."""
        with suppress(LibraryError):
            if self._database.query("SELECT 1 FROM documents WHERE id = ?", id):
                with self._database.writing() as db:
                    self.label(querying(db.conn), id)

    def strays(self, query: Query) -> list[Folder]:
        listed = query("SELECT id FROM documents UNION SELECT document FROM removals")
        ids = {id for (id,) in listed}
        return [f for f in folders_in(self._database.folder) if f.id not in ids and f.is_in_use()]

    def is_untidy(self, query: Query) -> bool:
        return bool(self._doomed(query) or self._scaffolding())

    def tidy(self) -> None:
        """Erase what deleted documents, and interrupted work, have left behind."""
        with self._database.reading() as query:
            untidy = self.is_untidy(query)
        if untidy:
            with self._database.writing() as db:
                query = querying(db.conn)
                for folder in map(self.of, self._doomed(query)):
                    if not query("SELECT 1 FROM documents WHERE id = ?", folder.id):
                        _erase(folder.path)
                    folder.marker.unlink(missing_ok=True)
                query("DELETE FROM removals WHERE true")  # Without a condition, it always writes.
                self.clear_scaffold()
        self._database.scrub()

    def sweep(self) -> bool:
        """Delete half-written copies and labels, and tell whether there were any."""
        folders = folders_in(self._database.folder)
        halves = [Path(entry) for folder in folders for entry in entries(folder.path, _PARTIAL)]
        if halves:
            with self._database.writing():
                for path in halves:
                    path.unlink(missing_ok=True)
                    with suppress(OSError):
                        path.parent.rmdir()
        return bool(halves)

    def clear_scaffold(self) -> None:
        for path in self._scaffolding():
            path.unlink()
        with suppress(OSError):
            self.scaffold.rmdir()

    def _doomed(self, query: Query) -> set[str]:
        markers = entries((self._database.folder / "documents").resolve(), _MARKER)
        removed = (str(id) for (id,) in query("SELECT document FROM removals"))
        return {Path(marker).stem for marker in markers} | {*filter(DOCUMENT_ID.fullmatch, removed)}

    def _scaffolding(self) -> list[Path]:
        """The files of an unfinished repair. A folder with anything else in it is the user's."""
        found = entries(self.scaffold, re.compile(".*", re.DOTALL))
        return [*map(Path, found)] if all(_SCAFFOLDING.fullmatch(e.name) for e in found) else []


def label_of(query: Query, id: str) -> Label | None:
    rows = query("SELECT path FROM files WHERE document = ? ORDER BY rowid", id)
    paths = [os.fsdecode(path) for (path,) in rows]
    for name, uploaded, stride in query(
        "SELECT name, uploaded, stride FROM documents WHERE id = ?", id
    ):
        return Label(name, paths, bool(uploaded), stride)
    return None


def _erase(folder: Path) -> None:
    """A process that is condensing may slip files in, until the folder itself is gone."""
    if folder.is_symlink():
        folder.unlink()
    for _ in range(_SWEEPS):
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            return
    shutil.rmtree(folder)  # to raise the cause

"""Each document's own folder, for its copy of a PDF and for files derived from its text.

The database decides what exists. A folder is filled before its document's rows are committed and
deleted after they are gone, always under the database's write lock. So any folder that a writer
finds without a document is a leftover, wherever a process was killed.
"""

import os
import re
import shutil
from pathlib import Path

from fovea.ingest.store.database import Database, Query, querying
from fovea.ingest.store.files import ID_LENGTH, File

DAMAGED = "damaged-"  # begins the name of a folder that keeps what a repair could not read
_ID = re.compile(f"[0-9a-f]{{{ID_LENGTH}}}")
_SWEEPS = 20


class Folders:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._root = database.folder / "documents"
        self.scaffold = database.folder / "library.new"  # where a repair builds the new database

    def of(self, id: str) -> Path:
        return self._root / id

    def source(self, id: str) -> Path:
        return self.of(id) / "source.pdf"

    def all(self) -> list[Path]:
        # The library may share its folder with the user's own files, which are never touched.
        return sorted(path for path in self._root.glob("*") if _ID.fullmatch(path.name))

    def keep_source(self, file: File) -> None:
        partial = self.source(file.id).with_suffix(".partial")
        partial.parent.mkdir(parents=True, exist_ok=True)
        with file.path.open("rb") as original, partial.open("wb") as copy:
            shutil.copyfileobj(original, copy)
            copy.flush()
            os.fsync(copy.fileno())
        file.check_unchanged()
        partial.replace(self.source(file.id))

    def drop_derived(self, id: str) -> None:
        """Delete what can be computed again, which is everything in subfolders."""
        for derived in self.of(id).glob("*/"):
            shutil.rmtree(derived, ignore_errors=True)

    def leftovers(self, query: Query) -> list[Path]:
        ids = {row["id"] for row in query("SELECT id FROM documents")}
        orphans = [folder for folder in self.all() if folder.name not in ids]
        return [*orphans, self.scaffold] if self.scaffold.exists() else orphans

    def tidy(self) -> None:
        """Erase what deleted documents, and interrupted work, have left behind."""
        with self._database.reading() as query:
            untidy = self.leftovers(query)
        if untidy:
            with self._database.writing() as db:
                for folder in self.leftovers(querying(db.conn)):
                    _erase(folder)
        self._database.scrub()


def _erase(folder: Path) -> None:
    """A process that is condensing may slip files in, until the folder itself is gone."""
    for _ in range(_SWEEPS):
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            return
    shutil.rmtree(folder)  # to raise the cause

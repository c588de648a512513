"""Adding and removing, in an order that leaves each document whole or absent after a kill.

The database decides what exists. A document's folder is filled before its rows are committed and
deleted after they are gone, always under the database's write lock, so any folder that a writer
finds without a document is a leftover.
"""

import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fovea.errors import DocumentError, UnknownDocumentError, UsageError
from fovea.ingest import readers
from fovea.ingest.catalog import Catalog, Index, as_document
from fovea.ingest.database import Database, Query, querying
from fovea.ingest.files import ID_LENGTH, File, is_gone, locate
from fovea.ingest.limits import Limits
from fovea.ingest.records import Content, Document, Outcome
from fovea.ingest.windows import DEFAULT_STRIDE
from fovea.progress import OnProgress

SOURCE = "source.pdf"
_SHORTEST_STRIDE, _LONGEST_STRIDE = 16, 1_000_000


@dataclass(frozen=True, slots=True)
class Options:
    """How to read files."""

    stride: int | None
    password: str | None
    progress: OnProgress

    def __post_init__(self) -> None:
        if self.stride is not None and not _SHORTEST_STRIDE <= self.stride <= _LONGEST_STRIDE:
            raise UsageError(
                f"The stride is {self.stride:,} bytes. Choose one from {_SHORTEST_STRIDE} to "
                f"{_LONGEST_STRIDE:,}; the default is {DEFAULT_STRIDE:,}."
            )


class Intake:
    """Everything that changes which documents a library holds. Call `tidy` afterwards."""

    def __init__(self, database: Database, limits: Limits) -> None:
        self._database = database
        self._limits = limits
        self._folders = database.folder / "documents"

    def folder_of(self, id: str) -> Path:
        return self._folders / id

    def add(self, path: Path, options: Options, name: str | None = None) -> Outcome:
        file = File.inspect(path, self._limits)
        with self._database.reading() as query:
            known = query("SELECT * FROM documents WHERE id = ?", file.id)
            recut = bool(known) and options.stride not in (None, known[0]["stride"])
            if known and not recut and self._is_recorded(query, file, name):
                return Outcome(path, "unchanged", as_document(known[0]))
            text = stored_text(query, file.id) if recut else None
        content = None if known else self._read(path, options, name)
        text = content.text if content else text
        index = None if text is None else Index.of(text, options.stride or DEFAULT_STRIDE)
        # Nothing is written if another process removed the document since it was looked up.
        return self._write(file, name, content, index) or self.add(path, options, name)

    def prune(self, root: Path) -> Iterator[Outcome]:
        """Forget the tracked files at or below `root` that are gone."""
        for row in self._database.query("SELECT path, document FROM files ORDER BY path"):
            path = Path(os.fsdecode(row["path"]))
            if path.is_relative_to(root) and is_gone(path):
                with self._database.writing() as db:
                    catalog = Catalog(db)
                    document = catalog.get(row["document"])
                    catalog.release(path)
                    deleted = document and not catalog.get(document.id)
                if deleted:
                    yield Outcome(path, "removed", document)

    def remove(self, document: Document) -> int:
        if not self._database.query("SELECT 1 FROM documents WHERE id = ?", document.id):
            raise no_longer_stored(document)
        with self._database.writing() as db:
            # Memory goes first: on a full disk, that makes room for the transaction's journal.
            for derived in self.folder_of(document.id).glob("*/"):
                shutil.rmtree(derived, ignore_errors=True)
            return Catalog(db).delete(document.id)

    def leftovers(self, query: Query) -> list[Path]:
        ids = {row["id"] for row in query("SELECT id FROM documents")}
        folders = self._folders.iterdir() if self._folders.is_dir() else ()
        ours = re.compile(f"[0-9a-f]{{{ID_LENGTH}}}")
        return [path for path in folders if path.name not in ids and ours.fullmatch(path.name)]

    def tidy(self) -> None:
        """Erase what deleted documents, and interrupted work, have left behind."""
        with self._database.reading() as query:
            untidy = self.leftovers(query)
        if untidy:
            with self._database.writing() as db:
                for folder in self.leftovers(querying(db.conn)):
                    shutil.rmtree(folder)
        self._database.scrub()

    def _is_recorded(self, query: Query, file: File, name: str | None) -> bool:
        [document] = query("SELECT format, uploaded FROM documents WHERE id = ?", file.id)
        if document["format"] == "pdf" and not (self.folder_of(file.id) / SOURCE).exists():
            return False
        if name is not None:
            return bool(document["uploaded"])
        path = os.fsencode(locate(file.path))
        return bool(query("SELECT 1 FROM files WHERE path = ? AND document = ?", path, file.id))

    def _read(self, path: Path, options: Options, name: str | None) -> Content:
        try:
            return readers.read(
                path, password=options.password, limits=self._limits, progress=options.progress
            )
        except DocumentError as error:
            if name:  # the user has never seen an upload's temporary name
                error.args = (str(error).replace(str(path), path.name).replace(path.name, name),)
            raise

    def _write(
        self, file: File, name: str | None, content: Content | None, index: Index | None
    ) -> Outcome | None:
        with self._database.writing() as db:
            catalog = Catalog(db)
            if catalog.get(file.id):
                if index:
                    catalog.reindex(file.id, index)
            elif content and index:
                shutil.rmtree(self.folder_of(file.id), ignore_errors=True)
                catalog.insert(file.id, content, index)
            else:
                return None
            if name is None:
                status = catalog.track(file.id, locate(file.path))
            else:
                status = catalog.keep(file.id, name)
            document = catalog.get(file.id)
            assert document
            self._fill_folder(document, file)
        recut = index and not content and status == "unchanged"
        return Outcome(file.path, "updated" if recut else status, document)

    def _fill_folder(self, document: Document, file: File) -> None:
        folder = self.folder_of(document.id)
        folder.mkdir(parents=True, exist_ok=True)
        file.check_unchanged()
        if document.format == "pdf" and not (folder / SOURCE).exists():
            partial = folder / f"{SOURCE}.partial"
            with file.path.open("rb") as original, partial.open("wb") as copy:
                shutil.copyfileobj(original, copy)
                copy.flush()
                os.fsync(copy.fileno())
            file.check_unchanged()
            partial.replace(folder / SOURCE)


def stored_text(query: Query, id: str) -> str:
    rows = query("SELECT text FROM windows WHERE document = ? ORDER BY end", id)
    return "".join(row["text"] for row in rows)


def no_longer_stored(document: Document) -> UnknownDocumentError:
    return UnknownDocumentError(
        f"{document.name} has been removed from the library, or replaced. Add or choose it again."
    )

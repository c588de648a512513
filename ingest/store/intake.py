"""Adding and removing, each in one transaction, so that a document is whole or absent."""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from fovea.errors import DocumentError, UnknownDocumentError, UsageError
from fovea.ingest import parsers
from fovea.ingest.limits import Limits
from fovea.ingest.records import Content, Document, Outcome
from fovea.ingest.search.windows import DEFAULT_STRIDE
from fovea.ingest.store.catalog import Catalog, Index, as_document, stored_text
from fovea.ingest.store.database import Database, Query
from fovea.ingest.store.files import File, is_gone, locate
from fovea.ingest.store.folders import Folders
from fovea.progress import OnProgress

_SHORTEST_STRIDE, _LONGEST_STRIDE = 16, 1_000_000


@dataclass(frozen=True, slots=True)
class Options:
    """How to read files."""

    stride: int | None
    password: str | None
    progress: OnProgress
    before_change: Callable[[], object] | None

    def __post_init__(self) -> None:
        if self.stride is not None and not _SHORTEST_STRIDE <= self.stride <= _LONGEST_STRIDE:
            raise UsageError(
                f"The stride is {self.stride:,} bytes. Choose one from {_SHORTEST_STRIDE} to "
                f"{_LONGEST_STRIDE:,}; the default is {DEFAULT_STRIDE:,}."
            )


class Intake:
    """Everything that changes which documents a library holds. `Folders.tidy` must follow."""

    def __init__(self, database: Database, limits: Limits) -> None:
        self._database = database
        self._limits = limits
        self._folders = Folders(database)

    def add(self, path: Path, options: Options, name: str | None = None) -> Outcome:
        file = File.inspect(path, self._limits)
        with self._database.reading() as query:
            known = query("SELECT * FROM documents WHERE id = ?", file.id)
            recut = bool(known) and options.stride not in (None, known[0]["stride"])
            unread = not known or _gains_from_ocr(as_document(known[0]))
            if not unread and not recut and self._is_recorded(query, file, name):
                return Outcome(path, "unchanged", as_document(known[0]))
            text = stored_text(query, file.id) if recut else None
        content = self._read(path, options, name) if unread else None
        text = content.text if content else text
        stride = options.stride or (known[0]["stride"] if known else DEFAULT_STRIDE)
        index = None if text is None else Index.of(text, stride)
        if options.before_change:
            options.before_change()
        # Nothing is written if another process removed the document since it was looked up.
        return self._write(file, name, content, index) or self.add(path, options, name)

    def prune(self, root: Path, options: Options) -> Iterator[Outcome]:
        """Forget the tracked files at or below `root` that are gone."""
        for row in self._database.query("SELECT path, document FROM files ORDER BY path"):
            path = Path(os.fsdecode(row["path"]))
            if path.is_relative_to(root) and is_gone(path):
                if options.before_change:
                    options.before_change()
                with self._database.writing() as db:
                    catalog = Catalog(db)
                    document = catalog.get(row["document"])
                    catalog.release(path)
                    deleted = document and not catalog.get(document.id)
                if deleted:
                    yield Outcome(path, "removed", document)

    def remove(self, documents: Sequence[Document]) -> int:
        for document in documents:
            if not self._database.query("SELECT 1 FROM documents WHERE id = ?", document.id):
                raise no_longer_stored(document)
        with self._database.writing() as db:
            # Memory goes first: on a full disk, that makes room for the transaction's journal.
            for document in documents:
                self._folders.drop_derived(document.id)
            return sum(Catalog(db).delete(document.id) for document in documents)

    def _is_recorded(self, query: Query, file: File, name: str | None) -> bool:
        [document] = query("SELECT format, uploaded FROM documents WHERE id = ?", file.id)
        if document["format"] == "pdf" and not self._folders.source(file.id).exists():
            return False
        if name is not None:
            return bool(document["uploaded"])
        path = os.fsencode(locate(file.path))
        return bool(query("SELECT 1 FROM files WHERE path = ? AND document = ?", path, file.id))

    def _read(self, path: Path, options: Options, name: str | None) -> Content:
        try:
            return parsers.read(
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
            if old := catalog.get(file.id):
                if index:
                    catalog.revise(file.id, index, content)
                if content and content.warnings != old.warnings:
                    self._folders.drop_derived(file.id)
            elif content and index:
                shutil.rmtree(self._folders.of(file.id), ignore_errors=True)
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
        revised = index and status == "unchanged" and (not content or document != old)
        return Outcome(file.path, "updated" if revised else status, document)

    def _fill_folder(self, document: Document, file: File) -> None:
        file.check_unchanged()
        self._folders.of(document.id).mkdir(parents=True, exist_ok=True)
        if document.format == "pdf" and not self._folders.source(document.id).exists():
            self._folders.keep_source(file)


def _gains_from_ocr(document: Document) -> bool:
    """Whether pages were left unread for want of the extra, which has since been installed."""
    if not any("[ocr]" in warning for warning in document.warnings):
        return False
    from fovea.ingest.parsers.pdf import ocr

    return ocr.available()


def no_longer_stored(document: Document) -> UnknownDocumentError:
    return UnknownDocumentError(
        f"{document.name} has been removed from the library, or replaced. Add or choose it again."
    )

"""Adding and removing, each in one transaction, so that a document is whole or absent."""

import os
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from fovea.errors import DocumentError, UnknownDocumentError, UsageError
from fovea.ingest import parsers
from fovea.ingest.limits import Limits
from fovea.ingest.records import Content, Document, Outcome, Span
from fovea.ingest.search.windows import DEFAULT_STRIDE
from fovea.ingest.store.catalog import (
    Catalog,
    Index,
    as_document,
    checksum,
    printable,
)
from fovea.ingest.store.database import Database, DiskFullError, Query, querying
from fovea.ingest.store.files import File, holding, is_gone, locate
from fovea.ingest.store.folders import Folders, label_of
from fovea.ingest.store.structure import stored_structure
from fovea.ingest.store.text import stored_content, stored_windows
from fovea.ingest.structure import Structure
from fovea.progress import OnProgress
from fovea.settings import DEFAULT_LEAD_IN

_SHORTEST_STRIDE, _LONGEST_STRIDE = 16, 1_000_000
_UPLOADED = "SELECT uploaded FROM documents WHERE id = ?"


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


class Memory(Protocol):
    """What the keeper of the model's memory does for the store, which cannot read those files."""

    def inherit(self, old: Path, new: Path, origins: Sequence[int | None]) -> None:
        """Give a folder the memory of the old windows that its document's new ones equal."""

    def drop_fine(self, library: Path) -> bool:
        """Empty the cache, and tell whether it held anything."""


class Intake:
    """Everything that changes which documents a library holds. `Folders.tidy` must follow."""

    def __init__(self, database: Database, limits: Limits, memory: Memory | None = None) -> None:
        self._database, self._limits, self._memory = database, limits, memory
        self._folders = Folders(database)

    def add(self, path: Path, options: Options, name: str | None = None) -> Outcome:
        with _within_memory(name or path.name):
            return self._add(path, options, name)

    def original(self, document: Document) -> Path:
        with self._database.reading() as query:
            label = label_of(query, document.id)
        paths = [self._folders.of(document.id).copy(), *map(Path, label.paths if label else ())]
        path = next(holding(document.id, filter(None, paths)), None)
        if path is None:
            raise DocumentError("Its file has changed or gone. Add the file again.")
        return path

    def reread(self, document: Document, options: Options) -> None:
        file = File.inspect(self.original(document), self._limits)
        content = self._read_again(file, options, document.name)
        with _within_memory(document.name):
            index = self._index(document.id, content, None)
        with self._database.writing() as db:
            if index and Catalog(db).get(document.id):
                self._revise(Catalog(db), querying(db.conn), document.id, index, content)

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
                    self._folders.label(querying(db.conn), row["document"])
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
                self._folders.of(document.id).drop_memory()
            return sum(Catalog(db).delete(document.id) for document in documents)

    def _add(self, path: Path, options: Options, name: str | None) -> Outcome:
        file = File.inspect(path, self._limits)
        with self._database.reading() as query:
            known = query("SELECT * FROM documents WHERE id = ?", file.id)
            recorded = bool(known) and self._is_recorded(query, file, name)
        content = None if known else self._read(path, options, name)
        if known and _gains_from_rereading(as_document(known[0])):
            with suppress(DocumentError):  # As for want of its password: the stored text serves.
                content = self._read_again(file, options, name)
        index = self._index(file.id, content, options.stride)
        if recorded and not index:
            return Outcome(path, "unchanged", as_document(known[0]))
        if options.before_change:
            options.before_change()
        try:
            outcome = self._write(file, name, content, index)
        except DiskFullError:
            if not (self._memory and self._memory.drop_fine(self._database.folder)):
                raise
            outcome = self._write(file, name, content, index)
        # Nothing is written if another process removed the document since it was looked up.
        return outcome or self._add(path, options, name)

    def _is_recorded(self, query: Query, file: File, name: str | None) -> bool:
        [document] = query("SELECT format, uploaded FROM documents WHERE id = ?", file.id)
        folder = self._folders.of(file.id)
        if not folder.path.exists() or (needs_copy(*document) and not folder.copy()):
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

    def _read_again(self, file: File, options: Options, name: str | None) -> Content:
        scanned = self._database.query("SELECT 1 FROM pages WHERE document = ? AND ocr", file.id)
        if scanned and not _has_ocr():
            raise DocumentError("It was read by OCR: pip install '.[ocr]' in the Fovea folder.")
        content = self._read(file.path, options, name)
        file.check_unchanged()
        return content

    def _index(self, id: str, content: Content | None, stride: int | None) -> Index | None:
        """None if there is nothing new to index. Windows whose memory still serves are kept."""
        with self._database.reading() as query:
            known = query("SELECT stride FROM documents WHERE id = ?", id)
            before = known[0]["stride"] if known else DEFAULT_STRIDE
            recut = stride not in (None, before)
            if not content and not (known and recut):
                return None
            content = content or stored_content(query, id)
            same = not recut and _reads_as_stored(query, id, content)
            windows = stored_windows(query, id) if same else None
        return Index.of(content, stride or before, windows)

    def _write(
        self, file: File, name: str | None, content: Content | None, index: Index | None
    ) -> Outcome | None:
        with self._database.writing() as db:
            catalog, query = Catalog(db), querying(db.conn)
            earlier = catalog.document_at(locate(file.path)) if name is None else None
            old = catalog.get(file.id)
            if not old and not (content and index):
                return None
            folder = self._folders.of(file.id) if old else self._folders.begin(file.id)
            folder.make()
            if old and index:
                self._revise(catalog, query, file.id, index, content)
            elif content and index:
                catalog.insert(file.id, content, index)
                if self._memory and (donor := earlier or _namesake(query, name)):
                    origins = _origins(query, donor, index)
                    self._memory.inherit(self._folders.of(donor).path, folder.path, origins)
            if name is None:
                status = catalog.track(file.id, locate(file.path))
            else:
                status = catalog.keep(file.id, name)
            document = catalog.get(file.id)
            assert document
            file.check_unchanged()
            if needs_copy(document.format, query(_UPLOADED, file.id)[0][0]) and not folder.copy():
                folder.keep_copy(file, document.format)
            for id in {file.id, earlier or file.id}:
                self._folders.label(query, id)
        with suppress(OSError):  # Tidying tries again.
            folder.marker.unlink(missing_ok=True)
        revised = index and status == "unchanged" and (not content or document != old)
        return Outcome(file.path, "updated" if revised else status, document)

    def _revise(
        self, catalog: Catalog, query: Query, id: str, index: Index, content: Content | None
    ) -> None:
        if content and not _reads_as_stored(query, id, content):
            self._folders.of(id).drop_memory()
        catalog.revise(id, index, content)


@contextmanager
def _within_memory(name: str) -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        raise DocumentError(
            f"{name} needs more memory than is free. Close other programs, or split the file."
        ) from error


def needs_copy(format: str, uploaded: bool) -> bool:
    """A PDF's copy shows its pages, and an upload's may be the only one."""
    return format == "pdf" or bool(uploaded)


def _reads_as_stored(query: Query, id: str, content: Content) -> bool:
    """Whether the model would be given the same. With the first parser it got no headings."""
    known = query("SELECT checksum, parser FROM documents WHERE id = ?", id)
    if not known or known[0]["checksum"] != checksum(content.text):
        return False
    return known[0]["parser"] > 1 or not stored_structure(query, id).elements


def _namesake(query: Query, name: str | None) -> str | None:
    """The document that an upload is likely to be a new version of."""
    rows = query("SELECT id FROM documents WHERE name = ?", name and printable(name))
    return rows[0]["id"] if rows else None


def _origins(query: Query, earlier: str, index: Index) -> list[int | None]:
    """For each new window, the earlier version's window that the model read just the same."""
    places = defaultdict[object, deque[int]](deque)
    old = _as_read(stored_structure(query, earlier), stored_windows(query, earlier))
    for number, window in enumerate(old):
        places[window].append(number)
    matches = (places[window] for window in _as_read(index.structure, index.windows))
    return [numbers.popleft() if numbers else None for numbers in matches]


def _as_read(structure: Structure, windows: Sequence[Span]) -> Iterator[tuple[bytes, str]]:
    """Each window's lead-in, and its text below its headings."""
    for window in windows:
        before = structure.text[max(0, window.start - DEFAULT_LEAD_IN) : window.start]
        yield before.encode()[-DEFAULT_LEAD_IN:], structure.in_context(window)


def _gains_from_rereading(document: Document) -> bool:
    """Whether its parser was an older one, or lacked the extra that has since been installed."""
    wanted_ocr = any("[ocr]" in warning for warning in document.warnings)
    return document.outdated or (wanted_ocr and _has_ocr())


def _has_ocr() -> bool:
    from fovea.ingest.parsers.pdf import ocr

    return ocr.available()


def no_longer_stored(document: Document) -> UnknownDocumentError:
    return UnknownDocumentError(
        f"{document.name} has been removed from the library, or replaced. Add or choose it again."
    )

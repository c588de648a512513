"""Carrying a document and its coarse memory from one library to another."""

import re
import uuid
from collections.abc import Iterable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fovea.errors import LibraryError
from fovea.ingest.records import Content, Document, Span
from fovea.ingest.store.catalog import Catalog, Index
from fovea.ingest.store.database import Database
from fovea.ingest.store.folders import Folders
from fovea.ingest.store.store import Store
from fovea.models.memory.layout import SUFFIX, Quota

# Fine memory stays where it was made: it is some fifty times the size, and only a cache.
_COARSE = f"memory/*/coarse/*{SUFFIX}"
_COARSE_NAME = re.compile(re.escape(_COARSE).replace(r"\*", r"[\w-]+"))

Memory = Mapping[str, bytes]  # files, by their paths within a document's folder


@dataclass(frozen=True, slots=True)
class DocumentBundle:
    """The stored text, so a worker needs neither the file, nor its password, nor OCR."""

    document: Document
    content: Content
    stride: int
    windows: Sequence[Span]  # as they are stored, which an older Fovea may have cut
    memory: Memory


class Depot:
    """A library folder, as a place that bundles leave from and arrive at."""

    def __init__(self, folder: Path, disk_gb: float) -> None:
        self._store, self._database = Store(folder), Database(folder)
        self._quota = Quota(folder, int(disk_gb * 1e9))

    def pack(self, document: Document) -> DocumentBundle:
        store = self._store
        pages, outline = tuple(store.pages(document)), tuple(store.outline(document))
        content = Content(document.format, store.text(document), pages, outline, document.warnings)
        [(stride,)] = self._database.query("SELECT stride FROM documents WHERE id = ?", document.id)
        return DocumentBundle(
            document, content, stride, store.windows(document), self.memory(document)
        )

    def unpack(self, bundle: DocumentBundle) -> None:
        id, index = bundle.document.id, Index.of(bundle.content, bundle.stride, bundle.windows)
        with self._database.writing() as db:
            catalog = Catalog(db)
            if catalog.get(id):
                catalog.revise(id, index, bundle.content)
            else:
                catalog.insert(id, bundle.content, index)
            Folders(self._database).of(id).make()
        self.add_memory(bundle.document, bundle.memory)

    def present(self, documents: Sequence[Document]) -> bool:
        """Whether these are all here. If so, they take their names, which clients may share."""
        stored = {document.id: document for document in self._store.documents()}
        if any(d.id not in stored or stored[d.id].windows != d.windows for d in documents):
            return False
        if misnamed := [each for each in documents if stored[each.id].name != each.name]:
            with self._database.writing() as db:
                for each in misnamed:
                    db.execute("UPDATE documents SET name = id WHERE name = ?", [each.name])
                    db.execute("UPDATE documents SET name = ? WHERE id = ?", [each.name, each.id])
        return True

    def erase(self, documents: Iterable[Document]) -> None:
        with self._database.writing() as db:
            for document in documents:
                Catalog(db).delete(document.id)
        Folders(self._database).tidy()

    def listing(self, document: Document) -> set[str]:
        folder = self._store.folder_of(document)
        return {path.relative_to(folder).as_posix() for path in folder.glob(_COARSE)}

    def memory(self, document: Document, known: Set[str] = frozenset()) -> Memory:
        folder, files = self._store.folder_of(document), {}
        for name in self.listing(document) - known:
            with suppress(FileNotFoundError):  # Another process found it damaged.
                files[name] = (folder / name).read_bytes()
        return files

    def add_memory(self, document: Document, memory: Memory) -> None:
        """Each file is written whole or not at all, and its seal is checked when it is read."""
        folder = self._store.folder_of(document)
        for name, data in memory.items():
            if not _COARSE_NAME.fullmatch(name):
                raise LibraryError(f"{name!r} is no memory file. Run one Fovea on every machine.")
            self._quota.admit(len(data), "coarse")
            partial = (folder / name).with_name(f"{uuid.uuid4().hex}.partial")
            try:
                # Never the document's own folder: once that is removed, its memory must not return.
                for parent in reversed(Path(name).parents[:-1]):
                    (folder / parent).mkdir(mode=0o700, exist_ok=True)
                partial.touch(mode=0o600)
                partial.write_bytes(data)
                partial.replace(folder / name)
            except OSError as error:
                with suppress(OSError):
                    partial.unlink()
                if folder.exists():
                    raise LibraryError(
                        f"Memory could not be saved in {folder} ({error.strerror}). "
                        "Free some disk space and run the command again; it will resume."
                    ) from error

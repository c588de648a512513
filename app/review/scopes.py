"""From the names, files and folders that a review mentions to stored documents."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from fovea.answers import DocumentRef
from fovea.errors import DocumentError, UnknownDocumentError
from fovea.ingest.records import Document
from fovea.ingest.store.catalog import printable
from fovea.ingest.store.files import locate, walk
from fovea.paths import expanded
from fovea.progress import OnProgress
from fovea.review.host import Host


@dataclass(frozen=True, slots=True)
class Scope:
    """What a question is asked of: one file, or several together."""

    name: str
    documents: tuple[Document, ...] = ()
    errors: tuple[str, ...] = ()  # why each of the other files could not be read

    @property
    def is_one_file(self) -> bool:
        return len(self.documents) + len(self.errors) == 1


def together(scopes: Sequence[Scope], name: str) -> Scope:
    if len(scopes) == 1:
        return scopes[0]
    documents = dict.fromkeys(document for scope in scopes for document in scope.documents)
    return Scope(name, tuple(documents), tuple(error for s in scopes for error in s.errors))


@dataclass(frozen=True, slots=True)
class Finder:
    """Gives a scope for each file that a reference stands for, readable or not."""

    library: Host
    beside: Path | None  # a second folder to look for relative paths in
    ignored: frozenset[Path]  # the review's own files, should they lie among its documents
    password: str | None
    progress: OnProgress

    def find(self, references: Iterable[DocumentRef]) -> dict[DocumentRef, list[Scope]]:
        paths = {reference: self._path(reference) for reference in dict.fromkeys(references)}
        files = {reference: list(self._files(path)) for reference, path in paths.items() if path}
        # Every file is added before any name is looked up, since adding can replace a document.
        added: dict[Path, Document | str] = {}
        for path, error in (file for listing in files.values() for file in listing):
            if path not in added:
                added[path] = str(error) if error else self._add(path)
        scopes = _named(added, {document.name for document in self.library.documents()})
        # A bare name means the file in this review before a namesake in the library.
        names = Counter(path.name for path in scopes)
        by_name = {scope.name: scope for scope in scopes.values()}
        by_name |= {path.name: scope for path, scope in scopes.items() if names[path.name] == 1}
        return {
            reference: [scopes[path] for path, _ in files[reference]]
            if reference in files
            else [by_name.get(str(reference)) or self._stored(reference)]
            for reference in paths
        }

    def _path(self, reference: DocumentRef) -> Path | None:
        if isinstance(reference, Document) or not reference:
            return None
        # Spreadsheets made on Windows write paths with backslashes.
        spellings = os.fspath(reference), os.fspath(reference).replace("\\", "/")
        for folder in (Path(), self.beside or Path()):
            for spelling in spellings:
                path = folder / expanded(spelling)
                if os.path.exists(path):  # noqa: PTH110 (never raises)
                    return path
        return None

    def _files(self, path: Path) -> Iterator[tuple[Path, DocumentError | None]]:
        if not path.is_dir():
            yield locate(path), None
            return
        found = [(locate(file), error) for file, error in walk(path, self.library.folder)]
        empty = DocumentError(f"{path} holds no documents. Check that it is the right folder.")
        yield from [file for file in found if file[0] not in self.ignored] or [(path, empty)]

    def _add(self, path: Path) -> Document | str:
        try:
            return self.library.add(
                path, condense=False, password=self.password, progress=self.progress
            )
        except DocumentError as error:
            return str(error)

    def _stored(self, reference: DocumentRef) -> Scope:
        try:
            document = self.library.document(reference)
        except (DocumentError, UnknownDocumentError) as error:
            name = reference.name if isinstance(reference, Document) else os.fspath(reference)
            return _scope(printable(name), str(error))
        return _scope(document.name, document)


def _named(added: dict[Path, Document | str], stored: set[str]) -> dict[Path, Scope]:
    """Each file under a name of its own, even if the library keeps it as a copy of another."""
    scopes, taken = {}, set()
    for path, found in added.items():
        name = printable(path.name)
        if isinstance(found, Document) and name in stored:
            name = found.name
        if name in taken or (name in stored and not isinstance(found, Document)):
            name = printable(str(path))
        taken.add(name)
        scopes[path] = _scope(name, found)
    return scopes


def _scope(name: str, found: Document | str) -> Scope:
    if isinstance(found, Document):
        return Scope(name, (found,))
    return Scope(name, errors=(found.encode(errors="replace").decode(),))

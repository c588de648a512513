"""From the names, files and folders that a review mentions to stored documents."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Self, TypeVar

from fovea.answers import Answer, DocumentRef
from fovea.errors import DocumentError, UnknownDocumentError
from fovea.ingest.records import Document
from fovea.ingest.store.catalog import printable
from fovea.ingest.store.files import locate, walk
from fovea.paths import expanded
from fovea.progress import OnProgress
from fovea.review.host import Host
from fovea.review.resume import SUFFIX

Warn = Callable[[str], object]
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Scope:
    """What a question is asked of: one file, or several together."""

    name: str
    documents: tuple[Document, ...] = ()
    errors: tuple[str, ...] = ()  # why each of the other files could not be read

    @property
    def is_one_file(self) -> bool:
        return len(self.documents) + len(self.errors) == 1

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(document.id for document in self.documents)

    def behind(self, answer: Answer | None) -> Sequence[Document]:
        """The documents that an answer quotes or was drawn from; all of them, if it names none."""
        quotes = (*answer.citations, *answer.nearest) if answer else ()
        names = {quote.document for quote in quotes}.union(answer.sources if answer else ())
        return [each for each in self.documents if each.name in names] or self.documents


def ignore_warning(message: str) -> None:
    """The default listener."""


def warn_of(scopes: Sequence[Scope], warn: Warn) -> None:
    """Tell of the files that cannot be read, wholly or in part."""
    for error in dict.fromkeys(error for scope in scopes for error in scope.errors):
        warn(f"Error: {error}")
    for document in dict.fromkeys(d for scope in scopes for d in scope.documents):
        for warning in document.warnings:
            warn(f"{document.name}: {warning}")


def called(name: str, known: Mapping[str, T]) -> T | None:
    """What has this name or path, as it would be typed: in any case, even without its extension."""
    if name in known:
        return known[name]
    wanted = "/" + _loose(name)
    paths = {key: "/" + _loose(key) for key in known}
    stems = {key: path.removesuffix(PurePosixPath(path).suffix) for key, path in paths.items()}
    for spellings in (paths, stems):
        fitting = {known[key]: key for key, each in spellings.items() if each.endswith(wanted)}
        if len(fitting) > 1:
            names = " or ".join(repr(key) for key in list(fitting.values())[:3])
            raise UnknownDocumentError(f"{name!r} could mean {names}. Give one of those.")
        if fitting:
            return next(iter(fitting))
    return None


def _loose(name: str) -> str:
    return " ".join(printable(name).replace("\\", "/").casefold().split())


def together(scopes: Sequence[Scope], name: str) -> Scope:
    if len(scopes) == 1:
        return scopes[0]
    documents = dict.fromkeys(document for scope in scopes for document in scope.documents)
    return Scope(name, tuple(documents), tuple(error for s in scopes for error in s.errors))


@dataclass(frozen=True, slots=True)
class Finder:
    """Gives a scope for each file that a reference stands for, readable or not."""

    library: Host
    folder: Path | None  # a second folder to look for relative paths in
    ignored: frozenset[Path]  # the review's own files, should they lie among its documents
    password: str | None
    progress: OnProgress
    warn: Warn

    @classmethod
    def beside(
        cls,
        questions: object,
        library: Host,
        password: str | None,
        progress: OnProgress,
        warn: Warn,
    ) -> Self:
        """For a list of questions, which may be a file that names others near it."""
        if not isinstance(questions, str | os.PathLike):
            return cls(library, None, frozenset(), password, progress, warn)
        path = expanded(questions)
        return cls(library, path.parent, frozenset([locate(path)]), password, progress, warn)

    def find(self, references: Iterable[DocumentRef]) -> dict[DocumentRef, list[Scope]]:
        paths = {reference: self._path(reference) for reference in dict.fromkeys(references)}
        files = {reference: list(self._files(path)) for reference, path in paths.items() if path}
        # Every file is added before any name is looked up, since adding can replace a document.
        added: dict[Path, Document | str] = {}
        for path, error in (file for listing in files.values() for file in listing):
            if path not in added:
                added[path] = str(error) if error else self._add(path)
        stored = {each.name: each for each in self.library.documents()}
        scopes = _named(added, set(stored))
        # A bare name means the file in this review before a namesake in the library.
        names = Counter(path.name for path in scopes)
        here = {str(path): scope for path, scope in scopes.items()}
        here |= {scope.name: scope for scope in scopes.values()}
        here |= {path.name: scope for path, scope in scopes.items() if names[path.name] == 1}
        return {
            reference: [scopes[path] for path, _ in files[reference]]
            if reference in files
            else [self._by_name(reference, here, stored)]
            for reference in paths
        }

    def _path(self, reference: DocumentRef) -> Path | None:
        if isinstance(reference, Document) or not reference:
            return None
        # Spreadsheets made on Windows write paths with backslashes.
        spellings = os.fspath(reference), os.fspath(reference).replace("\\", "/")
        for folder in (Path(), self.folder or Path()):
            for spelling in spellings:
                path = folder / expanded(spelling)
                if os.path.exists(path):  # noqa: PTH110 (never raises)
                    return path
        return None

    def _files(self, path: Path) -> Iterator[tuple[Path, DocumentError | None]]:
        if not path.is_dir():
            yield locate(path), None
            return
        found = [
            (locate(file), error) for file, error in walk(path, self.library.folder, self._skip)
        ]
        empty = DocumentError(f"{path} holds no documents. Check that it is the right folder.")
        yield from [file for file in found if file[0] not in self.ignored] or [(path, empty)]

    def _skip(self, path: Path, reason: str) -> None:
        is_own = path.suffix.startswith(SUFFIX) or locate(path) in self.ignored
        if not (is_own or path.name.startswith((".", "~$"))):
            self.warn(f"{path} is left out: {reason}.")

    def _add(self, path: Path) -> Document | str:
        try:
            return self.library.add(
                path, condense=False, password=self.password, progress=self.progress
            )
        except DocumentError as error:
            return str(error)

    def _by_name(
        self, reference: DocumentRef, here: Mapping[str, Scope], stored: Mapping[str, Document]
    ) -> Scope:
        name = reference.name if isinstance(reference, Document) else os.fspath(reference)
        try:
            if not isinstance(reference, Document):
                if (name in here or name not in stored) and (scope := called(name, here)):
                    return scope
                reference = called(name, stored) or reference
            document = self.library.document(reference)
        except (DocumentError, UnknownDocumentError) as error:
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

"""The library on disk: documents, their windows, search and saved chats."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from fovea.errors import DocumentError, LibraryError, UnknownDocumentError, UsageError
from fovea.ingest.limits import Limits
from fovea.ingest.parsers import WordlessPictureError
from fovea.ingest.records import Document, Element, Finding, Heading, Outcome, Page, Passage, Span
from fovea.ingest.store.catalog import as_document, printable
from fovea.ingest.store.conversations import Conversations
from fovea.ingest.store.database import Database, Query
from fovea.ingest.store.files import OnSkip, locate, walk
from fovea.ingest.store.folders import Folders
from fovea.ingest.store.intake import Intake, Memory, Options, no_longer_stored
from fovea.ingest.store.names import match
from fovea.ingest.store.pages import all_pages, pages_between
from fovea.ingest.store.repair import repair
from fovea.ingest.store.reviews import ReviewStore
from fovea.ingest.store.structure import Structures
from fovea.ingest.store.text import stored_windows
from fovea.ingest.structure import Structure
from fovea.paths import expanded
from fovea.progress import OnProgress, ignore_progress

if TYPE_CHECKING:
    from fovea.ingest.store.bm25 import Searcher


class Store:
    """A library folder. Any number of threads and processes may use it at once."""

    def __init__(
        self, folder: Path | None = None, limits: Limits | None = None, memory: Memory | None = None
    ) -> None:
        default = os.environ.get("FOVEA_LIBRARY") or platformdirs.user_data_dir("fovea", False)
        self.folder = Path(os.path.realpath(expanded(folder or default)))
        self.limits = limits or Limits.from_environment()
        self._database = Database(self.folder)
        self._folders = Folders(self._database)
        self._intake = Intake(self._database, self.limits, memory)
        self._searcher: Searcher | None = None
        self._structures = Structures()
        self.conversations = Conversations(self._database)
        self.reviews = ReviewStore(self._database)
        with suppress(LibraryError):  # Whoever was killed while erasing may never come back.
            if self._database.query("SELECT 1 FROM unscrubbed"):
                self._folders.tidy()

    def close(self) -> None:
        """Free the memory that searching took. No file stays open between calls."""
        self._searcher, self._structures = None, Structures()

    def add(
        self,
        path: Path | str,
        *,
        stride: int | None = None,
        password: str | None = None,
        name: str | None = None,
        progress: OnProgress = ignore_progress,
        before_change: Callable[[], object] | None = None,
    ) -> Document:
        """Store a file, in place of its earlier version.

        Without a `stride`, a known document keeps its windows. A `name` marks an upload, whose
        path is not tracked. `before_change` is called once the file has proved readable; if it
        raises, the library stays as it was.
        """
        options = Options(stride, password, progress, before_change)
        with self._tidying():
            document = self._intake.add(expanded(path), options, name).document
        assert document
        return document

    def sync(
        self,
        paths: Iterable[Path | str],
        *,
        prune: bool = False,
        stride: int | None = None,
        password: str | None = None,
        progress: OnProgress = ignore_progress,
        before_change: Callable[[], object] | None = None,
        on_skip: OnSkip = lambda path, reason: None,
    ) -> Iterator[Outcome]:
        """Add files and whole folders. With `prune`, drop what has gone from those folders."""
        options = Options(stride, password, progress, before_change)
        roots = [expanded(path) for path in paths]
        folders = [root for root in roots if os.path.isdir(root)]  # noqa: PTH112 (never raises)
        with self._tidying():
            for root in roots:
                found = walk(root, self.folder, on_skip) if root in folders else [(root, None)]
                for path, error in found:
                    outcome = self._try(path, options) if error is None else _failed(path, error)
                    if root in folders and isinstance(outcome.error, WordlessPictureError):
                        unaided = " (OCR is not installed)" * ("[ocr]" in str(outcome.error))
                        on_skip(path, f"a picture without readable text{unaided}")
                    else:
                        yield outcome
            # Last, so that a file that moved between the folders keeps its memory.
            for folder in folders if prune else ():
                yield from self._intake.prune(folder.resolve(), options)

    def remove(self, *chosen: Document | str) -> int:
        """Erase documents, and return how many saved answers were blanked for quoting them.

        A name must be given whole, since a prefix may come to mean another document.
        Erasing rewrites the database, so one call for many documents is much the quickest.
        """
        try:
            documents = [self.find(each) if isinstance(each, str) else each for each in chosen]
            turns = self._intake.remove(documents)
        except UnknownDocumentError:
            with self._tidying():  # An earlier attempt may have been cut off before it could.
                raise
        self.close()
        try:
            self._folders.tidy()
        except LibraryError as error:
            names = ", ".join(document.name for document in documents)
            raise LibraryError(
                f"Removed {names}, but traces remain until `fovea doctor` is run. {error}"
            ) from error
        return turns

    def repair(self, progress: OnProgress = ignore_progress) -> list[Finding]:
        """Check the database, the index and the documents' folders, and mend them."""
        return list(repair(self._database, self.limits, progress))

    def reread(
        self, progress: OnProgress = ignore_progress, password: str | None = None
    ) -> Iterator[Finding]:
        """Read again the documents that an older parser read."""
        for document in self.documents():
            if document.outdated:
                try:
                    self._intake.reread(document, Options(None, password, progress, None))
                except DocumentError as error:
                    yield Finding(f"{document.name} keeps its earlier text. {error}", False)
                else:
                    yield Finding(f"{document.name} was read again.", True)

    def documents(self) -> list[Document]:
        """Every document, by name."""
        rows = self._database.query("SELECT * FROM documents ORDER BY name COLLATE NOCASE, name")
        return [as_document(row) for row in rows]

    def find(self, name_or_id: str, *, by_prefix: bool = False) -> Document:
        """The document with this name (in any letter case) or id, or added from this path."""
        name = printable(name_or_id)
        rows = self._database.query(
            "SELECT * FROM documents WHERE name = ?1 OR id = ?1 ORDER BY id != ?1", name
        )
        with suppress(ValueError):  # what no path could spell
            rows = rows or self._database.query(
                "SELECT documents.* FROM files JOIN documents ON id = document WHERE path = ?",
                os.fsencode(locate(Path(name_or_id))),
            )
        return as_document(rows[0]) if rows else match(name, self.documents(), by_prefix=by_prefix)

    def text(self, document: Document, start: int = 0, end: int | None = None) -> str:
        """The stored text, or a slice of it."""
        start, end, _ = slice(start, end).indices(document.characters)
        with self._reading(document) as query:
            rows = query(
                """SELECT start, text FROM windows WHERE document = ?1 AND end > ?2 AND end <= (
                    SELECT min(end) FROM windows WHERE document = ?1 AND end >= ?3
                ) ORDER BY end""",
                document.id,
                start,
                end,
            )
        offset = rows[0]["start"] if rows else 0
        return "".join(row["text"] for row in rows)[start - offset : end - offset]

    def pages(self, document: Document) -> list[Page]:
        with self._reading(document) as query:
            return all_pages(query, document.id)

    def page_at(self, document: Document, offset: int) -> Page:
        """The page that holds a character of the text."""
        with self._reading(document) as query:
            return pages_between(query, document.id, offset, offset + 1)[0]

    def outline(self, document: Document) -> list[Heading]:
        with self._reading(document) as query:
            rows = query("SELECT * FROM headings WHERE document = ? ORDER BY number", document.id)
        return [Heading(row["title"], row["level"], row["page"]) for row in rows]

    def structure(self, document: Document) -> list[Element]:
        """Its headings, clauses, lists, tables and figures, in order, the outer first."""
        return list(self.structured(document).elements)

    def structured(self, document: Document) -> Structure:
        """Its text with those elements, for looking up what encloses a place."""
        with self._reading(document) as query:
            return self._structures.of(query, document.id)

    def stride(self, document: Document) -> int:
        """The bytes per window that it is now cut at."""
        with self._reading(document) as query:
            return int(query("SELECT stride FROM documents WHERE id = ?", document.id)[0]["stride"])

    def revision(self, document: Document) -> tuple[object, ...]:
        """Changes when a document is read again or cut anew, which its id does not."""
        with self._reading(document) as query:
            sql = "SELECT checksum, stride, windows FROM documents WHERE id = ?"
            return tuple(query(sql, document.id)[0])

    def windows(self, document: Document) -> list[Span]:
        with self._reading(document) as query:
            return stored_windows(query, document.id)

    def search(self, query: str, documents: Sequence[Document] | None, top_k: int) -> list[Passage]:
        """The windows that match `query`, best first. None searches the whole library."""
        self.limits.check_query(query)
        if top_k < 0:
            raise UsageError(f"top-k is {top_k}. Ask for 0 or more windows.")
        scope = None if documents is None else {document.id for document in documents}
        with self._database.reading() as sql:
            return self._searching().search(sql, query, scope, top_k)

    def absent(self, terms: Set[str], documents: Sequence[Document]) -> Set[str]:
        """Those of some English index terms that the documents are known to lack."""
        with self._database.reading() as sql:
            return self._searching().absent(sql, terms, {document.id for document in documents})

    def source(self, document: Document) -> Path | None:
        """The library's own copy of a PDF. A locked file's copy is still locked."""
        return self._folders.of(document.id).copy() if document.format == "pdf" else None

    def original(self, document: Document) -> Path:
        """A file with a document's content: the library's copy, or else a tracked one."""
        return self._intake.original(document)

    def folder_of(self, document: Document) -> Path:
        """The folder for files derived from a document. It exists unless that was removed."""
        path = self._folders.of(document.id).path
        if not path.exists():
            self._folders.restore(document.id)
        return path

    def _searching(self) -> "Searcher":
        from fovea.ingest.store.bm25 import Searcher  # late, because it imports numpy

        searcher = self._searcher = self._searcher or Searcher()
        return searcher

    def _try(self, path: Path, options: Options) -> Outcome:
        try:
            return self._intake.add(path, options)
        except DocumentError as error:
            return _failed(path, error)

    @contextmanager
    def _reading(self, document: Document) -> Iterator[Query]:
        with self._database.reading() as query:
            if not query("SELECT 1 FROM documents WHERE id = ?", document.id):
                raise no_longer_stored(document)
            yield query

    @contextmanager
    def _tidying(self) -> Iterator[None]:
        try:
            yield
        finally:
            # Tidying must not hide how the work went. The next write or `doctor` tries again.
            with suppress(LibraryError):
                self._folders.tidy()


def _failed(path: Path, error: DocumentError) -> Outcome:
    return Outcome(path, "failed", error=error)

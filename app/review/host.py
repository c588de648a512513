"""What a review needs of the library, which lies above it."""

from pathlib import Path
from typing import Protocol

from fovea.answers import DocumentRef
from fovea.cluster import work
from fovea.ingest.records import Document
from fovea.progress import OnProgress


class Host(work.Host, Protocol):
    def add(
        self, path: Path, *, condense: bool, password: str | None, progress: OnProgress
    ) -> Document: ...

    def condensed(self, document: DocumentRef) -> int: ...

    def documents(self) -> list[Document]: ...

    def document(self, document: DocumentRef) -> Document: ...

    def text(self, document: DocumentRef) -> str: ...

"""From the ways in which a caller names documents to stored ones. A path is indexed on the way."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from fovea.answers import DocumentRef, Documents, listed
from fovea.errors import UnknownDocumentError
from fovea.ingest.records import Document, Passage
from fovea.ingest.store.store import Store
from fovea.paths import expanded
from fovea.progress import OnProgress, ignore_progress

PathLike = str | os.PathLike[str]


@dataclass(frozen=True, slots=True)
class Lookup:
    store: Store
    stride: int | None

    def find_or_add(
        self,
        documents: Documents,
        progress: OnProgress = ignore_progress,
        password: str | None = None,
        before_change: Callable[[], object] | None = None,
    ) -> list[Document]:
        """Naming none means all."""
        if not documents:
            return self.everything()
        chosen = [
            self.index(each, password, progress, before_change)
            if not isinstance(each, Document) and self._is_file_to_add(each)
            else self.find(each)
            for each in listed(documents)
        ]
        return list(dict.fromkeys(chosen))

    def index(
        self,
        path: PathLike,
        password: str | None,
        progress: OnProgress,
        before_change: Callable[[], object] | None,
        name: str | None = None,
    ) -> Document:
        """A bad file does not wait for `before_change`, and if that fails, nothing changes."""
        return self.store.add(
            Path(path),
            name=name,
            stride=self.stride,
            password=password,
            progress=progress,
            before_change=before_change,
        )

    def find(self, document: DocumentRef) -> Document:
        if isinstance(document, Document):
            return self.store.find(document.id)
        return self.store.find(str(document), by_prefix=isinstance(document, str))

    def everything(self) -> list[Document]:
        if documents := self.store.documents():
            return documents
        raise UnknownDocumentError("The library is empty. Add a file first, with `fovea add`.")

    def in_context(self, passage: Passage) -> Passage:
        """With the headings above it."""
        try:
            structure = self.store.structured(self.store.find(passage.document))
        except UnknownDocumentError:  # It was removed meanwhile.
            return passage
        return replace(passage, context=structure.context(passage.start))

    def _is_file_to_add(self, reference: PathLike) -> bool:
        """A file that exists, or a path that is not a stored name either and so deserves a why."""
        if os.path.isfile(expanded(reference)):  # noqa: PTH113 (this never raises)
            return True
        try:
            self.find(reference)
        except UnknownDocumentError:
            return not isinstance(reference, str) or os.sep in reference
        return False

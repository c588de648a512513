"""The thread that loads the model and then condenses whatever the library holds."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal

from fovea.errors import FoveaError
from fovea.ingest.records import Document
from fovea.library import Library
from fovea.progress import Progress
from fovea.web.failures import sentence
from fovea.web.meter import Meter

_LOOK_EVERY_S = 5  # for documents that another process has added
_RETRY_MODEL_S = 60
_JOIN_S = 10


class _Interrupted(Exception):
    """There may be something better to do."""


class Background:
    """What is condensed is on disk, so a restart loses at most one window of work."""

    def __init__(self, library: Library) -> None:
        self.state: Literal["loading", "ready", "failed"] = "loading"
        self.model: str | None = None
        self.model_error: str | None = None
        self.arriving: str | None = None  # the model that is being switched to
        self.delay = ""  # why loading takes long, such as a download and its size
        self.meter: Meter | None = None  # of the document being condensed
        self.finished: dict[Document, str | None] = {}  # each with its failure, if it had one
        self._library, self._loading = library, threading.Lock()
        self._condensed: dict[Document, int] = {}  # windows, when each was finished
        self._waiting: list[Document] = []  # the next one last
        self._looked_at = 0.0
        self._news, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="fovea-background", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._news.set()
        self._thread.join(_JOIN_S)

    def notice(self, document: Document) -> None:
        """Look again, because this document has come or gone."""
        self.finished.pop(document, None)
        self._news.set()

    def use(self, model: str) -> None:
        """Switch models, and condense for the new one. Until it is loaded, the old one answers."""
        with self._loading:
            self.arriving = model
            self._news.set()
            try:
                with self._noting_delays():
                    self.model = self._library.use(model)
                self.model_error, self.state = None, "ready"
                self.finished.clear()
            finally:
                self.arriving = None
                self._news.set()

    def _run(self) -> None:
        while not self._stopping.is_set():
            with self._loading:
                if self._news.is_set() or time.monotonic() - self._looked_at > _LOOK_EVERY_S:
                    self._waiting = []
                self._news.clear()
                if self.state != "ready":
                    self._load()
            if self._stopping.is_set():
                return
            if self.state == "failed":
                self._news.wait(_RETRY_MODEL_S)
            elif document := self._next():
                self._condense(document)
            else:
                self._news.wait(_LOOK_EVERY_S)

    def _load(self) -> None:
        try:
            with self._noting_delays():
                self.model = self._library.load()
            self.model_error, self.state = None, "ready"
        except Exception as error:
            self.model_error, self.state = sentence(error), "failed"

    @contextmanager
    def _noting_delays(self) -> Iterator[None]:
        """What a terminal is told while a model loads, the page is told too."""

        def note(record: logging.LogRecord) -> bool:
            self.delay = record.getMessage()
            return True

        (log := logging.getLogger("fovea")).addFilter(note)
        try:
            yield
        finally:
            log.removeFilter(note)
            self.delay = ""

    def _next(self) -> Document | None:
        """The shortest first, so that a letter does not queue behind a book."""
        if not self._waiting:
            with suppress(FoveaError, OSError):  # Whoever uses the library is told why.
                self._waiting = sorted(self._unfinished(), key=lambda d: -d.characters)
            self._looked_at = time.monotonic()
        return self._waiting.pop() if self._waiting else None

    def _unfinished(self) -> set[Document]:
        documents = set(self._library.documents())
        for gone in self._condensed.keys() - documents:
            del self._condensed[gone]
            self.finished.pop(gone, None)
        if documents <= set(self.finished):  # Memory may have been cleared or lost since.
            for document, count in self._condensed.items():
                if self._library.condensed(document) < count:
                    self.finished.pop(document, None)
        return documents - set(self.finished)

    def _condense(self, document: Document) -> None:
        meter = self.meter = Meter(document.name)

        def step(progress: Progress) -> None:
            meter.update(progress)
            if self._news.is_set() or self._stopping.is_set():
                raise _Interrupted

        failure = None
        try:
            self._library.condense(document, progress=step)
        except _Interrupted:
            return
        except Exception as error:
            failure = sentence(error)
        finally:
            self.meter = None
        if not self._news.is_set():  # or it may have been removed and added again meanwhile
            self._condensed[document] = self._library.condensed(document)
            self.finished[document] = failure

"""What runs on a worker, which keeps one model and a scratch library of its own."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from distributed import get_worker

from fovea.cluster.bundles import Depot, DocumentBundle, Memory
from fovea.cluster.work import Asked, Host, Reply, replies_to
from fovea.ingest.records import Document
from fovea.progress import Progress


class NotHeld(Exception):
    """A call has reached a worker that lacks its documents, as it does when its own has died."""


@dataclass(frozen=True, slots=True)
class Condensed:
    """The outcome of a spell of condensing."""

    memory: Memory
    windows: int  # finished so far


@dataclass(frozen=True, slots=True)
class Calls:
    """What a client can ask of a worker. It travels with each call, and holds only settings."""

    kind: type[Host]
    model: Mapping[str, Any]  # the `ModelOptions`
    options: Mapping[str, Any]  # those of the others that were asked for

    def receive(self, bundle: DocumentBundle) -> str:
        """Take a document, and give the name of the model that will read it."""
        with self._at_work() as (library, depot):
            name = library.load()
            depot.unpack(bundle)
            return name

    def condense(self, document: Document, known: Set[str], seconds: float) -> Condensed:
        """Work for a while, and give the files that the client lacks."""
        spell, left = _Spell(seconds), 0
        with self._at_work([document]) as (library, depot):
            try:
                library.condense(document, progress=spell.watch, **self.options)
            except _TimeIsUp:
                left = max(1, spell.left)  # It may have ended between embedding and condensing.
            return Condensed(depot.memory(document, known), document.windows - left)

    def answer(self, documents: Sequence[Document], asked: Sequence[Asked]) -> dict[str, Reply]:
        with self._at_work(documents) as (library, _):
            return dict(replies_to(library, asked, len(asked), self.options))

    def erase(self, documents: Sequence[Document]) -> None:
        resident = _resident(get_worker().local_directory)
        with resident.lock:
            Depot(resident.folder, self.model["disk_gb"]).erase(documents)

    @contextmanager
    def _at_work(self, documents: Sequence[Document] = ()) -> Iterator[tuple[Host, Depot]]:
        resident = _resident(get_worker().local_directory)
        with resident.lock:
            library, depot = resident.open(self.kind, self.model)
            if not depot.present(documents):
                raise NotHeld
            yield library, depot


class _Resident:
    """Outlives calls and clients. Its model is replaced only when another is asked for."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.lock = folder, threading.Lock()
        self._model: Mapping[str, Any] | None = None
        self._open: tuple[Host, Depot] | None = None

    def open(self, kind: Callable[..., Host], model: Mapping[str, Any]) -> tuple[Host, Depot]:
        if self._open is None or model != self._model:
            if self._open:
                self._open[0].close()
            self._open = kind(self.folder, **model), Depot(self.folder, model["disk_gb"])
            self._model = model
        return self._open


@cache
def _resident(directory: str) -> _Resident:
    """In the worker's own directory, which Dask deletes when the worker ends."""
    return _Resident(Path(directory, "fovea"))


class _TimeIsUp(Exception):
    pass


class _Spell:
    """Stops condensing after some time, though not before the first window is finished."""

    def __init__(self, seconds: float) -> None:
        self.left = 0
        self._seconds = seconds
        self._deadline: float | None = None

    def watch(self, progress: Progress) -> None:
        self.left = progress.total - progress.done
        if self._deadline is None:
            self._deadline = time.monotonic() + self._seconds
        elif time.monotonic() >= self._deadline:
            raise _TimeIsUp

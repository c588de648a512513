"""The client's side: it keeps every worker busy with one call, and alone writes the library.

Whatever a call makes comes straight back, so a worker that dies takes only that call with it.
"""

import time
import uuid
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

import dask
from distributed import Client, Future, KilledWorker, fire_and_forget

from fovea.cluster.backlog import Backlog, Task
from fovea.cluster.bundles import Depot
from fovea.cluster.work import Host, Reply, Work, chosen_options
from fovea.cluster.worker import Calls, Condensed, NotHeld
from fovea.errors import FoveaError, ModelError, UsageError
from fovea.ingest.records import Document
from fovea.progress import OnProgress, Progress
from fovea.settings import ModelOptions

_CONNECT_S = 10
_WORKERS_S = 120  # how long a cluster may have no worker
_SPELL_S = 15  # of condensing between reports, which is the most that a death or Ctrl-C wastes
_POLL_S = 1
_ATTEMPTS = 4

Errand = Generator[Callable[[], Any], Any, dict[str, Reply]]  # yields calls, is sent their results


@dataclass(frozen=True, slots=True)
class _Lane:
    worker: str
    task: Task
    errand: Errand


def dispatch(
    scheduler: str, library: Host, work: Work, progress: OnProgress
) -> Generator[tuple[str, Reply]]:
    with _connected(scheduler) as client:
        dispatcher = _Dispatcher(client, library, work, progress)
        try:
            yield from dispatcher.run()
        finally:
            with suppress(OSError, CancelledError):
                dispatcher.clean_up()


class _Dispatcher:
    def __init__(self, client: Any, library: Host, work: Work, progress: OnProgress) -> None:
        self._client, self._progress = client, progress
        self._calls = calls_for(library, work.options)
        self._depot = Depot(library.folder, library.settings.disk_gb)
        self._backlog = Backlog(work)
        self._lanes: dict[Future[Any], _Lane] = {}
        self._finished: SimpleQueue[Future[Any]] = SimpleQueue()
        self._held: dict[str, set[Document]] = {}  # by each living worker
        self._windows = {document: 0 for group in work.groups for document in group}  # condensed
        self._model: str | None = None

    def run(self) -> Iterator[tuple[str, Reply]]:
        while self._backlog or self._lanes:
            self._muster()
            self._assign()
            try:
                future = self._finished.get(timeout=_POLL_S)
            except Empty:
                continue
            yield from self._collect(future).items()

    def clean_up(self) -> None:
        """Have the workers erase the documents. One that is busy does so when its call ends."""
        documents, busy = list(self._windows), {lane.worker for lane in self._lanes.values()}
        erasures = {
            worker: self._submit(worker, partial(self._calls.erase, documents))
            for worker in self._held
        }
        fire_and_forget(list(erasures.values()))
        for worker in erasures.keys() - busy:
            erasures[worker].exception(_CONNECT_S)

    def _muster(self) -> None:
        """Workers may come and go at any time."""
        deadline = time.monotonic() + _WORKERS_S
        while not (workers := self._client.nthreads()):
            if time.monotonic() >= deadline:
                raise FoveaError(
                    f"The cluster has had no worker for {_WORKERS_S} s. Start some with "
                    "`dask worker` and run the command again; it will resume."
                )
            self._progress(Progress("Waiting for a worker", 0, 1))
            time.sleep(_POLL_S)
        self._held = {worker: self._held.get(worker, set()) for worker in workers}

    def _assign(self) -> None:
        busy = {lane.worker for lane in self._lanes.values()}
        for worker in [worker for worker in self._held if worker not in busy]:
            held, others = self._held[worker], (h for w, h in self._held.items() if w != worker)
            if task := self._backlog.take(held, set().union(*others)):
                lane = _Lane(worker, task, self._errand(task, held))
                self._start(lane, next(lane.errand))

    def _collect(self, future: Future[Any]) -> dict[str, Reply]:
        """Take a call's result and make the next one. Gives the replies of a finished task."""
        lane = self._lanes.pop(future)
        try:
            call = lane.errand.send(_result(future, lane.worker))
        except StopIteration as finished:
            self._backlog.finish(lane.task)
            replies: dict[str, Reply] = finished.value
            return replies
        except (NotHeld, KilledWorker):
            self._retry(lane)
        else:
            self._start(lane, call)
        return {}

    def _errand(self, task: Task, held: set[Document]) -> Errand:
        for document in task.documents:
            if document not in held:
                self._check((yield partial(self._calls.receive, self._depot.pack(document))))
                held.add(document)
        if task.questions:
            replies: dict[str, Reply] = yield partial(
                self._calls.answer, task.documents, task.questions
            )
            return replies
        [document] = task.documents
        while self._windows[document] < document.windows:
            known = self._depot.listing(document)
            spell: Condensed = yield partial(self._calls.condense, document, known, _SPELL_S)
            self._depot.add_memory(document, spell.memory)
            self._windows[document] = spell.windows
            done, total = sum(self._windows.values()), sum(d.windows for d in self._windows)
            self._progress(Progress("Condensing on the cluster", done, total))
        return {}

    def _retry(self, lane: _Lane) -> None:
        lane.task.attempts += 1
        if lane.task.attempts == _ATTEMPTS:
            raise FoveaError(
                f"{_ATTEMPTS} workers died while reading {lane.task.documents[0].name}. See their "
                "logs, lower --batch-size if they ran out of memory, and run the command again."
            )
        self._held.pop(lane.worker, None)
        self._backlog.put_back(lane.task)

    def _check(self, model: str) -> None:
        self._model = self._model or model
        if model != self._model:
            raise ModelError(
                f"The workers chose different models, {self._model} and {model}. Give --model."
            )

    def _start(self, lane: _Lane, call: Callable[[], Any]) -> None:
        future = self._submit(lane.worker, call)
        self._lanes[future] = lane
        future.add_done_callback(self._finished.put)

    def _submit(self, worker: str, call: Callable[[], Any]) -> Any:
        # Other workers are allowed so that the call of a dead one ends rather than waits.
        key = f"fovea-{uuid.uuid4().hex}"
        return self._client.submit(call, key=key, workers=[worker], allow_other_workers=True)


def _result(future: Any, worker: str) -> Any:
    try:
        return future.result()
    except (NotHeld, KilledWorker, CancelledError, ConnectionError):
        raise
    except FoveaError as error:
        error.args = (f"On the worker {worker}: {error}",)
        raise
    except Exception as error:  # Anything can go wrong in another installation.
        raise FoveaError(
            f"The worker {worker} failed ({error!r}). Check that it runs this version of Fovea."
        ) from error


def calls_for(library: Host, options: Mapping[str, Any]) -> Calls:
    """A worker has another working directory, and must not keep to an earlier client's model."""
    settings = library.settings
    model = settings.values(ModelOptions) | {"model": settings.model or "auto"}
    model |= {name: str(path) for name, path in settings.local_weights.items()}
    return Calls(type(library), model, chosen_options(library, options))


@contextmanager
def _connected(scheduler: str) -> Iterator[Any]:
    if not scheduler.strip():
        raise UsageError("The scheduler's address is empty. Give one such as tcp://host:8786.")
    try:
        client = Client(scheduler, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise FoveaError(
            f"There is no Dask scheduler at {scheduler} ({error}). Start one with "
            "`dask scheduler`, and give the address that it prints."
        ) from error
    # Documents travel in the calls on purpose: scattered data would die with its worker.
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        try:
            yield client
        except Exception as error:  # A client that has closed fails in many ways.
            if client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            raise FoveaError(
                f"The connection to the scheduler at {scheduler} was lost. "
                "Run the command again when it is back; it will resume."
            ) from error

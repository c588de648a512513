"""The reviews that the server is filling. They go on whether or not a page is open."""

import threading
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from fovea.progress import Progress
from fovea.review import ANSWERING
from fovea.review.estimate import FORECAST
from fovea.review.saved import Again, SavedReview
from fovea.web.failures import Refusal, reworded, sentence
from fovea.web.meter import Meter

_MOST_RUNS = 4  # against overload; the library's scheduler decides who runs
_JOIN_S = 10


class _Stopped(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Order:
    again: Again | None = None
    model: str | None = None


@dataclass(eq=False, slots=True)
class _Run:
    orders: deque[Order] = field(default_factory=deque)  # those that have not begun
    cells: Meter = field(default_factory=lambda: Meter(""))
    notes: list[str] = field(default_factory=list)
    error: str | None = None
    stopping: bool = False
    thread: threading.Thread | None = None  # None once it is over

    def step(self, progress: Progress) -> None:
        if progress.task == ANSWERING:
            self.cells.update(progress)
        if self.stopping:
            raise _Stopped


class Runs:
    def __init__(self) -> None:
        self._runs: dict[str, _Run] = {}  # the latest of each review
        self._lock = threading.Lock()

    def start(self, review: SavedReview, order: Order) -> None:
        """If the review is running, the order is carried out next."""
        with self._lock:
            if not (run := self._runs.get(review.id, _Run())).thread:
                if sum(bool(each.thread) for each in self._runs.values()) >= _MOST_RUNS:
                    raise Refusal(
                        429,
                        "busy",
                        f"{_MOST_RUNS} reviews are running. This one is saved: run it when "
                        "one of them has finished or been stopped.",
                    )
                run = self._runs[review.id] = _Run()
                run.thread = threading.Thread(
                    target=self._work, args=(review, run), name="fovea-review", daemon=True
                )
                run.thread.start()
            if order not in run.orders:
                run.orders.append(order)

    def stop(self, id: str) -> None:
        with self._lock:
            if run := self._runs.get(id):
                run.orders.clear()
                run.stopping = True

    def stop_all(self) -> None:
        for id in list(self._runs):
            self.stop(id)
        for run in list(self._runs.values()):
            if thread := run.thread:
                thread.join(_JOIN_S)

    def state(self, id: str) -> dict[str, Any]:
        run = self._runs.get(id, _Run())
        latest = run.cells.latest
        return {
            "state": "idle" if not run.thread else "stopping" if run.stopping else "running",
            "done": latest.done if latest else 0,
            "total": latest.total if latest else 0,
            "seconds_left": run.cells.seconds_left if run.thread else None,
            "notes": [reworded(note) for note in run.notes if run.thread or FORECAST not in note],
            "error": run.error,
        }

    def _work(self, review: SavedReview, run: _Run) -> None:
        while order := self._next(run):
            try:
                review.run(
                    again=order.again, model=order.model, progress=run.step, warn=run.notes.append
                )
            except _Stopped:
                pass
            except Exception as error:
                run.error = sentence(error)

    def _next(self, run: _Run) -> Order | None:
        with self._lock:
            if not run.orders:
                run.thread = None
                return None
            run.cells, run.error, run.stopping = Meter(""), None, False
            return run.orders.popleft()

"""One user of the model at a time, questions before condensing."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_QUIET_S = 0.2  # Longer than the gap between two steps of a streamed answer.


class Turnstile:
    """Held for one step at a time, so an abandoned answer never blocks anyone."""

    def __init__(self) -> None:
        self._model = threading.RLock()
        self._questions: set[object] = set()
        self._last_question = 0.0
        self._yielding: set[int] = set()  # the threads that are doing background work

    @contextmanager
    def question(self) -> Iterator[None]:
        self._questions.add(ticket := object())
        try:
            with self._model:
                yield
        finally:
            self._last_question = time.monotonic()
            self._questions.remove(ticket)

    @contextmanager
    def background(self) -> Iterator[None]:
        self._wait_for_quiet()
        with self._model:
            self._yielding.add(thread := threading.get_ident())
            try:
                yield
            finally:
                self._yielding.remove(thread)

    def give_way(self) -> None:
        """In the middle of background work, let the questions that are waiting go first."""
        if self._questions and threading.get_ident() in self._yielding:
            self._model.release()
            try:
                self._wait_for_quiet()
            finally:
                self._model.acquire()

    def _wait_for_quiet(self) -> None:
        while self._questions or time.monotonic() - self._last_question < _QUIET_S:
            time.sleep(_QUIET_S / 10)

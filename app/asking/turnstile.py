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
        while self._questions or time.monotonic() - self._last_question < _QUIET_S:
            time.sleep(_QUIET_S / 10)
        with self._model:
            yield

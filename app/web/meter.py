"""Progress that one thread makes and another shows."""

from time import monotonic

from fovea.progress import Progress


class Meter:
    def __init__(self, name: str) -> None:
        self.name = name  # of the document being worked on
        self.latest: Progress | None = None
        self.seconds_left: float | None = None
        self._first_done, self._started = 0, 0.0

    def update(self, progress: Progress) -> None:
        now = monotonic()
        if self.latest is None or progress.task != self.latest.task:
            self._first_done, self._started, self.seconds_left = progress.done, now, None
        if (done := progress.done - self._first_done) > 0:
            self.seconds_left = (now - self._started) / done * (progress.total - progress.done)
        self.latest = progress

"""How long a review will take, judged by its first cells on this machine."""

from collections.abc import Iterable
from dataclasses import dataclass
from time import monotonic

from fovea.answers import Answer
from fovea.progress import OnProgress, Progress

FORECAST = "cells will take roughly"


@dataclass(frozen=True, slots=True)
class Load:
    """The questions that are asked of some documents, and those documents' windows."""

    questions: int
    windows: int
    unread: int

    def to_read(self, per_question: int) -> float:
        """Each is read once, however many questions need it. Related questions need fewer."""
        passed_over = max(0.0, 1 - per_question / max(self.windows, 1))
        return self.unread * (1 - passed_over**self.questions)


class Stopwatch:
    """Times single questions. Their progress counts windows, and an answer is written after it."""

    def __init__(self, progress: OnProgress, near_ratio: int) -> None:
        self._progress, self._near_ratio = progress, near_ratio
        self._windows, self._reading_s = 0, 0.0
        self._answers_s: list[float] = []
        self._per_question = 0  # windows that are read closely
        self.start()

    def start(self) -> None:
        self._latest: Progress | None = None
        self._since = monotonic()

    def step(self, progress: Progress) -> None:
        now, before = monotonic(), self._latest
        if before and before.task == progress.task and before.done < progress.done:
            self._windows += progress.done - before.done
            self._reading_s += now - self._since
        self._latest, self._since = progress, now
        self._progress(progress)

    def stop(self, answer: Answer) -> None:
        self._answers_s.append(monotonic() - self._since)
        ratios = (window.ratio for window in answer.memory.windows if window.ratio)
        self._per_question = max(self._per_question, sum(r <= self._near_ratio for r in ratios))

    def seconds_for(self, loads: Iterable[Load]) -> float:
        answer_s = min(self._answers_s, default=0)
        window_s = self._reading_s / max(self._windows, 1)
        return sum(x.questions * answer_s + x.to_read(self._per_question) * window_s for x in loads)


def forecast(cells: int, seconds: float) -> str:
    minutes = round(seconds / 60)
    span = f"{minutes} min" if minutes < 90 else f"{minutes / 60:.1f} h"
    return (
        f"{cells:,} {FORECAST} {span}, at the pace so far. Each is saved as it finishes, "
        "so you can stop and go on later. A smaller model is quicker."
    )

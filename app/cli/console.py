"""Results go to stdout; progress and warnings go to stderr."""

import json
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from fovea.progress import OnProgress, Progress

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_LOG_EVERY_S = 10


def say(text: str = "", end: str = "\n") -> None:
    """Print text, without the control characters by which a document could drive a terminal."""
    encoding = sys.stdout.encoding or "utf-8"
    shown = _CONTROLS.sub("", text).encode(encoding, "replace").decode(encoding)
    print(shown, end=end, flush=True)


def say_json(data: Any) -> None:
    utf8 = (sys.stdout.encoding or "").lower() == "utf-8"
    print(json.dumps(data, ensure_ascii=not utf8, indent=2))


def warn(text: str) -> None:
    print(_CONTROLS.sub("", text), file=sys.stderr, flush=True)


@contextmanager
def progress_line() -> Iterator[OnProgress]:
    """Show progress with an ETA: redrawn on a terminal, and a line now and then in a log."""
    line = _ProgressLine(sys.stderr.isatty())
    try:
        yield line.update
    finally:
        line.clear()


class _ProgressLine:
    def __init__(self, redraws: bool) -> None:
        self._redraws = redraws
        self._first: Progress | None = None
        self._started = self._shown = 0.0
        self._drawn = False

    def update(self, progress: Progress) -> None:
        now = time.monotonic()
        if self._first is None or progress.task != self._first.task:
            self._first, self._started, self._shown = progress, now, 0.0
        done, left = progress.done - self._first.done, progress.total - progress.done
        if left <= 0:
            self.clear()
        elif done > 0 and now - self._started > 0.5:
            eta = timedelta(seconds=round((now - self._started) / done * left))
            self._show(f"{progress.task}: {progress.done:,}/{progress.total:,}, ETA {eta}", now)

    def clear(self) -> None:
        if self._drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
        self._drawn = False

    def _show(self, text: str, now: float) -> None:
        if self._redraws:
            print(f"\r\x1b[K{_CONTROLS.sub('', text)}", end="", file=sys.stderr, flush=True)
            self._drawn = True
        elif not self._shown or now - self._shown >= _LOG_EVERY_S:
            warn(text)
            self._shown = now

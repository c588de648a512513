"""Results go to stdout; progress and warnings go to stderr."""

import io
import json
import logging
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from fovea.progress import OnProgress, Progress

_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0d-\x1f\x7f-\x9f]")  # all but tabs, lines and pages
_LOG_EVERY_S = 10
_LONG_S = 60


def set_up() -> None:
    """Pipes and files get UTF-8, where Python would use a Windows code page or the locale's."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = None if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    logging.getLogger("fovea").addHandler(_NOTICES)


def say(text: str = "", end: str = "\n") -> None:
    """Print text, without the control characters by which a document could drive a terminal."""
    print(_CONTROLS.sub("", text), end=end, flush=True)


def say_json(data: Any) -> None:
    utf8 = sys.stdout and (sys.stdout.encoding or "").lower() == "utf-8"
    print(json.dumps(data, ensure_ascii=not utf8, indent=2), flush=True)


def warn(text: str) -> None:
    print(_CONTROLS.sub("", text), file=sys.stderr, flush=True)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(logging.Formatter().format(record))


_NOTICES = _Notices(logging.WARNING)


@contextmanager
def draft() -> Iterator[Callable[[str], object]]:
    """Shows text faintly on a terminal as it is written, and wipes it afterwards."""
    if not (sys.stdout and sys.stdout.isatty()):
        yield lambda piece: None
        return
    from rich.live import Live
    from rich.text import Text

    text = Text(style="dim")
    live = Live(text, transient=True, auto_refresh=False)

    def write(piece: str) -> None:
        live.start()  # Only now, so that progress has the terminal to itself until there is text.
        live.update(text.append(_CONTROLS.sub("", piece)), refresh=True)

    try:
        yield write
    finally:
        live.stop()


@contextmanager
def progress_line(advice: str = "") -> Iterator[OnProgress]:
    """Show progress with an ETA: redrawn on a terminal, and a line now and then in a log.

    A long task says so as soon as its pace is known, with `advice` on how to do without it.
    """
    line = _ProgressLine(sys.stderr.isatty(), advice)
    try:
        yield line.update
    finally:
        line.clear()


class _ProgressLine:
    def __init__(self, redraws: bool, advice: str) -> None:
        self._redraws, self._advice = redraws, advice
        self._first: Progress | None = None
        self._started = self._shown = 0.0
        self._drawn = self._foretold = False

    def update(self, progress: Progress) -> None:
        now = time.monotonic()
        if self._first is None or progress.task != self._first.task:
            self._first, self._started, self._shown, self._foretold = progress, now, 0.0, False
        done, left = progress.done - self._first.done, progress.total - progress.done
        if left <= 0:
            self.clear()
        elif done > 0 and now - self._started > 0.5:
            seconds = (now - self._started) / done * left
            if seconds >= _LONG_S and not self._foretold:
                self.clear()
                warn(f"{progress.task} will take about {_roughly(seconds)}. {self._advice}".strip())
                self._foretold = True
            eta = timedelta(seconds=round(seconds))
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


def _roughly(seconds: float) -> str:
    minutes = round(seconds / 60)
    if minutes >= 120:
        return f"{round(minutes / 60):,} hours"
    return "a minute" if minutes == 1 else f"{minutes} minutes"

"""Work in a process of its own, so that its start is cold and its memory is its alone."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor, wait
from contextlib import suppress
from typing import Any, TypeVar

import psutil

from fovea.errors import FoveaError

T = TypeVar("T")
_SAMPLE_EVERY_S = 0.05


class Worker:
    """A new Python process. `peak` is the most bytes that it held during the last `run`."""

    def __init__(self) -> None:
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self._process = psutil.Process(self._pool.submit(os.getpid).result())
        self.peak = 0

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *error: object) -> None:
        self._pool.shutdown()

    @property
    def resident(self) -> int:
        return int(self._process.memory_info().rss)

    def run(self, work: Callable[..., T], *arguments: Any) -> T:
        running: Future[T] = self._pool.submit(work, *arguments)
        self.peak = _watch(self._process, lambda: bool(wait([running], _SAMPLE_EVERY_S).done))
        return running.result()


def run_fovea(*arguments: object) -> tuple[float, int]:
    """The seconds that a command takes, and the most bytes that it holds."""
    command = [sys.executable, "-m", "fovea", *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)

        def ended() -> bool:
            time.sleep(_SAMPLE_EVERY_S / 5)
            return process.poll() is not None

        peak = _watch(process, ended)
        if process.returncode:
            errors.seek(0)
            raise FoveaError(errors.read().strip().rpartition("\n")[2].removeprefix("Error: "))
    return time.perf_counter() - started, peak


def _watch(process: psutil.Process, ended: Callable[[], bool]) -> int:
    peak, done = 0, False
    while not done:
        done = ended()
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
    return peak

"""Calls a host, and starts and stops resident processes."""

import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Connection, answer_challenge, deliver_challenge
from pathlib import Path
from typing import Any

from fovea.errors import ModelError
from fovea.progress import OnProgress, Progress
from fovea.serving.resident import registry
from fovea.serving.resident.protocol import LEAVE, Call, Done, Notice, Stderr
from fovea.serving.resident.registry import Entry

_PATIENCE_S = 10  # for a host to greet a caller, or to exit


def place(call: Call, identity: str) -> Connection | None:
    """A connection to a host of this identity that has taken the call, if one will."""
    matches = [entry for entry in registry.entries() if entry.identity == identity]
    # Both kinds run only if the server would not answer before.
    for entry in sorted(matches, key=lambda entry: entry.kind == "serve"):
        with suppress(AuthenticationError, EOFError, OSError):
            if connection := _send(entry, call):
                if connection.recv():
                    return connection
                connection.close()
    return None


def replies(connection: Connection, progress: OnProgress) -> Generator[Any]:
    """What the call yields or returns. Its progress, notices and errors arise as if it ran here."""
    with connection:
        while True:
            try:
                message = connection.recv()
            except (EOFError, OSError):
                raise ModelError(
                    "The process that held the model ended before it had finished. Try again; "
                    "if memory ran out, close other programs or choose a smaller model."
                ) from None
            match message:
                case Done():
                    return
                case Exception():
                    raise message
                case Progress():
                    progress(message)
                case Notice(level, text):
                    logging.getLogger("fovea").log(level, "%s", text)
                case Stderr(text):
                    print(text, end="", file=sys.stderr, flush=True)
                case _:
                    yield message


@contextmanager
def starting() -> Iterator[None]:
    """Commands that are typed together take turns here, so that they start one process."""
    from filelock import FileLock

    with FileLock(registry.create_folder() / "starting.lock", timeout=6 * _PATIENCE_S):
        yield


def start(command: Sequence[str], orders: bytes, folder: Path) -> None:
    """Run a host that outlives this process and its terminal. It prints a line once it listens."""
    windows = sys.platform == "win32"
    flags = ("CREATE_NEW_PROCESS_GROUP", "CREATE_NO_WINDOW") if windows else ()
    process = subprocess.Popen(
        command,
        cwd=folder,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=not windows,
        creationflags=sum(getattr(subprocess, flag) for flag in flags),
    )
    assert process.stdin and process.stdout
    with process.stdin:
        process.stdin.write(orders)
    with process.stdout:
        process.stdout.readline()
    process.returncode = 0  # or Popen would warn that it was left running


def dismiss(library: Path | None = None) -> None:
    """Have resident processes, or a library's, finish what they are doing and leave."""
    for entry in registry.entries():
        if entry.kind == "resident" and (library is None or entry.library == str(library)):
            try:
                with suppress(AuthenticationError, EOFError, ConnectionError):
                    if connection := _send(entry, LEAVE):
                        with connection:
                            if connection.recv():
                                _wait_for_exit(entry)
            except TimeoutError:
                stop(entry)


def stop(entry: Entry) -> None:
    """End a running host now. Whatever it writes to a library is safe against that."""
    with suppress(ProcessLookupError):
        os.kill(entry.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
    _wait_for_exit(entry)
    entry.erase()


def _send(entry: Entry, message: Call | str) -> Connection | None:
    if connection := entry.dial():
        if not connection.poll(_PATIENCE_S):
            raise TimeoutError
        answer_challenge(connection, entry.secret.encode())
        deliver_challenge(connection, entry.secret.encode())
        connection.send(message)
    return connection


def _wait_for_exit(entry: Entry) -> None:
    import psutil

    deadline = time.monotonic() + _PATIENCE_S
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(entry.pid)
        while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
            time.sleep(0.02)

"""Answers other processes' calls with a library that is open in this one."""

import io
import logging
import os
import secrets
import threading
import time
import traceback
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from dataclasses import replace
from multiprocessing import AuthenticationError
from multiprocessing.connection import Connection, Listener, answer_challenge, deliver_challenge
from pathlib import Path
from typing import Protocol, Self

from fovea.answers import Event
from fovea.errors import FoveaError
from fovea.serving.resident import registry
from fovea.serving.resident.identity import identity
from fovea.serving.resident.protocol import LEAVE, Call, Done, Notice, Stderr
from fovea.settings import Settings

_BACKLOG = 128
_LOOK_EVERY_S = 0.1


class Hosted(Protocol):
    """The part of `Library` that a host lends."""

    @property
    def folder(self) -> Path: ...
    @property
    def settings(self) -> Settings: ...
    @property
    def load(self) -> Callable[[], str]: ...
    @property
    def stream(self) -> Callable[..., Generator[Event]]: ...
    @property
    def condense(self) -> Callable[..., None]: ...
    def _without_options(self) -> Self: ...


class _HungUp(Exception):
    """Not an OSError, which the library would take for a fault of its disk."""


class _Caller:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._sending = connection, threading.Lock()

    def send(self, message: object) -> None:
        try:
            with self._sending:
                self._connection.send(message)
        except OSError as error:
            raise _HungUp from error

    @property
    def waits(self) -> bool:
        try:
            return not self._connection.poll()  # It sends nothing after its call.
        except OSError:
            return False


class Host:
    """Takes calls, each in a thread, for as long as it is entered."""

    def __init__(self, library: Hosted, kind: registry.Kind) -> None:
        self._library, self._settings = library, library.settings
        self._entry = registry.Entry(
            pid=os.getpid(),
            kind=kind,
            library=str(library.folder),
            model=library.settings.model,
            identity=identity(library.folder, library.settings),
            address=registry.new_address(),
            secret=secrets.token_hex(32),
        )
        self._notices = _Notices(self._tell_all)
        self._state = threading.Lock()
        self._callers: set[_Caller] = set()
        self._last_call = time.monotonic()
        self._called = self._loaded = self._leaving = False

    def __enter__(self) -> Self:
        self._listener = Listener(self._entry.address, backlog=_BACKLOG)
        threading.Thread(target=self._accept, name="fovea-host", daemon=True).start()
        logging.getLogger("fovea").addHandler(self._notices)
        self._entry.save()
        return self

    def __exit__(self, *error: object) -> None:
        with self._state:
            self._leaving = True
        logging.getLogger("fovea").removeHandler(self._notices)
        with suppress(OSError):  # Someone may have cleared the cache folder.
            self._listener.close()
        self._entry.erase()

    def stderr(self, is_terminal: bool) -> io.TextIOBase:
        """A stream that writes to the callers' own."""
        return _Relay(self._tell_all, is_terminal)

    def wait_until_unwanted(self, keep_alive: float) -> None:
        """Until it is idle, or asked to leave, or nobody waits for a model that has not loaded."""
        while True:
            time.sleep(_LOOK_EVERY_S)
            with self._state:
                idle = self._leaving or time.monotonic() - self._last_call > keep_alive
                abandoned = self._called and not self._loaded
                if (idle and not self._callers) or (
                    abandoned and not any(caller.waits for caller in self._callers)
                ):
                    self._leaving = True
                    return

    def _accept(self) -> None:
        while not self._leaving:
            with suppress(OSError):
                connection = self._listener.accept()
                threading.Thread(target=self._greet, args=[connection], daemon=True).start()

    def _greet(self, connection: Connection) -> None:
        """The handshake is not in `accept`, where a silent caller would stop all others."""
        with connection, suppress(AuthenticationError, EOFError, OSError, _HungUp):
            deliver_challenge(connection, self._entry.secret.encode())
            answer_challenge(connection, self._entry.secret.encode())
            call, caller = connection.recv(), _Caller(connection)
            try:
                if self._admit(caller, call):
                    self._answer(caller, call)
            finally:
                with self._state:
                    self._callers.discard(caller)
                    self._last_call = time.monotonic()

    def _admit(self, caller: _Caller, call: Call | str) -> bool:
        with self._state:
            if call == LEAVE:
                self._leaving = True
                caller.send(not self._callers)  # whether that is at once
                return False
            # A server's page can switch to another model.
            admitted = not self._leaving and self._library.settings == self._settings
            caller.send(admitted)
            if admitted:
                self._callers.add(caller)
                self._called = True
            return admitted

    def _answer(self, caller: _Caller, call: Call) -> None:
        library = self._library._without_options()  # A server's own are not the caller's choice.
        try:
            model = self._load()
            if call.method == "load":
                caller.send(model)
            elif call.method == "condense":
                library.condense(**call.arguments, progress=caller.send)
            else:
                with closing(library.stream(**call.arguments, progress=caller.send)) as events:
                    for event in events:
                        caller.send(event)
            caller.send(Done())
        except FoveaError as error:
            caller.send(error)
        except Exception:  # A bug, whose traceback would otherwise be seen by nobody.
            caller.send(RuntimeError(f"In process {os.getpid()}:\n{traceback.format_exc()}"))

    def _load(self) -> str:
        model = self._library.load()
        with self._state:
            if not self._loaded:
                self._loaded, self._entry = True, replace(self._entry, model=model)
                with suppress(OSError):
                    self._entry.save()
        return model

    def _tell_all(self, message: object) -> None:
        for caller in self._callers.copy():
            with suppress(_HungUp):
                caller.send(message)


class _Notices(logging.Handler):
    def __init__(self, send: Callable[[object], None]) -> None:
        super().__init__(logging.WARNING)
        self._send = send

    def emit(self, record: logging.LogRecord) -> None:
        self._send(Notice(record.levelno, record.getMessage()))


class _Relay(io.TextIOBase):
    def __init__(self, send: Callable[[object], None], is_terminal: bool) -> None:
        self._send, self._is_terminal = send, is_terminal

    def write(self, text: str) -> int:
        self._send(Stderr(text))
        return len(text)

    def isatty(self) -> bool:
        return self._is_terminal

"""A library whose model is in another process: a running `fovea serve`, or a resident one."""

import gc
import logging
import os
import pickle
import sys
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import fields
from multiprocessing.connection import Connection
from typing import Any, NoReturn

from fovea import config
from fovea.answers import Documents, Event
from fovea.library import Library
from fovea.lookup import PathLike
from fovea.progress import OnProgress, ignore_progress
from fovea.serving.resident import client
from fovea.serving.resident.host import Host
from fovea.serving.resident.identity import identity, working_folder
from fovea.serving.resident.protocol import Call
from fovea.settings import ModelOptions

# -P keeps the working folder's files from being imported.
_COMMAND = sys.executable, "-P", "-m", "fovea", "resident", "--run"


class RemoteLibrary(Library):
    """Files are read and checked here, so paths, passwords and errors are as they always are."""

    def __init__(self, folder: PathLike | None, keep_alive: float, **settings: Any) -> None:
        super().__init__(folder, **settings)
        self._keep_alive = keep_alive
        loading = {each.name for each in fields(ModelOptions)}
        self._for_loading = {name: v for name, v in settings.items() if name in loading}
        self._for_calls = {name: v for name, v in settings.items() if name not in loading}
        self._alone = False  # once no host could be started

    def load(self) -> str:
        if not (connection := self._place(Call("load"))):
            return super().load()
        [model] = client.replies(connection, ignore_progress)
        return str(model)

    def condense(
        self,
        documents: Documents = None,
        *,
        scheduler: str | None = None,
        progress: OnProgress = ignore_progress,
        **options: Any,
    ) -> None:
        scope = self._lookup.find_or_add(documents, progress)
        call = Call("condense", self._for_calls | options | {"documents": scope})
        if scheduler is None and (connection := self._place(call)):
            list(client.replies(connection, progress))
        else:
            super().condense(scope, scheduler=scheduler, progress=progress, **options)

    def stream(
        self,
        question: str,
        documents: Documents = None,
        *,
        password: str | None = None,
        progress: OnProgress = ignore_progress,
        **options: Any,
    ) -> Generator[Event]:
        self._store.limits.check_question(question)
        found = self._lookup.find_or_add(documents, progress, password, before_change=self.load)
        scope = found if documents else None
        call = Call(
            "stream", self._for_calls | options | {"question": question, "documents": scope}
        )
        if connection := self._place(call):
            return client.replies(connection, progress)
        return super().stream(question, scope, progress=progress, **options)

    def _place(self, call: Call) -> Connection | None:
        """None if the model must be loaded in this process after all."""
        if self._alone:
            return None
        if self.settings.endpoint:
            super().load()  # so that every command says where passages go, not the first alone
        wanted = identity(self.folder, self.settings)
        connection = client.place(call, wanted)
        if not connection:
            with suppress(OSError), client.starting():
                connection = client.place(call, wanted) or self._start(call)
        if not connection:
            self._alone = True
            logging.getLogger("fovea").warning(
                "The model cannot be kept loaded, because a resident process could not be "
                "started. --no-resident skips the attempt."
            )
        return connection

    def _start(self, call: Call) -> Connection | None:
        client.dismiss()  # One model at a time is all that a laptop has room for.
        orders = self.folder, self._for_loading, self._keep_alive, sys.stderr.isatty()
        client.start(_COMMAND, pickle.dumps(orders), working_folder(self.settings))
        return client.place(call, identity(self.folder, self.settings))


def reside() -> NoReturn:
    """Be the resident process that `RemoteLibrary` starts."""
    folder, settings, keep_alive, has_terminal = pickle.load(sys.stdin.buffer)
    logging.getLogger("fovea").handlers.clear()  # Callers show what is logged.
    # Importing torch and transformers makes millions of objects, none of them garbage.
    gc.set_threshold(200_000)
    library = Library(folder, **settings)
    if library.settings.endpoint:
        library.load()  # before it has callers, who have been told where passages go
    with Host(library, "resident") as host:
        sys.stderr = host.stderr(has_terminal)
        print("Listening.", flush=True)
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        host.wait_until_unwanted(keep_alive)
    os._exit(0)  # A thread may be in the middle of a download that nobody wants.


@contextmanager
def lending(library: Library) -> Iterator[None]:
    """Let other commands use a server's model. The server does not depend on that."""
    with ExitStack() as stack:
        if config.ResidentOptions.among(config.defaults()).resident:
            with suppress(OSError):
                stack.enter_context(Host(library, "serve"))
        yield

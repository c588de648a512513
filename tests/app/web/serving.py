"""A real server on loopback, in a thread of the test process."""

import threading
import time
from contextlib import contextmanager

import fovea
from fovea.web.access import Access
from fovea.web.server import Server

PATIENCE_S = 120
LEASE = "The tenant pays a rent of $900 a month.\n\nThe landlord repairs the roof every spring."


@contextmanager
def running(folder, model, token=None, **settings):
    settings = {"device": "cpu", "dtype": "float32", "max_tokens": 6, "wait": 0} | settings
    with fovea.Library(folder, model=model, **settings) as library:
        server = Server(library, Access(token=token), port=0)
        thread = threading.Thread(target=server.run, daemon=True)
        thread.start()
        try:
            until(lambda: server.started)
            yield server
        finally:
            server.should_exit = True
            thread.join(PATIENCE_S)


def until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)
    return result


def upload(client, name, content, **fields):
    return client.post("/api/documents", files={"file": (name, content)}, data=fields)


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file() and path.stat().st_size]

"""The hosts that this user runs on this machine: a file for each, in a private folder."""

import json
import platform
import secrets
import sys
import tempfile
from contextlib import suppress
from dataclasses import asdict, dataclass
from multiprocessing.connection import Client, Connection
from pathlib import Path
from typing import Literal

import platformdirs

Kind = Literal["resident", "serve"]
_LONGEST_SOCKET_FOLDER = 80  # A socket's whole path may have 103 bytes on macOS.


@dataclass(frozen=True, slots=True)
class Entry:
    pid: int
    kind: Kind
    library: str
    model: str | None  # None until the default is chosen
    identity: str
    address: str
    secret: str  # which each side proves that it knows, before anything is unpickled

    def save(self) -> None:
        with tempfile.NamedTemporaryFile("w", dir=folder(), delete=False) as draft:
            json.dump(asdict(self), draft)
        Path(draft.name).replace(self._path)

    def erase(self) -> None:
        with suppress(OSError):
            self._path.unlink(missing_ok=True)
            Path(self.address).unlink(missing_ok=True)
            Path(self.address).parent.rmdir()

    def dial(self) -> Connection | None:
        """A connection, or None if the host has died. Its entry is then erased."""
        try:
            return Client(self.address)
        except (ConnectionRefusedError, FileNotFoundError):
            self.erase()
            return None

    @property
    def _path(self) -> Path:
        return folder() / f"{self.pid}.json"


def folder() -> Path:
    # Machines may share a home folder.
    return platformdirs.user_cache_path("fovea", appauthor=False) / "hosts" / platform.node()


def create_folder() -> Path:
    folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder()


def entries() -> list[Entry]:
    """Some may be of hosts that were killed."""
    found = []
    for path in sorted(folder().glob("*.json")):
        with suppress(OSError, ValueError, TypeError):  # gone meanwhile, or not an entry
            found.append(Entry(**json.loads(path.read_bytes())))
    return found


def running() -> list[Entry]:
    found = []
    for entry in entries():
        if connection := entry.dial():
            connection.close()
            found.append(entry)
    return found


def new_address() -> str:
    """A named pipe, or a socket in a folder that only this user may enter."""
    parent = create_folder()
    if sys.platform == "win32":
        return rf"\\.\pipe\fovea-{secrets.token_hex(16)}"
    fits = len(bytes(parent)) <= _LONGEST_SOCKET_FOLDER
    return str(Path(tempfile.mkdtemp(prefix="fovea-", dir=parent if fits else None), "socket"))

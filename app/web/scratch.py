"""A server's private folder of uploads and downloads, which a kill does not leave for good."""

import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from filelock import FileLock

_PREFIX = "fovea-"
_LOCK = "server.lock"  # held for as long as the server lives
_MARK = "made-by-fovea-serve"  # written under that lock; no folder without it is ever erased


class Scratch:
    def __init__(self) -> None:
        self._temporary = TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True)
        self.folder = Path(self._temporary.name).resolve()
        self._lock = FileLock(self.folder / _LOCK, thread_local=False)
        self._lock.acquire()
        (self.folder / _MARK).touch()

    def erase(self) -> None:
        self._lock.release()
        self._temporary.cleanup()


def erase_abandoned() -> None:
    for folder in Path(gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # Its server is running, or it is another user's.
            if not folder.is_symlink() and (folder / _MARK).is_file():
                with FileLock(folder / _LOCK, blocking=False):
                    pass
                shutil.rmtree(folder)

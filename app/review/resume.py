"""The file beside an output: which saved review it shows, and which versions Fovea wrote."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fovea.errors import FoveaError

SUFFIX = ".fovea-resume"
_APPLICATION_ID = int.from_bytes(b"FovR")
_TABLES = (
    "CREATE TABLE IF NOT EXISTS outputs (digest TEXT PRIMARY KEY)",  # of files that may be replaced
    "CREATE TABLE IF NOT EXISTS reviews (id TEXT PRIMARY KEY)",  # one for each library
    "DROP TABLE IF EXISTS answers",  # An earlier Fovea's, which this one would ask anew.
)


class ResumeFile:
    """Locked until it is closed. Without a path, it lasts only that long."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        with self._explained():
            if path:
                with suppress(OSError):  # Connecting then fails, and that is explained.
                    path.parent.mkdir(0o700, parents=True, exist_ok=True)
                    path.touch(0o600, exist_ok=False)
            self._db = sqlite3.connect(path or ":memory:", timeout=0)
            self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
            self._db.execute("PRAGMA secure_delete = ON")
            with self._db:
                self._db.execute("BEGIN EXCLUSIVE")
                self._prepare()

    def close(self) -> None:
        """One that recorded nothing leaves no file."""
        used = self._column("SELECT 1 FROM reviews UNION SELECT 1 FROM outputs")
        self._db.close()
        if self.path and not used:
            self.path.unlink(missing_ok=True)

    def reviews(self) -> list[str]:
        """Their ids, the latest first."""
        return self._column("SELECT id FROM reviews ORDER BY rowid DESC")

    def add_review(self, id: str) -> None:
        self._column("REPLACE INTO reviews VALUES (?)", id)

    def knows_output(self, digest: str) -> bool:
        return bool(self._column("SELECT 1 FROM outputs WHERE digest = ?", digest))

    def add_output(self, digest: str) -> None:
        self._column("REPLACE INTO outputs VALUES (?)", digest)

    def _column(self, sql: str, *parameters: str) -> list[str]:
        with self._explained(), self._db:
            return [value for (value,) in self._db.execute(sql, parameters)]

    def _prepare(self) -> None:
        ours = self._db.execute("PRAGMA application_id").fetchone()[0] == _APPLICATION_ID
        if not ours and self._db.execute("SELECT 1 FROM sqlite_master").fetchall():
            raise sqlite3.DatabaseError("it belongs to another program")
        for statement in (*_TABLES, f"PRAGMA application_id = {_APPLICATION_ID}"):
            self._db.execute(statement)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise FoveaError(
                    f"Another review is using {self.path}. Wait for it, or choose another output."
                ) from error
            raise FoveaError(
                f"{self.path} cannot be written ({error}). Check that you may write to its "
                "folder and that the disk has room, and run the review again."
            ) from error
        except sqlite3.DatabaseError as error:
            raise FoveaError(
                f"The review cannot resume from {self.path} ({error}). Delete that file to start "
                "anew, or choose another output name."
            ) from error

"""The answers so far, on disk: they outlive a kill, and a long review holds none in memory."""

import json
import sqlite3
import weakref
import zlib
from collections.abc import Iterator, Mapping, Set
from contextlib import contextmanager, suppress
from pathlib import Path

from fovea.answers import Answer
from fovea.errors import FoveaError

SUFFIX = ".fovea-resume"
_APPLICATION_ID = int.from_bytes(b"FovR")
_TABLES = (
    "CREATE TABLE answers (key TEXT PRIMARY KEY, status TEXT NOT NULL, answer BLOB NOT NULL)",
    "CREATE TABLE outputs (digest TEXT PRIMARY KEY)",  # of every file that may be replaced
)


class Journal:
    """Locked until it is closed. Without a path, it is a temporary file that nobody else sees."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        with self._explained():
            if path:
                with suppress(OSError):  # Connecting then fails, and that is explained.
                    path.parent.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(path or "", timeout=0, check_same_thread=False)
            self._disconnect = weakref.finalize(self, self._db.close)
            self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
            self._db.execute("PRAGMA secure_delete = ON")
            with self._db:
                self._db.execute("BEGIN EXCLUSIVE")
                self._prepare()

    def close(self) -> None:
        """A journal that recorded nothing leaves no file."""
        with self._explained():
            used = self._db.execute("SELECT 1 FROM answers UNION SELECT 1 FROM outputs").fetchall()
        self._disconnect()
        if self.path and not used:
            self.path.unlink(missing_ok=True)

    def statuses(self) -> dict[str, str]:
        with self._explained():
            return dict(self._db.execute("SELECT key, status FROM answers"))

    def answer(self, key: str) -> Answer:
        with self._explained():
            [data] = self._db.execute("SELECT answer FROM answers WHERE key = ?", [key]).fetchone()
            return Answer.from_json(json.loads(zlib.decompress(data)))

    def add(self, answers: Mapping[str, Answer]) -> None:
        rows = [
            (key, answer.status, zlib.compress(json.dumps(answer.to_json()).encode()))
            for key, answer in answers.items()
        ]
        with self._explained(), self._db:
            self._db.executemany("REPLACE INTO answers VALUES (?, ?, ?)", rows)

    def keep_only(self, keys: Set[str]) -> None:
        stale = [(key,) for key in self.statuses() if key not in keys]
        with self._explained(), self._db:
            self._db.executemany("DELETE FROM answers WHERE key = ?", stale)

    def knows_output(self, digest: str) -> bool:
        with self._explained():
            return any(self._db.execute("SELECT 1 FROM outputs WHERE digest = ?", [digest]))

    def add_output(self, digest: str) -> None:
        with self._explained(), self._db:
            self._db.execute("REPLACE INTO outputs VALUES (?)", [digest])

    def snapshot(self) -> "Journal":
        """A temporary copy, which later runs do not change."""
        copy = Journal()
        with self._explained():
            self._db.backup(copy._db)
        return copy

    def _prepare(self) -> None:
        if self._db.execute("PRAGMA application_id").fetchone()[0] == _APPLICATION_ID:
            return
        if self._db.execute("SELECT 1 FROM sqlite_master").fetchall():
            raise sqlite3.DatabaseError("it belongs to another program")
        for statement in (*_TABLES, f"PRAGMA application_id = {_APPLICATION_ID}"):
            self._db.execute(statement)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        name = self.path or "a temporary file"
        try:
            yield
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise FoveaError(
                    f"Another review is using {name}. Wait for it, or choose another output name."
                ) from error
            raise FoveaError(
                f"Answers cannot be saved in {name} ({error}). Check that you may write to its "
                "folder and that the disk has room, and run the review again."
            ) from error
        except (sqlite3.DatabaseError, zlib.error) as error:
            raise FoveaError(
                f"The review cannot resume from {name} ({error}). Delete that file to start "
                "anew, or choose another output name."
            ) from error

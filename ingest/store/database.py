"""Transactions on the library's SQLite file.

Each transaction has its own connection, so any thread or process may start one. The journal is
SQLite's default, not a write-ahead log: reading then writes nothing, works on a full or read-only
disk, and no log keeps deleted text.
"""

import errno
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fovea.errors import LibraryError

if TYPE_CHECKING:
    import sqlite_utils

VERSION = 2  # the number of migrations in schema.py
_APPLICATION_ID = int.from_bytes(b"Fove")
_PATIENCE_S = 120

Query = Callable[..., list[Any]]  # (sql, *parameters) -> rows


class Database:
    """The file library.db, which the first write creates."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / "library.db"

    @contextmanager
    def reading(self) -> Iterator[Query]:
        """Query one consistent state. In a library not yet created, nothing is ever found."""
        with self.explained():
            if self._exists():
                with closing(self._connect()) as connection:
                    connection.execute("BEGIN")
                    version = self._version(connection)
                    if version == VERSION:
                        yield querying(connection)
                        return
                if version > 0:
                    with self.writing() as db:  # which migrates
                        yield querying(db.conn)
                    return
            yield lambda sql, *parameters: []

    def query(self, sql: str, *parameters: object) -> list[Any]:
        with self.reading() as query:
            return query(sql, *parameters)

    @contextmanager
    def writing(self) -> Iterator["sqlite_utils.Database"]:
        """Change everything or nothing, as the library's only writer."""
        # Late, because sqlite-utils imports pandas, which takes longer than a whole search.
        import sqlite_utils

        from fovea.ingest.store.schema import migrations

        with self.explained():
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with closing(self._connect()) as connection:  # closing rolls back
                connection.execute("PRAGMA page_size = 16384")  # a window's row takes 2 to 6 KB
                connection.execute("PRAGMA foreign_keys = ON")
                connection.execute("PRAGMA secure_delete = ON")
                connection.execute("PRAGMA cache_spill = OFF")  # readers wait only for the commit
                db = sqlite_utils.Database(connection, execute_plugins=False)
                connection.execute("BEGIN IMMEDIATE")
                if self._version(connection) < VERSION:
                    migrations.apply(db)
                    connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                    connection.execute(f"PRAGMA user_version = {VERSION}")
                yield db
                connection.execute("COMMIT")

    def scrub(self) -> None:
        """Erase the traces of rows that were deleted along with a call of `request_scrub`."""
        requests = self.query("SELECT id FROM unscrubbed")
        if not requests:
            return
        # FTS5 keeps deleted terms until its segments are merged, and SQLite leaves copies of
        # moved rows in the unused parts of pages until the file is rewritten.
        with self.writing() as db:
            db.execute("INSERT INTO windows_fts (windows_fts) VALUES ('optimize')")
        with self.explained(), closing(self._connect()) as connection:
            connection.execute("VACUUM")
        with self.writing() as db:
            db.conn.executemany("DELETE FROM unscrubbed WHERE id = ?", requests)

    def _exists(self) -> bool:
        try:
            self.path.stat()
        except FileNotFoundError:
            return False
        return True

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, timeout=_PATIENCE_S, isolation_level=None)
        connection.row_factory = sqlite3.Row
        return connection

    def _version(self, connection: sqlite3.Connection) -> int:
        """The file's format version, or 0 if it is empty. Anyone else's file is refused."""
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
        if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            if version or connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                raise LibraryError(
                    f"{self.path} belongs to another program. Choose another folder with --library."
                )
        elif version > VERSION:
            raise LibraryError(
                f"The library in {self.folder} was written by a newer Fovea (format {version}; "
                f"this one reads up to {VERSION}). Upgrade Fovea. Nothing was changed."
            )
        return version

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn failures of the disk or of SQLite into errors that name a remedy."""
        try:
            yield
        except (sqlite3.ProgrammingError, sqlite3.IntegrityError):
            raise  # a bug, which no advice would mend
        except (sqlite3.DatabaseError, OSError) as error:
            raise _explain(self.folder, error) from error


class DamagedLibraryError(LibraryError):
    """The database file is no longer as it was written."""


def querying(connection: sqlite3.Connection) -> Query:
    return lambda sql, *parameters: connection.execute(sql, parameters).fetchall()


def storable(text: str) -> str:
    """`text` with "?" for the lone surrogates that stand for undecodable bytes in arguments."""
    return text.encode(errors="replace").decode()


def request_scrub(db: "sqlite_utils.Database") -> None:
    """Note, in the deleting transaction, that a scrub is due: the note outlives a kill."""
    db.execute("INSERT INTO unscrubbed VALUES (random())")


def _explain(folder: Path, error: sqlite3.DatabaseError | OSError) -> LibraryError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code == sqlite3.SQLITE_FULL or getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT):
        return LibraryError(f"The disk that holds {folder} is full. Free some space and try again.")
    if code == sqlite3.SQLITE_BUSY:
        return LibraryError(
            f"Another program has kept the library in {folder} locked for {_PATIENCE_S} s. "
            "Try again when it has finished."
        )
    if isinstance(error, OSError) or code in (
        sqlite3.SQLITE_CANTOPEN,
        sqlite3.SQLITE_IOERR,
        sqlite3.SQLITE_PERM,
        sqlite3.SQLITE_READONLY,
    ):
        return LibraryError(
            f"The library in {folder} cannot be used: {getattr(error, 'strerror', error)}. Check "
            "that it is a folder you may write to, on a disk with free space, or choose another "
            "with --library."
        )
    return DamagedLibraryError(
        f"The library in {folder} is damaged ({error}). Run `fovea doctor` to repair it."
    )

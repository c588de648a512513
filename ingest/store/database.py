"""Transactions on the library's SQLite file.

Each transaction has its own connection, so any thread or process may start one. The journal is
SQLite's default, not a write-ahead log: reading then writes nothing, works on a full or read-only
disk, and no log keeps deleted text.
"""

import errno
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fovea.errors import LibraryError
from fovea.ingest.store.originals import folder_in, folders_in

if TYPE_CHECKING:
    import sqlite_utils

VERSION = 6  # the number of migrations in schema.py
_APPLICATION_ID = int.from_bytes(b"Fove")
_PATIENCE_S = 120
_LAST_LIKELY_VERSION = 127

Query = Callable[..., list[Any]]  # (sql, *parameters) -> rows


class Database:
    """The file library.db, which the first write creates."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / "library.db"
        self._stand_in: tuple[int, sqlite3.Connection] | None = None
        self._stand_in_lock = threading.RLock()

    @contextmanager
    def reading(self) -> Iterator[Query]:
        """Query one consistent state. In a library not yet created, nothing is ever found."""
        with self.explained():
            self._refuse_if_lost()
            if self._exists():
                with closing(self._connect()) as connection:
                    connection.execute("BEGIN")
                    version = self._version(connection)
                    if version == VERSION:
                        yield querying(connection)
                        return
                if version > 0:
                    with self._upgraded() as query:
                        yield query
                    return
            yield lambda sql, *parameters: []

    def query(self, sql: str, *parameters: object) -> list[Any]:
        with self.reading() as query:
            return query(sql, *parameters)

    @contextmanager
    def writing(self) -> Iterator["sqlite_utils.Database"]:
        """Change everything or nothing, as the library's only writer."""
        import sqlite_utils  # late, because it imports pandas, which takes longer than a search

        with self.explained():
            self._refuse_if_lost()
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with closing(self._connect()) as connection:  # closing rolls back
                if not self.path.stat().st_size:
                    _make_private(self.path)  # Its journal takes after it.
                connection.execute("PRAGMA page_size = 16384")  # a window's row takes 2 to 6 KB
                connection.execute("PRAGMA foreign_keys = ON")
                connection.execute("PRAGMA cache_spill = OFF")  # readers wait only for the commit
                db = sqlite_utils.Database(connection, execute_plugins=False)
                connection.execute("BEGIN IMMEDIATE")
                if self._version(connection) < VERSION:
                    _migrate(db)
                    for (id,) in db.execute("SELECT id FROM documents"):
                        _make_private(folder_in(self.folder, id).path)
                    _make_private(self.path)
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
        self._rewrite()
        with self.writing() as db:
            db.conn.executemany("DELETE FROM unscrubbed WHERE id = ?", requests)

    def _rewrite(self) -> None:
        with self.explained(), closing(self._connect()) as connection:
            connection.execute("VACUUM")

    @contextmanager
    def _upgraded(self) -> Iterator[Query]:
        """Query an older library: migrated on disk, or in memory if the disk takes no writes."""
        import sqlite_utils

        with self._stand_in_lock:
            stamp = self.path.stat().st_mtime_ns
            if self._stand_in is None or self._stand_in[0] != stamp:
                self._stand_in = None
                try:
                    with self.writing():
                        pass
                except UnwritableLibraryError:
                    copy = sqlite3.connect(":memory:", check_same_thread=False)
                    copy.isolation_level, copy.row_factory = None, sqlite3.Row
                    with closing(self._connect()) as connection:
                        connection.backup(copy)
                    _migrate(sqlite_utils.Database(copy, execute_plugins=False))
                    self._stand_in = self.path.stat().st_mtime_ns, copy
            if self._stand_in:
                yield querying(self._stand_in[1])
                return
        with suppress(LibraryError):
            self._rewrite()  # to give back the space that the older format took
        with self.reading() as query:
            yield query

    def _refuse_if_lost(self) -> None:
        """Never take a library whose database has gone for a new one."""
        if self._is_blank():
            count = sum(folder.is_in_use() for folder in folders_in(self.folder))
            if count and self._is_blank():  # and not just made by another process
                raise LostDatabaseError(
                    f"{self.path} is missing or empty, but the library still holds the folders of "
                    f"its documents ({count:,}). Nothing was erased. Put the file back from a "
                    "backup, or run `fovea doctor` to rebuild it."
                )

    def _is_blank(self) -> bool:
        # SQLite takes a file of a single byte for an empty database too.
        return not self._exists() or self.path.stat().st_size <= 1

    def _exists(self) -> bool:
        try:
            self.path.stat()
        except FileNotFoundError:
            return False
        return True

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, timeout=_PATIENCE_S, isolation_level=None)
        connection.row_factory = sqlite3.Row
        connection.execute("PRAGMA secure_delete = ON")
        return connection

    def _version(self, connection: sqlite3.Connection) -> int:
        """The file's format version, or 0 if it is empty. Anyone else's file is refused."""
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
        owner: int = connection.execute("PRAGMA application_id").fetchone()[0]
        if (owner, version) == (_APPLICATION_ID, VERSION):
            return version
        if not version and not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
            return 0
        # The header has no checksum, but the table of migrations says what it should hold.
        applied = _count_migrations(connection)
        if owner != _APPLICATION_ID:
            if applied and (not owner or _differ_in_one_byte(owner, _APPLICATION_ID)):
                raise sqlite3.DatabaseError("its header names no program, or the wrong one")
            raise LibraryError(
                f"{self.path} belongs to another program. Choose another folder with --library."
            )
        unlikely = not 0 < version <= _LAST_LIKELY_VERSION and _differ_in_one_byte(version, applied)
        if applied <= VERSION and (unlikely or version <= 0):
            raise sqlite3.DatabaseError("its header names no known format")
        if version > VERSION:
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
            raise _explain(self.path, error) from error


class DamagedLibraryError(LibraryError):
    """The database file is no longer as it was written."""


class LostDatabaseError(DamagedLibraryError):
    """The database file is missing or empty, and the documents' folders are not."""


class UnwritableLibraryError(LibraryError):
    """The disk is read-only, failing or full."""


class DiskFullError(UnwritableLibraryError):
    """The disk has no room."""


def querying(connection: sqlite3.Connection) -> Query:
    return lambda sql, *parameters: connection.execute(sql, parameters).fetchall()


def storable(text: str) -> str:
    """`text` with "?" for the lone surrogates that stand for undecodable bytes in arguments."""
    return text.encode(errors="replace").decode()


def request_scrub(db: "sqlite_utils.Database") -> None:
    """Note, in the deleting transaction, that a scrub is due: the note outlives a kill."""
    db.execute("INSERT INTO unscrubbed VALUES (random())")


def _migrate(db: "sqlite_utils.Database") -> None:
    from fovea.ingest.store.schema import migrations

    migrations.apply(db)
    db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {VERSION}")


def _count_migrations(connection: sqlite3.Connection) -> int:
    if not querying(connection)("SELECT 1 FROM sqlite_master WHERE name = '_sqlite_migrations'"):
        return 0
    ours = "SELECT 1 FROM _sqlite_migrations WHERE migration_set = 'fovea'"
    return len(connection.execute(ours).fetchall())


def _differ_in_one_byte(first: int, second: int) -> bool:
    return ((first ^ second) & 0xFFFFFFFF).to_bytes(4).count(0) == 3


def _make_private(path: Path) -> None:
    with suppress(OSError):  # Some file systems have no owners.
        if not path.is_symlink():
            path.chmod(path.stat().st_mode & 0o700)


def _explain(path: Path, error: sqlite3.DatabaseError | OSError) -> LibraryError:
    folder, detailed = path.parent, getattr(error, "sqlite_errorcode", 0)
    code = detailed & 0xFF
    if code == sqlite3.SQLITE_FULL or getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT):
        return DiskFullError(
            f"The disk that holds {folder} is full. Free some space and try again."
        )
    if code == sqlite3.SQLITE_BUSY:
        return LibraryError(
            f"Another program has kept the library in {folder} locked for {_PATIENCE_S} s. "
            "Try again when it has finished."
        )
    # A damaged header, too, can make SQLite treat a file as read-only.
    denied = code == sqlite3.SQLITE_READONLY and (detailed != code or not os.access(path, os.W_OK))
    failed = code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_PERM)
    if isinstance(error, OSError) or denied or failed:
        return UnwritableLibraryError(
            f"The library in {folder} cannot be used: {getattr(error, 'strerror', error)}. Check "
            "that it is a folder you may write to, on a disk with free space, or choose another "
            "with --library."
        )
    return DamagedLibraryError(
        f"The library in {folder} is damaged ({error}). Run `fovea doctor` to repair it."
    )

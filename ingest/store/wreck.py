"""A damaged database, read as far as it goes."""

import json
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

from fovea.ingest.records import Content, Heading, Page, Span
from fovea.ingest.store.catalog import checksum
from fovea.ingest.store.database import VERSION

Rows = list[dict[str, Any]]
_HEADER, _PAGE_SIZE, _PAGE_COUNT = 100, slice(16, 18), slice(28, 32)  # sqlite.org/fileformat.html


class Wreck:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.unreadable = False  # whether any read has failed
        connection.row_factory = sqlite3.Row
        with suppress(sqlite3.DatabaseError, UnicodeError):
            connection.execute("PRAGMA writable_schema = ON")  # lets a truncated file be read

    def rows(self, table: str, **where: str) -> Rows:
        condition = " AND ".join(f"{column} = :{column}" for column in where) or "1"
        found: Rows = []
        for way in ("", "NOT INDEXED"):  # the damage may lie in an index alone
            found = []
            with suppress(sqlite3.DatabaseError, UnicodeError):
                sql = f"SELECT * FROM {table} {way} WHERE {condition}"
                found.extend(map(dict, self._connection.execute(sql, where)))
                return found
        self.unreadable = True
        return found

    def predates(self, table: str) -> bool:
        """Whether it is of a format that did not have a table yet."""
        older = len(self.rows("_sqlite_migrations")) < VERSION
        return older and not self.rows("sqlite_master", name=table)

    def content(self, document: dict[str, Any]) -> tuple[Content, list[Span]] | None:
        """A document's content and windows, if they are all there."""
        windows, pages, headings = (
            self.rows(table, document=document["id"]) for table in ("windows", "pages", "headings")
        )
        with suppress(KeyError, TypeError, ValueError):  # a damaged cell may hold anything
            texts = [row["text"] for row in sorted(windows, key=lambda row: row["number"])]
            if checksum("".join(texts)) == document["checksum"] and len(pages) == document["pages"]:
                content = Content(
                    document["format"],
                    "".join(texts),
                    tuple(
                        Page(r["page"], r["label"], r["start"], r["end"], r["ocr"]) for r in pages
                    ),
                    tuple(Heading(r["title"], r["level"], r["page"]) for r in headings),
                    tuple(json.loads(document["warnings"])),
                )
                ends = accumulate(map(len, texts), initial=0)
                return content, [Span(*span) for span in pairwise(ends)]
        return None


@contextmanager
def open_wreck(damaged: Path, sound: Path) -> Iterator[Wreck]:
    """Read a copy of a database that has been given the header of a `sound` one beside it."""
    copy = sound.with_name("wreck.db")
    copy.touch(mode=0o600)
    with suppress(FileNotFoundError):
        shutil.copyfile(damaged, copy)
    with sound.open("rb") as ours, copy.open("rb") as theirs:
        header, own = bytearray(ours.read(_HEADER)), theirs.read(_HEADER)
    header[_PAGE_COUNT] = bytes(4)  # which leaves it to the size of the file
    # Another program may have rewritten the file in pages of its own size.
    for size in (own[_PAGE_SIZE].ljust(2), header[_PAGE_SIZE]):
        header[_PAGE_SIZE] = size
        with copy.open("r+b") as file:
            file.write(header)
        with closing(sqlite3.connect(copy)) as connection:
            if Wreck(connection).rows("documents"):
                break
    with closing(sqlite3.connect(copy)) as connection:
        yield Wreck(connection)

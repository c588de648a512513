"""The database's tables, as ordered migrations. A released migration is never edited."""

from contextlib import suppress

from sqlite_utils import Database, Migrations

from fovea.ingest.records import safely_worded
from fovea.ingest.store.reviews import create_reviews
from fovea.ingest.store.turns import upgraded

migrations = Migrations("fovea")


@migrations()
def create_library(db: Database) -> None:
    for statement in (
        """CREATE TABLE documents (
            id TEXT PRIMARY KEY,
            name TEXT NOT NULL UNIQUE,
            format TEXT NOT NULL,
            pages INTEGER NOT NULL,
            windows INTEGER NOT NULL,
            characters INTEGER NOT NULL,
            warnings TEXT NOT NULL,  -- JSON
            language TEXT NOT NULL,  -- the stemmer for its words in the Latin script
            stride INTEGER NOT NULL,
            terms INTEGER NOT NULL,  -- how many, for BM25's average window length
            checksum TEXT NOT NULL,  -- of the text
            uploaded INTEGER NOT NULL  -- if so, it stays when no tracked file holds it
        )""",
        """CREATE TABLE files (
            path BLOB PRIMARY KEY,  -- bytes, since a file name need not be valid UTF-8
            document TEXT NOT NULL REFERENCES documents ON DELETE CASCADE
        )""",
        "CREATE INDEX files_by_document ON files (document)",
        """CREATE TABLE pages (
            document TEXT NOT NULL REFERENCES documents ON DELETE CASCADE,
            page INTEGER NOT NULL,
            label TEXT NOT NULL,
            start INTEGER NOT NULL,
            end INTEGER NOT NULL,
            ocr INTEGER NOT NULL,
            PRIMARY KEY (document, start, page)
        ) WITHOUT ROWID""",
        """CREATE TABLE headings (
            document TEXT NOT NULL REFERENCES documents ON DELETE CASCADE,
            number INTEGER NOT NULL,
            title TEXT NOT NULL,
            level INTEGER NOT NULL,
            page INTEGER NOT NULL,
            PRIMARY KEY (document, number)
        ) WITHOUT ROWID""",
        """CREATE TABLE windows (  -- in order, they are the document's text
            id INTEGER PRIMARY KEY,
            document TEXT NOT NULL REFERENCES documents ON DELETE CASCADE,
            number INTEGER NOT NULL,
            start INTEGER NOT NULL,
            end INTEGER NOT NULL,
            text TEXT NOT NULL,
            terms TEXT NOT NULL  -- separated by spaces
        )""",
        "CREATE INDEX windows_by_place ON windows (document, end, start)",
        """CREATE VIRTUAL TABLE windows_fts USING fts5 (
            terms, content=windows, content_rowid=id, tokenize="ascii tokenchars '._*'"
        )""",
        "CREATE VIRTUAL TABLE vocabulary USING fts5vocab (windows_fts, row)",
        """CREATE TRIGGER index_window AFTER INSERT ON windows BEGIN
            INSERT INTO windows_fts (rowid, terms) VALUES (new.id, new.terms);
        END""",
        """CREATE TRIGGER unindex_window AFTER DELETE ON windows BEGIN
            INSERT INTO windows_fts (windows_fts, rowid, terms)
            VALUES ('delete', old.id, old.terms);
        END""",
        """CREATE TABLE conversations (
            id TEXT PRIMARY KEY,
            title TEXT NOT NULL,
            updated TEXT NOT NULL,
            documents TEXT NOT NULL  -- JSON; a removed document stays, lest the scope widen
        )""",
        """CREATE TABLE turns (
            id INTEGER PRIMARY KEY,
            conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
            question TEXT NOT NULL,
            answer TEXT NOT NULL,  -- JSON
            sources TEXT NOT NULL  -- JSON: ids of the documents that the answer drew on
        )""",
        "CREATE INDEX turns_by_conversation ON turns (conversation)",
        "CREATE TABLE unscrubbed (id INTEGER PRIMARY KEY)  -- a row for each unfinished erasure",
    ):
        db.execute(statement)


migrations()(create_reviews)


@migrations()
def record_removals(db: Database) -> None:
    db.execute("CREATE TABLE removals (document TEXT PRIMARY KEY)  -- whose folder is to be erased")


@migrations()
def record_parser(db: Database) -> None:
    db.execute("ALTER TABLE documents ADD parser INTEGER NOT NULL DEFAULT 1")
    for id, warnings in db.execute("SELECT id, warnings FROM documents").fetchall():
        db.execute("UPDATE documents SET warnings = ? WHERE id = ?", [safely_worded(warnings), id])


@migrations()
def pack_turns(db: Database) -> None:
    db.execute("ALTER TABLE turns ADD mentions TEXT NOT NULL DEFAULT '{}'")  # JSON: names by id
    db.execute("ALTER TABLE turns ADD windows BLOB")
    names = dict(db.execute("SELECT id, name FROM documents").fetchall())
    for (id,) in db.execute("SELECT id FROM turns").fetchall():  # One turn may take megabytes.
        with suppress(AttributeError, KeyError, TypeError, ValueError):  # damage is for a repair
            db.table("turns").update(id, upgraded(db.table("turns").get(id), names))


@migrations()
def store_structures(db: Database) -> None:
    db.execute(
        """CREATE TABLE structures (
            document TEXT PRIMARY KEY REFERENCES documents ON DELETE CASCADE,
            parts BLOB NOT NULL  -- as structure.py packs them
        )"""
    )

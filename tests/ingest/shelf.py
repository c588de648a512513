"""Small documents for tests of the store, and ways to look at what a library holds."""

import random
import sqlite3
import sys
from collections import namedtuple
from contextlib import closing

import pytest
import sqlite_utils

from fovea.cli import main
from fovea.ingest.store import schema
from tests.ingest.fixtures import pdf

SECRET = "zqxvblorth"
_WORDS = """tenant landlord premises deposit repair notice garden window kitchen meter invoice
    parking storage heating inspection agent lease furniture insurance boiler""".split()  # noqa: SIM905


def prose(seed, sentences=60):
    chance = random.Random(seed)
    return " ".join(
        f"The {' '.join(chance.choices(_WORDS, k=chance.randint(5, 12)))} applies."
        for _ in range(sentences)
    )


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def secret_pdf(path):
    return pdf(path, "An ordinary first page.", f"The code word is {SECRET} today.")


Run = namedtuple("Run", "code out err")


def run_fovea(arguments, monkeypatch, capsys):
    """Run the command line in this process."""
    monkeypatch.setattr(sys, "argv", ["fovea", *map(str, arguments)])
    capsys.readouterr()
    with pytest.raises(SystemExit) as stop:
        main()
    return Run(stop.value.code, *capsys.readouterr())


def run_sql(folder, sql, *parameters):
    with closing(sqlite3.connect(folder / "library.db")) as connection, connection:
        return connection.execute(sql, parameters).fetchall()


def as_format_1(folder):
    """Rewrite a library as the first release stored it."""
    current = (folder / "library.db").rename(folder / "current.db")
    with closing(sqlite3.connect(folder / "library.db", isolation_level=None)) as connection:
        connection.executescript(
            f"PRAGMA page_size = 16384; PRAGMA synchronous = OFF; PRAGMA user_version = 1;"
            f"PRAGMA application_id = {int.from_bytes(b'Fove')}"
        )
        db = sqlite_utils.Database(connection)
        schema.migrations.apply(db, stop_before="create_reviews")
        db.attach("current", current)
        for table in (
            "documents",
            "files",
            "pages",
            "headings",
            "windows",
            "conversations",
            "turns",
        ):
            columns = ", ".join(db[table].columns_dict)
            db.execute(f"INSERT INTO main.{table} SELECT {columns} FROM current.{table}")
    labels, copies = folder.glob("documents/*/label.json"), folder.glob("documents/*/source.txt")
    for path in (current, *labels, *copies, *folder.glob("documents/*/memory/*/keys")):
        path.unlink()


def names(store):
    return [document.name for document in store.documents()]


def found(store, query, documents=None):
    return [passage.document for passage in store.search(query, documents, 10)]


def contents(folder):
    """Every file and folder below `folder`, with each file's bytes."""
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def traces(folder, word=SECRET):
    """The files that hold `word`. FTS5 drops the letters that a term shares with the one before."""
    return [path for path, data in contents(folder).items() if data and word[2:].encode() in data]

"""Libraries of format 1, and documents that an older parser read."""

import json
import sqlite3
from dataclasses import replace

import pytest

from fovea.ingest import parsers
from fovea.ingest.store import catalog, database
from fovea.ingest.store.store import Store
from tests.ingest.fixtures import lock, pdf
from tests.ingest.shelf import as_format_1, contents, found, names, prose, run_sql, traces, write

RENT = "The rent is 90 euros."


def citation(name, quote, start=0):
    return {"document": name, "page": 1, "quote": quote, "start": start, "end": start + len(quote)}


def window(name, index, ratio):
    return {"document": name, "index": index, "score": 0.0, "ratio": ratio}


@pytest.fixture
def old(store, tmp_path):
    """A long turn that quotes a.txt and had xxnearby.txt as a near miss, and one with no quote."""
    ids = [
        store.add(write(tmp_path / name, f"{RENT} {name}")).id for name in ("a.txt", "xxnearby.txt")
    ]
    chat = store.conversations.create("Chat", [])
    as_format_1(store.folder)
    windows = [window("a.txt", index, None if index % 50 else 64) for index in range(20_000)]
    plain = {"answer": "90", "status": "answered", "citations": []}
    quoting = plain | {
        "citations": [citation("a.txt", RENT)],
        "memory": {"windows": [*windows, window("xxnearby.txt", 0, 2)]},
    }
    for answer in (quoting, plain):
        sql = "INSERT INTO turns VALUES (NULL, ?, 'Rent?', ?, ?)"
        run_sql(store.folder, sql, chat, json.dumps(answer), json.dumps(ids))
    return chat


@pytest.mark.parametrize("damaged", [False, True])
def test_old_turns_shrink_and_outlive_their_near_misses(store, old, damaged):
    size = (store.folder / "library.db").stat().st_size
    if damaged:
        with (store.folder / "library.db").open("r+b") as file:
            file.write(b"Not SQLite")
        assert [finding.repaired for finding in store.repair()] == [True]
    used = [window("a.txt", index, 64) for index in range(0, 20_000, 50)]
    assert store.conversations.get(old).turns[0].answer["memory"]["windows"][:-1] == used
    assert (store.folder / "library.db").stat().st_size < size / 2
    assert (store.repair(), store.remove("xxnearby.txt")) == ([], 1)
    quoting, unquoted = (turn.answer for turn in store.conversations.get(old).turns)
    assert (quoting["answer"], quoting["memory"]["windows"]) == ("90", used)
    assert unquoted["status"] == "removed"
    assert not traces(store.folder, "xxnearby")
    assert store.remove("a.txt") == 1


def test_an_old_library_on_a_disk_that_takes_no_writes_is_read(store, old, monkeypatch):
    before, connect = contents(store.folder), sqlite3.connect

    def read_only(path, **how):
        return (
            connect(f"file:{path}?mode=ro", uri=True, **how)
            if path != ":memory:"
            else connect(path, **how)
        )

    monkeypatch.setattr(sqlite3, "connect", read_only)
    monkeypatch.setattr(database.os, "access", lambda *_: False)
    assert set(found(store, "rent")) == {"a.txt", "xxnearby.txt"}
    assert len(store.conversations.get(old).turns) == 2
    assert contents(store.folder) == before


def test_unsafe_advice_in_an_old_warning_is_reworded(store, old):
    run_sql(store.folder, "UPDATE documents SET warnings = ?", json.dumps(["Get 'fovea[ocr]'."]))
    assert store.find("a.txt").warnings == ("Get '.[ocr]' in the Fovea folder.",)


@pytest.mark.parametrize("way", ["add", "reread"])
def test_reading_again_keeps_saved_quotes_and_finds_their_places(store, tmp_path, monkeypatch, way):
    path, read = write(tmp_path / "a.txt", "Preamble. The rent | is 90 euros. 50 µg."), parsers.read
    with monkeypatch.context() as older:
        older.setattr(
            parsers, "read", lambda *a, **how: replace(read(*a, **how), text=f"{RENT} 50 g.")
        )
        document = store.add(path)
    chat = store.conversations.create("Chat", [document])
    quotes = [citation("a.txt", RENT), citation("a.txt", "50 g.", 22)]
    store.conversations.append(chat, "Rent?", {"citations": quotes}, [document])
    stale = write(store.folder_of(document) / "memory" / "kv", "KV")
    as_format_1(store.folder)
    assert store.find("a.txt").outdated and store.text(document).endswith("50 g.")

    if way == "add":
        assert [outcome.status for outcome in store.sync([path])] == ["updated"]
    else:
        assert [finding.repaired for finding in store.reread()] == [True]

    document = store.find("a.txt")
    assert not document.outdated and not stale.exists() and store.repair() == []
    saved = store.conversations.get(chat).turns[0].answer["citations"]
    assert [quote["quote"] for quote in saved] == [RENT, "50 g."]
    assert [store.text(document, q["start"], q["end"]) for q in saved] == [
        "The rent | is 90 euros.",
        "",
    ]


def test_a_text_that_reads_the_same_keeps_its_windows_and_memory(store, tmp_path, monkeypatch):
    path = write(tmp_path / "a.txt", prose(1))
    document = store.add(path)
    windows, memory = store.windows(document), write(store.folder_of(document) / "memory/kv", "KV")
    as_format_1(store.folder)
    monkeypatch.delattr(catalog, "cut")
    assert store.add(path) == document
    assert store.windows(document) == windows and memory.exists()


def test_memory_that_was_made_without_headings_goes_when_its_text_is_read_again(store, tmp_path):
    path = write(tmp_path / "a.md", f"# Rent\n\n{prose(1)}")
    memory = write(store.folder_of(store.add(path)) / "memory/kv", "KV")
    as_format_1(store.folder)
    assert not store.add(path).outdated and not memory.exists()


def test_what_cannot_be_read_again_stays_as_it_was(store, tmp_path):
    locked = lock(pdf(tmp_path / "a.pdf", "Locked text."), "key")
    store.add(locked, password="key")
    store.add(write(tmp_path / "b.txt", "An upload."), name="b.txt")
    as_format_1(store.folder)
    store = Store(store.folder)
    assert [outcome.status for outcome in store.sync([locked])] == ["unchanged"]
    assert [finding.repaired for finding in store.reread()] == [False, False]
    assert (names(store), store.repair()) == (["a.pdf", "b.txt"], [])
    assert not store.add(locked, password="key").outdated

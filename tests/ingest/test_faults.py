"""Full disks, short memory and other processes: each document stays whole or absent."""

import errno
import multiprocessing
import os
import shutil
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from fovea.errors import LibraryError
from fovea.ingest.store.catalog import Catalog, Index
from fovea.ingest.store.store import Store
from tests.ingest.shelf import SECRET, contents, found, names, prose, secret_pdf, traces, write

forks = pytest.mark.skipif(sys.platform != "linux", reason="forks a running interpreter")


def start(action, *arguments):
    process = multiprocessing.get_context("fork").Process(target=action, args=arguments)
    process.start()
    return process


def exit_code(process):
    process.join()
    return process.exitcode


def before_each_connection(prepare, patch=setattr):
    connect = sqlite3.connect

    def prepared(*arguments, **options):
        connection = connect(*arguments, **options)
        prepare(connection)
        return connection

    patch(sqlite3, "connect", prepared)


def state(store):
    return [
        (document, store.text(document), store.pages(document), bool(store.source(document)))
        for document in store.documents()
    ], found(store, f"{SECRET} marmalade boiler")


def test_a_document_is_erased_while_its_memory_is_being_written(store, tmp_path, monkeypatch):
    document = store.add(write(tmp_path / "a.txt", "Text."))
    folder, rmdir, late = store.folder_of(document), os.rmdir, ["1", "2", "3", "4"]

    def rmdir_after_a_write(*arguments, **options):
        if late:
            write(folder / late.pop(), "KV")
        rmdir(*arguments, **options)

    monkeypatch.setattr(os, "rmdir", rmdir_after_a_write)
    store.remove(document)
    assert not late and not folder.exists()


def test_a_disk_that_fills_under_the_database(store, tmp_path, monkeypatch):
    store.add(secret_pdf(tmp_path / "a.pdf"))
    before = contents(store.folder)
    large = write(tmp_path / "large.txt", prose(1, 2000))
    with monkeypatch.context() as full:
        before_each_connection(lambda c: c.execute("PRAGMA max_page_count = 1"), full.setattr)
        with pytest.raises(LibraryError, match="is full"):
            store.add(large)
        assert found(store, SECRET) == ["a.pdf"]
    assert contents(store.folder) == before
    assert store.add(large).name == "large.txt"


@pytest.mark.parametrize(("owner", "step"), [(Index, "of"), (Catalog, "track")])
def test_a_file_that_memory_cannot_hold_fails_alone(store, tmp_path, monkeypatch, owner, step):
    real, faults = getattr(owner, step), [MemoryError]

    def exhausted(*arguments):
        if faults:
            raise faults.pop()
        return real(*arguments)

    monkeypatch.setattr(owner, step, exhausted)
    failed, _ = store.sync([write(tmp_path / "a.txt", "Large."), write(tmp_path / "b.txt", "B.")])
    assert "a.txt needs more memory than is free" in str(failed.error)
    assert (names(store), store.repair()) == (["b.txt"], [])


def test_a_disk_that_fills_under_the_copy_of_a_pdf(store, tmp_path, monkeypatch):
    def no_space(original, copy):
        copy.write(original.read(100))
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    store.add(write(tmp_path / "a.txt", "Text."))
    before = contents(store.folder)
    path = secret_pdf(tmp_path / "b.pdf")
    monkeypatch.setattr(shutil, "copyfileobj", no_space)
    with pytest.raises(LibraryError, match="is full"):
        store.add(path)
    assert contents(store.folder) == before


def test_an_erasure_that_finds_no_room_says_so_and_is_finished_later(store, tmp_path, monkeypatch):
    class NoRoom(sqlite3.Connection):
        def execute(self, sql, *parameters):
            if sql == "VACUUM":
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return super().execute(sql, *parameters)

    document, connect = store.add(secret_pdf(tmp_path / "a.pdf")), sqlite3.connect
    with monkeypatch.context() as full:
        full.setattr(sqlite3, "connect", lambda *a, **how: connect(*a, **how, factory=NoRoom))
        with pytest.raises(LibraryError, match=r"Removed a\.pdf, but traces.*is full"):
            store.remove(document)
    assert store.documents() == []
    assert [finding.repaired for finding in store.repair()] == [True]
    assert not traces(store.folder)


@forks
def test_processes_that_add_at_once(store, tmp_path):
    shared = secret_pdf(tmp_path / "shared.pdf")
    Store(tmp_path / "warm").add(shared)  # so that no child is held up by imports
    gate = multiprocessing.get_context("fork").Barrier(3)

    def add(worker):
        paths = [write(tmp_path / f"{worker}/{n}.txt", prose(10 * worker + n)) for n in range(4)]
        gate.wait()
        assert all(outcome.document for outcome in store.sync([shared, *paths]))

    assert [exit_code(p) for p in [start(add, worker) for worker in range(3)]] == [0, 0, 0]
    assert len(set(names(store))) == 13
    assert store.repair() == []


def test_a_reader_neither_waits_for_a_write_nor_sees_half_of_it(store, tmp_path, monkeypatch):
    store.add(write(tmp_path / "a.txt", f"It is {SECRET}."))
    before, seen, track = state(store), [], Catalog.track

    def track_then_look(*arguments):
        status = track(*arguments)
        seen.append(state(Store(store.folder)))
        return status

    monkeypatch.setattr(Catalog, "track", track_then_look)
    store.add(write(tmp_path / "a.txt", prose(1, 20_000)))  # more than SQLite's cache holds
    assert seen == [before]


def test_threads_search_while_others_add_and_remove(store, tmp_path):
    store.add(write(tmp_path / "stays.txt", "The zebra stays."))

    def churn(worker):
        for turn in range(4):
            store.remove(store.add(write(tmp_path / f"{worker}.txt", prose(10 * worker + turn))))

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(churn, worker) for worker in range(2)]
        while not all(writer.done() for writer in writers):
            assert found(store, "zebra") == ["stays.txt"]
    assert [writer.result() for writer in writers] == [None, None]
    assert (names(store), store.repair()) == (["stays.txt"], [])

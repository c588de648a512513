"""Kills, full disks and other processes: each document stays whole or absent."""

import errno
import itertools
import multiprocessing
import os
import shutil
import signal
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from fovea.errors import LibraryError
from fovea.ingest.store.catalog import Catalog
from fovea.ingest.store.store import Store
from tests.ingest.fixtures import pdf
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


def killed_at(step, action, store):
    """Run `action`, and die before its `step`th change of a table or a file."""
    steps = itertools.count()
    changes = ("BEGIN IMMEDIATE", "INSERT", "UPDATE", "DELETE", "COMMIT", "VACUUM", "CREATE TABLE")

    def advance(happens):
        if happens and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    before_each_connection(
        lambda connection: connection.set_trace_callback(
            lambda sql: advance(sql.startswith(changes))
        )
    )
    events = {"os.mkdir", "os.rename", "os.remove", "os.rmdir"}
    sys.addaudithook(lambda event, _: advance(event in events))
    action(store)


def cut_off_at(size, action, store):
    """Run `action`, and die in the first write past `size` bytes of any file, mid-commit or not."""
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    action(store)


def state(store):
    return [
        (document, store.text(document), store.pages(document), bool(store.source(document)))
        for document in store.documents()
    ], found(store, f"{SECRET} marmalade boiler")


@pytest.fixture(params=["first add", "edit", "remove"])
def change(request, store, tmp_path):
    """Fill the store, and give the change to interrupt."""
    path = secret_pdf(tmp_path / "a.pdf")
    if request.param != "first add":
        store.add(write(tmp_path / "other.txt", prose(1, 20)))
        write(store.folder_of(store.add(path)) / "memory" / "kv", SECRET)
    if request.param == "remove":
        return lambda store: store.remove(store.find("a.pdf"))
    pdf(path, "Marmalade.")
    return lambda store: store.add(path)


@forks
@pytest.mark.parametrize(("interrupt", "step"), [(killed_at, 1), (cut_off_at, 30_000)])
def test_a_kill_at_any_point(store, tmp_path, change, interrupt, step):
    def copy(name):
        if store.folder.exists():
            shutil.copytree(store.folder, tmp_path / name)
        return Store(tmp_path / name)

    finished = copy("finished")
    change(finished)
    before, after = state(store), state(finished)
    for point in itertools.count(0, step):
        victim = copy(f"victim{point}")
        code = exit_code(start(interrupt, point, change, victim))
        if code == 0:
            break
        assert code in (-signal.SIGKILL, -signal.SIGXFSZ)
        assert state(victim) in (before, after)
        if state(victim) == before:
            change(victim)
        assert not any("damaged" in finding.message for finding in victim.repair())
        assert state(victim) == after
        assert not traces(victim.folder)
        assert len(contents(victim.folder)) == len(contents(finished.folder))
        shutil.rmtree(victim.folder)
    assert point > 5 * step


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

"""A kill, a full disk or a failing one, at each write, rename and unlink of each kind of work.

After it the library opens, each document is whole or absent, what is not Fovea's is untouched, and
the next run finishes the job. A seeded sample of the points is tried; `FAULT_POINTS=1000` takes
them all.
"""

import csv
import os
import random
import shutil
import sys
from contextlib import suppress
from functools import cache

import pytest

import fovea
from fovea.errors import LibraryError, UnknownDocumentError
from fovea.ingest.store.store import Store
from fovea.models.memory import store as kv_store
from fovea.serving import engine
from tests import faults, tiny
from tests.ingest.shelf import SECRET, as_format_1, contents, run_sql, secret_pdf, traces, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks a running interpreter")

POINTS = int(os.environ.get("FAULT_POINTS", "2"))  # for each kind of work and of fault
LEASE = tiny.prose(50)
FOREIGN = (
    "library/runs/fine/model.safetensors",
    "library/documents/notes.txt",
    f"library/documents/{'0' * 16}/notes.txt",
    f"outside/memory/1-recipe/fine/{'0' * 24}-1.safetensors",
)


class Work:
    """Something done to a library that holds a condensed lease, a chat and a review."""

    erases = False  # whether SECRET is gone afterwards

    def __init__(self, root, model):
        self.root, self.model, self.folder = root, model, root / "library"

    def open(self):
        settings = {"model": self.model, "device": "cpu", "dtype": "float32", "max_tokens": 2}
        return fovea.Library(self.folder, **settings)

    def prepare(self):
        pass

    def documents(self):
        store = Store(self.folder)
        return [
            (d, store.text(d), store.pages(d), store.search(f"rent {SECRET}", [d], 9))
            for d in store.documents()
        ]

    def outcome(self):
        """All that the work leaves, but for the cache and what a kill leaves half-written."""
        turns = run_sql(self.folder, "SELECT question, answer, sources FROM turns")
        cells = run_sql(self.folder, "SELECT key, sources FROM review_cells ORDER BY key")
        files = {
            path: None if path.name == "library.db" else data
            for path, data in contents(self.folder).items()
            if not any(map(path.match, ("fine/*", "coarse/*.partial", "library.db-journal")))
        }
        coarse = {path: kv_store.read(path) is not None for path in files if path.match("coarse/*")}
        return self.documents(), turns, cells, files | coarse


class FirstAdd(Work):
    def prepare(self):
        self.open().remove("lease.txt")
        (self.folder / "library.db").unlink()
        secret_pdf(self.root / "a.pdf")

    def __call__(self):
        self.open().add(self.root / "a.pdf", condense=False)


class Upload(Work):
    def prepare(self):
        write(self.root / "upload.md", "# Rent\n\nIt is due.")

    def __call__(self):
        self.open().add(self.root / "upload.md", name="rent.md", condense=False)


class Edit(Work):
    erases = True

    def prepare(self):
        write(self.root / "lease.txt", LEASE + "The word is another.")

    def __call__(self):
        self.open().add(self.root / "lease.txt")


class Remove(Work):
    erases = True

    def __call__(self):
        with suppress(UnknownDocumentError):
            self.open().remove("lease.txt")


class Condense(Work):
    def prepare(self):
        shutil.rmtree(self.folder / "documents" / self.open().document("lease.txt").id / "memory")

    def __call__(self):
        self.open().condense()


class Migrate(Work):
    def prepare(self):
        as_format_1(self.folder)

    def __call__(self):
        self.open().documents()


class Reread(Migrate):
    def __call__(self):
        list(Store(self.folder).reread())


class Rebuild(Work):
    def prepare(self):
        run_sql(self.folder, "DROP TABLE vocabulary")
        with (self.folder / "library.db").open("r+b") as file:
            file.seek(68)
            file.write(b"\0")

    def documents(self):
        with suppress(LibraryError):
            return super().documents()

    def __call__(self):
        Store(self.folder).repair()


class Review(Work):
    def __call__(self):
        self.open().review(["Who must pay?", "What is the rent?"], output=self.root / "out/a.csv")

    def outcome(self):
        with (self.root / "out/a.csv").open(encoding="utf-8-sig") as file:
            rows = [(row["question"], row["answer"]) for row in csv.DictReader(file)]
        return *super().outcome(), rows, sorted((self.root / "out").iterdir())


@pytest.fixture(scope="module")
def stocked(tmp_path_factory, tiny_model):
    """A folder to work in, and a copy to start it from. Libraries record absolute paths."""
    root = tmp_path_factory.mktemp("interrupted") / "root"
    library = Work(root, tiny_model).open()
    library.add(write(root / "lease.txt", f"{LEASE}The word is {SECRET}."))
    library.chat().ask(f"Is the word {SECRET}?")
    library.review(["What is the word?"], output=root / "words.csv")
    for name in FOREIGN:
        write(root / name, "Mine.")
    (root / "library/documents/link").symlink_to(root / "outside")
    return root, shutil.copytree(root, root.with_name("stocked"), symlinks=True)


@pytest.fixture(autouse=True)
def _one_model(monkeypatch):
    monkeypatch.setattr(engine, "load", cache(engine.load))


def restore(copy, root):
    shutil.rmtree(root)
    shutil.copytree(copy, root, symlinks=True)


@pytest.mark.parametrize(
    "kind_of_work", [FirstAdd, Upload, Edit, Remove, Condense, Migrate, Reread, Rebuild, Review]
)
def test_a_fault_at_any_point(kind_of_work, stocked, tiny_model, tmp_path):
    root, copy = stocked
    restore(copy, root)
    work = kind_of_work(root, tiny_model)
    work.prepare()
    start = shutil.copytree(root, tmp_path / "start", symlinks=True)
    before = work.documents()
    work.open().load()  # once, for every child
    restore(start, root)
    points = range(faults.with_fault(work))
    after, finished = work.documents(), work.outcome()
    assert len(points) > 10

    sample, tried = random.Random(kind_of_work.__name__).sample, 0
    for fault in faults.KINDS:
        for point in sample(points, min(POINTS, len(points))):
            where = f"{fault} at point {point} of {len(points)}"
            restore(start, root)
            tried += faults.with_fault(work, fault, point) > point
            assert work.documents() in (before, after), where
            work()
            assert not (work.erases and traces(work.folder)), where
            for part, expected in zip(work.outcome(), finished, strict=True):
                assert part == expected, where
            assert all((root / name).read_text() == "Mine." for name in FOREIGN), where
            assert Store(work.folder).repair() == [], where
    print(f"{kind_of_work.__name__}: {tried} faults among {len(points)} points")

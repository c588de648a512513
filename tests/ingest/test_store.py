import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fovea.errors import (
    DocumentError,
    LibraryError,
    PasswordError,
    UnknownDocumentError,
    UsageError,
)
from fovea.ingest import parsers
from fovea.ingest.limits import Limits
from fovea.ingest.records import Heading
from fovea.ingest.store import database, schema
from fovea.ingest.store.store import Store
from tests.ingest.fixtures import lock, pdf
from tests.ingest.shelf import SECRET, contents, found, names, prose, secret_pdf, traces, write


def test_a_document_is_stored_as_it_was_read(store, tmp_path):
    path = pdf(tmp_path / "a.pdf", "First page.", "", "Third page.")
    content = parsers.read(path, limits=Limits())
    document = store.add(path)
    assert Store(store.folder).documents() == [document]
    assert store.text(document) == content.text
    assert store.pages(document) == list(content.pages)
    assert store.page_at(document, 0).page == 1
    assert store.page_at(document, content.text.index("Third")).page == 3
    assert store.page_at(document, document.characters).page == 3
    assert store.source(document).read_bytes() == path.read_bytes()
    assert store.folder_of(document).is_dir()


def test_the_outline_is_kept(store, tmp_path):
    document = store.add(write(tmp_path / "a.md", "# Lease\n\nText.\n\n## Rent\n\nMore."))
    assert store.outline(document) == [Heading("Lease", 1, 1), Heading("Rent", 2, 1)]
    assert store.source(document) is None


def test_any_slice_of_the_text(store, tmp_path):
    document = store.add(write(tmp_path / "a.txt", "Ünï 中文 😀. " + prose(1, 5)), stride=50)
    text = store.text(document)
    offsets = st.integers(0, len(text) + 5)

    @settings(derandomize=True, deadline=None)
    @given(offsets, st.none() | offsets)
    def check(start, end):
        assert store.text(document, start, end) == text[start:end]

    check()


def test_adding_again_parses_and_writes_nothing(store, tmp_path, monkeypatch):
    path = write(tmp_path / "a.txt", prose(1))
    document = store.add(path, stride=400)
    before = contents(store.folder)
    monkeypatch.delattr(parsers, "read")
    assert store.add(path) == store.add(path, stride=400) == document
    assert contents(store.folder) == before


def test_a_new_stride_cuts_the_stored_text_again(store, tmp_path, monkeypatch):
    path = write(tmp_path / "a.txt", prose(1))
    coarse = store.add(path)
    text = store.text(coarse)
    store.search("boiler", None, 1)
    monkeypatch.delattr(parsers, "read")
    fine = store.add(path, stride=200)
    assert fine.windows == len(store.windows(fine)) > 3 * coarse.windows
    assert store.text(fine) == text
    assert len(store.search("boiler", None, 1)[0].text) <= 250
    with pytest.raises(UsageError, match="stride"):
        store.add(path, stride=0)


def test_an_edited_file_replaces_its_old_version(store, tmp_path):
    old = store.add(write(tmp_path / "a.txt", f"The word is {SECRET}."))
    new = store.add(write(tmp_path / "a.txt", "The word is marmalade."))
    assert store.documents() == [new]
    assert (new.name, found(store, SECRET), found(store, "marmalade")) == ("a.txt", [], ["a.txt"])
    assert not traces(store.folder)
    with pytest.raises(UnknownDocumentError, match="removed"):
        store.text(old)


def test_different_files_of_one_name_both_stay_and_keep_their_names(store, tmp_path):
    for number, folder in enumerate(["x", "y", "z/y"]):
        store.add(write(tmp_path / folder / "a.txt", prose(number)))
    assert names(store) == ["a (2).txt", "a (y).txt", "a.txt"]
    store.remove(store.find("a.txt"))
    assert store.add(write(tmp_path / "y/a.txt", prose(9))).name == "a (y).txt"


@pytest.mark.parametrize(("edited", "other"), [("a.txt", "b.txt"), ("b.txt", "a.txt")])
def test_editing_one_of_two_copies_keeps_the_other(store, tmp_path, edited, other):
    first, second = (store.add(write(tmp_path / name, "Apples.")) for name in ("a.txt", "b.txt"))
    assert first == second
    store.add(write(tmp_path / edited, "Pears."))
    assert (found(store, "pears"), found(store, "apples")) == ([edited], [other])


def test_an_upload_is_named_but_not_tracked(store, tmp_path):
    path = tmp_path / "upload.txt"
    store.add(write(path, "Apples."), name="../fruit\n.txt")
    store.add(write(path, "Pears."), name="fruit_.txt")
    assert names(store) == ["fruit_ (2).txt", "fruit_.txt"]
    with pytest.raises(DocumentError, match=r"blank\.txt"):
        store.add(write(path, ""), name="blank.txt")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_file_name_may_begin_with_a_tilde(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "~$draft.txt").write_text("The rent is due in May.")
    assert store.add("~$draft.txt").name == "~$draft.txt"


def test_a_file_name_need_not_be_utf8(store, tmp_path):
    path = write(tmp_path / os.fsdecode(b"caf\xe9.txt"), "Coffee.")
    assert store.add(path).name == "caf_.txt"
    assert store.find(str(path)) == store.find(path.name)


def test_find_by_name_id_or_path_and_suggest(store, tmp_path):
    with pytest.raises(UnknownDocumentError, match="empty"):
        store.find("lease.txt")
    path = write(tmp_path / "Lease.txt", "Rent.")
    document = store.add(path)
    path.unlink()
    assert store.find("Lease.txt") == store.find(document.id) == store.find(str(path)) == document
    for typo in ("lease", "Laese.txt"):
        with pytest.raises(UnknownDocumentError, match=r"Did you mean 'Lease\.txt'"):
            store.find(typo)
    for other in ("minutes.pdf", "", "a\0/b", "\ud800"):
        with pytest.raises(UnknownDocumentError, match="fovea list"):
            store.find(other)


def test_a_prefix_finds_a_document_but_never_removes_one(store, tmp_path):
    for seed, name in enumerate(["Lease.txt", "lease 2.txt", "Straße.txt"]):
        store.add(write(tmp_path / str(seed) / name, prose(seed, 2)))
    assert store.find("STRASS", by_prefix=True).name == "Straße.txt"
    assert store.find("LEASE.TXT").name == "Lease.txt"
    with pytest.raises(UnknownDocumentError, match=r"could mean 'lease 2\.txt', 'Lease\.txt'"):
        store.find("lea", by_prefix=True)
    with pytest.raises(UnknownDocumentError, match="Did you mean 'Straße"):
        store.remove("Lease.txt", "Stra")
    store.add(write(tmp_path / "LEASE.txt", "Twin."))
    with pytest.raises(UnknownDocumentError, match="could mean"):
        store.remove("lease.txt")
    store.remove("LEASE.txt", "lease 2.TXT")
    assert names(store) == ["Lease.txt", "Straße.txt"]


def test_remove_leaves_no_trace_and_adding_again_works(store, tmp_path):
    for seed in range(6):
        text = prose(seed, 300) + (f" Also {SECRET}. " + prose(9, 20)) * 9 * (seed == 2)
        store.add(write(tmp_path / f"{seed}.txt", text))
    document = store.find("2.txt")
    write(store.folder_of(document) / "memory" / "kv", SECRET)
    assert len(traces(store.folder)) == 2
    store.remove(document)
    assert not traces(store.folder)
    assert not store.folder_of(document).exists()
    assert (found(store, SECRET), store.repair()) == ([], [])
    with pytest.raises(UnknownDocumentError):
        store.remove(document)
    store.add(tmp_path / "2.txt")
    assert set(found(store, SECRET)) == {"2.txt"}


def test_a_password_is_never_stored(store, tmp_path):
    path = lock(pdf(tmp_path / "a.pdf", "Locked text."), SECRET)
    with pytest.raises(PasswordError):
        store.add(path)
    assert store.text(store.add(path, password=SECRET)).strip() == "Locked text."
    assert not traces(store.folder)


def test_a_failed_add_changes_nothing(store, tmp_path):
    path = secret_pdf(tmp_path / "a.pdf")
    store.add(path)
    before = contents(store.folder)
    path.write_bytes(b"%PDF-1.7 cut short")
    for bad in (path, tmp_path / "missing.txt", tmp_path, write(tmp_path / "empty.txt", "")):
        with pytest.raises(DocumentError, match=bad.name):
            store.add(bad)
    assert contents(store.folder) == before


def test_a_file_that_changes_while_it_is_read_is_refused(store, tmp_path, monkeypatch):
    read = parsers.read
    monkeypatch.setattr(parsers, "read", lambda path, **how: read(write(path, "Longer."), **how))
    with pytest.raises(DocumentError, match="changed while"):
        store.add(write(tmp_path / "a.txt", "Short."))
    assert store.documents() == []


def test_limits_refuse_before_any_work(tmp_path):
    store = Store(tmp_path / "library", Limits(file_mb=1, question_characters=10))
    with pytest.raises(DocumentError, match="FOVEA_MAX_FILE_MB"):
        store.add(write(tmp_path / "a.txt", "word " * 300_000))
    with pytest.raises(UsageError, match="FOVEA_MAX_QUESTION_CHARACTERS"):
        store.search("a long question", None, 3)


def test_reading_creates_nothing(store):
    assert store.documents() == store.search("rent", None, 3) == store.conversations.list() == []
    assert store.repair() == []
    assert not store.folder.exists()


def test_the_folder_comes_from_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("FOVEA_LIBRARY", str(tmp_path / "chosen"))
    assert Store().folder == tmp_path / "chosen"


def test_the_users_own_files_in_the_library_folder_are_left_alone(store, tmp_path):
    own = write(store.folder / "documents" / "taxes" / "2024.txt", "Mine.")
    store.remove(store.add(own))
    assert own.read_text() == "Mine."


def test_a_file_in_place_of_the_folder_is_explained(tmp_path):
    path = write(tmp_path / "a.txt", "Text.")
    with pytest.raises(LibraryError, match="--library"):
        Store(path).add(path)


@pytest.mark.parametrize(
    ("pragma", "message"), [("user_version = 99", "newer Fovea"), ("application_id = 7", "another")]
)
def test_a_newer_or_foreign_library_is_refused_untouched(store, tmp_path, pragma, message):
    document = store.add(write(tmp_path / "a.txt", "Text."))
    write(store.folder / "documents" / ("0" * 16) / "unknown", "A later format's file.")
    with closing(sqlite3.connect(store.folder / "library.db")) as connection:
        connection.execute(f"PRAGMA {pragma}")
    before = contents(store.folder)
    for action in (
        store.documents,
        store.repair,
        lambda: store.add(write(tmp_path / "b.txt", "More.")),
        lambda: store.remove(document),
        lambda: store.conversations.create("Chat", []),
    ):
        with pytest.raises(LibraryError, match=message):
            action()
    assert contents(store.folder) == before


def test_an_older_library_is_migrated_when_it_is_read(store, tmp_path, monkeypatch):
    document = store.add(write(tmp_path / "a.txt", "Text."))
    with store._database.writing() as db:
        assert len(schema.migrations.applied(db)) == database.VERSION
    later = type(schema.migrations)("fovea")
    later(name="later")(lambda db: db.execute("UPDATE documents SET name = 'migrated'"))
    monkeypatch.setattr(schema, "migrations", later)
    monkeypatch.setattr(database, "VERSION", database.VERSION + 1)
    assert store.find(document.id).name == "migrated"


def test_listing_and_searching_import_nothing_heavy(store, tmp_path):
    store.add(write(tmp_path / "a.txt", "Rent."))
    program = (
        "import sys; from fovea.ingest.store.store import Store; store = Store(sys.argv[1]);"
        "assert store.search('rent', store.documents(), 1);"
        "assert not {'torch', 'pandas', 'sqlite_utils', 'pypdf'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, store.folder], check=True)

"""A database that is lost, out of date or wrongly labelled costs no document."""

import os
import shutil
import stat

import pytest

from fovea.errors import LibraryError
from fovea.ingest.store.store import Store
from tests.ingest.fixtures import lock, pdf
from tests.ingest.shelf import (
    SECRET,
    as_format_1,
    contents,
    found,
    names,
    run_sql,
    secret_pdf,
    traces,
    write,
)


@pytest.fixture
def stocked(store, tmp_path):
    """A tracked file, and two uploads whose only copies are the library's."""
    store.add(write(tmp_path / "tracked.txt", "Bananas ripen."), stride=400)
    for path in (secret_pdf(tmp_path / "1.pdf"), write(tmp_path / "2.md", "# Cherries\n\nFall.")):
        store.add(path, name=f"upload{path.suffix}")
        path.unlink()
    for document in store.documents():
        write(store.folder_of(document) / "memory" / "kv", "KV")
    return store


def everything(store):
    return [(d, store.text(d), store.stride(d)) for d in store.documents()]


@pytest.mark.parametrize("lose", [os.remove, lambda path: os.truncate(path, 0)])
def test_a_lost_database_is_noticed_and_rebuilt(stocked, tmp_path, lose):
    before, files = everything(stocked), contents(stocked.folder / "documents")
    lose(stocked.folder / "library.db")
    store = Store(stocked.folder)
    for action in (store.documents, lambda: store.add(write(tmp_path / "new.txt", "New."))):
        with pytest.raises(LibraryError, match=r"missing or empty.*\(3\).*fovea doctor"):
            action()
    [finding] = store.repair()
    assert finding.repaired and "documents: 3" in finding.message
    assert (everything(store), contents(store.folder / "documents")) == (before, files)
    assert [o.status for o in store.sync([write(tmp_path / "tracked.txt", "Figs.")])] == ["updated"]


def test_documents_that_a_restored_backup_lacks_are_kept_and_put_back(stocked, tmp_path):
    backup = (stocked.folder / "library.db").read_bytes()
    later = stocked.add(write(tmp_path / "later.txt", "Dates dry."), name="later.txt")
    (stocked.folder / "library.db").write_bytes(backup)
    stocked.remove(stocked.add(write(tmp_path / "new.txt", "New.")))
    assert [finding.repaired for finding in stocked.repair()] == [True]
    assert stocked.find("later.txt") == later


def test_a_folder_that_cannot_be_read_back_is_kept_and_named(store, tmp_path):
    path = lock(pdf(tmp_path / "a.pdf", "Locked text."), "key")
    copy = store.source(store.add(path, password="key"))
    path.unlink()
    (store.folder / "library.db").unlink()
    assert f"Add {copy}, with its password" in store.repair()[-1].message
    store.add(copy, password="key", name="a.pdf")
    assert (found(store, "locked"), store.repair()) == (["a.pdf"], [])


def test_a_rebuild_does_not_bring_back_what_was_being_removed(stocked):
    stocked._intake.remove([stocked.find("upload.pdf")])
    run_sql(stocked.folder, "DROP TABLE windows_fts")
    stocked.repair()
    assert names(stocked) == ["tracked.txt", "upload.md"]
    assert not traces(stocked.folder)


def test_an_erasure_that_was_cut_off_is_finished_by_any_later_run(stocked):
    stocked._intake.remove([stocked.find("upload.pdf")])
    assert Store(stocked.folder).documents() == stocked.documents()
    assert not traces(stocked.folder)
    assert len(list((stocked.folder / "documents").iterdir())) == 2


def test_a_rebuild_carries_every_table(stocked):
    document = stocked.find("tracked.txt")
    with stocked.reviews.creating("Review", exactly=True) as review:
        review.put_check("cell", [document.id], {"verdict": "right"})
    stocked.reviews.put_list("List", [{"text": "Why?"}])
    stocked.conversations.append(stocked.conversations.create("A", []), "B", {"answer": "C"}, [])
    tables = ("reviews", "review_cells", "question_lists", "conversations", "turns", "files")

    def rows():
        return [run_sql(stocked.folder, f"SELECT * FROM {table}") for table in tables]

    before = rows()
    run_sql(stocked.folder, "DROP TABLE windows_fts")
    assert [finding.repaired for finding in stocked.repair()] == [True]
    assert rows() == before and all(before)


def test_damage_to_any_byte_of_the_header(store, tmp_path):
    store.add(write(tmp_path / "a.txt", f"It is {SECRET}.")), (tmp_path / "a.txt").unlink()
    chat, path = store.conversations.create("Chat", []), store.folder / "library.db"
    before, sound = everything(store), path.read_bytes()
    for place in range(100):
        path.write_bytes(sound[:place] + bytes([sound[place] ^ 0xFF]) + sound[place + 1 :])
        assert all(finding.repaired for finding in store.repair()), place
        store.conversations.append(chat, "Still writable?", {}, [])
        assert (everything(store), found(store, SECRET)) == (before, ["a.txt"]), place


def test_a_missing_folder_is_made_again(stocked):
    document = stocked.find("tracked.txt")
    shutil.rmtree(stocked.folder_of(document))
    assert stocked.folder_of(document).is_dir()
    stocked.remove(document)
    assert not stocked.folder_of(document).exists()


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_nothing_is_erased_through_a_link_or_for_its_name_alone(stocked, tmp_path):
    folder = stocked.folder_of(stocked.find("tracked.txt"))
    outside = folder.rename(tmp_path / "outside")
    folder.symlink_to(outside)
    own = [
        write(stocked.folder / "documents" / ("0" * 16) / "notes.txt", "Mine."),
        write(stocked.folder / "library.new" / "notes.txt", "Mine."),
        outside / "memory" / "kv",
    ]
    stocked.remove("tracked.txt")
    assert stocked.repair() == []
    assert all(path.exists() for path in own) and not folder.is_symlink()


@pytest.mark.skipif(os.name != "posix", reason="needs permission bits")
def test_what_is_made_in_a_shared_folder_is_private(store, tmp_path):
    def shared(paths):
        return [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077]

    store.folder.mkdir()
    store.folder.chmod(0o755)
    folder = store.folder_of(store.add(secret_pdf(tmp_path / "a.pdf")))
    assert shared([store.folder, *store.folder.rglob("*")]) == [store.folder]
    as_format_1(store.folder)
    folder.chmod(0o755)
    store.documents()
    assert not shared([store.folder / "library.db", folder])

import shutil

import pytest

from fovea.errors import LibraryError
from tests.ingest.shelf import (
    SECRET,
    contents,
    found,
    names,
    prose,
    run_sql,
    secret_pdf,
    traces,
    write,
)

PAGE = 16_384


@pytest.fixture
def stocked(store, tmp_path):
    store.add(secret_pdf(tmp_path / "a.pdf"))
    store.add(write(tmp_path / "b.txt", "Bananas ripen. " + prose(1)), stride=400)
    upload = store.add(write(tmp_path / "upload.txt", "Cherries fall."), name="c.txt")
    chat = store.conversations.create("Fruit", [])
    store.conversations.append(chat, "What falls?", {"answer": "Cherries."}, [upload])
    return store


def everything(store):
    chats = [store.conversations.get(chat.id) for chat in store.conversations.list()]
    documents = [(d, store.text(d), store.pages(d), store.windows(d)) for d in store.documents()]
    return documents, chats, store.search(f"bananas cherries {SECRET}", None, 9)


def overwrite(store, old, new):
    path = store.folder / "library.db"
    path.write_bytes(path.read_bytes().replace(old, new))


def test_a_sound_library_is_left_as_it_is(stocked):
    before = contents(stocked.folder)
    assert stocked.repair() == []
    assert contents(stocked.folder) == before


@pytest.mark.parametrize(
    "sql",
    [
        "INSERT INTO windows_fts (windows_fts) VALUES ('delete-all')",
        "UPDATE windows_fts_data SET block = x'0102' WHERE id > 10",
        "UPDATE windows SET terms = 'wrong'",
        "DROP TABLE windows_fts",
        "DELETE FROM windows WHERE number = 2",
        "DELETE FROM pages WHERE page = 2",
        "UPDATE windows SET text = replace(text, 'Bananas', 'Banxnas')",
    ],
)
def test_damage_is_mended_from_the_text_or_the_original(stocked, tmp_path, sql):
    before = everything(stocked)
    memory = write(stocked.folder_of(stocked.find("b.txt")) / "memory" / "kv", "KV")
    run_sql(stocked.folder, sql)
    assert [finding.repaired for finding in stocked.repair()] == [True]
    assert everything(stocked) == before
    assert memory.exists()
    assert stocked.repair() == []
    assert [outcome.status for outcome in stocked.sync([tmp_path / "b.txt"])] == ["unchanged"]


def test_what_cannot_be_recovered_is_named_and_set_aside(stocked):
    (stocked.folder_of(stocked.find("c.txt")) / "source.txt").unlink()
    overwrite(stocked, b"Cherries fall", b"Cherr\xff\xffs fall")
    messages = [finding.message for finding in stocked.repair() if not finding.repaired]
    assert "c.txt could not be recovered" in messages[0]
    [kept] = stocked.folder.glob("damaged-*")
    assert str(kept) in messages[1]
    assert names(stocked) == ["a.pdf", "b.txt"]
    shutil.rmtree(kept)
    assert stocked.repair() == []


def test_a_pdf_survives_the_loss_of_the_whole_database(stocked, tmp_path):
    (tmp_path / "a.pdf").unlink()
    (stocked.folder / "library.db").write_bytes(b"\xff" * PAGE)
    for action in (stocked.documents, lambda: stocked.add(tmp_path / "b.txt")):
        with pytest.raises(LibraryError, match="fovea doctor"):
            action()
    stocked.repair()
    assert len(found(stocked, SECRET)) == 1


@pytest.mark.parametrize("harm", ["truncate", "overwrite"])
def test_harm_to_any_page_of_the_file_leaves_a_working_library(stocked, tmp_path, harm):
    texts = {document.id: stocked.text(document) for document in stocked.documents()}
    sound = shutil.copytree(stocked.folder, tmp_path / "sound")
    data = (sound / "library.db").read_bytes()
    for start in range(PAGE, len(data), PAGE):
        rest = b"" if harm == "truncate" else b"\xa5" * PAGE + data[start + PAGE :]
        (stocked.folder / "library.db").write_bytes(data[:start] + rest)
        assert stocked.repair()[0].repaired
        assert found(stocked, SECRET)
        assert all(stocked.text(d) == texts[d.id] for d in stocked.documents())
        assert len(stocked.documents()) == 3 or any(stocked.folder.glob("damaged-*"))
        shutil.rmtree(stocked.folder)
        shutil.copytree(sound, stocked.folder)


def test_leftovers_are_erased(stocked):
    write(stocked.folder / "documents" / ("0" * 16) / "source.partial", "xxplumbago")
    write(stocked.folder / "library.new" / "library.db", "xxplumbago")
    assert [finding.repaired for finding in stocked.repair()] == [True]
    assert not traces(stocked.folder, "xxplumbago")


def test_the_copy_of_a_pdf_is_restored(stocked, tmp_path):
    copy = stocked.source(stocked.find("a.pdf"))
    original = copy.read_bytes()
    copy.write_bytes(original[:99])
    assert [finding.repaired for finding in stocked.repair()] == [True]
    assert copy.read_bytes() == original
    copy.unlink()
    moved = (tmp_path / "a.pdf").rename(tmp_path / "moved.pdf")
    assert [finding.repaired for finding in stocked.repair()] == [False]
    stocked.add(moved)
    assert copy.read_bytes() == original

import os
import shutil

import numpy
import pytest
from PIL import Image, ImageDraw

from fovea.ingest.parsers.pdf import ocr
from fovea.ingest.store.store import Store
from tests.ingest.fixtures import pdf
from tests.ingest.shelf import SECRET, found, names, traces, write


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "matter" / "a.txt", "Apples.")
    write(tmp_path / "matter" / "deep" / "er" / "B.MD", f"Bananas and {SECRET}.")
    return tmp_path / "matter"


def statuses(store, *paths, **options):
    return {outcome.path.name: outcome.status for outcome in store.sync(paths, **options)}


def test_adding_again_picks_up_only_what_changed(store, folder):
    assert statuses(store, folder) == {"a.txt": "added", "B.MD": "added"}
    assert statuses(store, folder) == {"a.txt": "unchanged", "B.MD": "unchanged"}
    stamp = (folder / "a.txt").stat()
    write(folder / "a.txt", "Apricot")  # of the same size, and given the same time
    os.utime(folder / "a.txt", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    shutil.copy(folder / "a.txt", folder / "c.txt")
    assert statuses(store, folder) == {"a.txt": "updated", "B.MD": "unchanged", "c.txt": "copy"}
    assert names(store) == ["a.txt", "B.MD"]


def test_a_scan_is_read_again_once_ocr_is_installed(store, tmp_path, monkeypatch):
    def scanned_page(canvas):
        picture = Image.new("L", (600, 800), "white")
        ImageDraw.Draw(picture).text((60, 60), "Bananas ripen.", font_size=40)
        canvas.drawInlineImage(picture, 0, 0, 612, 792)

    def recognise(picture):
        corners = numpy.array([[100, 100], [700, 100], [700, 140], [100, 140]])
        return ocr.Reading([ocr.Line("Bananas ripen.", corners, 1.0)], picture, True)

    path = pdf(tmp_path / "a.pdf", "Apples are red.", scanned_page)
    monkeypatch.setattr(ocr, "available", lambda: False)
    assert [statuses(store, path)["a.pdf"] for _ in range(2)] == ["added", "unchanged"]
    stale = write(store.folder_of(store.find("a.pdf")) / "memory" / "kv", "KV")
    monkeypatch.setattr(ocr, "available", lambda: True)
    monkeypatch.setattr(ocr, "recognise", recognise)
    assert [statuses(store, path)["a.pdf"] for _ in range(2)] == ["updated", "unchanged"]
    assert store.search("bananas", None, 1)[0].page == 2
    assert (store.find("a.pdf").warnings, stale.exists(), store.repair()) == ((), False, [])


def test_one_bad_file_does_not_stop_the_others(store, folder):
    write(folder / "broken.pdf", "%PDF-1.7 cut short")
    outcomes = list(store.sync([folder / "missing.txt", folder]))
    errors = {o.path.name: str(o.error) for o in outcomes if o.status == "failed"}
    assert errors.keys() == {"missing.txt", "broken.pdf"}
    assert all(name in error for name, error in errors.items())
    assert names(store) == ["a.txt", "B.MD"]


@pytest.mark.skipif(os.name != "posix", reason="needs links and named pipes")
def test_what_is_not_a_document_is_passed_over(folder):
    store = Store(folder / "library")
    for name in (".git/notes.txt", ".hidden.txt", "~$lock.docx", "plan.dxf", "library/x.txt"):
        write(folder / name, "Noise.")
    (folder / "loop").symlink_to(folder)
    os.mkfifo(folder / "pipe.txt")
    assert statuses(store, folder) == {"a.txt": "added", "B.MD": "added", "pipe.txt": "failed"}


def test_prune_drops_only_what_has_gone_from_that_folder(store, folder, tmp_path):
    elsewhere = write(tmp_path / "matter2" / "c.txt", "Cherries.")
    statuses(store, folder, elsewhere)
    elsewhere.unlink()
    shutil.rmtree(folder / "deep")
    assert statuses(store, folder) == {"a.txt": "unchanged"}
    assert found(store, SECRET) == ["B.MD"]
    assert statuses(store, folder, prune=True) == {"a.txt": "unchanged", "B.MD": "removed"}
    assert names(store) == ["a.txt", "c.txt"]
    assert not traces(store.folder)


def test_a_missing_folder_is_not_pruned(store, folder):
    statuses(store, folder)
    shutil.rmtree(folder)  # as when its drive is unplugged
    assert statuses(store, folder, prune=True) == {"matter": "failed"}
    assert len(store.documents()) == 2


def test_prune_keeps_what_a_copy_or_an_upload_holds(store, folder):
    shutil.copy(folder / "a.txt", folder / "c.txt")
    statuses(store, folder)
    store.add(folder / "deep/er/B.MD", name="upload.md")
    (folder / "a.txt").unlink()
    shutil.rmtree(folder / "deep")
    assert statuses(store, folder, prune=True) == {"c.txt": "unchanged"}
    assert names(store) == ["B.MD", "c.txt"]


def test_a_moved_file_keeps_its_memory_and_can_still_be_edited(store, folder):
    statuses(store, folder)
    memory = write(store.folder_of(store.find("a.txt")) / "memory" / "kv", "KV")
    (folder / "a.txt").rename(folder / "z.txt")
    assert statuses(store, folder, prune=True)["z.txt"] == "copy"
    assert memory.exists()
    assert names(store) == ["B.MD", "z.txt"]
    store.add(write(folder / "z.txt", "Zucchini."))
    assert found(store, "apples") == []


def test_one_file_under_two_spellings_of_its_path(store, folder, monkeypatch):
    statuses(store, folder)
    monkeypatch.chdir(folder / "deep")
    write(folder / "a.txt", "Apricots.")
    assert statuses(store, "../a.txt") == {"a.txt": "updated"}


def test_two_files_that_swap_content(store, folder):
    a, b = write(folder / "a.txt", "Apples."), write(folder / "b.txt", "Berries.")
    statuses(store, a, b)
    statuses(store, write(a, "Berries."), write(b, "Apples."))
    assert (found(store, "berries"), found(store, "apples")) == (["a.txt"], ["b.txt"])


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_what_is_passed_over_is_reported_with_the_reason(folder):
    store, skipped = Store(folder), {}
    upload = store.add(write(folder.parent / "upload.txt", "Figs."), name="figs.txt")
    for name in (".git/notes.txt", "~$lock.docx", "song.MP3", "Makefile"):
        write(folder / name, "Noise.")
    (folder / "loop").symlink_to(folder)
    added = statuses(store, folder, on_skip=lambda path, why: skipped.update({path.name: why}))
    assert added == {"a.txt": "added", "B.MD": "added"}
    assert (
        skipped.items()
        >= {
            ".git": "hidden",
            "~$lock.docx": "an Office lock file",
            "song.MP3": ".mp3 is not a supported format",
            "Makefile": "no extension",
            "loop": "a link to a folder",
            "library.db": "part of the library",
            upload.id: "part of the library",
        }.items()
    )


def test_a_photo_is_passed_over_in_a_folder_and_refused_when_named(store, folder, monkeypatch):
    monkeypatch.setattr("fovea.ingest.parsers.image.read_picture", lambda picture: ("", None))
    Image.new("RGB", (9, 9)).save(folder / "photo.png")
    skipped = {}
    added = statuses(store, folder, on_skip=lambda path, why: skipped.update({path.name: why}))
    assert "photo.png" not in added and skipped["photo.png"] == "a picture without readable text"
    assert statuses(store, folder / "photo.png") == {"photo.png": "failed"}

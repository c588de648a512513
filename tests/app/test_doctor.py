"""Memory under faults: `fovea doctor`, asking without it, a full disk, and removal."""

import errno
import json
import os
import shutil

import pytest

import fovea
from fovea import doctor
from fovea.errors import LibraryError
from fovea.models.memory import store as kv_store
from tests import tiny
from tests.ingest.fixtures import lock, pdf
from tests.ingest.shelf import SECRET, as_format_1, contents, run_fovea, run_sql, traces, write

QUESTION = "When must the tenant pay the deposit?"


@pytest.fixture
def lease(library, tmp_path):
    return library.add(write(tmp_path / "lease.txt", tiny.prose(100)))


@pytest.fixture
def examine(library, tiny_model, monkeypatch, capsys):
    common = ["doctor", "--library", library.folder, "--model", tiny_model, "--device", "cpu"]
    return lambda *options: run_fovea([*common, *options], monkeypatch, capsys)


def memory_files(library, tier="*"):
    return sorted(library.folder.glob(f"documents/*/memory/*/{tier}/*"))


def answer_afresh(library):
    """The exact answer of a library that holds nothing in RAM."""
    library.close()
    answer = library.ask(QUESTION, logprobs=True)
    return answer.text, answer.logprobs, answer.memory


def truncate(path):
    path.write_bytes(path.read_bytes()[:-40])


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[-9] ^= 0x10
    path.write_bytes(data)


def test_a_sound_library_is_described_and_left_alone(library, lease, examine, tmp_path):
    source = pdf(tmp_path / "a.pdf", "Rent.")
    library.add(source, condense=False)
    before = contents(library.folder)
    report = json.loads(examine("--json", "--disk-gb", 2).out)
    assert (report["documents"], report["findings"]) == (2, [])
    assert (report["windows"], report["condensed"]) == (lease.windows + 1, lease.windows)
    for tier in ("coarse", "fine"):
        size = sum(path.stat().st_size for path in memory_files(library, tier))
        assert report["disk"][f"{tier}_memory"] == size > 0
    assert report["disk"]["pdf_copies"] == source.stat().st_size
    assert report["disk"]["memory_cap"] == 2e9
    assert (report["machine"]["device"], report["machine"]["model_ready"]) == ("cpu", True)
    code, out, _ = examine()
    assert (code, "capped at 8.0 GB" in out, out.endswith("No faults found.\n")) == (0, True, True)
    assert contents(library.folder) == before


def test_the_plan_and_the_configured_defaults_are_shown(examine, tmp_path):
    assert f"{tmp_path / 'config.toml'} (not created)" in examine().out
    write(tmp_path / "config.toml", "top-k = 7\ndisk-gb = 3\n")
    out = examine("--dtype", "float32").out
    assert "float32 weights, top-k 3, a budget of 2,000 slots" in out
    assert "top_k = 7" in out and "capped at 3.0 GB" in out


def test_the_model_that_a_question_would_get_is_shown(library, tiny_model, monkeypatch, capsys):
    library.load()
    command = ["doctor", "--library", library.folder]
    assert f"Model          {tiny_model}\n" in run_fovea(command, monkeypatch, capsys).out
    served = run_fovea([*command, "--endpoint", "http://127.0.0.1:9/v1"], monkeypatch, capsys).out
    assert "served at http://127.0.0.1:9/v1" in served and "Plan" not in served


def test_documents_that_an_older_parser_read_are_read_again(library, examine, tmp_path):
    locked = lock(pdf(tmp_path / "a.pdf", "Rent."), "key")
    library.add(locked, password="key", name="upload.pdf", condense=False), locked.unlink()
    library.add(write(tmp_path / "b.txt", "Deposit."), condense=False)
    as_format_1(library.folder)
    assert "2 read by an older Fovea (--reread)" in examine().out
    code, out, _ = examine("--reread")
    assert (code, "b.txt was read again" in out, "upload.pdf is locked" in out) == (1, True, True)
    assert examine("--reread", "--password", "key").code == 0
    assert not any(document.outdated for document in library.documents())


def test_cached_models_are_listed_and_no_library_is_created(
    library, examine, tiny_model, tmp_path, monkeypatch
):
    snapshot = tmp_path / "hub" / "models--someone--tiny" / "snapshots" / ("0" * 40)
    shutil.copytree(tiny_model, snapshot)
    scan = doctor.scan_cache_dir
    monkeypatch.setattr(doctor, "scan_cache_dir", lambda: scan(tmp_path / "hub"))
    code, out, _ = examine("--model", "someone/other")
    assert code == 0
    assert "someone/tiny (0.2 MB)" in out
    assert "someone/other (not on this machine)" in out
    assert not library.folder.exists()


def test_damaged_and_orphaned_memory_is_deleted(library, lease, examine):
    expected, files = answer_afresh(library), memory_files(library)
    truncate(files[0])
    flip_a_bit(files[-1])
    shelf = files[0].parents[1]
    os.utime(write(shelf / "coarse" / "killed.partial", "Half."), (0, 0))
    recut = shutil.copytree(shelf, shelf.with_name(f"{lease.windows + 1}-recipe"))
    removed = shutil.copytree(shelf.parents[1], shelf.parents[2] / ("0" * 16))
    run_sql(library.folder, "INSERT INTO removals VALUES (?)", removed.name)
    code, out, _ = examine()
    assert (code, out.count("Repaired:"), "memory files (3)" in out) == (0, 3, True)
    assert memory_files(library) == files[1:-1]
    assert not recut.exists() and not removed.exists()
    assert "No faults" in examine().out
    assert answer_afresh(library) == expected


def test_a_file_that_another_process_is_writing_is_spared(library, lease, examine, monkeypatch):
    finished = memory_files(library)[0]
    partial = finished.rename(finished.with_name("busy.partial"))
    os.utime(partial)
    monkeypatch.setattr(doctor.time, "sleep", lambda seconds: seconds and partial.rename(finished))
    assert "No faults" in examine().out
    assert finished.exists()


def test_memory_can_be_cleared(library, lease, examine):
    assert examine("--clear-memory").code == 0
    assert (memory_files(library), library.documents()) == ([], [lease])


def test_what_cannot_be_repaired_fails_the_command(library, examine, tmp_path):
    document = library.add(pdf(tmp_path / "a.pdf", "Rent."), condense=False)
    (tmp_path / "a.pdf").unlink()
    (library.folder / "documents" / document.id / "source.pdf").unlink()
    code, out, _ = examine()
    assert (code, "Needs you: The copy of a.pdf" in out) == (1, True)


@pytest.mark.parametrize("harm", [truncate, flip_a_bit, os.remove, lambda p: p.write_bytes(b"")])
def test_harmed_memory_changes_no_answer_even_without_the_doctor(library, lease, harm):
    expected = answer_afresh(library)
    for path in memory_files(library)[::3]:
        harm(path)
    assert answer_afresh(library) == expected
    assert library.condensed(lease) == lease.windows


def test_a_disk_that_fills_while_condensing_loses_nothing(library, lease, tmp_path, monkeypatch):
    expected, whole = answer_afresh(library), memory_files(library)
    library.remove(lease)
    save, room = kv_store.save_file, iter(range(len(whole) // 2))

    def save_until_full(tensors, path, metadata):
        save(tensors, path, metadata)
        if next(room, None) is None:
            truncate(path)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as full:
        full.setattr(kv_store, "save_file", save_until_full)
        with pytest.raises(LibraryError, match="Free some disk space"):
            library.add(tmp_path / "lease.txt")
    assert library.search(QUESTION)
    assert 0 < library.condensed(lease) < lease.windows
    assert set(memory_files(library)) < set(whole)
    saved, steps = library.condensed(lease), []
    library.condense(progress=steps.append)
    assert saved - 1 <= steps[0].done <= saved  # the last window may have been half saved
    assert answer_afresh(library) == expected


@pytest.mark.parametrize("way", ["remove", "prune"])
def test_nothing_unique_to_a_removed_document_remains(library, lease, tmp_path, way):
    before = contents(library.folder)
    (tmp_path / "matter").mkdir()
    path = pdf(tmp_path / "matter" / "xxtakeover.pdf", f"The code word is {SECRET} today.")
    secret = library.add(path)
    chat = library.chat()
    chat.ask(f"Is {SECRET} the code word?", logprobs=True)
    assert len(contents(library.folder)) > len(before) + 4
    assert traces(library.folder) and traces(library.folder, "xxtakeover")

    if way == "remove":
        assert library.remove(secret) == 1
    else:
        path.unlink()
        list(library.sync([path.parent], prune=True))

    # Token ids are never stored, and KV only in files: every file but one is as it was before.
    after, database = contents(library.folder), library.folder / "library.db"
    assert after | {database: None} == before | {database: None}
    assert not traces(library.folder) and not traces(library.folder, "xxtakeover")
    [turn] = library.resume(chat.id).turns
    assert turn.answer == fovea.Answer(turn.answer.text, "removed")
    assert library.search(SECRET) == []


def test_memory_does_not_return_when_its_document_is_removed_midway(library, tmp_path):
    def remove_from_elsewhere(progress):
        if progress.task.startswith("Condensing") and progress.done == 2:
            fovea.Library(library.folder).remove("lease.txt")

    library.add(write(tmp_path / "lease.txt", tiny.prose(100)), progress=remove_from_elsewhere)
    assert list((library.folder / "documents").iterdir()) == []

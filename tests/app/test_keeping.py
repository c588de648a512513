"""What a library keeps from one use to the next, and who may read it."""

import os
import shutil
import stat

import pytest

import fovea
from fovea.doctor import examine
from fovea.models.memory.document import DocumentMemory
from fovea.progress import ignore_progress
from fovea.web.background import Background
from fovea.web.memory_map import by_document
from tests import tiny
from tests.ingest.shelf import run_sql, secret_pdf, write

QUESTION = "When must the tenant pay the deposit?"
FIRST, SECOND = tiny.prose(450, 1), tiny.prose(450, 2)
NEW = "The deposit is returned within a month.\n\n"


@pytest.fixture
def read(monkeypatch):
    """The windows that the model has read."""
    windows, condense = [], DocumentMemory.condense

    def recorded(memory, indices, *arguments, **options):
        windows.extend(indices)
        return condense(memory, indices, *arguments, **options)

    monkeypatch.setattr(DocumentMemory, "condense", recorded)
    return windows


def memory_names(library):
    return sorted(path.parts[-3:] for path in library.folder.glob("documents/*/memory/*/*/*"))


@pytest.mark.parametrize(
    "edited",
    [FIRST + SECOND + NEW, FIRST + NEW + SECOND, FIRST + SECOND.partition("\n\n")[2]],
    ids=["appended", "inserted", "deleted"],
)
def test_an_edit_costs_only_the_windows_that_it_touches(library, tmp_path, read, edited):
    def texts(document):
        return {library.passage(document, index).text for index in range(document.windows)}

    before = texts(library.add(write(tmp_path / "lease.txt", FIRST + SECOND)))
    read.clear()
    document = library.add(write(tmp_path / "lease.txt", edited))
    assert len(read) <= len(texts(document) - before) + 2 < document.windows / 3  # and lead-ins
    assert library.condensed(document) == document.windows
    kept = memory_names(library), library.ask(QUESTION, logprobs=True).logprobs
    library.remove(document)
    library.add(tmp_path / "lease.txt")
    assert kept == (memory_names(library), library.ask(QUESTION, logprobs=True).logprobs)


def test_a_new_upload_under_a_known_name_shares_what_is_unchanged(library, tmp_path, read):
    first = library.add(write(tmp_path / "1.txt", FIRST), name="lease.txt")
    read.clear()
    second = library.add(write(tmp_path / "2.txt", FIRST + NEW), name="lease.txt")
    assert len(read) <= 2 and library.condensed(first) == first.windows
    library.remove(first)
    assert library.condensed(second) == second.windows


def test_no_memory_of_a_deleted_heading_is_carried_over(library, tmp_path):
    library.add(write(tmp_path / "a.md", f"# Takeover\n\n{FIRST}"))
    library.add(write(tmp_path / "a.md", f"# Purchase\n\n{FIRST}"), condense=False)
    assert memory_names(library) == []


@pytest.mark.parametrize("lost", ["", "memory"])
def test_a_loaded_model_condenses_again_what_has_gone(library, tmp_path, lost):
    document = library.add(write(tmp_path / "lease.txt", tiny.prose(60)))
    expected = library.ask(QUESTION, logprobs=True).logprobs
    shutil.rmtree(library.folder / "documents" / document.id / lost)
    library.condense()
    assert library.condensed(document) == document.windows
    assert library.ask(QUESTION, logprobs=True).logprobs == expected


def test_a_server_condenses_again_after_the_doctor_has_cleared_memory(library, tmp_path):
    document = library.add(write(tmp_path / "lease.txt", tiny.prose(20)), condense=False)
    background = Background(library)
    for _ in range(2):
        background._condense(background._next())
        assert (library.condensed(document), background._next()) == (document.windows, None)
        assert examine(library.folder, library.settings, True, ignore_progress).condensed == 0


def test_a_saved_turn_stays_small_and_draws_the_same_map(library, tmp_path):
    def drawn(answer):
        counts = {document.name: document.windows}
        return by_document(answer.memory.windows, counts, library.settings)["book.txt"].strip()

    document = library.add(write(tmp_path / "book.txt", tiny.prose(6000)), condense=False)
    chat = library.chat()
    answer = chat.ask(QUESTION, wait=0)
    assert drawn(library.resume(chat.id).turns[0].answer) == drawn(answer)
    [(size,)] = run_sql(library.folder, "SELECT length(answer) + length(windows) FROM turns")
    assert size < 3000 < 10 * document.windows


@pytest.mark.skipif(os.name != "posix", reason="needs permission bits")
def test_everything_that_is_made_is_private(tiny_model, tmp_path):
    source, shared, mask = secret_pdf(tmp_path / "a.pdf"), tmp_path / "shared", os.umask(0)
    try:
        shared.mkdir()
        with fovea.Library(shared, model=tiny_model, device="cpu", max_tokens=2) as library:
            library.add(source)
            library.chat().ask(QUESTION)
            library.review([QUESTION], output=shared / "out" / "review.xlsx")
    finally:
        os.umask(mask)
    made = list(shared.rglob("*"))
    assert {".db", ".pdf", ".safetensors", ".fovea-resume", ".xlsx"} <= {p.suffix for p in made}
    assert [path for path in made if stat.S_IMODE(path.stat().st_mode) & 0o077] == []

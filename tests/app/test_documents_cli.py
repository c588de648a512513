"""`add`, `list`, `text`, `search` and `remove`, as a user types them."""

import getpass
import json
import subprocess
import sys

import pytest

from tests.ingest.fixtures import lock, pdf
from tests.ingest.shelf import SECRET, contents, prose, run_fovea, traces, write


@pytest.fixture
def fovea(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FOVEA_MODEL", str(tmp_path / "no-model"))  # so that loading one fails
    return lambda *arguments: run_fovea(arguments, monkeypatch, capsys)


@pytest.fixture
def matter(tmp_path):
    write(tmp_path / "matter" / "deep" / "notes.txt", f"The code word is {SECRET}.")
    pdf(tmp_path / "matter" / "lease.pdf", "Rent is due monthly.", "Notice takes sixty days.")
    return tmp_path / "matter"


def listed(fovea):
    return {row["name"]: row for row in json.loads(fovea("list", "--json").out)}


def test_a_folder_is_added_and_kept_up_to_date(fovea, matter):
    assert fovea("add", matter, "--no-condense") == (0, "added: notes.txt\nadded: lease.pdf\n", "")
    write(matter / "deep" / "notes.txt", "Edited.")
    (matter / "twin.pdf").write_bytes((matter / "lease.pdf").read_bytes())
    assert fovea("add", "matter", "--no-condense").out.splitlines() == [
        "updated: notes.txt",
        "unchanged: lease.pdf",
        f"copy: lease.pdf <- {matter.relative_to(matter.parent) / 'twin.pdf'}",
    ]
    (matter / "deep" / "notes.txt").unlink()
    assert "removed: notes.txt" in fovea("add", matter, "--no-condense", "--prune").out
    assert list(listed(fovea)) == ["lease.pdf"]


def test_good_files_are_added_and_condensed_despite_a_bad_one(fovea, matter, tiny_model):
    write(matter / "broken.pdf", "%PDF-1.7 cut short")
    code, _, err = fovea("add", matter, "missing.txt", "--model", tiny_model)
    assert code == 1
    assert all(part in err for part in ("broken.pdf", "missing.txt", "2 of 4 files"))
    assert [(row["windows"], row["condensed"]) for row in listed(fovea).values()] == [(1, 1)] * 2


def test_a_bad_file_is_refused_before_the_model_is_needed(fovea, matter, monkeypatch):
    monkeypatch.setenv("FOVEA_MAX_PAGES", "1")
    code, _, err = fovea("add", matter / "lease.pdf")
    assert (code, "FOVEA_MAX_PAGES" in err, "no-model" in err) == (1, True, False)


def test_a_model_that_fails_leaves_the_library_as_it_was(fovea, matter, tmp_path):
    fovea("add", matter, "--no-condense")
    before = contents(tmp_path / "default-library")
    (matter / "lease.pdf").unlink()
    for arguments in ([write(tmp_path / "new.txt", "New.")], [matter, "--prune"]):
        code, _, err = fovea("add", *arguments)
        assert (code, "no-model" in err) == (1, True)
    assert contents(tmp_path / "default-library") == before


def test_a_folder_without_documents_is_an_error(fovea, tmp_path):
    code, _, err = fovea("add", write(tmp_path / "plans" / "a.dxf", "Lines.").parent)
    assert (code, "There is no PDF" in err) == (1, True)


def test_passwords(fovea, matter, tmp_path):
    path = lock(matter / "lease.pdf", "xxopensesame")
    for given, advice in ([], "--password"), (["--password", "wrong"], "does not open"):
        code, out, err = fovea("add", path, "--no-condense", *given)
        assert (code, out, advice in err) == (1, "", True)
    assert "sixty days" in fovea("text", path, "--password", "xxopensesame").out
    assert fovea("add", path, "--no-condense").out == "unchanged: lease.pdf\n"
    assert not traces(tmp_path / "default-library", "xxopensesame")


def test_a_terminal_is_asked_for_each_password(fovea, matter, monkeypatch):
    lock(matter / "lease.pdf", "right")
    lock(pdf(matter / "skipped.pdf", "Other."), "unknown")
    typed = iter(["wrong", "right", ""])
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr(getpass, "getpass", lambda prompt: next(typed))
    assert fovea("add", matter, "--no-condense")[:2] == (1, "added: notes.txt\nadded: lease.pdf\n")


def test_json_has_the_promised_fields(fovea, matter):
    stored = json.loads(fovea("text", matter / "lease.pdf", "--json").out)
    second = stored["pages"][1]
    assert (stored["document"], second["page"], second["label"]) == ("lease.pdf", 2, "2")
    assert stored["text"][second["start"] : second["end"]].strip() == "Notice takes sixty days."

    row = listed(fovea)["lease.pdf"]
    assert (row["pages"], row["windows"], row["condensed"]) == (2, 1, 0)
    assert fovea("text", row["id"]).out == stored["text"] + "\n"

    [hit] = json.loads(fovea("search", "notice", "--json").out)
    assert (hit["document"], hit["page"], hit["score"] > 0) == ("lease.pdf", 2, True)
    assert hit["text"] == stored["text"][hit["start"] : hit["end"]]


def test_search_keeps_to_its_documents_and_top_k(fovea, matter, tmp_path):
    fovea("add", matter, write(tmp_path / "long.txt", prose(1)), "--no-condense")
    assert fovea("search", "notice", "lease.pdf").out.startswith("lease.pdf, p. 2\n")
    assert len(json.loads(fovea("search", "notice", "--top-k", 2, "--json").out)) == 2
    assert fovea("search", SECRET, "lease.pdf") == (0, "", "No passage matches.\n")
    assert fovea("search", "zebra", "--json") == (0, "[]\n", "")


def test_what_a_document_lacks_is_pointed_out(fovea, tmp_path):
    path = write(tmp_path / "report.pdf", "<!doctype html><html><body><p>Please log in.</p>")
    for command in (["add", path, "--no-condense"], ["text", path], ["search", "log", path]):
        assert fovea(*command).err.startswith("Warning: report.pdf: ")


def test_remove_erases_all_the_documents_named_or_none(fovea, matter, tmp_path):
    fovea("add", matter, "--no-condense")
    assert [line.split()[-1] for line in fovea("list").out.splitlines()[1:]] == list(listed(fovea))
    code, _, err = fovea("remove", "notes.txt", "laese.pdf")
    assert (code, "Did you mean 'lease.pdf'" in err, len(listed(fovea))) == (1, True, 2)
    assert fovea("remove", "notes.txt", matter / "lease.pdf", "notes.txt").code == 0
    assert (listed(fovea), traces(tmp_path / "default-library")) == ({}, [])
    assert (matter / "lease.pdf").exists()


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["list"], 0),
        (["search", "rent"], 1),
        (["text", "a.pdf"], 1),
        (["remove", "a.pdf"], 1),
        (["add", "a.pdf"], 1),
        (["add"], 2),
        (["add", "a.pdf", "--stride", "1"], 2),
        (["search", " "], 2),
        (["search", "rent " * 1000], 2),
        (["search", "rent", "--top-k", "-1"], 2),
    ],
)
def test_exit_codes_on_an_empty_library(fovea, tmp_path, arguments, code):
    result = fovea(*arguments)
    assert (result.code, result.out, bool(result.err)) == (code, "", True)
    assert not (tmp_path / "default-library").exists()


@pytest.mark.parametrize(
    ("arguments", "spared"),
    [
        (["--help"], {"numpy", "sqlite3", "regex", "rich"}),
        (["list"], {"numpy"}),
        (["text", "lease.pdf"], {"numpy"}),
        (["search", "rent"], set()),
    ],
)
def test_quick_commands_import_nothing_heavy(fovea, matter, arguments, spared):
    fovea("add", matter, "--no-condense")
    command = [sys.executable, "-X", "importtime", "-m", "fovea", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    heavy = {"torch", "transformers", "gradio", "pandas", "sqlite_utils", "pypdf", "pypdfium2"}
    assert "typer" in imported
    assert not imported & (heavy | spared)

"""What people expect of any command: help, a version, completion, and output that can be piped."""

import json
import logging
import os
import re
import subprocess
import sys
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path

import pytest

from fovea import Library, Progress, Settings
from fovea.cli import console
from tests.ingest.fixtures import pdf
from tests.ingest.shelf import prose, write

COMMAND = sys.executable, "-m", "fovea"


def test_version(fovea):
    assert fovea("--version") == (0, f"fovea {version('fovea')}\n", "")


def test_help_has_eight_options_first_and_every_other_in_a_group(fovea):
    shown = fovea("ask", "--help").out
    first, *groups = re.split(r"\n\w[\w ]* options:\n", shown)
    assert re.findall(r"^  --([\w-]+)", first, re.MULTILINE) == [
        *("password", "image", "json", "library"),
        *("model", "top-k", "instructions", "max-tokens"),
    ]
    assert len(groups) >= 4
    assert all(f"  --{each.name.replace('_', '-')} " in shown for each in fields(Settings))


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("fovea outl", ["outline"]),
        ("fovea ask --max-t", ["--max-tokens"]),
        ("fovea text dee", ["deed.txt"]),
        ("fovea text lea", []),  # The shell itself offers a file.
    ],
)
def test_completion(fovea, tmp_path, monkeypatch, typed, offered):
    fovea("add", write(tmp_path / "matter" / "deed.txt", "A deed."), "lease.txt", "--no-condense")
    monkeypatch.setenv("_FOVEA_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", typed)
    monkeypatch.setenv("COMP_CWORD", str(typed.count(" ")))
    assert fovea().out.split() == offered


def test_redirected_output_keeps_every_character(fovea, tmp_path):
    """Python gives a pipe the ANSI code page on Windows, as this variable does here."""
    text = "Çà coûte 5 € ≤ 合同 😀\fעמוד"
    fovea("add", write(tmp_path / "mixed.txt", text), "--no-condense")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    command = [*COMMAND, "text", "mixed.txt"]
    run = subprocess.run(command, env=environment, capture_output=True, check=True)
    assert run.stdout.decode() == Library().text("mixed.txt") + "\n"
    assert "合同 😀" in run.stdout.decode()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("arguments", [["--help"], ["list", "--json"], ["text", "lease.txt"]])
def test_a_full_device_is_one_line(fovea, arguments):
    fovea("add", "lease.txt", "--no-condense")
    with Path("/dev/full").open("w") as full:
        run = subprocess.run([*COMMAND, *arguments], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (run.returncode, run.stderr.count("\n")) == (1, 1)
    assert "No space left" in run.stderr


def test_the_librarys_notices_are_shown_plainly_and_once(fovea, monkeypatch):
    def documents(library):
        logging.getLogger("fovea").warning("Passages go to %s.", "a server")
        return []

    monkeypatch.setattr(Library, "documents", documents)
    assert [fovea("list", "--json").err for _ in range(2)] == ["Passages go to a server.\n"] * 2


@pytest.mark.parametrize(("pace", "foretold"), [(0.01, False), (600, True)])
def test_add_states_a_long_wait_for_all_its_files(fovea, tmp_path, monkeypatch, pace, foretold):
    clock = [0.0]

    def condense(library, documents, scheduler, progress):
        for done in range(100):  # This is quick, and says nothing about the pace of the rest.
            progress(Progress("Embedding", done, 99))
        for document in documents:
            for done in range(document.windows + 1):
                progress(Progress(f"Condensing {document.name}", done, document.windows))
                clock[0] += pace

    monkeypatch.setattr(console.time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(Library, "load", lambda library: "none")
    monkeypatch.setattr(Library, "condense", condense)
    err = fovea("add", *(write(tmp_path / f"{n}.txt", prose(n)) for n in range(2))).err
    left = sum(document.windows for document in Library().documents()) - 1
    assert err.count("--no-condense") == foretold
    assert err.startswith(f"Condensing the documents will take about {10 * left} min") == foretold


def test_adding_a_folder_says_what_it_passed_over(fovea, tmp_path):
    for name in ("deed.txt", ".draft.txt", *(f"calls/{n}.mp3" for n in range(5))):
        write(tmp_path / "matter" / name, "A deed.")
    code, out, err = fovea("add", "matter", "--no-condense")
    assert (code, out) == (0, "added: deed.txt\n")
    hidden, calls = err.splitlines()
    assert hidden == f"Passed over (hidden): {Path('matter', '.draft.txt')}"
    assert ".mp3 is not a supported format" in calls and "2.mp3 and 2 more" in calls
    assert fovea("add", "matter", "--no-condense", "--verbose").err.endswith("4.mp3\n")


def test_text_by_page(fovea, tmp_path):
    path = pdf(tmp_path / "deed.pdf", "Rent is due.", "Notice is given.", "Keys are returned.")
    assert fovea("text", path, "--page", 2).out.strip() == "Notice is given."
    shown = json.loads(fovea("text", "deed.pdf", "--page", "2-9", "--json").out)
    texts = [shown["text"][page["start"] : page["end"]].strip() for page in shown["pages"]]
    assert texts == ["Notice is given.", "Keys are returned."]
    assert Library().text("deed.pdf", shown["start"]) == shown["text"]
    for page in ("0", "4", "3-2", "x", "-1", "", "9" * 5000):
        code, out, err = fovea("text", "deed.pdf", "--page", page)
        assert (code, out, "from 1 to 3" in err) == (2, "", True)


def test_outline(fovea, tmp_path):
    text = "# Lease\n\n## Rent\n\nIt is due monthly.\n\n## Repairs\n\nThe tenant does them.\n"
    path = write(tmp_path / "terms.md", text)
    assert fovea("outline", path).out == "Lease  p. 1\n  Rent  p. 1\n  Repairs  p. 1\n"
    rent = json.loads(fovea("outline", "terms.md", "--json").out)[1]
    span = Library().text("terms.md", rent["start"], rent["end"])
    assert "monthly" in span and "tenant" not in span
    clauses = "".join(f"1.{n} The tenant shall {'really ' * 20}pay.\n\n" for n in (1, 2, 3))
    shown = fovea("outline", write(tmp_path / "clauses.txt", clauses)).out
    assert f"1.2 The tenant shall {'really ' * 5}...  p. 1\n" in shown
    code, out, err = fovea("outline", "lease.txt")
    assert (code, out, "No headings" in err) == (0, "", True)

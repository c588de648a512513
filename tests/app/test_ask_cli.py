"""`ask`, `summarize` and `chat`, as a user types them."""

import io
import json

import pytest

from tests import tiny
from tests.ingest.shelf import run_fovea


@pytest.fixture
def fovea(tmp_path, monkeypatch, capsys, tiny_model):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FOVEA_MODEL", tiny_model)
    (tmp_path / "lease.txt").write_text(tiny.prose(90) + "\fThe boiler is serviced in \x1b[2JMay.")
    return lambda *arguments: run_fovea(arguments, monkeypatch, capsys)


def test_ask_adds_a_file_and_prints_a_quote_with_its_page(fovea):
    code, out, err = fovea("ask", "Is the boiler serviced?", "lease.txt", "--max-tokens", "1")
    assert code == 0
    assert '"The boiler is serviced in' in out and "lease.txt, p. 2" in out and "\x1b" not in out
    assert "--max-tokens" in err


def test_json_has_the_fields_of_the_contract(fovea):
    flags = (
        "--json --max-tokens 3 --temperature 0.7 --top-p 0.9 --seed 1 --beams 2 --stop a --stop b"
    )
    answer = json.loads(fovea("ask", "Is the boiler serviced?", "lease.txt", *flags.split()).out)
    assert answer.keys() >= {"answer", "status", "citations", "memory", "timing"}
    assert answer["citations"][0].keys() == {
        "document",
        "page",
        "page_label",
        "quote",
        "start",
        "end",
    }
    assert answer["memory"].keys() == {"document_tokens", "slots", "windows"}
    assert answer["memory"]["windows"][0].keys() == {"document", "index", "score", "ratio"}
    assert answer["timing"].keys() == {"first_token_s", "total_s", "new_tokens"}


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ([" ", "lease.txt"], 2, "question is empty"),
        (["Why?"], 1, "library is empty"),
        (["Why?", "nowhere/lease.pdf"], 1, "lease.pdf"),
        (["Why?", "lease.txt", "--top-k", "-1"], 2, "at least 0"),
        (["Why?", "lease.txt", "--model", "./nowhere"], 1, "no model folder"),
    ],
)
def test_bad_input_gets_one_line(fovea, arguments, code, message):
    result = fovea("ask", *arguments)
    assert (result.code, result.out) == (code, "")
    assert message in result.err and result.err.count("\n") == 1
    assert fovea("list", "--json").out.strip() == "[]"


def test_summarize_covers_the_document_in_parts(fovea):
    code, out, _ = fovea("summarize", "lease.txt", "--max-tokens", "3")
    assert code == 0 and out.startswith("p. 1: ") and "pp. 1–2: " in out


def test_chat_saves_resumes_exports_and_deletes(fovea, monkeypatch):
    def chat(lines, *arguments):
        monkeypatch.setattr("sys.stdin", io.StringIO(lines))
        return fovea("chat", *arguments, "--max-tokens", "3")

    id = chat("Who pays the rent?\n\n/exit\nNever asked\n", "lease.txt").err.split()[-1]
    chat("And the deposit?\n", "--resume", id)

    assert fovea("chat", "--list").out.startswith(id)
    headings = [
        line for line in fovea("chat", "--export", id).out.splitlines() if line[:3] == "## "
    ]
    assert headings == ["## Who pays the rent?", "## And the deposit?"]
    fovea("chat", "--delete", id)
    assert fovea("chat", "--list").out == ""

import json
from collections import Counter

import pytest

import fovea
from fovea.answers import Answer, Citation, MemoryUse, WindowUse
from fovea.errors import UsageError
from fovea.models.adapters.reader import ReaderAdapter, ReaderCard
from fovea.models.adapters.trained import fingerprint
from fovea.models.memory.document import DocumentMemory
from fovea.models.runtime.loading import load
from fovea.research.evaluation.journal import Journal
from fovea.research.evaluation.predictions import Stored
from fovea.research.evaluation.systems import parse_systems
from fovea.settings import Settings
from tests import tiny

SMALL = ("--split", "all", "--documents", "1")


def means(report, system):
    return {name: score["mean"] for name, score in report["systems"][system]["scores"].items()}


def test_every_system_is_asked_and_compared(run, question_set, tmp_path):
    flags = question_set, *SMALL, "--foreign", 2, "--full-limit", 1
    [report] = run(*flags)["sets"]
    asked = {name: system["questions"] for name, system in report["systems"].items()}
    assert asked == {"none": 2, "rag": 2, "full": 1, "retrieved-only": 2, "fovea": 2}
    assert report["missed"] == 1
    assert [means(report, name)["recall"] for name in ("rag", "fovea", "full")] == [0.5, 0.5, 1]
    assert means(report, "none").keys().isdisjoint({"recall", "declined_foreign"})
    pairs = {(d["system"], d["against"]): d["scores"]["f1"]["n"] for d in report["differences"]}
    assert pairs["fovea", "retrieved-only"] == 2 and pairs["full", "rag"] == 1
    assert "| retrieved-only | rag " in run(*flags, text=True)
    assert fovea.Library().documents() == []


def test_scores_follow_from_the_answers(run, question_set, monkeypatch):
    def answer(library, question, mode):
        """Right wherever search finds the fact. The baseline is wordy and quotes elsewhere."""
        [document] = question.documents
        if document.name.removesuffix(".txt") not in question.text:
            return Answer("The documents do not answer this.", "not_found")
        rock, end = library.text(document).split()[-2], document.characters
        start, stop, text = (0, 9, f"on {rock} rock") if mode == "rag" else (end - 20, end, rock)
        memory = MemoryUse(windows=(WindowUse(document.name, document.windows - 1, 1.0, 1),))
        return Answer(text, "answered", (Citation("", 1, "1", "", start, stop),), memory=memory)

    def ask_many(library, questions, mode, **options):
        return [answer(library, question, mode) for question in questions]

    monkeypatch.setattr(fovea.Library, "ask_many", ask_many)
    flags = "--split", "all", "--systems", "rag,retrieved-only", "--foreign", 3
    [report] = run(question_set, *flags)["sets"]
    alike = {"right": 2 / 3, "contains": 0.5, "recall": 0.5, "declined": 0.5, "declined_foreign": 1}
    alike |= {"missed_f1": 0, "missed_contains": 0}
    assert means(report, "rag") == alike | {"f1": 0.25, "exact": 0, "words": 3, "citation": 0}
    best = {"f1": 0.5, "exact": 0.5, "words": 1, "citation": 1}
    assert means(report, "retrieved-only") == alike | best
    gain = report["differences"][0]["scores"]["f1"]
    assert gain["low"] < gain["mean"] == 0.25 < gain["high"]


def test_multiple_choice_lists_the_options_and_forces_a_choice(run, question_set, monkeypatch):
    row = {"id": 1, "document": "alpha.txt", "question": "Which rock?", "gold": 1}
    (question_set / "questions.jsonl").write_text(
        json.dumps(row | {"options": ["tuff", "granite"]})
    )

    def ask_many(library, questions, decline, **options):
        assert "\nB. granite\n" in questions[0].text and not decline
        return [Answer("B", "answered")]

    monkeypatch.setattr(fovea.Library, "ask_many", ask_many)
    [report] = run(question_set, *SMALL, "--systems", "rag")["sets"]
    assert means(report, "rag") == {"choice": 1, "right": 1, "words": 1, "declined": 0}


def test_nothing_is_asked_or_condensed_twice(run, lines, question_set, monkeypatch):
    flags = question_set, *SMALL, "--systems", "fovea"
    run(*flags, "--limit", 1)
    monkeypatch.setattr(DocumentMemory, "condense", lambda *_: pytest.fail("condensed again"))
    report = run(*flags, "--limit", 2)
    assert len(lines("predictions")) == 2
    assert run(*flags, "--redo", "--batch-size", 1) == report
    assert len(lines("predictions")) == 4
    monkeypatch.setattr(fovea.Library, "load", lambda *_: pytest.fail("loaded the model"))
    assert run(*flags) == report


def test_a_change_redoes_only_the_systems_that_it_alters(run, lines, question_set, tiny_model):
    network, path = load(Settings(model=tiny_model)).network, question_set / "reader.safetensors"
    flags = question_set, *SMALL, "--limit", 1, "--systems", "rag,fovea", "--reader", path
    for _ in range(2):
        ReaderAdapter(network, ReaderCard("tiny", fingerprint(network), 2)).save(path)
        run(*flags)
    run(*flags, "--high-ratio", 16)
    assert Counter(line["system"] for line in lines("predictions")) == {"rag": 1, "fovea": 3}
    run(*flags, "--instructions", "Be brief.")
    assert Counter(line["system"] for line in lines("predictions")) == {"rag": 2, "fovea": 4}


def test_full_leaves_out_documents_that_are_too_long(run, question_set, tmp_path):
    short = tiny.save(tmp_path / "short", max_position_embeddings=512)
    printed = run(question_set, *SMALL, "--systems", "full", model=short, text=True)
    assert "full left out 2 questions" in printed


def test_evidence_follows_the_text_into_the_library(library):
    text = "\r\n\r\nA co\xadoperative.\r\nThe answer is here.\r\n"
    stored = Stored(library, "odd.txt", text)
    span = stored.locate((text.index("answer"), text.index(" here")))
    assert library.text(stored.document, *span) == "answer is"


def test_a_torn_line_costs_only_itself(tmp_path):
    path = tmp_path / "journal.jsonl"
    Journal(path)["one"] = {"answer": "a\u2028b"}
    path.write_bytes(path.read_bytes() + b'{"key": "two", "ans')
    Journal(path)["three"] = {}
    journal = Journal(path)
    assert journal["one"]["answer"] == "a\u2028b" and "two" not in journal and "three" in journal


def test_variants_change_settings():
    written = ["rag,fovea+top-k=5+rerank=True+reader=none+instructions=Say a+b, or none.", "rag"]
    rag, variant = parse_systems(written, Settings(max_tokens=9))
    assert rag.settings == Settings(max_tokens=9, mode="rag", rerank=False, second_look=0)
    changed = {"top_k": 5, "rerank": True, "reader": "none", "instructions": "Say a+b, or none."}
    assert variant.settings == Settings(max_tokens=9, **changed)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--systems", "best"], "no system 'best'"),
        (["--systems", "rag+size=3"], "no setting 'size'"),
        (["--systems", "rag+top-k=many"], "top_k must be"),
        (["--systems", "fovea+background=no"], "true or false"),
        (["--systems", "fovea", "--against", "rag"], "Add it to --systems"),
        (["--passkey"], "one of these"),
        (["--depths", "0,101"], "from 0 to 100"),
    ],
)
def test_wrong_usage_is_explained(run, question_set, flags, message):
    with pytest.raises(UsageError, match=message):
        run(question_set, *SMALL, *flags)

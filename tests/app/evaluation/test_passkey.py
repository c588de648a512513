import re

import pytest
from PIL import Image

import fovea
from fovea.answers import Answer
from fovea.research.evaluation.passkey import QUESTION, Trial


@pytest.mark.parametrize("depth", [0, 30, 100])
def test_the_key_occurs_once_at_its_depth(depth):
    trial = Trial(5000, depth, seed=0)
    text = trial.text(sentence_tokens=10)
    assert re.findall(r"\d{5}", text) == [trial.key]
    assert text.index(trial.key) / len(text) == pytest.approx(depth / 100, abs=0.02)


def test_decoys_use_the_words_of_the_question_but_never_together(run):
    plain, hard = (Trial(5000, 50, decoys=decoys).text(10) for decoys in (False, True))
    assert plain.count("key") == hard.count("pass key") == 1 and hard.count("key") > 30
    flags = "--passkey", "--decoys", "--lengths", "500", "--depths", "0"
    assert "Passkey among decoys" in run(*flags, text=True)


def test_a_long_text_is_answered_without_condensing_it(run, lines):
    flags = "--passkey", "--lengths", "20k", "--depths", "0,100", "--wait", 0
    report = run(*flags)
    for trial in report["passkey"][0]["trials"]:
        assert trial["tokens"] == pytest.approx(20_000, rel=0.05)
        assert 3 <= trial["windows_seen"] < trial["windows"] / 2
    assert Image.open(report["plot"]).format == "PNG"
    assert "whatever memory is ready" in run(*flags, text=True)
    assert len(lines("passkey")) == 2


def test_only_the_exact_key_counts(run, monkeypatch):
    endings = iter([".", "0"])

    def ask_many(library, questions, **options):
        found = " ".join(p.text for p in library.search(QUESTION, questions[0].documents, top_k=3))
        return [Answer(re.search(r"\d{5}", found)[0] + next(endings), "answered")]

    monkeypatch.setattr(fovea.Library, "ask_many", ask_many)
    printed = run("--passkey", "--lengths", "9k", "--depths", "10,90", text=True)
    assert "| found | missed |" in printed and "Found 1 of 2" in printed

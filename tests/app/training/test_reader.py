"""`fovea train`, on a tiny random model and questions made up here."""

import json
import random
from collections import Counter
from dataclasses import asdict

import pytest
import torch
from safetensors.torch import load_file

import fovea
from fovea.errors import ModelError, UsageError
from fovea.ingest.store import bm25
from fovea.ingest.store.store import Store
from fovea.progress import ignore_progress
from fovea.qa.retrieval import retrieve
from fovea.research.evaluation.datasets import Item, QuestionSet, split_of
from fovea.research.training.declining import when_to_decline
from fovea.research.training.questions import examples
from fovea.research.training.reader import train_reader
from fovea.research.training.recipe import Recipe
from tests import tiny
from tests.ingest.shelf import run_fovea

NAMES = [f"lease-{number}.txt" for number in range(40)]
CHOSEN = {
    split: [name for name in NAMES if split_of(name) == split][:2]
    for split in ("train", "validation", "test")
}


def question_set(names):
    texts, items = {}, []
    for number, name in enumerate(names):
        texts[name] = text = (
            f"{tiny.prose(60, number)}The boiler is checked by Hartley Heating in May. "
            f"The roof is checked by Moss Brothers in June. {tiny.prose(60, -number)}"
        )
        for question, answer in [
            ("Who is it that checks the boiler?", "Hartley Heating"),
            ("Who is it that checks the roof?", "Moss Brothers"),
            ("How is the roof looked after?", "in June"),
        ]:
            span = text.index(answer), text.index(answer) + len(answer)
            items.append(Item(f"{name} {question}", name, question, (answer,), (span,)))
    return QuestionSet("leases", texts, tuple(items))


QUESTIONS = question_set([name for names in CHOSEN.values() for name in names])
RECIPE = Recipe(steps=14, batch_size=2, learning_rate=0.02, rank=4, documents=None, seed=0)


def test_the_lessons_mix_every_kind():
    course = examples(QUESTIONS, 200, random.Random(0))
    answers = {example.question: example.answer for example in course if example.answer}
    assert len(course) == 200
    assert Counter(example.placement for example in course).keys() == {
        "as ranked",
        "condensed",
        "withheld",
    }
    assert 10 < sum(example.answer is None for example in course) < 50
    assert (
        answers["How is the roof looked after?"] == "The roof is checked by Moss Brothers in June."
    )
    assert answers["Is the boiler checked by Hartley Heating in May?"].startswith("The boiler is")
    assert len({(example.blurred, example.answer is None) for example in course}) == 4
    assert any(example.history and example.question.endswith(" roof?") for example in course)


def test_training_learns_resumes_exactly_and_never_sees_test_documents(library, tmp_path):
    def interrupt(progress):
        if (progress.task, progress.done) == ("Training", 12):
            raise KeyboardInterrupt

    whole, broken, steps = tmp_path / "whole.safetensors", tmp_path / "broken.safetensors", []
    train_reader(library, [QUESTIONS], whole, RECIPE, ignore_progress)
    with pytest.raises(KeyboardInterrupt):
        train_reader(library, [QUESTIONS], broken, RECIPE, interrupt)
    train_reader(library, [QUESTIONS], broken, RECIPE, steps.append)

    assert next(step.done for step in steps if step.task == "Training") == 10
    torch.testing.assert_close(load_file(broken), load_file(whole), atol=0, rtol=0)
    assert load_file(whole)["gaze"].any()
    assert {d.name for d in library.documents()} == {*CHOSEN["train"], *CHOSEN["validation"]}
    with pytest.raises(UsageError, match="other data or settings"):
        train_reader(
            library, [QUESTIONS.only("train")], whole, Recipe(1, 2, 0.1, 4, None, 0), print
        )


def test_the_command_trains_a_reader_that_changes_only_fovea_mode(
    library, tiny_model, tmp_path, monkeypatch, capsys
):
    [name, _], data, output = CHOSEN["train"], tmp_path / "data", tmp_path / "reader.safetensors"
    (data / "docs").mkdir(parents=True)
    (data / "docs" / name).write_text("The rent is paid to the landlord.")
    row = {"id": "1", "document": name, "question": "Who gets the rent?", "answers": ["landlord"]}
    (data / "questions.jsonl").write_text(json.dumps(row))
    model = ["--model", tiny_model, "--device", "cpu", "--dtype", "float32"]
    flags = [*model, "--steps", "40", "--batch-size", "1", "--learning-rate", "0.05"]

    assert run_fovea(["train", data, "-o", output, *flags], monkeypatch, capsys).code == 0

    asked = "Who gets the rent?", data / "docs" / name
    with fovea.Library(**asdict(library.settings) | {"reader": str(output)}) as trained:
        as_written = {"decline": False}
        assert trained.ask(*asked, **as_written).text == "landlord"
        assert library.ask(*asked, **as_written).text != "landlord"
        assert trained.ask(*asked, mode="rag").text == library.ask(*asked, mode="rag").text
        assert trained.summarize(asked[1]).text == library.summarize(asked[1]).text
    more = ["train", data, "-o", tmp_path / "more.safetensors", "--reader", output, *model]
    assert run_fovea([*more, "--steps", "1", "--learning-rate", "0"], monkeypatch, capsys).code == 0
    torch.testing.assert_close(load_file(tmp_path / "more.safetensors"), load_file(output))
    other = tiny.save(tmp_path / "other", seed=1)
    with pytest.raises(ModelError, match="was trained for"):
        fovea.Library(model=other, reader=str(output)).load()


def test_two_processes_that_share_a_library_match_one(
    train_in_two, tiny_model, tmp_path, monkeypatch, capsys
):
    (data := tmp_path / "data").joinpath("docs").mkdir(parents=True)
    for name, text in QUESTIONS.texts.items():
        (data / "docs" / name).write_text(text)
    rows = (
        json.dumps(asdict(item) | {"evidence_spans": item.evidence}) for item in QUESTIONS.items
    )
    (data / "questions.jsonl").write_text("\n".join(rows))
    one, two = tmp_path / "one.safetensors", tmp_path / "two.safetensors"
    model = ["--model", tiny_model, "--device", "cpu", "--dtype", "float32"]
    command = ["train", data, *model, "--steps", "6", "--batch-size", "3", "--rank", "2"]
    command += ["--no-rerank"]

    train_in_two([*command, "--library", tmp_path / "shared", "-o", two])
    assert run_fovea([*command, "-o", one], monkeypatch, capsys).code == 0

    assert load_file(two)["gaze"].any()
    torch.testing.assert_close(load_file(two), load_file(one), atol=2e-3, rtol=2e-3)


def test_data_with_no_training_question_is_refused(library, tmp_path):
    with pytest.raises(UsageError, match="no answerable question"):
        train_reader(
            library, [QUESTIONS.only("test")], tmp_path / "reader.safetensors", RECIPE, print
        )


def test_declining_spends_its_allowance_and_heeds_strange_words():
    answerable = [(lead / 10, 0.0) for lead in range(-50, 51)]
    assert when_to_decline(answerable, []) == (pytest.approx(-4.5), 0)
    assert when_to_decline(answerable, [(0.0, 0.5)]) == (pytest.approx(-4.5), 4)


@pytest.mark.parametrize("scored_whole", [3000, 0])
def test_a_question_is_as_strange_as_its_unknown_words(
    library, tmp_path, monkeypatch, scored_whole
):
    monkeypatch.setattr(bm25, "_SCORED_WHOLE", scored_whole)
    (path := tmp_path / "lease.txt").write_text("The tenant repairs the roof and pays the rent.")
    document, store = library.add(path, condense=False), Store(library.folder)
    expected = {
        "Who repaired the roofs?": 0,
        "What does the document say about rent?": 0,
        "Who repairs the opera in Vienna?": (2 / 4) ** 2,
        "谁修理屋顶": 0,
    }
    for question, oov_score in expected.items():
        assert retrieve(store, question, [document], library.settings).oov_score == oov_score

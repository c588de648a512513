"""`fovea train` for beacons, on a tiny random model."""

import json
import subprocess
import sys

import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

import fovea
from fovea.errors import ModelError
from fovea.models.adapters.beacon.stream import Stream
from fovea.models.training import streams
from fovea.research.evaluation.datasets import split_of
from fovea.research.training.corpus import read_corpus
from tests import tiny
from tests.ingest.shelf import run_fovea

KILLED = """
import psutil
from fovea.cli import console
from fovea.cli import main
console._ProgressLine.update = lambda _, progress: progress.done < 11 or psutil.Process().kill()
main()
"""


@pytest.fixture
def documents(tmp_path):
    (folder := tmp_path / "documents").mkdir()
    for number in range(3):
        (folder / f"{number}.md").write_text(tiny.prose(10 + 3 * number, number))
    return folder


@pytest.fixture
def command(tmp_path, tiny_model):
    def command(data, name, *flags):
        model = ["--model", tiny_model, "--device", "cpu", "--dtype", "float32"]
        shape = ["--window-tokens", 16, "--length", 44, "--recite", 4, "--ratios", "2,4,8"]
        run = ["--steps", 12, "--batch-size", 3, "--rank", 2, "--eval-every", 5]
        output = ["-o", tmp_path / f"{name}.safetensors"]
        return [str(word) for word in ("train", data, *output, *model, *shape, *run, *flags)]

    return command


@pytest.fixture
def train(command, monkeypatch, capsys):
    return lambda *arguments: run_fovea(command(*arguments), monkeypatch, capsys)


@pytest.fixture
def metrics(tmp_path):
    def metrics(name):
        lines = (tmp_path / f"{name}.training" / "metrics.jsonl").read_text().splitlines()
        return list(map(json.loads, lines))

    return metrics


@pytest.fixture
def weights(tmp_path):
    return lambda name: load_file(tmp_path / f"{name}.safetensors")


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def test_a_folder_trains_beacons_that_then_answer(train, documents, metrics, tiny_model, tmp_path):
    (documents / "broken.pdf").write_bytes(b"%PDF-1.7 cut short")
    run = train(documents, "own", "--steps", 40, "--learning-rate", 0.02, "--eval-ratios", "2,8")
    assert run.code == 0
    assert "Skipped: " in run.err
    log = metrics("own")
    assert sum(line["loss"] for line in log[-10:]) < sum(line["loss"] for line in log[:10])
    assert [line["step"] for line in log if "perplexity at ratio 8" in line] == [*range(5, 41, 5)]
    assert Image.open(tmp_path / "own.training" / "loss.png").format == "PNG"

    chosen = {"condenser": "beacon", "beacons": str(tmp_path / "own.safetensors"), "max_tokens": 2}
    with fovea.Library(model=tiny_model, device="cpu", **chosen) as library:
        assert library.ask("Who shall pay?", documents / "0.md", low_ratio=8).memory.slots < 40
    with fovea.Library(
        tmp_path / "new", model=tiny.save(tmp_path / "m", seed=1), **chosen
    ) as other:
        with pytest.raises(ModelError, match="was trained for"):
            other.add(documents / "0.md")
        assert not other.documents()


def test_evaluation_leaves_training_as_it_was(train, documents, weights):
    held_out = "--validation", documents / "0.md"
    assert train(documents, "with", *held_out, "--eval-ratios", 16).code == 0
    assert train(documents, "without", *held_out, "--eval-every", 0).code == 0
    torch.testing.assert_close(weights("with"), weights("without"), atol=0, rtol=0)


def test_questions_are_trained_on_and_evaluated_by_generation(train, metrics, tmp_path):
    text = tiny.prose(2) + "The rent is due in May. " + tiny.prose(3)
    start = text.index("May")
    row = {
        "text": text,
        "question": "When?",
        "answer": "rent",
        "evidence_spans": [[start, start + 3]],
    }
    data = write_lines(tmp_path / "asked.jsonl", [row, {"text": "Too short."}])
    flags = ["--validation", data, "--eval-by", "generation", "--no-distil", "--pool", 0]
    assert train(data, "asked", *flags, "--ratio-policy", "retrieval", "--ratios", "2,8").code == 0
    log = metrics("asked")
    assert log[-1]["loss"] < log[0]["loss"]
    assert [0 <= line["F1 at ratio 8"] <= 1 for line in log if len(line) > 2] == [True] * 3


@pytest.mark.parametrize(
    "flags",
    [
        "--rank 0 --pool 0 --no-seeded --attend-previous --checkpointing --dtype bfloat16",
        "--interleaved --pool 0 --no-seeded --projections q,k,v --ratio-policy instance-random",
        "--strides 8,16 --stride-policy mix-random --ratios 0,4 --draws 2 --scheme segmentation",
        "--ratio-policy adapt-100 --ratios 8 --grouping strict --order descending --sinks 2",
    ],
)
def test_every_kind_of_beacon_trains_and_goes_on_from_its_file(
    train, documents, weights, tmp_path, flags
):
    assert train(documents, "first", *flags.split(), "--steps", 3).code == 0
    again = ["--beacons", tmp_path / "first.safetensors", "--steps", 2, *flags.split()]
    assert train(documents, "same", *again, "--learning-rate", 0).code == 0
    assert train(documents, "more", *again).code == 0
    assert "keep their shape" in train(documents, "other", *again, "--rank", 7).err
    torch.testing.assert_close(weights("same"), weights("first"), atol=0, rtol=0)
    assert any(not own.equal(weights("first")[name]) for name, own in weights("more").items())


@pytest.fixture
def streams_read(monkeypatch):
    """Each stream of a run, with how the model was set when it was opened."""
    seen = []

    def spy(network, *arguments):
        seen.append((Stream(network, *arguments), network.checkpointing))
        return seen[-1][0]

    monkeypatch.setattr(streams, "Stream", spy)
    return seen


def test_ratios_are_drawn_anew_for_each_step_and_draw(train, documents, streams_read):
    flags = ["--batch-size", 1, "--draws", 2, "--eval-every", 0, "--checkpointing"]
    assert train(documents, "drawn", *flags).code == 0
    firsts = [stream.history[0][1] for stream, _ in streams_read]
    assert {*firsts[::2]} == {2, 4, 8}
    assert firsts[::2] != firsts[1::2]
    assert all(checkpointing for _, checkpointing in streams_read)


@pytest.mark.parametrize("found_by", ["evidence", "retrieval"])
def test_the_stride_that_holds_the_answer_gets_the_low_ratio(
    train, streams_read, tmp_path, found_by
):
    text = tiny.prose(6) + "QQQ " + tiny.prose(6, 1)
    start = text.index("QQQ")
    row = {"text": text, "question": "When?", "answer": "rent"}
    row |= (
        {"evidence_spans": [[start, start + 3]]} if found_by == "evidence" else {"question": "QQQ"}
    )
    policy = ["--ratio-policy", "sequence" if found_by == "evidence" else "retrieval", "--top-k", 1]
    ratios = ["--ratios", "8," * 40 + "2", "--steps", 1, "--eval-every", 0]
    assert train(write_lines(tmp_path / "asked.jsonl", [row]), "low", *policy, *ratios).code == 0
    [(stream, _)] = streams_read
    sharp = [step for step, (_, ratio) in enumerate(stream.history) if ratio == 2]
    assert len(tiny.language_model().chat.encode(text[:start])) // 16 in sharp
    assert len(sharp) <= 2 < len(stream.history) - 2


def test_the_order_the_grouping_and_the_teacher_each_change_the_run(train, documents, metrics):
    losses = set()
    for name in ("--order=shuffled", "--order=ascending", "--grouping=strict", "--no-distil"):
        assert train(documents, name[2:], name, "--length", 90, "--eval-every", 0).code == 0
        losses.add(tuple(line["loss"] for line in metrics(name[2:])))
    assert len(losses) == 4


def test_trained_weights_are_multiplied_at_the_models_precision(train, documents, monkeypatch):
    dtypes, linear = set(), torch.nn.functional.linear

    def spy(inputs, weight, bias=None):
        outputs = linear(inputs, weight, bias)
        dtypes.update([(weight.dtype, outputs.dtype)] * weight.requires_grad)
        return outputs

    monkeypatch.setattr(torch.nn.functional, "linear", spy)
    flags = ["--dtype", "bfloat16", "--rank", 0, "--pool", 0, "--steps", 2, "--eval-every", 0]
    assert train(documents, "half", *flags).code == 0
    assert dtypes == {(torch.float32, torch.bfloat16)}


def test_a_killed_run_resumes_exactly(command, train, documents, weights, metrics):
    assert subprocess.run([sys.executable, "-c", KILLED, *command(documents, "cut")]).returncode
    assert len(metrics("cut")) == 10
    assert train(documents, "cut", "--checkpointing").code == 0
    assert train(documents, "whole").code == 0
    torch.testing.assert_close(weights("cut"), weights("whole"), atol=0, rtol=0)
    assert metrics("cut") == metrics("whole")
    assert "other data or settings" in train(documents, "cut", "--steps", 41).err


def test_two_processes_match_one(command, train, train_in_two, documents, weights, metrics):
    train_in_two(command(documents, "two"))
    assert train(documents, "one").code == 0
    assert metrics("two") == [pytest.approx(line, rel=1e-3) for line in metrics("one")]
    torch.testing.assert_close(weights("two"), weights("one"), atol=2e-3, rtol=2e-3)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--ratios 3", "ratio of 3 does not divide"),
        ("--ratios 0", "nothing is condensed"),
        ("--ratios two", "whole numbers"),
        ("--eval-ratios 32", "--eval-ratios: A ratio of 32"),
        ("--eval-ratios=", "--eval-ratios is empty"),
        ("--rank 1000000000", "--rank of at most"),
        ("--ratio-policy retrieval --ratios 2,8", "a question or evidence"),
        ("--projections q,x", "no projection 'x'"),
        ("--interleaved", "neither seeded nor pooled"),
        ("--length 16", "Raise --length"),
        ("--window-tokens 2048 --length 4000", "No text in the data outlasts"),
        ("--eval-by generation", "held-out questions"),
        ("--window 2000", "--window has no part"),
        ("--learn reader", "for beacons only"),
    ],
)
def test_impossible_runs_are_refused_before_any_work(train, documents, tmp_path, flags, message):
    run = train(documents, "never", *flags.split())
    assert (run.code, message in run.err) == (2, True), run.err
    assert not list(tmp_path.glob("never*"))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "holds no text"),
        ([{"text": "a"}, {"txt": "b"}], 'line 2: "text"'),
        ([{"text": "a", "question": "b"}], 'line 1: "answer"'),
        ([{"text": "a", "evidence_start": 0, "evidence_end": 9}], "line 1: evidence"),
    ],
)
def test_bad_data_is_explained(train, tmp_path, rows, message):
    run = train(write_lines(tmp_path / "data.jsonl", rows), "never")
    assert (run.code, message in run.err) == (1, True), run.err


@pytest.mark.parametrize("name", ["~nobody-at-all/texts", "x" * 5000], ids=["home", "long"])
@pytest.mark.parametrize("learn", ["beacons", "reader"])
def test_an_impossible_path_is_explained(train, name, learn):
    run = train(name, "never", "--learn", learn)
    assert (run.code > 0, run.err.startswith("Error: ")) == (True, True), run.err


def test_runs_that_go_wrong_are_explained_and_save_nothing(train, documents, tmp_path):
    assert "diverged at step" in train(documents, "wild", "--learning-rate", 3e3).err
    (tmp_path / "blocked.training").touch()
    assert "cannot be written" in train(documents, "blocked").err
    (tmp_path / "torn.training").mkdir()
    (tmp_path / "torn.training" / "checkpoint.pt").write_bytes(b"PK")
    assert "is damaged" in train(documents, "torn").err
    torch.save({"epoch": 3}, tmp_path / "torn.training" / "checkpoint.pt")
    assert "is damaged" in train(documents, "torn").err
    assert (
        "diverged at step 2" in train(documents, "last", "--learning-rate", 1e6, "--steps", 2).err
    )
    assert not list(tmp_path.glob("*.safetensors"))


def test_a_question_sets_test_documents_are_never_read(tmp_path):
    (tmp_path / "docs").mkdir()
    for name in (f"{number}.txt" for number in range(30)):
        (tmp_path / "docs" / name).write_text(split_of(name))
    write_lines(tmp_path / "questions.jsonl", [])
    corpus = read_corpus([tmp_path], [], None, tmp_path / "library", print)
    assert {entry.text for entry in corpus.training} == {"train"}
    assert {entry.text for entry in corpus.validation} == {"validation"}

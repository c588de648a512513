"""Questions through the public API, on a tiny random model."""

import shutil
import threading

import pytest
import torch

import fovea
from fovea.errors import DocumentError, ModelError, UnknownDocumentError, UsageError
from fovea.models.memory import store as kv_store
from fovea.qa import pipeline
from fovea.qa.abstain import NOT_FOUND
from fovea.qa.generation import Reply
from tests import tiny

FACT = "The boiler is serviced every October by Hartley."
QUESTION = "When is the boiler serviced?"


@pytest.fixture
def lease(tmp_path):
    path = tmp_path / "lease.txt"
    path.write_text(tiny.prose(100) + "\f" + FACT + " " + tiny.prose(100, 1))
    return path


def ratios(answer):
    return [window.ratio for window in answer.memory.windows]


def trace(answer):
    return [(each.token, each.logprob) for each in answer.logprobs]


def test_retrieved_windows_are_sharp_and_the_rest_condensed(library, lease):
    document = library.add(lease)
    answer = library.ask(QUESTION + " rent", [document])
    best = max(answer.memory.windows, key=lambda window: window.score)
    assert FACT in library.passage(document, best.index).text and best.ratio == 1
    assert sorted(ratios(answer)) == [1] * 3 + [2] * 2 + [64] * (document.windows - 5)
    assert answer.memory.slots < answer.memory.document_tokens / 2
    assert 0 < answer.timing.first_token_s <= answer.timing.total_s
    assert fovea.Answer.from_json(answer.to_json()) == answer


def test_ratios_top_k_and_budget_are_settings(library, lease):
    document = library.add(lease, condense=False)
    assert set(ratios(library.ask(QUESTION, top_k=0, high_ratio=16))) == {16}
    assert ratios(library.ask(QUESTION, top_k=1, low_ratio=4)).count(4) == 1
    assert ratios(library.ask(QUESTION, background=False)).count(None) == document.windows - 3
    tight = library.ask(QUESTION, top_k=1, budget=10)
    assert tight.memory.slots <= 10 and None in ratios(tight)
    assert any("did not fit" in note for note in tight.notes)


def test_a_stream_gives_passages_then_text_then_the_answer(library, lease):
    first, *pieces, answer = library.stream(QUESTION, lease)
    assert FACT in first.passages[0].text
    assert "".join(pieces) == answer.text == library.ask(QUESTION).text


def test_a_long_new_file_is_answered_at_once_and_says_what_is_left(library, lease):
    answer = library.ask(QUESTION, lease, wait=0)
    assert set(ratios(answer)) == {1, None}
    assert "fovea add" in answer.notes[0]
    library.condense()
    assert not library.ask(QUESTION).notes


def test_condensing_resumes_after_an_interruption(library, lease):
    def interrupt(progress):
        if progress.task.startswith("Condensing") and progress.done == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        library.add(lease, progress=interrupt)
    steps = []
    library.condense(progress=steps.append)
    assert (steps[0].done, steps[-1].done) == (4, library.condensed("lease.txt"))


def test_a_miss_in_the_fine_cache_answers_as_a_hit(library, lease):
    library.add(lease)
    hit = library.ask(QUESTION, logprobs=True)
    [fine] = library.folder.rglob("fine")
    shutil.rmtree(fine)
    library.close()
    assert trace(library.ask(QUESTION, logprobs=True)) == trace(hit)


def test_the_condensed_windows_reach_the_logits(library, lease):
    library.add(lease)
    before = library.ask(QUESTION, logprobs=True)
    for path in library.folder.rglob("coarse/*"):
        tensors = kv_store.read(path)
        kv_store.write(path, tensors | {"values": -tensors["values"]})
    library.close()
    assert trace(library.ask(QUESTION, logprobs=True)) != trace(before)


def test_with_full_lead_in_raw_memory_answers_as_the_full_text_does(library, tmp_path):
    (tmp_path / "short.txt").write_text(tiny.prose(60))
    library.add(tmp_path / "short.txt", condense=False)
    raw = library.ask(QUESTION, top_k=0, high_ratio=1, window=10_000, logprobs=True)
    full = library.ask(QUESTION, mode="full", logprobs=True)
    assert len(raw.memory.windows) > 2
    assert [each.token for each in raw.logprobs] == [each.token for each in full.logprobs]
    assert raw.logprobs[0].logprob == pytest.approx(full.logprobs[0].logprob, abs=0.02)


def test_the_baselines_store_nothing_and_full_refuses_a_long_text(library, lease, tmp_path):
    assert ratios(library.ask(QUESTION, lease, mode="rag")).count(1) == 3
    assert set(ratios(library.ask(QUESTION, lease, mode="full"))) == {1}
    assert not list(library.folder.rglob("*.safetensors"))
    (tmp_path / "long.txt").write_text(tiny.prose(600))
    with pytest.raises(ModelError, match="--mode fovea"):
        library.ask(QUESTION, tmp_path / "long.txt", mode="full")


def test_text_mode_reads_the_same_windows_below_their_headings_and_stores_nothing(
    library, tmp_path, monkeypatch
):
    clauses = [f"# {n}. Part {n}\n\n{tiny.prose(40, n)}" for n in range(1, 6)]
    (tmp_path / "lease.md").write_text("\n\n".join(clauses) + " Vacation is 25 days.")
    asked = "How much PTO?", library.add(tmp_path / "lease.md", condense=False)
    prompts, generate = [], pipeline.generate

    def watched(scheduler, assembled, options):
        prompts.append(assembled.prompt)
        return generate(scheduler, assembled, options)

    def sharp(**settings):
        windows = library.ask(*asked, second_look=0, **settings).memory.windows
        return [window.index for window in windows if window.ratio == 1]

    monkeypatch.setattr(pipeline, "generate", watched)
    as_text, by_keywords = sharp(mode="text"), sharp(mode="rag")
    assert not list(library.folder.rglob("*.safetensors"))
    assert as_text == sharp(mode="fovea") != by_keywords
    read = library._pipeline.models.engine.model.chat.decode(prompts[0].tokens)
    assert "Vacation is 25 days." in read.rpartition("Part 5")[2]


HEDGED = "The text does not say so. However, the boiler is likely serviced by Hartley."


@pytest.mark.parametrize(
    ("replies", "reread", "expected"),
    [
        ({"fovea": "In October."}, True, "In October."),
        ({"fovea": "NOT FOUND", "text": "In October."}, True, "In October."),
        ({"fovea": HEDGED, "text": "In October."}, True, "In October."),
        ({"fovea": HEDGED, "text": "NOT FOUND"}, True, HEDGED),
        ({"fovea": f"{FACT} {FACT} The day is not stated in the text."}, True, FACT),
        ({"fovea": "NOT FOUND"}, False, NOT_FOUND),
    ],
)
def test_passages_are_reread_as_text_if_the_model_doubts_and_nothing_is_shown(
    library, lease, monkeypatch, replies, reread, expected
):
    modes = []

    def reply(pipeline, retrieval, history, settings, progress):
        modes.append(settings.mode)
        whole = replies[settings.mode]
        yield from (Reply(whole[:end]) for end in range(len(whole)))
        yield Reply(whole, finish="end")

    monkeypatch.setattr(pipeline.Pipeline, "_reply", reply)
    _, *pieces, answer = library.stream(QUESTION, lease, reread=reread, second_look=0)
    assert modes == list(replies)
    assert "".join(pieces) == answer.text and answer.text.startswith(expected)


def test_memory_fits_a_model_with_few_positions(tmp_path, lease):
    model = tiny.save(tmp_path / "model", max_position_embeddings=512)
    with fovea.Library(tmp_path / "small", model=model, max_tokens=8) as library:
        answer = library.ask(QUESTION, lease, top_k=6, budget=9000)
    assert 0 < answer.memory.slots < 512


def test_a_batch_answers_as_each_would_alone(library, lease, tmp_path):
    (tmp_path / "one.txt").write_text("The rent is due monthly.")
    documents = [library.add(lease), library.add(tmp_path / "one.txt")]
    asked = [(text, each) for text in (QUESTION, "Rent?", "Summarise") for each in documents]
    together = library.ask_many([fovea.Question(*each) for each in asked])
    assert [answer.text for answer in together] == [library.ask(*each).text for each in asked]


def test_an_abandoned_answer_does_not_hold_the_model(library, lease):
    stream = library.stream(QUESTION, lease, max_tokens=500)
    next(stream), next(stream)
    answers = []
    other = threading.Thread(target=lambda: answers.append(library.ask(QUESTION)))
    other.start()
    other.join(120)
    assert answers


def test_beams_give_the_n_best_with_scores(library, lease):
    scores = [each.score for each in library.ask(QUESTION, lease, beams=4, n_best=3).alternatives]
    assert len(scores) == 3 and scores == sorted(scores, reverse=True)


def test_a_summary_covers_the_last_page_and_names_what_it_read(library, tmp_path):
    (tmp_path / "book.txt").write_text("\f".join(tiny.prose(60, page) for page in range(20)))
    answer = library.ask("What is this about?", tmp_path / "book.txt", wait=0)
    parts = [part.partition(":")[0] for part in answer.text.split("\n\npp. ")]
    assert parts[0].startswith("pp. 1–") and parts[-1].endswith("–20")
    assert any("The summary rests on" in note for note in answer.notes)


def test_each_document_answers_for_itself(library, tmp_path):
    for name in ("a.txt", "b.txt"):
        (tmp_path / name).write_text(f"The rent of {name} is due monthly.")
        library.add(tmp_path / name)
    text = library.ask("What is the rent in each document?").text
    assert text.startswith("a.txt: ") and "\n\nb.txt: " in text


def test_a_question_that_names_a_file_is_answered_from_it(library, tmp_path):
    for name, rent in (("a.txt", 500), ("beta.txt", 900)):
        (tmp_path / name).write_text(f"The monthly rent is {rent}.")
        library.add(tmp_path / name)
    answer = library.ask("What is the monthly rent in Beta.txt?")
    assert {window.document for window in answer.memory.windows} == {"beta.txt"}


def test_a_new_ratio_of_a_condensed_document_is_computed(library, lease):
    library.add(lease)
    assert set(ratios(library.ask(QUESTION, high_ratio=16, wait=1e-9))) == {1, 16}


def test_identical_windows_are_all_counted(library, tmp_path):
    (tmp_path / "same.txt").write_text("The rent is due monthly. " * 400)
    document = library.add(tmp_path / "same.txt")
    assert library.condensed(document) == document.windows > 5


def test_a_question_is_answered_when_no_memory_can_be_stored(tmp_path, tiny_model, lease):
    with fovea.Library(tmp_path / "full", model=tiny_model, max_tokens=2, disk_gb=1e-9) as library:
        assert ratios(library.ask(QUESTION, lease)).count(1) == 3


@pytest.mark.parametrize("architecture", tiny.UNCONDENSABLE)
def test_a_model_that_cannot_be_condensed_reads_text_and_says_so(tmp_path, lease, architecture):
    model = tiny.save(tmp_path / "model", architecture, **tiny.UNCONDENSABLE[architecture])
    with fovea.Library(tmp_path / "plain", model=model, max_tokens=4) as library:
        answer = library.ask(QUESTION, library.add(lease))
    assert "cannot be condensed" in " ".join(answer.notes)
    assert answer.timing.new_tokens and 1 in ratios(answer)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"low_ratio": 8, "high_ratio": 4}, "above high_ratio"),
        ({"high_ratio": 256}, "from 1 to 128"),
        ({"n_best": 2}, "Raise beams"),
        ({"temperature": 0, "top_p": 0.5}, "greedy"),
        ({"temperature": float("nan")}, "at least 0"),
        ({"stop": [""]}, "not empty"),
        ({"window": 100}, "shorter than its stride"),
        ({"max_tokens": 5000}, "lower max_tokens"),
        ({"mode": "fast"}, "one of fovea, rag, full"),
        ({"beam": 2}, "cannot be set here"),
        ({"pinned": [("lease.txt", 999)]}, "Unpin"),
    ],
)
def test_impossible_options_are_explained(library, lease, options, message):
    with pytest.raises(UsageError, match=message):
        library.ask(QUESTION, lease, **options)


def test_bad_input_leaves_the_library_unchanged(library, lease, tmp_path):
    (tmp_path / "empty.txt").touch()
    with pytest.raises(UnknownDocumentError, match="library is empty"):
        library.ask(QUESTION)
    with pytest.raises(UsageError, match="question is empty"):
        library.ask(" \n", lease)
    for name in ("empty.txt", "missing.pdf"):
        with pytest.raises(DocumentError, match=name):
            library.ask(QUESTION, tmp_path / name)
    with fovea.Library(library.folder, model="./nowhere") as broken, pytest.raises(ModelError):
        broken.ask(QUESTION, lease)
    assert library.documents() == []


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("options", [{}, {"beams": 3}, {"mode": "rag"}, {"max_tokens": 40}])
def test_cuda_answers_as_the_cpu_does(library, lease, tiny_model, tmp_path, options):
    expected = library.ask(QUESTION, lease, **options)
    settings = {"model": tiny_model, "device": "cuda", "max_tokens": 8}
    with fovea.Library(tmp_path / "exact", dtype="float32", **settings) as exact:
        assert exact.ask(QUESTION, lease, **options).text == expected.text
    with fovea.Library(tmp_path / "halved", **settings) as halved:
        assert halved.ask(QUESTION, lease, **options).timing.new_tokens

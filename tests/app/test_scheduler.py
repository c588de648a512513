"""Questions from any thread share the model's passes."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import fovea
from fovea.errors import UnknownDocumentError
from fovea.models.decoding.loop import Decoder
from fovea.serving.scheduler import Scheduler
from tests import tiny

QUESTIONS = [f"What about the {word}?" for word in tiny.WORDS[8:16]]


@pytest.fixture(autouse=True)
def _lease(library, tmp_path):
    (tmp_path / "lease.txt").write_text(tiny.prose(80))
    library.add(tmp_path / "lease.txt")


@pytest.fixture
def batches(monkeypatch):
    """The number of generations in each pass."""
    sizes, step = [], Decoder.step

    def counted(decoder, generations):
        sizes.append(len(generations))
        step(decoder, generations)

    monkeypatch.setattr(Decoder, "step", counted)
    return sizes


def under_way(library, question, **options):
    """A stream whose answer has joined the batch."""
    stream = library.stream(question, **options)
    next(stream), next(stream)
    return stream


def test_threads_share_their_passes_and_answer_as_each_would_alone(library, batches):
    alone = [library.ask(question).text for question in QUESTIONS]
    passes_alone = len(batches)
    streams = [under_way(library, question) for question in QUESTIONS]
    with ThreadPoolExecutor(8) as pool:
        together = [events[-1].text for events in pool.map(list, streams)]
    assert together == alone
    assert batches[passes_alone] == 8 and len(batches) - passes_alone <= passes_alone / 4


def test_a_short_question_joins_a_long_answer_and_ends_first(library, batches):
    expected = library.ask(QUESTIONS[0], max_tokens=60, decline=False)
    long = under_way(library, QUESTIONS[0], max_tokens=60, decline=False)
    next(long), batches.clear()
    library.ask(QUESTIONS[1], max_tokens=2, beams=2)
    assert batches == [2, 2]
    assert list(long)[-1].text == expected.text and batches[-1] == 1


def test_a_cancelled_answer_leaves_the_batch(library, batches):
    under_way(library, QUESTIONS[0]).close()
    library.ask(QUESTIONS[1])
    assert set(batches) == {1}


def test_a_failed_pass_fails_its_batch_and_no_later_one(library, monkeypatch):
    other = under_way(library, QUESTIONS[0])
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Decoder, "step", lambda *_: 1 / 0)
        library.ask(QUESTIONS[1])
    with pytest.raises(ZeroDivisionError):
        list(other)
    assert library.ask(QUESTIONS[1]).timing.new_tokens


def test_one_bad_question_does_not_stop_the_others(library, batches):
    asked = [fovea.Question("Rent?", "missing"), *QUESTIONS]
    outcomes = dict(library.ask_each(asked, at_once=3))
    assert isinstance(outcomes.pop(0), UnknownDocumentError)
    assert all(isinstance(each, fovea.Answer) for each in outcomes.values())
    assert len(outcomes) == 8 and max(batches) == 3


def test_a_question_overtakes_condensing_in_the_middle_of_a_window():
    scheduler, events, begun = Scheduler(tiny.language_model()), [], threading.Event()

    def condense():
        with scheduler.background():
            begun.set()
            while not events:
                scheduler.give_way()
            events.append("condensed")

    worker = threading.Thread(target=condense, daemon=True)
    worker.start()
    begun.wait()
    with scheduler.turn():
        scheduler.give_way()
        events.append("answered")
    worker.join(60)
    assert events == ["answered", "condensed"]

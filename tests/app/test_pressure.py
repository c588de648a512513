"""Too little memory, and too little time."""

import pytest
import torch

from fovea.errors import ModelError
from fovea.models.architectures.network import Network
from fovea.serving import engine
from tests import tiny


@pytest.fixture
def lease(tmp_path):
    (tmp_path / "lease.txt").write_text(tiny.prose(200))
    return tmp_path / "lease.txt"


@pytest.fixture
def limit(monkeypatch):
    """Makes a pass fail as CUDA does, if its contexts hold more than a given number of slots."""
    forward = Network.forward

    def set_limit(slots):
        def limited(network, hidden, feeds, adapter=None, **options):
            if sum(feed.reach for feed in feeds) > slots:
                raise torch.OutOfMemoryError("CUDA out of memory.")
            return forward(network, hidden, feeds, adapter, **options)

        monkeypatch.setattr(Network, "forward", limited)

    return set_limit


def test_condensing_shrinks_its_batch_and_says_so(library, lease, limit, monkeypatch):
    monkeypatch.setitem(engine._WINDOWS_AT_ONCE, "cpu", 8)
    limit(800)
    steps = []
    document = library.add(lease, progress=steps.append)
    assert library.condensed(document) == document.windows
    assert "2 at a time: memory is short" in steps[-1].task


def test_a_batch_of_questions_is_split_and_answers_the_same(library, lease, limit):
    library.add(lease)
    questions = ["Rent?", "Deposit?", "Garden?", "Goods?"]
    expected = [answer.text for answer in library.ask_many(questions)]
    limit(1500)
    answers = library.ask_many(questions)
    assert [answer.text for answer in answers] == expected
    assert all("fewer questions" in answer.notes[0] for answer in answers)


def test_one_question_gets_a_smaller_budget_and_at_last_an_error(library, lease, limit):
    library.add(lease)
    limit(400)
    answer = library.ask("Rent?")
    assert answer.memory.slots < 400 and "budget was lowered" in answer.notes[0]
    limit(10)
    with pytest.raises(ModelError, match="ran out of memory"):
        library.ask("Rent?")

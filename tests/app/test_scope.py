"""Which windows fill the background when not all fit."""

import random
from itertools import islice, pairwise

import pytest

from fovea.models.memory.windows import Window
from fovea.qa.scope import Scope
from tests import tiny


def scope_of(**counts):
    return Scope({name: [Window([], [1])] * count for name, count in counts.items()}, None)


@pytest.mark.parametrize("seed", range(20))
def test_every_window_is_ranked_once_and_the_matches_first(seed):
    rng = random.Random(seed)
    scope = scope_of(**{name: rng.randint(1, 40) for name in "abc"[: rng.randint(1, 3)]})
    matches = rng.sample(list(scope), rng.randint(0, min(len(scope), 6)))
    ranked = list(scope.ranked(matches))
    assert ranked[: len(matches)] == matches
    assert scope.in_reading_order(ranked) == list(scope)


def test_the_best_ranked_are_the_neighbours_and_then_an_even_sample():
    ranked = [index for _, index in islice(scope_of(a=4000).ranked([("a", 77)]), 300)]
    assert ranked[:3] == [77, 76, 78]
    assert max(after - before for before, after in pairwise([*sorted(ranked), 4000])) <= 16


def test_a_tight_budget_spans_the_document_and_says_what_it_left_out(library, tmp_path):
    (path := tmp_path / "long.txt").write_text(tiny.prose(1500))
    answer = library.ask("Any zebras?", library.add(path), top_k=0, budget=60)
    seen = [window.index for window in answer.memory.windows if window.ratio]
    total = len(answer.memory.windows)
    assert 55 < answer.memory.slots <= 60
    assert max(after - before for before, after in pairwise([0, *seen, total])) <= 8
    assert f"The model saw {len(seen)} of {total} windows" in " ".join(answer.notes)

import numpy as np
import pytest

from fovea.research.evaluation import metrics


@pytest.mark.parametrize(
    ("reply", "answers", "f1", "exact", "contains"),
    [
        ("The Amazon!", ["Nile", "amazon"], 1, True, True),
        ("It is in Brazil.", ["Brazil"], 0.4, False, True),
        ("1990", ["19"], 0, False, False),
        ("york new", ["New York"], 1, False, False),
        ("very very", ["very"], 2 / 3, False, True),
        ("在北京。", ["北京"], 0.8, False, True),
        ("", ["the"], 0, False, False),
    ],
)
def test_scores(reply, answers, f1, exact, contains):
    assert metrics.f1(reply, answers) == pytest.approx(f1)
    assert (metrics.exact(reply, answers), metrics.contains(reply, answers)) == (exact, contains)


@pytest.mark.parametrize(
    ("reply", "index"),
    [
        ("B", 1),
        ("(C) red", 2),
        ("The correct answer is: B.", 1),
        ("Option B is right", 1),
        ("A green boat", 2),
        ("boat", None),
        ("Z.", None),
        ("", None),
    ],
)
def test_a_choice_is_read_from_its_letter_or_its_words(reply, index):
    assert metrics.chosen(reply, ["red boat", "blue boat", "green boat"]) == index


def test_the_bootstrap_agrees_with_the_normal_interval():
    gaps = np.random.default_rng(1).choice([-1, 0, 0.5, 1], 400)
    margin = 1.96 * gaps.std() / 20
    expected = gaps.mean() - margin, gaps.mean() + margin
    assert metrics.bootstrap(list(gaps)) == pytest.approx(expected, abs=0.005)
    assert metrics.bootstrap([0.25]) == (0.25, 0.25)

"""What a review resumes by, and what a worker is sent, follow from the option types."""

from dataclasses import fields

import pytest

import fovea
from fovea.cluster.dispatch import calls_for
from fovea.review.answering import Answerer
from fovea.review.plan import Cell
from fovea.review.questions.rows import Row
from fovea.review.scopes import Scope
from tests.app.test_settings import BASE, other_value

NAMES = [each.name for each in fields(fovea.Settings)]


def keys(folder, **change):
    with fovea.Library(folder, **BASE.values(fovea.Settings) | change) as library:
        recipe = Answerer(library=library).recipe(Cell(Row("1", "Rent?"), Scope("a.txt"), "key"))
        return recipe, calls_for(library, {})


def test_every_option_that_can_alter_an_answer_changes_the_key_and_reaches_a_worker(tmp_path):
    usual, _ = keys(tmp_path)
    for name in set(NAMES) - {"disk_gb"}:
        recipe, calls = keys(tmp_path, **{name: other_value(name)})
        assert recipe != usual, name
        assert {**calls.model, **calls.options}[name] == other_value(name)
    assert keys(tmp_path, disk_gb=1)[0] == usual


@pytest.mark.parametrize("given", [{}, {"top_k": 3}])
def test_a_worker_chooses_only_what_the_user_has_not(tmp_path, given):
    with fovea.Library(tmp_path, **given) as library:
        calls = calls_for(library, {"seed": 1})
    assert (calls.model["model"], calls.options) == ("auto", given | {"seed": 1})

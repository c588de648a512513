"""Fit a model's confidence to question sets, and write it into the shipped weights.

python scripts/calibrate.py MODEL LIBRARY SET...
"""

import json
import sys
from collections.abc import Generator, Iterator, Sequence
from dataclasses import astuple, fields, replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from numpy.typing import NDArray

import fovea
from fovea.qa import confidence, pipeline
from fovea.qa.retrieval import Retrieval, retrieve
from fovea.research.evaluation import metrics
from fovea.research.evaluation.datasets import read_questions
from fovea.research.evaluation.predictions import question_of, store_documents
from fovea.research.evaluation.sample import Sample

PRIOR, SPREAD = 1.0, 1.0  # of each weight. With few questions, every sign still counts a little.
WITHHELD_ONE_IN = 3  # questions, for a miss in about a quarter of all, as in long documents

Observation = tuple[confidence.Signs, bool]  # and whether the answer was right


def observe(library: fovea.Library, folders: list[str]) -> Iterator[Observation]:
    """Search seldom misses in a short text, so some are asked again without what was quoted."""
    for questions in (read_questions(Path(folder)) for folder in folders):
        cases = Sample("all", unanswerable=len(questions.items)).draw(questions)
        stored = store_documents(library, cases, questions)
        for number, case in enumerate(cases):
            asked = question_of(case, stored)
            answer = yield from judge(library, asked, case.item.answers)
            if answer.citations and number % WITHHELD_ONE_IN == 0:
                with patch.object(pipeline, "retrieve", partial(missing, answer.citations)):
                    yield from judge(library, asked, case.item.answers)


def judge(
    library: fovea.Library, question: fovea.Question, accepted: Sequence[str]
) -> Generator[Observation, None, fovea.Answer]:
    with patch.object(confidence, "estimate", return_value=None) as estimate:
        [answer] = library.ask_many([question], wait=0)
    if estimate.called:
        yield estimate.call_args.args[0], metrics.is_right(answer.text, accepted)
    return answer


def missing(quotes: Sequence[fovea.Citation], *arguments: Any) -> Retrieval:
    found = retrieve(*arguments)
    kept = tuple(
        p for p in found.passages if not any(p.start < q.end and q.start < p.end for q in quotes)
    )
    return replace(found, passages=kept, sharp=min(found.sharp, len(kept)), places=())


def fit(signs: NDArray[np.float64], right: NDArray[np.float64]) -> NDArray[np.float64]:
    """The most probable weights, the bias last, by Newton's method."""
    inputs = np.c_[signs, np.ones(len(signs))]
    prior = np.append(np.full(signs.shape[1], PRIOR), 0)
    pull = np.diag(np.append(np.full(signs.shape[1], SPREAD**-2), 0.01))
    weights = np.zeros_like(prior)
    for _ in range(25):
        chance = 1 / (1 + np.exp(-inputs @ weights))
        gradient = inputs.T @ (chance - right) + pull @ (weights - prior)
        weights -= np.linalg.solve((inputs.T * chance * (1 - chance)) @ inputs + pull, gradient)
    return weights


def main(model: str, folder: str, *sets: str) -> None:
    with fovea.Library(folder, model=model) as library:
        name, (signs, right) = library.load(), zip(*observe(library, list(sets)), strict=True)
    weights = fit(np.array(list(map(astuple, signs)), float), np.array(right, float))
    names = [*(each.name for each in fields(confidence.Signs)), "bias"]
    path = confidence.WEIGHTS
    fitted = json.loads(path.read_text("utf-8"))
    fitted[name] = dict(zip(names, weights.round(2).tolist(), strict=True))
    path.write_text(json.dumps(fitted, indent=2) + "\n", "utf-8")
    print(f"{name}: {sum(right)} of {len(right)} answers were right.")


if __name__ == "__main__":
    main(*sys.argv[1:])

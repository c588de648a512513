"""Fit a model's confidence to question sets, and write it into the shipped weights.

python scripts/calibrate.py MODEL LIBRARY SET...
"""

import json
import sys
from dataclasses import astuple, fields
from pathlib import Path
from unittest.mock import patch

import numpy as np
from numpy.typing import NDArray

import fovea
from fovea.qa import confidence
from fovea.research.evaluation import metrics
from fovea.research.evaluation.datasets import read_questions
from fovea.research.evaluation.predictions import question_of, store_documents
from fovea.research.evaluation.sample import Sample

PRIOR, SPREAD = 1.0, 1.0  # of each weight. With few questions, every sign still counts a little.


def observe(library: fovea.Library, folders: list[str]) -> list[tuple[confidence.Signs, bool]]:
    """The signs of each answer, and whether it was right."""
    observed = []
    for questions in (read_questions(Path(folder)) for folder in folders):
        cases = Sample("all", unanswerable=len(questions.items)).draw(questions)
        stored = store_documents(library, cases, questions)
        for case in cases:
            with patch.object(confidence, "estimate", return_value=None) as estimate:
                answer = library.ask_many([question_of(case, stored)], wait=0)[0]
            if estimate.called:
                right = metrics.is_right(answer.text, case.item.answers)
                observed.append((estimate.call_args.args[0], right))
    return observed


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
    path = Path(str(confidence.WEIGHTS))
    fitted = json.loads(path.read_text("utf-8"))
    fitted[name] = dict(zip(names, weights.round(2).tolist(), strict=True))
    path.write_text(json.dumps(fitted, indent=2) + "\n", "utf-8")
    print(f"{name}: {sum(right)} of {len(right)} answers were right.")


if __name__ == "__main__":
    main(*sys.argv[1:])

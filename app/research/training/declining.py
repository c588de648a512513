"""Setting how readily a trained reader declines."""

import random
from collections.abc import Sequence

import numpy as np

from fovea.research.evaluation.datasets import QuestionSet

_ANSWERABLE, _FOREIGN = 200, 60  # questions from each set
_WRONGLY_DECLINED = 0.05  # the share of the answerable ones that may be
_OOV_WEIGHTS = 0, 2, 4  # No more, since a word that the document lacks may be a paraphrase.

Trial = tuple[str, str]  # a document's name and a question
Signs = tuple[float, float]  # the lead of a refusal's logit, and the question's oov_score


def trials(questions: QuestionSet, rng: random.Random) -> tuple[list[Trial], list[Trial]]:
    """Questions asked of their own document, and some asked of another."""
    asked = [(i.document, i.question) for i in questions.items if i.answers and not i.options]
    own, names = rng.sample(asked, min(len(asked), _ANSWERABLE)), sorted(questions.texts)
    movable = own[:_FOREIGN] if len(names) > 1 else []
    return own, [(rng.choice([n for n in names if n != home]), text) for home, text in movable]


def when_to_decline(answerable: Sequence[Signs], foreign: Sequence[Signs]) -> tuple[float, float]:
    """The bias that spends the allowance, at the oov_weight that best tells the two kinds apart."""

    def scores(signs: Sequence[Signs], oov_weight: float) -> np.ndarray:
        return np.array([lead + oov_weight * oov_score for lead, oov_score in signs])

    def rightly_ordered(oov_weight: float) -> int:
        return int((scores(foreign, oov_weight)[:, None] > scores(answerable, oov_weight)).sum())

    oov_weight = max(_OOV_WEIGHTS, key=rightly_ordered)
    limit = np.quantile(scores(answerable, oov_weight), 1 - _WRONGLY_DECLINED)
    return -float(limit), float(oov_weight)

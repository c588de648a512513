"""The chance that an answer is right: a logistic regression on a few signs, fitted for a model."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cache

from fovea.answers import Answer
from fovea.models import catalog
from fovea.qa.abstain import hedges
from fovea.qa.evidence import Evidence
from fovea.qa.generation import Reply
from fovea.settings import Settings

WEIGHTS = catalog.WEIGHTS / "confidence.json"
_LOGIT_SCALE = 10  # about the cross-encoder's range
_IF_HEDGED = 0.3  # the most for a reply that itself says that the passages lack the answer


@dataclass(frozen=True, slots=True)
class Signs:
    """Each is of the order of 1, and speaks for the answer as it rises."""

    likelihood: float  # of the reply's least likely token
    relevance: float  # of the best quote to the question
    lead: float  # of that quote over the most relevant one; 0 if it is that one
    support: float  # the share of the answer's own words that the quote holds
    first_passage: float  # whether the quote is from the best passage
    located: float  # whether the question names a place, and it was found
    whole: float  # whether the answer is the whole of its quote


def judged(
    answer: Answer, reply: Reply, evidence: Evidence, model: str, settings: Settings
) -> Answer:
    """The answer with its confidence, if it has one."""
    found = signs(reply, answer.text, evidence) if answer.status == "answered" else None
    chance = estimate(found, model, settings) if found else None
    if chance is not None and hedges(reply.text) and hedges(answer.text):
        chance = min(chance, _IF_HEDGED)
    return replace(answer, confidence=chance)


def signs(reply: Reply, text: str, evidence: Evidence) -> Signs | None:
    """None without a quote, the model's probabilities or the cross-encoder."""
    question = evidence.retrieval.question
    best = next(iter(evidence.matches(question, text)), None)
    if best is None or best.relevance is None or not reply.logprobs:
        return None
    rivals = (match.relevance for match in evidence.matches(question) if match.relevance)
    return Signs(
        likelihood=reply.likelihood,
        relevance=best.relevance / _LOGIT_SCALE,
        lead=min(0, best.relevance - max(rivals, default=best.relevance)) / _LOGIT_SCALE,
        support=best.support,
        first_passage=not best.quote.rank,
        located=evidence.retrieval.located,
        whole=best.quote.text in " ".join(text.split()),
    )


def estimate(found: Signs, model: str, settings: Settings) -> float | None:
    """None unless it was calibrated for this model, asked in this way."""
    usual = settings.mode == "fovea" and settings.reader == "auto" and settings.low_ratio == 1
    if not usual or settings.adapter or settings.endpoint or model not in _fitted():
        return None
    return round(probability(found, _fitted()[model]), 2)


def probability(found: Signs, weights: Mapping[str, float]) -> float:
    logit = weights["bias"] + sum(weights[name] * sign for name, sign in asdict(found).items())
    return 1 / (1 + math.exp(-logit))


@cache
def _fitted() -> dict[str, dict[str, float]]:
    weights: dict[str, dict[str, float]] = json.loads(WEIGHTS.read_text("utf-8"))
    return weights

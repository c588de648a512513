"""Systems compared on a question set."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from statistics import fmean

from fovea.answers import UNSURE_BELOW
from fovea.research.evaluation import metrics
from fovea.research.evaluation.datasets import QuestionSet
from fovea.research.evaluation.journal import Record
from fovea.research.evaluation.predictions import TOO_LONG, Predictor, Span, store_documents
from fovea.research.evaluation.provenance import model_name
from fovea.research.evaluation.sample import Case, Sample
from fovea.research.evaluation.systems import System
from fovea.settings import Settings

Scores = dict[str, float]  # by measure; one that does not apply to a question is absent
_COMPARED = ("right", "f1", "exact", "contains", "choice", "missed_f1", "missed_contains")


def evaluate(
    predictor: Predictor,
    questions: QuestionSet,
    sample: Sample,
    base: Settings,
    systems: Sequence[System],
    against: Sequence[str],
    full_limit: int,
) -> Record:
    """Each system's mean scores, and its paired differences from the systems named `against`."""
    cases = sample.draw(questions)
    evidence, missed = _locate(predictor, cases, questions, base)
    scores: dict[str, dict[Case, Scores]] = {}
    summaries = {}
    for system in systems:
        records = predictor.predict(system, _share(system, cases, full_limit), questions)
        scored = scores[system.name] = {
            case: _score(system, case, record, evidence[case], case in missed)
            for case, record in records.items()
            if record["status"] != TOO_LONG
        }
        summaries[system.name] = {
            "questions": sum(case.kind == "answerable" for case in scored),
            "too_long": len(records) - len(scored),
            "scores": _means(scored.values()),
        }
    return {
        "set": questions.name,
        "model": model_name(base),
        "split": sample.split,
        "seed": sample.seed,
        "condensed": predictor.condense,
        "documents": sorted({case.document for case in cases}),
        "questions": Counter(case.kind for case in cases),
        "missed": len(missed),
        "systems": summaries,
        "differences": [
            {"system": name, "against": other, "scores": _differences(scores[name], scores[other])}
            for other, name in product(against, scores)
            if name != other
        ],
    }


def _locate(
    predictor: Predictor, cases: Sequence[Case], questions: QuestionSet, base: Settings
) -> tuple[dict[Case, list[Span]], set[Case]]:
    """Each case's evidence in the stored text, and the cases where BM25 finds none of it."""
    library = predictor.workspace.library(base)
    stored = store_documents(library, cases, questions)
    evidence: dict[Case, list[Span]] = {}
    missed = set()
    for case in cases:
        home, spans = stored[case.document], case.item.evidence
        evidence[case] = list(map(home.locate, spans)) if case.kind == "answerable" else []
        if evidence[case] and not _overlap(home.search(case.question, base.top_k), evidence[case]):
            missed.add(case)
    return evidence, missed


def _share(system: System, cases: Sequence[Case], full_limit: int) -> list[Case]:
    """The cases that a system is asked."""
    kinds = dict.fromkeys(case.kind for case in cases) if system.reads else ["answerable"]
    limit = full_limit if system.settings.mode == "full" else None
    return [case for kind in kinds for case in [c for c in cases if c.kind == kind][:limit]]


def _score(
    system: System, case: Case, record: Record, evidence: Sequence[Span], missed: bool
) -> Scores:
    item, declined = case.item, record["status"] == "not_found"
    if case.kind != "answerable":
        return {f"declined_{case.kind}": declined} | _verdict(record, declined)
    reply = "" if declined else record["answer"]
    scores: Scores = {"declined": declined}
    if not declined:
        scores["words"] = len(reply.split())
    if case.is_choice:
        right = scores["choice"] = metrics.chosen(reply, item.options) == item.gold
    else:
        scores["f1"] = metrics.f1(reply, item.answers)
        scores["exact"] = metrics.exact(reply, item.answers)
        scores["contains"] = metrics.contains(reply, item.answers)
        right = metrics.is_right(reply, item.answers)
        if missed:
            scores |= {"missed_f1": scores["f1"], "missed_contains": scores["contains"]}
    if evidence and system.reads:
        scores["recall"] = _overlap(record["retrieved"], evidence)
        if right:
            scores["citation"] = _overlap(record["quotes"], evidence)
    return scores | _verdict(record, bool(right))


def _verdict(record: Record, right: bool) -> Scores:
    """Whether the reply is right, and how that goes with its confidence if it has one."""
    scores: Scores = {"right": right}
    if (confidence := record.get("confidence")) is not None:
        scores["sure"] = confidence >= UNSURE_BELOW
        if scores["sure"]:
            scores["right_if_sure"] = right
    return scores


def _overlap(spans: Sequence[Span], others: Sequence[Span]) -> bool:
    return any(a[0] < b[1] and b[0] < a[1] for a, b in product(spans, others))


def _means(scores: Iterable[Scores]) -> Record:
    columns: dict[str, list[float]] = {}
    for each in scores:
        for measure, value in each.items():
            columns.setdefault(measure, []).append(value)
    return {name: {"mean": fmean(values), "n": len(values)} for name, values in columns.items()}


def _differences(ours: Mapping[Case, Scores], theirs: Mapping[Case, Scores]) -> Record:
    """Over the questions that both were asked."""
    pairs = [(scores, theirs[case]) for case, scores in ours.items() if case in theirs]
    found = {}
    for measure in _COMPARED:
        if gaps := [float(a[measure] - b[measure]) for a, b in pairs if measure in a]:
            low, high = metrics.bootstrap(gaps)
            found[measure] = {"mean": fmean(gaps), "low": low, "high": high, "n": len(gaps)}
    return found

"""From ranked windows to those that are read sharply."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from fovea.ingest.search.terms import terms
from fovea.qa.retrieval.ranking import Candidate, Key, Place
from fovea.qa.retrieval.windows import Windows

_MORE = 2  # windows beyond top-k
_CLOSE_CALL = 2.0  # log-odds behind the best
_ALIKE = 0.8  # the share of their pairs of words that near-duplicates have in common


def leaders(ranked: Sequence[Candidate]) -> dict[Place, Candidate]:
    """For each thing that the question names, where it is and its best window."""
    best: dict[str, Candidate] = {}
    for candidate in ranked:
        for name in candidate.places:
            best.setdefault(name, candidate)
    return {candidate.places[name]: candidate for name, candidate in best.items()}


def select(
    ranked: Sequence[Candidate], windows: Mapping[str, Windows], top_k: int
) -> list[Candidate]:
    """The `top_k` best that say different things, named places first.

    Their run-ons follow, and then any that the cross-encoder found nearly as likely as the best.
    """
    led = leaders(ranked)
    chosen = {each.key: each for each in list(led.values())[:top_k]}
    _fill(chosen, ranked, top_k)
    best, known = list(chosen.values()), {each.key: each for each in ranked}
    for candidate in best[: max(1, len(led))]:
        own = windows[candidate.passage.document]
        for index in _run_ons(candidate, own):
            if (key := (own.document.name, index)) not in chosen and len(chosen) < top_k + _MORE:
                passage = replace(own.passage(index), score=best[-1].passage.score)
                chosen[key] = known.get(key) or Candidate(passage)
    judged = [each for each in ranked if each.relevance is not None and best]
    close = [each for each in judged if each.odds > judged[0].odds - _CLOSE_CALL]
    _fill(chosen, close, top_k + _MORE)
    return list(chosen.values())


def _fill(chosen: dict[Key, Candidate], ranked: Sequence[Candidate], count: int) -> None:
    for candidate in ranked:
        if len(chosen) >= count:
            break
        if not any(_alike(candidate, other) for other in chosen.values()):
            chosen.setdefault(candidate.key, candidate)


def _run_ons(candidate: Candidate, windows: Windows) -> Iterator[int]:
    """The rest of a named place that is short enough to read, or of what the window starts."""
    index = candidate.passage.index
    for place in candidate.places.values():
        whole = windows.over(place)
        if place.kind == "front matter":
            yield whole[0]
        elif len(whole) <= _MORE + 2:
            yield from whole
            return
    if windows.runs_on(index):
        yield index + 1


def _alike(one: Candidate, other: Candidate) -> bool:
    """Windows that differ in a figure, or are of two documents, may give different answers."""
    if one.passage.document != other.passage.document:
        return False
    first, second = terms(one.passage.text), terms(other.passage.text)
    if any(term[0].isdigit() for term in set(first).difference(second)):
        return False
    pairs = set(pairwise(first))
    return len(pairs.intersection(pairwise(second))) > _ALIKE * len(pairs)

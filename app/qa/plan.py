"""Which windows a question is given, at what ratios and in what order. No model is needed."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import islice

from fovea.ingest.records import Passage
from fovea.models.memory.plan import plan as fit
from fovea.models.memory.plan import slots
from fovea.qa.retrieval import Retrieval
from fovea.qa.scope import Key, Scope
from fovea.settings import MAX_RATIO, Settings

_BUDGET = 2000
_BACKGROUND_SLOTS = 400  # what the default budget keeps beyond a large top-k


@dataclass(frozen=True, slots=True)
class Plan:
    """Windows with their ratios, in the order that the model is given them."""

    background: Mapping[Key, int]  # in reading order
    close: Mapping[Key, int]  # near misses and retrieved windows, the best last
    slots: int
    notes: tuple[str, ...] = ()

    @property
    def ratios(self) -> dict[Key, int]:
        return {**self.background, **self.close}


def plan(
    retrieval: Retrieval,
    scope: Scope,
    condensed: Mapping[str, Set[int]],
    room: int,
    settings: Settings,
) -> Plan:
    """Fit the windows into the budget, or into the model's `room` if that is less."""
    near = settings.near_misses if settings.background and retrieval.sharp else 0
    sharp = keys_of(retrieval.retrieved)
    close = dict.fromkeys(sharp, settings.low_ratio)
    close |= dict.fromkeys(keys_of(retrieval.passages[len(sharp) :][:near]), settings.near_ratio)
    budget = _budget(scope, close, room, settings)
    rest = _background(retrieval, scope, condensed, close, budget) if settings.background else ()
    wanted = close | dict.fromkeys(rest, settings.high_ratio)

    tokens = [len(scope.tokens(key)) for key in wanted]
    ladder = sorted({settings.near_ratio, *settings.coarse_ratios})
    fitted = fit(tokens, list(wanted.values()), ladder, budget)
    ratios = {key: ratio for key, ratio in zip(wanted, fitted, strict=True) if ratio}

    notes = list(retrieval.notes)
    if any(ratios.get(key) != settings.low_ratio for key in sharp):
        notes.append(
            "Some retrieved windows did not fit at the low ratio. Lower top-k or raise the budget."
        )
    if settings.background:
        unstored = sum(index not in condensed[name] for name, index in close)
        notes += _coverage(len(scope), sum(map(len, condensed.values())) + unstored, len(ratios))
    return Plan(
        background={key: ratios[key] for key in scope.in_reading_order(ratios.keys() - close)},
        close={key: ratios[key] for key in reversed(close) if key in ratios},
        slots=sum(map(slots, tokens, fitted)),
        notes=tuple(notes),
    )


def keys_of(passages: Sequence[Passage]) -> list[Key]:
    return [(passage.document, passage.index) for passage in passages]


def _budget(scope: Scope, close: Mapping[Key, int], room: int, settings: Settings) -> int:
    needed = sum(slots(len(scope.tokens(key)), ratio) for key, ratio in close.items())
    if settings.high_ratio == settings.low_ratio:
        needed = room  # Whoever asks for one ratio throughout wants as much as fits.
    return min(settings.budget or max(_BUDGET, needed + _BACKGROUND_SLOTS), room)


def _background(
    retrieval: Retrieval,
    scope: Scope,
    condensed: Mapping[str, Set[int]],
    close: Mapping[Key, int],
    budget: int,
) -> Iterator[Key]:
    """Condensed windows, best first, until even the highest ratio would overrun the budget."""
    ranked = scope.ranked(keys_of(retrieval.passages))
    ready = (key for key in ranked if key[1] in condensed[key[0]])
    for key in islice(ready, sum(map(len, condensed.values()))):
        if budget < 0:
            return
        if key not in close:
            budget -= slots(len(scope.tokens(key)), MAX_RATIO)
            yield key


def _coverage(total: int, ready: int, seen: int) -> Iterator[str]:
    if ready < total:
        yield (
            f"{ready:,} of {total:,} windows are condensed so far. Search covers them "
            "all; `fovea add` on the same file condenses the rest."
        )
    if seen < ready:
        yield (
            f"The model saw {seen:,} of {total:,} windows; the lowest-ranked did not fit its "
            "budget."
        )

"""From a reading to the model's prompt: as assembled memory, or as text for the baselines."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import partial
from itertools import islice

from fovea.answers import MemoryUse
from fovea.errors import ModelError, UsageError
from fovea.ingest.records import Passage
from fovea.models import prompts
from fovea.models.adapters.reader import ReaderAdapter, Segment
from fovea.models.decoding.generation import Prompt
from fovea.models.memory.plan import plan, slots
from fovea.models.runtime.model import LanguageModel, PlainModel
from fovea.qa.cues import Cues, by_slot, cues
from fovea.qa.history import History
from fovea.qa.retrieval import Retrieval
from fovea.qa.scope import Key, Scope
from fovea.serving.engine import Engine
from fovea.settings import MAX_RATIO, Settings

_BUDGET = 2000
_BACKGROUND_SLOTS = 400  # what the default budget keeps beyond a large top-k


@dataclass(frozen=True, slots=True)
class AssembledPrompt:
    prompt: Prompt
    memory: Callable[[], MemoryUse]  # It lists every window, and so is left for later.
    passages: tuple[Passage, ...]  # those that a quote may come from
    notes: tuple[str, ...]


def reader_for(engine: Engine, reading: Retrieval, settings: Settings) -> ReaderAdapter | None:
    """The reader is trained on questions over memory; all else is left to the model itself."""
    return engine.reader if settings.mode == "fovea" and reading.section is None else None


def close_windows(reading: Retrieval, settings: Settings) -> dict[Key, int]:
    """The retrieved windows and the near misses, best first, with the ratios wanted for them."""
    near = settings.near_misses if settings.background and reading.sharp else 0
    runners_up = dict.fromkeys(_keys(reading.passages[reading.sharp :][:near]), settings.near_ratio)
    return dict.fromkeys(_keys(reading.retrieved), settings.low_ratio) | runners_up


def brief(
    engine: Engine, reading: Retrieval, settings: Settings, history: History
) -> AssembledPrompt:
    briefer, model = _Briefer(engine, reading, settings), engine.model
    if settings.mode == "fovea" and isinstance(model, LanguageModel):
        return briefer.from_memory(model, history)
    return briefer.as_text(history)


class _Briefer:
    def __init__(self, engine: Engine, reading: Retrieval, settings: Settings) -> None:
        self._engine, self._reading, self._settings = engine, reading, settings
        self._chat = engine.model.chat
        self._reader = reader_for(engine, reading, settings)
        windows = {each.name: engine.windows(each, settings) for each in reading.documents}
        self._scope = Scope(windows, reading.section)
        self._question = self._chat.encode(self._words()) + self._chat.closing
        self._notes = list(reading.notes)

    def from_memory(self, model: LanguageModel, history: History) -> AssembledPrompt:
        settings, reading = self._settings, self._reading
        memories = {d.name: self._engine.memory(d, settings) for d in reading.documents}
        wanted = close_windows(reading, settings)
        close = list(wanted)
        earlier = history.kv(model)
        budget = self._budget(wanted, self._room(len(earlier)))
        stored = {
            name: m.condensed(settings) for name, m in memories.items() if settings.background
        }
        wanted |= dict.fromkeys(self._background(stored, close, budget), settings.high_ratio)
        ratios = self._plan(wanted, budget)
        unstored = sum(index not in stored.get(name, ()) for name, index in close)
        self._note_coverage(sum(map(len, stored.values())) + unstored, ratios)

        # The background in reading order, earlier turns, then ever better windows.
        background = self._scope.in_reading_order(ratios.keys() - set(close))
        order = background + [key for key in reversed(close) if key in ratios]
        cued = self._cues({key: ratios[key] for key in order[len(background) :]})
        runs = [
            Segment(
                memories[key[0]].recall(key[1], ratios[key], settings), ratios[key], cued.get(key)
            )
            for key in order
        ]
        runs = [
            Segment(model.prefix),
            *runs[: len(background)],
            Segment(earlier),
            *runs[len(background) :],
        ]
        bias = self._reader.bias(runs) if self._reader else None
        source = [token for key in reversed(close) for token in self._scope.tokens(key)]
        prompt = Prompt([run.kv for run in runs], self._question, bias, source, self._decline())
        return self._finish(prompt, ratios)

    def as_text(self, history: History) -> AssembledPrompt:
        model, mode = self._engine.model, self._settings.mode
        earlier = history.tokens(self._chat, model.positions)
        room = self._room(len(earlier))
        if mode == "full" and self._reading.section is None:
            keys, text = list(self._scope), self._whole_text(room)
        else:
            keys, text = self._retrieved_text(room)
        if mode == "fovea":
            self._notes.append(
                f"The cache of {model.name} cannot be condensed, so it read only the retrieved "
                "passages, as text."
            )
        prefix = [] if isinstance(model, PlainModel) else [model.prefix]
        prompt = Prompt(prefix, earlier + text + self._question, source=text)
        return self._finish(prompt, dict.fromkeys(keys, 1))

    def _words(self) -> str:
        settings, reading = self._settings, self._reading
        if reading.section is not None:
            return prompts.summarise(settings.instructions)
        trained, decline = self._reader is not None, settings.decline
        return prompts.ask(
            reading.question, settings.instructions, trained=trained, decline=decline
        )

    def _cues(self, ratios: Mapping[Key, int]) -> dict[Key, Cues]:
        if self._reader is None:
            return {}
        pieces = [self._chat.pieces(self._scope.tokens(key)) for key in ratios]
        found = zip(ratios, cues(self._reading.question, pieces), strict=True)
        return {key: by_slot(own, ratios[key]) for key, own in found}

    def _decline(self) -> dict[int, float]:
        if self._reader is None:
            return {}
        card = self._reader.card
        bias = card.decline_bias + card.wariness * self._reading.oov_score
        return {
            self._chat.encode(prompts.DECLINE)[0]: bias if self._settings.decline else -math.inf
        }

    def _room(self, history: int) -> int:
        """The positions left for the documents."""
        model, answer = self._engine.model, self._settings.max_tokens
        room = model.positions - len(model.prefix) - history - len(self._question) - answer
        if room <= 0:
            raise UsageError(
                f"A question of {len(self._question):,} tokens and an answer of up to {answer:,} "
                f"fill the {model.positions:,} positions of {model.name}. "
                "Shorten the question or lower max_tokens."
            )
        return room

    def _budget(self, close: Mapping[Key, int], room: int) -> int:
        settings = self._settings
        needed = sum(slots(len(self._scope.tokens(key)), ratio) for key, ratio in close.items())
        if settings.high_ratio == settings.low_ratio:
            needed = room  # Whoever asks for one ratio throughout wants as much as fits.
        return min(settings.budget or max(_BUDGET, needed + _BACKGROUND_SLOTS), room)

    def _background(
        self, stored: Mapping[str, Set[int]], close: Sequence[Key], budget: int
    ) -> Iterator[Key]:
        """Stored windows, best first, until even the highest ratio would overrun the budget."""
        ranked = self._scope.ranked(_keys(self._reading.passages))
        ready = (key for key in ranked if key[1] in stored[key[0]])
        for key in islice(ready, sum(map(len, stored.values()))):
            if budget < 0:
                return
            if key not in close:
                budget -= slots(len(self._scope.tokens(key)), MAX_RATIO)
                yield key

    def _plan(self, wanted: Mapping[Key, int], budget: int) -> dict[Key, int]:
        tokens = [len(self._scope.tokens(key)) for key in wanted]
        ladder = sorted({self._settings.near_ratio, *self._settings.coarse_ratios})
        planned = plan(tokens, list(wanted.values()), ladder, budget)
        return {key: ratio for key, ratio in zip(wanted, planned, strict=True) if ratio}

    def _note_coverage(self, ready: int, ratios: Mapping[Key, int]) -> None:
        total, settings = len(self._scope), self._settings
        if any(ratios.get(key) != settings.low_ratio for key in _keys(self._reading.retrieved)):
            self._notes.append(
                "Some retrieved windows did not fit at the low ratio. "
                "Lower top-k or raise the budget."
            )
        if self._reading.section is not None or not settings.background:
            return
        if ready < total:
            self._notes.append(
                f"{ready:,} of {total:,} windows are condensed so far. Search covers them "
                "all; `fovea add` on the same file condenses the rest."
            )
        if len(ratios) < ready:
            self._notes.append(
                f"The model saw {len(ratios):,} of {total:,} windows; the lowest-ranked did not "
                "fit its budget."
            )

    def _whole_text(self, room: int) -> list[int]:
        tokens: list[int] = []
        for name, index in self._scope:
            tokens += self._chat.encode("\n\n") if tokens and not index else []
            tokens += self._scope.tokens((name, index))
        if len(tokens) > room:
            raise ModelError(
                f"The text has {len(tokens):,} tokens, but {self._engine.model.name} has room for "
                f"{room:,}. Use --mode fovea, which reads any length."
            )
        return tokens

    def _retrieved_text(self, room: int) -> tuple[list[Key], list[int]]:
        """As many retrieved windows as fit, the best last."""
        keys: list[Key] = []
        tokens: list[int] = []
        for passage in self._reading.retrieved:
            more = self._chat.encode(passage.text.strip() + "\n\n" * bool(keys))
            if keys and len(more) + len(tokens) > room:
                break
            keys.append((passage.document, passage.index))
            tokens = more[:room] + tokens
        if len(keys) < self._reading.sharp:
            self._notes.append(f"Only {len(keys)} of the retrieved windows fit the model.")
        return keys, tokens

    def _finish(self, prompt: Prompt, ratios: Mapping[Key, int]) -> AssembledPrompt:
        passages = self._reading.passages
        memory = partial(self._scope.use, passages, ratios)
        seen = tuple(p for p in passages if (p.document, p.index) in ratios)
        return AssembledPrompt(prompt, memory, seen or passages, tuple(self._notes))


def _keys(passages: Sequence[Passage]) -> list[Key]:
    return [(passage.document, passage.index) for passage in passages]

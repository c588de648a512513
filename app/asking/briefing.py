"""From a reading to the model's prompt: as assembled memory, or as text for the baselines."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fovea.answers import MemoryUse, WindowUse
from fovea.asking.cues import Cues, cues
from fovea.asking.engine import Engine
from fovea.asking.history import History
from fovea.asking.readings import Reading
from fovea.errors import ModelError, UsageError
from fovea.ingest.records import Passage
from fovea.models import prompts
from fovea.models.decoding.search import Prompt
from fovea.models.model import LanguageModel, PlainModel
from fovea.models.plan import plan, slots
from fovea.models.reader import Reader, Run
from fovea.models.windows import Window
from fovea.settings import Settings

_BUDGET = 2000
_BACKGROUND_SLOTS = 400  # what the default budget keeps beyond a large top-k

Key = tuple[str, int]  # a document's name and a window's index


@dataclass(frozen=True, slots=True)
class Briefing:
    prompt: Prompt
    memory: MemoryUse
    passages: tuple[Passage, ...]  # those that a quote may come from
    notes: tuple[str, ...]


def reader_for(engine: Engine, reading: Reading, settings: Settings) -> Reader | None:
    """The reader is trained on questions over memory; all else is left to the model itself."""
    return engine.reader if settings.mode == "fovea" and reading.section is None else None


def close_windows(reading: Reading, settings: Settings) -> dict[Key, int]:
    """The retrieved windows and the near misses, best first, with the ratios wanted for them."""
    near = settings.near_misses if settings.background and reading.sharp else 0
    runners_up = dict.fromkeys(_keys(reading.passages[reading.sharp :][:near]), settings.near_ratio)
    return dict.fromkeys(_keys(reading.retrieved), settings.low_ratio) | runners_up


def brief(engine: Engine, reading: Reading, settings: Settings, history: History) -> Briefing:
    briefer, model = _Briefer(engine, reading, settings), engine.model
    if settings.mode == "fovea" and isinstance(model, LanguageModel):
        return briefer.from_memory(model, history)
    return briefer.as_text(history)


class _Briefer:
    def __init__(self, engine: Engine, reading: Reading, settings: Settings) -> None:
        self._engine, self._reading, self._settings = engine, reading, settings
        self._chat = engine.model.chat
        self._reader = reader_for(engine, reading, settings)
        self._windows: dict[Key, Window] = {
            (document.name, index): window
            for document in reading.documents
            for index, window in enumerate(engine.windows(document, settings))
            if reading.section is None or index in reading.section
        }
        self._question = self._chat.encode(self._words()) + self._chat.closing
        self._notes = list(reading.notes)

    def from_memory(self, model: LanguageModel, history: History) -> Briefing:
        settings, reading = self._settings, self._reading
        memories = {d.name: self._engine.memory(d, settings) for d in reading.documents}
        wanted = close_windows(reading, settings)
        close = list(wanted)
        if settings.background:
            stored = {(n, i) for n, memory in memories.items() for i in memory.condensed(settings)}
            ready = [key for key in self._ranked() if key in stored and key not in wanted]
            wanted |= dict.fromkeys(ready, settings.high_ratio)
        earlier = history.kv(model)
        ratios = self._plan(wanted, close, self._room(len(earlier)))
        self._note_coverage(wanted, ratios)

        # The background in reading order, earlier turns, then ever better windows.
        background = [key for key in self._windows if key in ratios and key not in close]
        order = background + [key for key in reversed(close) if key in ratios]
        sharp = [key for key in order if ratios[key] == 1 and key in close]
        cued = dict(zip(sharp, self._cues(sharp), strict=False))
        runs = [
            Run(memories[key[0]].recall(key[1], ratios[key], settings), ratios[key], cued.get(key))
            for key in order
        ]
        runs = [Run(model.prefix), *runs[: len(background)], Run(earlier), *runs[len(background) :]]
        bias = self._reader.bias(runs) if self._reader else None
        source = [token for key in reversed(close) for token in self._windows[key].tokens]
        prompt = Prompt([run.kv for run in runs], self._question, bias, source, self._decline())
        return self._finish(prompt, ratios)

    def as_text(self, history: History) -> Briefing:
        model, mode = self._engine.model, self._settings.mode
        earlier = history.tokens(self._chat, model.positions)
        room = self._room(len(earlier))
        if mode == "full" and self._reading.section is None:
            keys, text = list(self._windows), self._whole_text(room)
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

    def _cues(self, keys: Sequence[Key]) -> list[Cues]:
        if self._reader is None:
            return []
        pieces = [self._chat.pieces(self._windows[key].tokens) for key in keys]
        return cues(self._reading.question, pieces)

    def _decline(self) -> dict[int, float]:
        if self._reader is None:
            return {}
        bias = self._reader.card.decline_bias if self._settings.decline else -math.inf
        return {self._chat.encode(prompts.DECLINE)[0]: bias}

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

    def _ranked(self) -> list[Key]:
        """Every window, best first: the matches, then the rest by nearness to the best ones."""
        matches = _keys(self._reading.passages)
        best = matches[:3]

        def distance(key: Key) -> int:
            return min((abs(key[1] - i) for name, i in best if name == key[0]), default=key[1])

        return list(dict.fromkeys(matches + sorted(self._windows, key=distance)))

    def _plan(self, wanted: Mapping[Key, int], close: Sequence[Key], room: int) -> dict[Key, int]:
        settings = self._settings
        tokens = {key: len(self._windows[key].tokens) for key in wanted}
        needed = sum(slots(tokens[key], wanted[key]) for key in close) + _BACKGROUND_SLOTS
        if settings.high_ratio == settings.low_ratio:
            needed = room  # Whoever asks for one ratio throughout wants as much as fits.
        budget = min(settings.budget or max(_BUDGET, needed), room)
        ladder = {settings.near_ratio, *settings.coarse_ratios}
        planned = plan(list(tokens.values()), list(wanted.values()), sorted(ladder), budget)
        return {key: ratio for key, ratio in zip(wanted, planned, strict=True) if ratio}

    def _note_coverage(self, wanted: Mapping[Key, int], ratios: Mapping[Key, int]) -> None:
        total, settings = len(self._windows), self._settings
        if any(ratios.get(key) != settings.low_ratio for key in _keys(self._reading.retrieved)):
            self._notes.append(
                "Some retrieved windows did not fit at the low ratio. "
                "Lower top-k or raise the budget."
            )
        if self._reading.section is not None or not settings.background:
            return
        if len(wanted) < total:
            self._notes.append(
                f"{len(wanted):,} of {total:,} windows are condensed so far. Search covers them "
                "all; `fovea add` on the same file condenses the rest."
            )
        if len(ratios) < len(wanted):
            self._notes.append(
                f"The model saw {len(ratios):,} of {total:,} windows; the lowest-ranked did not "
                "fit its budget."
            )

    def _whole_text(self, room: int) -> list[int]:
        tokens: list[int] = []
        for (_, index), window in self._windows.items():
            tokens += self._chat.encode("\n\n") if tokens and not index else []
            tokens += window.tokens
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

    def _finish(self, prompt: Prompt, ratios: Mapping[Key, int]) -> Briefing:
        passages = self._reading.passages
        scores = {(passage.document, passage.index): passage.score for passage in passages}
        sizes = {key: len(window.tokens) for key, window in self._windows.items()}
        memory = MemoryUse(
            document_tokens=sum(sizes.values()),
            slots=sum(slots(sizes[key], ratio) for key, ratio in ratios.items()),
            windows=tuple(WindowUse(*key, scores.get(key, 0.0), ratios.get(key)) for key in sizes),
        )
        seen = tuple(p for p in passages if (p.document, p.index) in ratios)
        return Briefing(prompt, memory, seen or passages, tuple(self._notes))


def _keys(passages: Sequence[Passage]) -> list[Key]:
    return [(passage.document, passage.index) for passage in passages]

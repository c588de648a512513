"""From retrieved windows to the model's prompt: as assembled memory, or as text."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from fovea.answers import MemoryUse
from fovea.errors import ModelError, UsageError
from fovea.ingest.store.store import Store
from fovea.models import prompts
from fovea.models.decoding.prompt import Prompt, Segment
from fovea.qa.history import History
from fovea.qa.plan import Plan, keys_of
from fovea.qa.retrieval import Retrieval
from fovea.qa.scope import Key, Scope
from fovea.settings import GenerationOptions, MemoryOptions, RetrievalOptions, Settings

if TYPE_CHECKING:
    from fovea.models.adapters.reader import ReaderAdapter
    from fovea.qa.cues import Cues
    from fovea.serving.engine import Engine


@dataclass(frozen=True, slots=True)
class AssembledPrompt:
    prompt: Prompt
    reader: ReaderAdapter | None  # It is trained on memory; text is left to the model itself.
    memory: Callable[[], MemoryUse]  # It lists every window, and so is left for later.
    notes: tuple[str, ...]


def assemble(
    engine: Engine, retrieval: Retrieval, plan: Plan, history: History, settings: Settings
) -> AssembledPrompt:
    """The prefix, the background, earlier turns, ever better windows, and then the question."""
    model, reader = engine.language_model, engine.reader
    scope = scope_of(engine, retrieval, settings)
    memories = {each.name: engine.memory(each, settings) for each in retrieval.documents}
    cues = _cues(engine, retrieval.question, scope, plan.close) if reader else {}

    def recalled(ratios: Mapping[Key, int]) -> list[Segment]:
        return [
            Segment(memories[name].recall(index, ratio, settings), ratio, cues.get((name, index)))
            for (name, index), ratio in ratios.items()
        ]

    with engine.scheduler.turn(), engine.within_memory():
        earlier = Segment(history.kv(model))
        segments = [Segment(model.prefix), *recalled(plan.background), earlier]
        segments += recalled(plan.close)
        attention_bias = reader.bias(segments) if reader else None
    prompt = Prompt(
        memory=[segment.kv for segment in segments],
        tokens=_question(engine, retrieval, settings, trained=bool(reader)),
        bias=attention_bias,
        source=[token for key in plan.close for token in scope.tokens(key)],
        first_token_bias=_refusal_bias(engine, retrieval, settings),
    )
    use = partial(scope.use, retrieval.passages, plan.ratios)
    return AssembledPrompt(prompt, reader, use, plan.notes)


def assemble_text(
    engine: Engine, retrieval: Retrieval, history: History, settings: Settings
) -> AssembledPrompt:
    """For the other modes, for summaries, and for a model whose cache cannot be condensed."""
    model, scope = engine.model, scope_of(engine, retrieval, settings)
    room, notes = room_for(engine, retrieval, history, settings), list(retrieval.notes)
    if settings.mode == "full":
        keys, text = list(scope), _whole_text(engine, scope, room)
    else:
        count, text = _fitting(engine, passage_texts(engine.store, retrieval, settings), room)
        keys = keys_of(retrieval.passages[:count])
        if count < retrieval.sharp:
            notes.append(f"Only {count} of the retrieved windows fit the model.")
    if settings.mode == "fovea" and not engine.remembers(settings):
        notes.append(
            f"The cache of {model.name} cannot be condensed, so it read only the retrieved "
            "passages, as text."
        )
    tokens = history.tokens(model.chat, model.positions) + text
    tokens += _question(engine, retrieval, settings, trained=False)
    use = partial(scope.use, retrieval.passages, dict.fromkeys(keys, 1))
    return AssembledPrompt(Prompt(engine.sink, tokens, source=text), None, use, tuple(notes))


def passage_texts(store: Store, retrieval: Retrieval, options: RetrievalOptions) -> list[str]:
    """The retrieved passages, below their headings as they are when read into memory."""
    if options.is_baseline or retrieval.section is not None:
        return [passage.text for passage in retrieval.retrieved]
    return retrieval.in_context(store)


def scope_of(engine: Engine, retrieval: Retrieval, options: MemoryOptions) -> Scope:
    windows = {each.name: engine.windows(each, options) for each in retrieval.documents}
    return Scope(windows, retrieval.section)


def room_for(engine: Engine, retrieval: Retrieval, history: History, settings: Settings) -> int:
    """The positions that are left for the documents."""
    model, answer = engine.model, settings.max_tokens
    trained = bool(engine.reader) and settings.mode == "fovea" and retrieval.section is None
    question = len(_question(engine, retrieval, settings, trained))
    earlier = len(history.tokens(model.chat, model.positions))
    room = model.positions - len(model.prefix) - earlier - question - answer
    if room <= 0:
        raise UsageError(
            f"A question of {question:,} tokens and an answer of up to {answer:,} "
            f"fill the {model.positions:,} positions of {model.name}. "
            "Shorten the question or lower max_tokens."
        )
    return room


def wording(retrieval: Retrieval, options: GenerationOptions, trained: bool = False) -> str:
    """What follows the passages."""
    if retrieval.section is not None:
        return prompts.summarise(options.instructions)
    question, instructions = retrieval.question, options.instructions
    return prompts.ask(question, instructions, trained=trained, decline=options.decline)


def _question(
    engine: Engine, retrieval: Retrieval, options: GenerationOptions, trained: bool
) -> list[int]:
    chat = engine.model.chat
    return chat.encode(wording(retrieval, options, trained)) + chat.closing


def _cues(
    engine: Engine, question: str, scope: Scope, ratios: Mapping[Key, int]
) -> dict[Key, Cues]:
    from fovea.qa.cues import by_slot, cues  # Searching need not wait for numpy.

    pieces = [engine.model.chat.pieces(scope.tokens(key)) for key in ratios]
    found = zip(ratios, cues(question, pieces), strict=True)
    return {key: by_slot(own, ratios[key]) for key, own in found}


def _refusal_bias(
    engine: Engine, retrieval: Retrieval, options: GenerationOptions
) -> dict[int, float]:
    if engine.reader is None:
        return {}
    card = engine.reader.card
    bias = card.decline_bias + card.oov_weight * retrieval.oov_score
    return {engine.model.chat.encode(prompts.DECLINE)[0]: bias if options.decline else -math.inf}


def _whole_text(engine: Engine, scope: Scope, room: int) -> list[int]:
    tokens: list[int] = []
    for name, index in scope:
        tokens += engine.model.chat.encode("\n\n") if tokens and not index else []
        tokens += scope.own_tokens((name, index))
    if len(tokens) > room:
        raise ModelError(
            f"The text has {len(tokens):,} tokens, but {engine.model.name} has room for "
            f"{room:,}. Use --mode fovea, which reads any length."
        )
    return tokens


def _fitting(engine: Engine, texts: Sequence[str], room: int) -> tuple[int, list[int]]:
    """How many of the texts fit, and their tokens, the best last."""
    tokens: list[int] = []
    for count, text in enumerate(texts):
        more = engine.model.chat.encode(text.strip() + "\n\n" * bool(count))
        if count and len(more) + len(tokens) > room:
            return count, tokens
        tokens = more[:room] + tokens
    return len(texts), tokens

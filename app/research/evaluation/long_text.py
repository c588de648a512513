"""Perplexity, KV memory and time per token, against the length of a text."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import get_args

from fovea.errors import DocumentError, ModelError, UsageError
from fovea.models.runtime.loading import load
from fovea.models.runtime.model import LanguageModel
from fovea.models.training import perplexity
from fovea.models.training.perplexity import PROBE_STEPS, STEPS_PER_CACHE, MethodName, Text
from fovea.progress import OnProgress, Progress
from fovea.research.evaluation.journal import Journal, Record, digest
from fovea.research.evaluation.provenance import condenser_key, model_key
from fovea.research.evaluation.workspace import Workspace
from fovea.settings import CondenserName, Settings

CONDENSERS: tuple[CondenserName, ...] = get_args(CondenserName)
METHODS: tuple[MethodName, ...] = ("reread", "sink", "sliding", *CONDENSERS, "full")  # cheap first
_CONTEXTS = 4
_CACHE = 1024


def parse_methods(written: Sequence[str]) -> list[MethodName]:
    names = {name.strip() for text in written for name in text.split(",")}
    if unknown := sorted(names - set(METHODS)):
        raise UsageError(f"There is no method {unknown[0]!r}. Choose from {', '.join(METHODS)}.")
    return [method for method in METHODS if method in names or not names]


def evaluate(
    workspace: Workspace,
    book: Path,
    settings: Settings,
    methods: Sequence[MethodName] = METHODS,
    lengths: Sequence[int] = (),
    cache: int | None = None,
) -> Record:
    """Each method's curve. By default it runs to four times the model's context."""
    library, journal = workspace.library(settings), workspace.journal("long-text")
    document = library.add(book, condense=False, progress=workspace.progress)
    model = load(settings)
    if not isinstance(model, LanguageModel):
        raise ModelError(f"{model.name} has no cache that can be measured. Choose another model.")
    step = _step(model, cache)
    checkpoints = _checkpoints(lengths, model.positions, step)
    tokens = model.chat.encode(library.text(document))[: checkpoints[-1] + 1]
    if len(tokens) <= checkpoints[-1]:
        raise DocumentError(
            f"{book.name} has {len(tokens):,} tokens, and this needs more than "
            f"{checkpoints[-1]:,}. Give a longer text, or shorter --lengths."
        )
    text, curves, skipped = Text(model, tokens, step), {}, {}
    for name in methods:
        try:
            curves[name] = _curve(name, text, checkpoints, settings, journal, workspace.progress)
        except ModelError as error:
            if name not in CONDENSERS or len(methods) == 1:
                raise
            skipped[name] = str(error)
    return {
        "book": book.name,
        "model": model.name,
        "context": model.positions,
        "cache": text.cache,
        "probe": step * PROBE_STEPS,
        "ratio": settings.high_ratio,
        "methods": curves,
        "skipped": skipped,
        "sink_over_reread": _last_ratio(curves.get("sink"), curves.get("reread")),
    }


def _step(model: LanguageModel, cache: int | None) -> int:
    most = model.positions - len(model.prefix) - 1
    cache = cache or min(_CACHE, model.positions // 4)
    if not STEPS_PER_CACHE <= cache <= most:
        raise UsageError(
            f"A cache of {cache:,} tokens does not suit {model.name}. "
            f"Choose a --cache-size from {STEPS_PER_CACHE} to {most:,}."
        )
    return cache // STEPS_PER_CACHE


def _checkpoints(lengths: Sequence[int], context: int, step: int) -> list[int]:
    """In whole steps. By default: the full cache, twice that, and every half of the context."""
    halves = (context * half // 2 for half in range(1, 2 * _CONTEXTS + 1))
    lengths = lengths or (step * STEPS_PER_CACHE, 2 * step * STEPS_PER_CACHE, *halves)
    return sorted({max(PROBE_STEPS, math.ceil(length / step)) * step for length in lengths})


def _curve(
    name: MethodName,
    text: Text,
    checkpoints: Sequence[int],
    settings: Settings,
    journal: Journal,
    progress: OnProgress,
) -> list[Record]:
    condensing = (
        (condenser_key(name, settings), settings.high_ratio) if name in CONDENSERS else None
    )
    device = str(text.model.network.geometry.device)
    recipe = model_key(settings), device, name, condensing, text.step
    keys = {length: digest(recipe, text.tokens[: length + 1]) for length in checkpoints}
    if missing := [length for length, key in keys.items() if key not in journal]:

        def on_step(end: int) -> None:
            progress(Progress(f"Reading with {name}", end, missing[-1]))

        method = perplexity.method_for(name, text, settings)
        for point in perplexity.measure(method, missing, on_step):
            measured = asdict(point) | {"perplexity": math.exp(point.loss)}
            journal[keys[point.length]] = {"method": name, "point": measured}
    return [journal[key]["point"] for key in keys.values()]


def _last_ratio(ours: Sequence[Record] | None, theirs: Sequence[Record] | None) -> float | None:
    return ours[-1]["perplexity"] / theirs[-1]["perplexity"] if ours and theirs else None

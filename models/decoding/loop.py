"""The decode loop that every way of asking goes through."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from transformers import DynamicCache

from fovea.models.architectures.cache import KVCache
from fovea.models.architectures.network import CHUNK, Adapter, Network
from fovea.models.decoding.beams import BeamSearch
from fovea.models.decoding.generation import Generation, Step
from fovea.models.decoding.graphs import GraphRunner, slots_for
from fovea.models.decoding.prompt import Prompt
from fovea.models.decoding.single import SingleGeneration
from fovea.models.runtime.model import LanguageModel, PlainModel
from fovea.settings import GenerationOptions


class Decoder:
    """Generations with different memories, lengths and options, decoded together.

    The caller says at each step which of them take it, so any may join, wait or leave.
    """

    def __init__(self, model: LanguageModel | PlainModel, adapter: Adapter | None = None) -> None:
        self._chat = model.chat
        self._run: _OwnPasses | _PlainPasses = (
            _PlainPasses(model)
            if isinstance(model, PlainModel)
            else _OwnPasses(model.network, adapter)
        )

    def start(self, prompt: Prompt, options: GenerationOptions) -> Generation:
        return (BeamSearch if options.beams > 1 else SingleGeneration)(self._chat, prompt, options)

    @torch.inference_mode()
    def step(self, generations: Sequence[Generation]) -> None:
        """One pass through the model, for generations that are not finished."""
        for generation, logits in zip(generations, self._run(generations), strict=True):
            if len(logits):
                generation.advance(logits.float().cpu())
            if generation.completions:
                self.release(generation)

    def release(self, generation: Generation) -> None:
        """Free its cache now. One that has no token yet can still start again."""
        self._run.caches.pop(generation, None)


class _OwnPasses:
    """All generations share each pass through the network."""

    def __init__(self, network: Network, adapter: Adapter | None) -> None:
        self._network, self._adapter = network, adapter
        self.caches: WeakKeyDictionary[Generation, KVCache] = WeakKeyDictionary()

    @cached_property
    def _graphs(self) -> GraphRunner | None:
        slots = slots_for(self._network.geometry)
        return GraphRunner(self._network, self._adapter, slots) if slots else None

    def __call__(self, generations: Sequence[Generation]) -> Sequence[Tensor]:
        for generation in generations:
            if generation not in self.caches:
                self.caches[generation] = self._assemble(generation)
        steps = [_next_step(generation, self.caches[generation]) for generation in generations]
        hidden = self._hidden(steps)
        scored = torch.cat([hidden[step][len(step.tokens) - step.scored :] for step in steps])
        logits = self._network.logits(scored) if len(scored) else scored
        return torch.split(logits.cpu(), [step.scored for step in steps])

    def _hidden(self, steps: Sequence[Step]) -> dict[Step, Tensor]:
        """Steps that have no lane, or are too long for a graph, travel without padding."""
        hidden: dict[Step, Tensor] = {}
        network = self._network
        if self._graphs and (fixed := list(filter(self._graphs.takes, steps))):
            hidden.update(zip(fixed, self._graphs(fixed), strict=True))
        if rest := [step for step in steps if step not in hidden]:
            rows = network.embed([token for step in rest for token in step.tokens])
            feeds = [step.feed for step in rest]
            rows = network.forward(rows, feeds, self._adapter, keep_kv=False).hidden
            hidden.update(zip(rest, torch.split(rows, list(map(len, feeds))), strict=True))
        return hidden

    def _assemble(self, generation: Generation) -> KVCache:
        prompt, settings = generation.prompt, generation.settings
        room = len(prompt.tokens) + settings.max_tokens
        if self._graphs:  # A lane cannot grow, so it must hold beams that share nothing.
            most = room + (settings.beams - 1) * settings.max_tokens
            if cache := self._graphs.lanes.admit(prompt.memory, most, prompt.bias):
                return cache
        return KVCache(self._network.geometry, prompt.memory, room, prompt.bias)


def _next_step(generation: Generation, context: KVCache) -> Step:
    unread = generation.prompt_slots - context.length
    if unread <= 0:
        return generation.step(context)
    tokens = generation.prompt.tokens[-unread:][:CHUNK]
    return Step(tokens, context.feed(len(tokens)), scored=int(unread <= CHUNK))


class _PlainPasses:
    """Generations take turns in transformers' own forward pass, each with its own cache."""

    def __init__(self, model: PlainModel) -> None:
        self._model = model
        self.caches = WeakKeyDictionary[Generation, tuple[Any, list[tuple[int, ...]]]]()

    def __call__(self, generations: Sequence[Generation]) -> Sequence[Tensor]:
        return [self._pass(generation) for generation in generations]

    def _pass(self, generation: Generation) -> Tensor:
        model, answers = self._model, list(generation.running)
        cache, previous = self.caches.get(generation, (None, []))
        if cache is None:
            # Some models fill a cache that they are given, but return none.
            cache = DynamicCache(config=model.module.config)
            rows = model.embed([[*generation.prompt.tokens, *answer] for answer in answers])
            rows = torch.cat([model.prefix.expand(len(rows), -1, -1), rows], dim=1)
        else:
            if generation.settings.beams > 1:
                cache.reorder_cache(torch.tensor([previous.index(a[:-1]) for a in answers]))
            rows = model.embed([answer[-1:] for answer in answers])
        output = model.module(inputs_embeds=rows, cache=cache, use_cache=True, logits_to_keep=1)
        self.caches[generation] = output.get("cache", cache), answers
        logits: Tensor = output.logits[:, -1]
        return logits

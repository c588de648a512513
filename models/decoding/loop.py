"""The decode loop that every way of asking goes through."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache

from fovea.models.architectures.cache import KVCache
from fovea.models.architectures.network import CHUNK, Adapter, Network
from fovea.models.decoding.beams import BeamSearch
from fovea.models.decoding.generation import Generation, Prompt, Step
from fovea.models.decoding.graphs import GraphRunner, record
from fovea.models.decoding.single import SingleGeneration
from fovea.models.runtime.model import LanguageModel, PlainModel
from fovea.settings import GenerationOptions

_RECORD_AFTER = 12  # tokens


class Decoder:
    """Prompts with different memories and lengths, decoded together, each to its own end.

    The caller drives it a step at a time, so cancelling is simply not calling again.
    """

    def __init__(
        self,
        model: LanguageModel | PlainModel,
        prompts: Sequence[Prompt],
        settings: GenerationOptions,
        adapter: Adapter | None = None,
    ) -> None:
        strategy = BeamSearch if settings.beams > 1 else SingleGeneration
        self.searches: list[Generation] = [strategy(model.chat, p, settings) for p in prompts]
        self._run: _OwnPasses | _PlainPasses = (
            _PlainPasses(model)
            if isinstance(model, PlainModel)
            else _OwnPasses(model.network, adapter)
        )

    @property
    def done(self) -> bool:
        return all(search.completions for search in self.searches)

    @torch.inference_mode()
    def step(self) -> None:
        """One pass through the model for every unfinished search."""
        searches = [search for search in self.searches if not search.completions]
        for search, logits in zip(searches, self._run(searches), strict=True):
            if len(logits):
                search.advance(logits.float().cpu())


class _OwnPasses:
    """All searches share each pass through the network."""

    def __init__(self, network: Network, adapter: Adapter | None) -> None:
        self._network, self._adapter = network, adapter
        self._contexts: dict[Generation, KVCache] = {}
        self._replay: GraphRunner | None = None

    def __call__(self, searches: Sequence[Generation]) -> Sequence[Tensor]:
        network = self._network
        self._contexts = {s: self._contexts.get(s) or self._assemble(s) for s in searches}
        steps = [_next_step(search, context) for search, context in self._contexts.items()]
        if len(steps) == 1 and (replay := self._replay_for(searches[0], steps[0])):
            return [replay(steps[0].tokens[0])]
        rows = network.embed([token for step in steps for token in step.tokens])
        hidden = network.forward(rows, [step.feed for step in steps], self._adapter).hidden
        shares = zip(hidden.split([len(step.tokens) for step in steps]), steps, strict=True)
        scored = torch.cat([share[len(share) - step.scored :] for share, step in shares])
        logits = network.logits(scored) if len(scored) else scored
        return torch.split(logits, [step.scored for step in steps])

    def _replay_for(self, search: Generation, step: Step) -> GraphRunner | None:
        """A recorded pass, once a lone answer on one GPU is long enough to repay recording."""
        context = step.feed.context
        if len(step.tokens) > 1 or search.settings.beams > 1:
            return None
        if self._replay is None and context.length - search.prompt_slots >= _RECORD_AFTER:
            self._replay = record(self._network, context, self._adapter)
        return self._replay

    def _assemble(self, search: Generation) -> KVCache:
        prompt, settings = search.prompt, search.settings
        room = len(prompt.tokens) + settings.max_tokens
        return KVCache(self._network.geometry, prompt.memory, room, prompt.bias)


def _next_step(search: Generation, context: KVCache) -> Step:
    unread = search.prompt_slots - context.length
    if unread <= 0:
        return search.step(context)
    tokens = search.prompt.tokens[-unread:][:CHUNK]
    return Step(tokens, context.feed(len(tokens)), scored=int(unread <= CHUNK))


class _PlainPasses:
    """Searches take turns in transformers' own forward pass, each with its own cache."""

    def __init__(self, model: PlainModel) -> None:
        self._model = model
        self._caches: dict[Generation, tuple[Any, list[tuple[int, ...]]]] = {}

    def __call__(self, searches: Sequence[Generation]) -> Sequence[Tensor]:
        return [self._pass(search) for search in searches]

    def _pass(self, search: Generation) -> Tensor:
        model, answers = self._model, list(search.running)
        cache, previous = self._caches.get(search, (None, []))
        if cache is None:
            # Some models fill a cache that they are given, but return none.
            cache = DynamicCache(config=model.module.config)
            rows = model.embed([[*search.prompt.tokens, *answer] for answer in answers])
            rows = torch.cat([model.prefix.expand(len(rows), -1, -1), rows], dim=1)
        else:
            if search.settings.beams > 1:
                cache.reorder_cache(torch.tensor([previous.index(a[:-1]) for a in answers]))
            rows = model.embed([answer[-1:] for answer in answers])
        output = model.module(inputs_embeds=rows, cache=cache, use_cache=True, logits_to_keep=1)
        self._caches[search] = output.get("cache", cache), answers
        logits: Tensor = output.logits[:, -1]
        return logits

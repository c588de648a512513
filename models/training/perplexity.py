"""Ways to read a text longer than the model's context, and what each costs at a given length."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional as F

from fovea.models.architectures.cache import KVCache
from fovea.models.architectures.kv import KV
from fovea.models.memory.condensers import Condenser, load_condenser
from fovea.models.memory.sink import SinkCache
from fovea.models.memory.windows import Window
from fovea.models.runtime.model import LanguageModel
from fovea.settings import MAX_RATIO, CondenserName, Settings

MethodName = Literal["full", "sliding", "sink", "reread"] | CondenserName
STEPS_PER_CACHE = 4
PROBE_STEPS = 2  # scored before each checkpoint
_STRIDES_PER_LEAD_IN = 5  # about as in a library
_TIMINGS, _TIMING_S = 5, 0.5


@dataclass(frozen=True, slots=True)
class Text:
    """Tokens that are read behind the model's prefix, a step at a time."""

    model: LanguageModel
    tokens: Sequence[int]
    step: int

    @property
    def cache(self) -> int:
        """The recent tokens that a bounded method keeps."""
        return self.step * STEPS_PER_CACHE

    def step_before(self, end: int) -> list[int]:
        return list(self.tokens[end - self.step : end])


@dataclass(frozen=True, slots=True)
class Point:
    length: int
    loss: float  # nats per token, over the probe that ends at this length
    kv_bytes: int
    token_s: float  # to go on by one token


class Method(ABC):
    """Is given every step of its text in order, to `read` or to `skip`."""

    def __init__(self, text: Text) -> None:
        self.text, self._network = text, text.model.network

    @abstractmethod
    def read(self, end: int) -> Tensor:
        """The hidden states of the step that ends at `end`."""

    def skip(self, end: int) -> None:
        self.read(end)

    @abstractmethod
    def peek(self, end: int) -> Tensor:
        """The hidden state of the token at `end`, just after a `read`. It leaves no trace."""

    @property
    @abstractmethod
    def slots(self) -> int: ...


class _OneContext(Method):
    _context: KVCache

    def peek(self, end: int) -> Tensor:
        hidden = self._network.extend(self._context, [self.text.tokens[end]])
        self._context.length -= 1
        return hidden

    @property
    def slots(self) -> int:
        return self._context.length


class Full(_OneContext):
    """Attends to everything, at positions beyond those that the model was trained for."""

    def __init__(self, text: Text) -> None:
        super().__init__(text)
        prefix, room = text.model.prefix, len(text.tokens)
        unlimited = replace(self._network.geometry, positions=len(prefix) + room)
        self._context = KVCache(unlimited, [prefix], room)

    def read(self, end: int) -> Tensor:
        return self._network.extend(self._context, self.text.step_before(end))


class Rolling(Method):
    """A cache that evicts its oldest slots: the prefix too, unless that is `pinned`."""

    def __init__(self, text: Text, *, pinned: bool) -> None:
        super().__init__(text)
        prefix = text.model.prefix
        kept = len(prefix) if pinned else 0
        self._cache = SinkCache(self._network, prefix[:kept], text.cache)
        self._cache.recent = prefix[kept:]

    def read(self, end: int) -> Tensor:
        return self._cache.feed(self.text.step_before(end))

    def peek(self, end: int) -> Tensor:
        recent = self._cache.recent
        hidden = self._cache.feed([self.text.tokens[end]])
        self._cache.recent = recent
        return hidden

    @property
    def slots(self) -> int:
        return len(self._cache.pinned) + len(self._cache.recent)


class _Afresh(_OneContext):
    """Reads the latest tokens anew for each probe, so no other step needs reading."""

    def _read_latest(self, end: int, memory: Sequence[KV] = ()) -> Tensor:
        text = self.text
        self._context = KVCache(
            self._network.geometry, [text.model.prefix, *memory], text.cache + 1
        )
        latest = text.tokens[max(0, end - text.cache) : end]
        return self._network.extend(self._context, latest)[-text.step :]


class Reread(_Afresh):
    """Keeps nothing, and so pays for the whole window at every token."""

    def read(self, end: int) -> Tensor:
        return self._read_latest(end)

    def skip(self, end: int) -> None:
        """Nothing is carried forward."""

    def peek(self, end: int) -> Tensor:
        return self._read_latest(end + 1)[-1:]


class Condensed(_Afresh):
    """The latest tokens as text, behind as much as fits of all earlier steps, condensed."""

    def __init__(self, text: Text, condenser: Condenser, ratio: int) -> None:
        super().__init__(text)
        self._condenser, self._ratio = condenser, ratio
        self._memory: list[KV] = []
        self._carried: list[KV] = []

    def read(self, end: int) -> Tensor:
        self.skip(end)
        return self._read_latest(end, self._memory)

    def skip(self, end: int) -> None:
        text, condenser = self.text, self._condenser
        start = end - text.cache - text.step  # of the step that now leaves the cache
        if start < 0:
            return
        lead_in = list(text.tokens[max(0, start - text.step // _STRIDES_PER_LEAD_IN) : start])
        earlier = self._carried[max(0, len(self._carried) - condenser.recall) :]
        tokens, ratios = text.step_before(start + text.step), {self._ratio, MAX_RATIO}
        [condensed] = condenser.condense([Window(lead_in, tokens)], ratios, earlier)
        self._carried = [*earlier, condensed[MAX_RATIO].halved()]
        self._memory.append(condensed[self._ratio].halved())
        room = text.model.positions - len(text.model.prefix) - text.cache - 1
        while sum(map(len, self._memory)) > room:
            del self._memory[0]


def method_for(name: MethodName, text: Text, settings: Settings) -> Method:
    match name:
        case "full":
            return Full(text)
        case "sliding" | "sink":
            return Rolling(text, pinned=name == "sink")
        case "reread":
            return Reread(text)
        case _:
            condenser = load_condenser(name, text.model, settings.beacons)
            return Condensed(text, condenser, settings.high_ratio)


@torch.no_grad()
def measure(
    method: Method, checkpoints: Collection[int], on_step: Callable[[int], None]
) -> Iterator[Point]:
    """Read on to the last checkpoint. Each is a whole number of steps, short of the text's end."""
    text, network = method.text, method.text.model.network
    probes = {c: [c - back * text.step for back in range(PROBE_STEPS)] for c in checkpoints}
    scored = {end for ends in probes.values() for end in ends}
    slot_bytes = text.model.prefix.nbytes // len(text.model.prefix)
    losses: dict[int, float] = {}
    for end in range(text.step, max(checkpoints) + 1, text.step):
        if end in scored:
            logits = network.logits(method.read(end))
            following = torch.tensor(text.step_before(end + 1), device=logits.device)
            losses[end] = float(F.cross_entropy(logits, following))
        else:
            method.skip(end)
        if end in probes:
            loss = sum(losses[each] for each in probes[end]) / PROBE_STEPS
            yield Point(end, loss, method.slots * slot_bytes, _time_one_token(method, end))
        on_step(end)


def _time_one_token(method: Method, end: int) -> float:
    timings: list[float] = []
    while len(timings) < _TIMINGS and sum(timings) < _TIMING_S:
        started = time.perf_counter()
        int(method.text.model.network.logits(method.peek(end)).argmax())  # This waits for a GPU.
        timings.append(time.perf_counter() - started)
    return median(timings)

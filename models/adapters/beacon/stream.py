"""Text of any length, read through a sliding window whose oldest stride is condensed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from fovea.models.adapters.beacon.passes import Stride, append, interleave
from fovea.models.adapters.beacon.schedule import UNCONDENSED, Schedule, Step, overlaps
from fovea.models.adapters.beacon.weights import Beacons
from fovea.models.architectures.cache import KVCache
from fovea.models.architectures.kv import KV
from fovea.models.architectures.network import Network


class Stream:
    """One sequence's state: pinned slots, condensed memory, and the tail of the open window.

    With gradients on, memory keeps its graph, so one backward pass covers every window.
    """

    def __init__(
        self,
        network: Network,
        beacons: Beacons,
        schedule: Schedule,
        prefix: KV,
        length: int | None = None,
    ) -> None:
        """`prefix` may be empty, and counts as sinks. Only a training example has a `length`."""
        self._length = length
        self._network, self._beacons, self._schedule = network, beacons, schedule
        self._layout = beacons.card.layout
        schedule.check(self._layout, network.geometry.positions - len(prefix))
        self.pinned, self.memory, self.tail = prefix, prefix[:0], prefix[:0]
        self.history: list[tuple[int, int]] = []  # the stride and ratio of each step
        self._open: list[int] = []  # the tokens of the open window
        self._start = self._received = 0
        self._protected: list[range] = []
        self._choice: tuple[int, int] | None = None  # for the open window, once made
        self._context: KVCache | None = None  # spares assembling it for each decoded token

    def open_with(self, tokens: Sequence[int], kv: KV) -> None:
        """Begin with less than a window that the base model has read already."""
        assert not self._received and len(tokens) == len(kv) < self._schedule.window
        self._open, self.tail, self._received = list(tokens), kv, len(tokens)

    def protect(self, tokens: range) -> None:
        """Leave uncondensed any stride that holds one of these tokens, as of a question."""
        self._protected += [tokens] if tokens else []

    def feed(self, tokens: Sequence[int]) -> Tensor:
        """The hidden state of every token."""
        self._received += len(tokens)
        hidden, done = [self._network.embed([])], 0
        while done < len(tokens):
            piece = tokens[done : done + self._schedule.window - len(self._open)]
            hidden.append(self._read(piece))
            done += len(piece)
            if len(self._open) == self._schedule.window:
                self._condense()
        return torch.cat(hidden)

    def generate(self, question: Sequence[int], ends: frozenset[int], most: int) -> Iterator[int]:
        """The likeliest tokens after `question`. They are condensed as any others are."""
        self.protect(range(self._received, self._received + len(question)))
        hidden = self.feed(question)
        for _ in range(most):
            token = int(self._network.logits(hidden[-1:]).argmax())
            if token in ends:
                return
            yield token
            hidden = self.feed([token])

    def _read(self, tokens: Sequence[int]) -> Tensor:
        network, rows = self._network, self._network.embed(tokens)
        if self._layout.interleaved and (ratio := self._chosen()[1]) != UNCONDENSED:
            rows, adapter = interleave(self._beacons, rows, ratio, already=len(self._open))
        else:
            adapter = None
        if self._context is None or torch.is_grad_enabled():
            room = self._schedule.reach(self._layout) - len(self.tail)
            self._context = KVCache(network.geometry, [self.pinned, self.memory, self.tail], room)
        result = network.forward(rows, [self._context.feed(len(rows))], adapter)
        if torch.is_grad_enabled():
            self._context = None  # It has not grown by these rows.
        self.tail = KV.join([self.tail, result.kv])
        self._open += tokens
        return result.hidden if adapter is None else result.hidden[~adapter.rows]

    def _condense(self) -> None:
        (stride, ratio), layout, tail = self._chosen(), self._layout, self.tail
        sinks = tail[: max(0, layout.sinks - len(self.pinned))]
        used = len(tail) if layout.interleaved else stride
        if overlaps(self._protected, range(self._start, self._start + stride)):
            ratio = UNCONDENSED
        if ratio == UNCONDENSED:
            slots = tail[len(sinks) : used]
        elif layout.interleaved:
            slots = tail[ratio :: ratio + 1]
        else:
            tokens, groups = self._open[:stride], {ratio: stride // ratio}
            oldest = Stride(self.pinned, self.memory, tail, tokens, groups)
            slots = append(self._network, self._beacons, [oldest])[0][ratio]
        self.pinned = KV.join([self.pinned, sinks])
        self.memory = KV.join([self.memory, slots])
        # When even the coarsest ratio would run past the model's positions, the oldest slots go.
        self.memory = self.memory[max(0, self._schedule.reach(layout) - self._room) :]
        self.tail, self._open, self._start = tail[used:], self._open[stride:], self._start + stride
        self.history.append((stride, ratio))
        self._choice = self._context = None

    @property
    def _room(self) -> int:
        return self._network.geometry.positions - len(self.pinned) - len(self.memory)

    def _chosen(self) -> tuple[int, int]:
        self._choice = self._choice or self._choose()
        return self._choice

    def _choose(self) -> tuple[int, int]:
        schedule, layout, start = self._schedule, self._layout, self._start
        latest = next((ratio for _, ratio in reversed(self.history) if ratio), None)
        step = Step(len(self.history), start, self._length or self._received, self._room, latest)
        if self._length is None:
            return schedule.choose(layout, step)
        left = schedule.steps(self._length - start - 1)  # complete windows that a token follows
        if layout.interleaved and not left:
            return schedule.window, UNCONDENSED  # Nothing would read these beacons.
        is_last = left <= 1 or overlaps(
            self._protected, range(start, start + 2 * max(schedule.strides))
        )
        return schedule.choose(layout, replace(step, must_condense=latest is None and is_last))

"""Passes of a few fixed shapes, each recorded once as a CUDA graph and shared by all answers.

On a GPU, launching a pass's small kernels takes longer than running them.
"""

import logging
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from fovea.models.architectures.cache import Geometry
from fovea.models.architectures.lanes import LaneInput, Lanes
from fovea.models.architectures.network import Adapter, Network
from fovea.models.decoding.generation import Step
from fovea.models.runtime.devices import free_bytes

_ROWS = 1, 8, 32, 128  # a token, a draft, a short question and a long one
_SHARE_OF_FREE = 0.35
_MOST_SLOTS = 98_304


class _Shape(NamedTuple):
    width: int
    lanes: int
    rows: int
    biased: bool


class _Pass(NamedTuple):
    tokens: Tensor
    feed: LaneInput
    run: Callable[[], Tensor]


def slots_for(geometry: Geometry) -> int:
    """The size of the fixed buffer. None is made unless the whole model is on one CUDA card."""
    if geometry.device.type != "cuda" or set(geometry.devices) != {geometry.device}:
        return 0
    slot = 2 * geometry.layers * geometry.kv_heads * geometry.head_dim * geometry.dtype.itemsize
    return min(int(free_bytes(geometry.device) * _SHARE_OF_FREE) // slot, _MOST_SLOTS)


class GraphRunner:
    """Off CUDA, the same operations run on the same tensors without being recorded."""

    def __init__(self, network: Network, adapter: Adapter | None, slots: int) -> None:
        self._network, self._adapter = network, adapter
        self.lanes = Lanes(network.geometry, slots)
        self._passes: dict[_Shape, _Pass] = {}

    def takes(self, step: Step) -> bool:
        return len(step.tokens) <= _ROWS[-1] and self.lanes.lane_of(step.feed.context) is not None

    def __call__(self, steps: Sequence[Step]) -> list[Tensor]:
        """The hidden states of each step's tokens, which last until the next call."""
        places = [self.lanes.lane_of(step.feed.context) or 0 for step in steps]
        shape = _Shape(
            self.lanes.width,
            min(1 << max(places).bit_length(), len(self.lanes)),
            next(rows for rows in _ROWS if all(len(step.tokens) <= rows for step in steps)),
            any(step.feed.context.bias is not None for step in steps),
        )
        if shape not in self._passes:
            self._passes[shape] = self._prepare(shape)
        tokens, feed, run = self._passes[shape]
        self._pad(feed)
        shares = []
        for lane, step in zip(places, steps, strict=True):
            own, first = step.feed, lane * shape.width + step.feed.context.length
            shares.append(rows := slice(lane * shape.rows, lane * shape.rows + len(own)))
            tokens[rows], feed.positions[rows] = torch.tensor(step.tokens), own.positions
            feed.slots[rows] = torch.arange(first, first + len(own))
            seen = feed.mask[lane, 0, : len(own) * self.lanes.geometry.group, : own.reach]
            seen[:] = 0 if own.mask is None else own.mask
        hidden = run()
        for step in steps:
            step.feed.advance()
        return [hidden[rows] for rows in shares]

    def _prepare(self, shape: _Shape) -> _Pass:
        network, geometry = self._network, self._network.geometry
        tokens, positions, slots = torch.zeros(
            3, shape.lanes * shape.rows, dtype=torch.long, device=geometry.device
        )
        mask = self.lanes.bias.new_empty(shape.lanes, 1, shape.rows * geometry.group, shape.width)
        self._pad(feed := LaneInput(self.lanes, positions, slots, mask, shape.biased))
        run = partial(_run, network, tokens, feed, self._adapter)
        return _Pass(tokens, feed, self._recorded(run) if geometry.device.type == "cuda" else run)

    def _pad(self, feed: LaneInput) -> None:
        """Make every row one that writes to no lane, and sees a single slot."""
        feed.slots.fill_(self.lanes.slots)
        feed.mask[..., 1:], feed.mask[..., 0] = -torch.inf, 0

    @cached_property
    def _shared(self) -> dict[str, Any]:
        """Graphs never run at once, so one pool of memory serves them all."""
        return {"pool": torch.cuda.graph_pool_handle(), "stream": torch.cuda.Stream()}

    def _recorded(self, run: Callable[[], Tensor]) -> Callable[[], Tensor]:
        with torch.cuda.device(self.lanes.geometry.device):
            graph, aside = torch.cuda.CUDAGraph(), self._shared["stream"]
            aside.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(aside):
                run()  # Libraries set themselves up on first use, which cannot be recorded.
            try:
                with torch.cuda.graph(graph, capture_error_mode="thread_local", **self._shared):
                    hidden = run()
            except RuntimeError as error:
                logging.getLogger("fovea").warning(f"Decoding without a CUDA graph: {error}")
                return run

        def replay() -> Tensor:
            graph.replay()
            return hidden

        return replay


def _run(network: Network, tokens: Tensor, feed: LaneInput, adapter: Adapter | None) -> Tensor:
    return network.forward(network.embed(tokens), [feed], adapter, keep_kv=False).hidden

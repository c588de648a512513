"""What new tokens attend to: assembled memory, followed by the tokens fed since."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, groupby

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from fovea.errors import UsageError
from fovea.models.architectures.kv import KV
from fovea.models.architectures.rotary import Rotary, Rotation

_SHORT_RUN = 32


@dataclass(frozen=True, slots=True)
class Geometry:
    """The shape of a model's attention."""

    devices: tuple[torch.device, ...]  # of each layer
    heads: int
    kv_heads: int
    head_dim: int
    positions: int  # the most that the model was trained for
    rotated: tuple[bool, ...]  # of each layer; SmolLM3 gives every fourth no positions
    rotary: Rotary

    @property
    def layers(self) -> int:
        return len(self.devices)

    @property
    def group(self) -> int:
        """How many heads share a kv head."""
        return self.heads // self.kv_heads

    @property
    def device(self) -> torch.device:
        """Where a pass starts and ends."""
        return self.rotary.frequencies.device

    @property
    def dtype(self) -> torch.dtype:
        return self.rotary.dtype


class KVCache:
    """One buffer of rotated keys and values.

    The memory at its start is never written again. Sequences that share it, as beams do, append
    their tails to the same buffer and are kept apart by masks, so nothing is copied per sequence.
    """

    def __init__(
        self,
        geometry: Geometry,
        memory: Sequence[KV],
        room: int,
        bias: Tensor | None = None,
        buffer: KV | None = None,
    ) -> None:
        """Place `memory` at positions from 0, with `room` for that many more slots.

        `bias` is added to the attention scores of the memory: [layers, kv_heads, slots].
        A `buffer` is used in place of a new one.
        """
        self.geometry = geometry
        self.length = sum(map(len, memory))
        rotation = geometry.rotary.at(torch.arange(self.length, device=geometry.device))
        if torch.is_grad_enabled() and any(run.keys.requires_grad for run in memory):
            whole = KV.join([run.to(geometry.device, geometry.dtype) for run in memory])
            layers = zip(whole.keys, geometry.rotated, strict=True)
            keys = torch.stack([rotation(layer) if turns else layer for layer, turns in layers])
            values = whole.values  # Training writes nothing here.
        else:
            if buffer is None:
                buffer = KV(*(_empty(geometry, self.length + room) for _ in range(2)))
            _lay_out(memory, rotation, geometry, buffer)
            keys, values = buffer.keys, buffer.values
        self.keys, self.values = self._spread(keys), self._spread(values)
        self.bias = None if bias is None else self._spread(F.pad(bias, (0, room)).to(keys))

    def _spread(self, layers: Tensor) -> list[Tensor]:
        devices = self.geometry.devices
        return [layer.to(device) for layer, device in zip(layers.unbind(), devices, strict=True)]

    @property
    def nbytes(self) -> int:
        return sum(layer.nbytes for layer in self.keys + self.values)

    @property
    def room(self) -> int:
        return self.keys[0].shape[1] - self.length

    def keep(self, start: int, slots: Sequence[int], room: int) -> None:
        """From `start` on, keep only `slots`, and leave at least `room`."""
        self.length = start + len(slots)
        for layer in self.keys + self.values:
            layer[:, start : self.length] = layer[:, list(slots)]
        if (lacking := room - self.room) > 0:
            for layers in (self.keys, self.values):
                for index, layer in enumerate(layers):
                    layers[index] = F.pad(layer, (0, 0, 0, lacking))
            self.bias = self.bias and [F.pad(layer, (0, lacking)) for layer in self.bias]

    def feed(self, count: int) -> "AttentionInput":
        """`count` rows that continue the context in order."""
        slots = torch.arange(self.length + count)
        positions = slots[self.length :]
        return self.feed_at(positions, slots <= positions[:, None] if count > 1 else None)

    def feed_at(self, positions: Tensor, visible: Tensor | None) -> "AttentionInput":
        """Rows at `positions` that see only the `visible` slots: [rows, length + rows].

        Both are given on the CPU, so that checking them never waits for a GPU.
        """
        geometry = self.geometry
        if int(positions.max()) >= geometry.positions:
            raise UsageError(
                f"The text runs past the model's {geometry.positions:,} positions. "
                "Use a shorter --stride, question or answer."
            )
        positions = positions.to(geometry.device)
        if visible is None:
            return AttentionInput(self, positions, None)
        mask = torch.where(visible.to(geometry.device), 0, -torch.inf).to(geometry.dtype)
        return AttentionInput(self, positions, mask.repeat_interleave(geometry.group, 0))


@dataclass(frozen=True, slots=True)
class AttentionInput:
    """New rows for one context, in one pass through the network."""

    context: KVCache
    positions: Tensor  # [rows]
    mask: Tensor | None  # added to the scores: [rows * heads per kv head, length + rows]

    def __len__(self) -> int:
        return self.positions.shape[0]

    @property
    def reach(self) -> int:
        """How many slots attention runs over."""
        return self.context.length + len(self)

    def advance(self) -> None:
        self.context.length = self.reach

    def attend(self, layer: int, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        context, rows = self.context, len(self)
        old, seen = slice(context.length), slice(self.reach)
        # Heads that share a kv head become extra rows, so keys are read once and never repeated.
        queries = queries.unflatten(0, (len(keys), -1)).transpose(1, 2).flatten(1, 2)
        mask = None if self.mask is None else self.mask.to(queries.device)
        if context.bias is not None:
            bias = context.bias[layer][:, None, seen]
            mask = bias if mask is None else bias + mask
        all_keys, all_values = context.keys[layer], context.values[layer]
        if torch.is_grad_enabled():
            memory = all_keys[:, old], all_values[:, old]
            mixed = _attend_for_training(queries, memory, (keys, values), mask)
        else:
            new = slice(context.length, self.reach)
            all_keys[:, new], all_values[:, new] = keys, values
            mixed = F.scaled_dot_product_attention(
                queries[None],
                all_keys[None, :, seen],
                all_values[None, :, seen],
                None if mask is None else mask.view(1, -1, *mask.shape[-2:]),
            )[0]
        return torch.unflatten(mixed, 1, (rows, -1)).transpose(0, 1).flatten(1)


@torch.no_grad()
def _lay_out(memory: Sequence[KV], rotation: Rotation, geometry: Geometry, buffer: KV) -> None:
    end = 0
    for run in _gathered(memory):
        slots = slice(end, end := end + len(run))
        buffer.keys[:, :, slots], buffer.values[:, :, slots] = run.keys, run.values
    for layer in compress(buffer.keys, geometry.rotated):  # One at a time stays in a CPU's cache.
        rotation.turn_(layer[:, :end])


def _empty(geometry: Geometry, slots: int) -> Tensor:
    shape = geometry.layers, geometry.kv_heads, slots, geometry.head_dim
    if geometry.device.type != "cpu":
        return torch.empty(shape, dtype=geometry.dtype, device=geometry.device)
    # numpy asks for huge pages and torch does not; faulting in small ones costs more than the copy.
    raw = np.empty((*shape[:-1], shape[-1] * geometry.dtype.itemsize), dtype=np.uint8)
    return torch.from_numpy(raw).view(geometry.dtype)


def _gathered(memory: Sequence[KV]) -> Iterator[KV]:
    """The same slots, with neighbouring short runs joined, since each copy has a fixed cost."""

    def kind(run: KV) -> tuple[bool, torch.dtype, torch.device]:
        return len(run) < _SHORT_RUN, run.keys.dtype, run.keys.device

    for (short, *_), group in groupby(memory, key=kind):
        runs = list(group)
        yield from [KV.join(runs)] if short else runs


def _attend_for_training(
    queries: Tensor, memory: tuple[Tensor, Tensor], new: tuple[Tensor, Tensor], mask: Tensor | None
) -> Tensor:
    """Attention that leaves the buffer alone, and spends no gradient on frozen memory."""
    queries = queries * queries.shape[-1] ** -0.5
    scores = torch.cat((queries @ memory[0].mT, queries @ new[0].mT), dim=-1)
    weights = (scores if mask is None else scores + mask).softmax(dim=-1)
    on_memory, on_new = weights.split([memory[0].shape[1], new[0].shape[1]], dim=-1)
    mixed: Tensor = on_memory @ memory[1] + on_new @ new[1]
    return mixed

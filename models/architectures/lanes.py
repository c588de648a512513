"""The caches of a whole batch in one fixed buffer, so that a layer attends to all in one call."""

from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakValueDictionary

import torch
from torch import Tensor
from torch.nn import functional as F

from fovea.models.architectures.cache import Geometry, KVCache
from fovea.models.architectures.kv import KV

_MOST_LANES = 16
_WIDTHS = sorted(base << step for base in (1024, 1536) for step in range(7))


class Lanes:
    """Equal stretches of the buffer, one for each sequence. Only an empty buffer is cut anew."""

    def __init__(self, geometry: Geometry, slots: int) -> None:
        self.geometry, self.slots, self.width = geometry, slots, 0
        # Padding is written to the slot after the last. GPU kernels want strides in round numbers.
        shape = geometry.layers, geometry.kv_heads, (slots // 64 + 1) * 64
        self.bias = torch.zeros(shape, dtype=geometry.dtype, device=geometry.device)
        self.kv = KV(*(self.bias.new_zeros(*shape, geometry.head_dim) for _ in range(2)))
        self._taken: WeakValueDictionary[int, KVCache] = WeakValueDictionary()

    def __len__(self) -> int:
        return min(self.slots // self.width, _MOST_LANES)

    def admit(self, memory: Sequence[KV], room: int, bias: Tensor | None) -> KVCache | None:
        """A cache in the first free lane, which is free again once nothing refers to the cache."""
        length = sum(map(len, memory))
        if not self._taken:
            self.width = next((w for w in _WIDTHS if w >= length + room), _WIDTHS[-1])
        lane = next((lane for lane in range(len(self)) if lane not in self._taken), None)
        if lane is None or length + room > self.width:
            return None
        own = slice(lane * self.width, (lane + 1) * self.width)
        for half in self.kv[own].keys, self.kv[own].values:
            half[:, :, length:] = 0  # A mask would not hide an overflow of an earlier answer.
        self.bias[:, :, own] = 0 if bias is None else F.pad(bias, (0, self.width - length))
        cache = KVCache(self.geometry, memory, self.width - length, bias, self.kv[own])
        self._taken[lane] = cache
        return cache

    def lane_of(self, cache: KVCache) -> int | None:
        return next((lane for lane, taker in self._taken.items() if taker is cache), None)


@dataclass(frozen=True, slots=True)
class LaneInput:
    """The same number of rows for each of the first lanes. Only its tensors' contents vary."""

    lanes: Lanes
    positions: Tensor  # [lanes * rows]
    slots: Tensor  # [lanes * rows]: where in the buffer each row is written
    mask: Tensor  # added to the scores: [lanes, 1, rows * heads per kv head, width]
    biased: bool

    def __len__(self) -> int:
        return self.positions.shape[0]

    def attend(self, layer: int, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        count, _, _, width = self.mask.shape

        def by_lane(buffer: Tensor) -> Tensor:
            used = buffer[layer, :, : count * width]
            return torch.unflatten(used, 1, (count, width)).transpose(0, 1)

        kv = self.lanes.kv
        kv.keys[layer].index_copy_(1, self.slots, keys)
        kv.values[layer].index_copy_(1, self.slots, values)
        mask = self.mask + by_lane(self.lanes.bias)[:, :, None] if self.biased else self.mask
        # [kv heads, heads of each, lanes, rows, dim] to [lanes, kv heads, rows * heads, dim]
        queries = queries.unflatten(1, (count, -1)).unflatten(0, (len(keys), -1))
        rows = queries.shape[3]
        queries = queries.permute(2, 0, 3, 1, 4).flatten(2, 3)
        mixed: Tensor = F.scaled_dot_product_attention(
            queries, by_lane(kv.keys), by_lane(kv.values), mask
        )
        return torch.unflatten(mixed, 2, (rows, -1)).transpose(1, 2).reshape(count * rows, -1)

    def advance(self) -> None:
        """It does not know which of its rows are padding. Its maker lengthens the caches."""

"""What is trained: a beacon embedding, beacon projections, and optionally a pooling."""

from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fovea.errors import UsageError
from fovea.models.adapters.beacon.layout import Layout
from fovea.models.adapters.beacon.pooling import Pooling
from fovea.models.architectures.linear import Linear
from fovea.models.architectures.network import Network, Projection

PROJECTIONS = "q", "k", "v", "o", "up", "down"


@dataclass(frozen=True, slots=True)
class Card:
    """The shape of a set of beacons."""

    layout: Layout = field(default_factory=Layout)
    projections: tuple[str, ...] = PROJECTIONS[:4]
    rank: int = 0  # of the updates to the base projections; 0 trains whole copies
    seeded: bool = False  # Each beacon starts from the mean embedding of its tokens.
    pool: int = 0  # Pooled raw slots serve up to this ratio, and take in beacons above it.

    def __post_init__(self) -> None:
        if unknown := sorted({*self.projections} - {*PROJECTIONS}):
            raise UsageError(
                f"There is no projection {unknown[0]!r}. Choose from {', '.join(PROJECTIONS)}."
            )
        if self.layout.interleaved and (self.seeded or self.pool):
            raise UsageError(
                "Interleaved beacons are neither seeded nor pooled. Add --no-seeded --pool 0."
            )


class Beacons(nn.Module):
    """As an adapter, it treats every row of a pass as a beacon."""

    def __init__(self, network: Network, card: Card, token: int) -> None:
        """Untrained beacons are the base model reading `token`, normally its end of text."""
        super().__init__()
        self.card = card
        self.embedding = nn.Parameter(network.embed([token]).float() * (not card.seeded))
        self._columns = {n: c for n, c in _columns(network).items() if n in card.projections}
        self.layers = nn.ModuleList(
            nn.ModuleDict(
                {
                    name: _copy(layer.projections[fused], columns, card.rank).to(device)
                    for name, (fused, columns) in self._columns.items()
                }
            )
            for layer, device in zip(network.layers, network.geometry.devices, strict=True)
        )
        self.pooling = Pooling(network.geometry) if card.pool else None

    def adjust(self, layer: int, name: Projection, inputs: Tensor, outputs: Tensor) -> Tensor:
        pieces, done = [], 0
        for own, (fused, columns) in self._columns.items():
            if fused == name:
                changed = self.layers[layer].get_submodule(own)(inputs, outputs[:, columns])
                pieces += [outputs[:, done : columns.start], changed.to(outputs)]
                done = columns.stop
        return torch.cat([*pieces, outputs[:, done:]], dim=1) if pieces else outputs


@dataclass(frozen=True, slots=True)
class Among:
    """An adapter for a pass in which only some rows are beacons."""

    beacons: Beacons
    rows: Tensor  # whether each is one

    def adjust(self, layer: int, name: Projection, inputs: Tensor, outputs: Tensor) -> Tensor:
        rows = self.rows.to(outputs.device)
        own = self.beacons.adjust(layer, name, inputs[rows], outputs[rows])
        return outputs.index_put((rows,), own)


class _Whole(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.weight = nn.Parameter(weight.to(torch.float32, copy=True))
        self.bias = None if bias is None else nn.Parameter(bias.to(torch.float32, copy=True))

    def forward(self, inputs: Tensor, base: Tensor) -> Tensor:
        return F.linear(inputs.to(self.weight), self.weight, self.bias)


class _LowRank(nn.Module):
    def __init__(self, inputs: int, outputs: int, rank: int) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.randn(inputs, rank) * inputs**-0.5)
        self.up = nn.Parameter(torch.zeros(rank, outputs))

    def forward(self, inputs: Tensor, base: Tensor) -> Tensor:
        return base + inputs.to(self.down) @ self.down @ self.up


def _copy(base: Linear, columns: slice, rank: int) -> nn.Module:
    if rank:
        return _LowRank(base.inputs, columns.stop - columns.start, rank)
    return _Whole(base.weight[columns], None if base.bias is None else base.bias[columns])


def _columns(network: Network) -> dict[str, tuple[Projection, slice]]:
    """Where each projection lies in the network's fused ones."""
    geometry, down = network.geometry, network.layers[0].projections["down"]
    queries, keys = geometry.heads * geometry.head_dim, geometry.kv_heads * geometry.head_dim
    return {
        "q": ("qkv", slice(0, queries)),
        "k": ("qkv", slice(queries, queries + keys)),
        "v": ("qkv", slice(queries + keys, queries + 2 * keys)),
        "o": ("out", slice(0, down.outputs)),
        "up": ("gate_up", slice(down.inputs, 2 * down.inputs)),
        "down": ("down", slice(0, down.outputs)),
    }

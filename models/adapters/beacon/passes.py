"""The two ways for beacons to go through the network: after their text, or inside it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from fovea.models.adapters.beacon.weights import Among, Beacons
from fovea.models.architectures.cache import KVCache
from fovea.models.architectures.kv import KV
from fovea.models.architectures.network import Network


@dataclass(frozen=True, slots=True)
class Stride:
    """Tokens to condense, which the network has read."""

    pinned: KV
    memory: KV
    window: KV  # begins with the stride
    tokens: Sequence[int]
    groups: Mapping[int, int]  # the number of slots wanted at each ratio


def append(network: Network, beacons: Beacons, strides: Sequence[Stride]) -> list[dict[int, KV]]:
    """Every group of every stride, in one pass.

    No token sees its own window's beacons, so they need no pass with the text, and only they go
    through the beacon projections.
    """
    results, pooling = _run(network, beacons, strides), beacons.pooling
    if pooling is None:
        return results
    pairs = zip(strides, results, strict=True)
    return [pooling(stride.window[: len(stride.tokens)], stride.groups, kv) for stride, kv in pairs]


def interleave(
    beacons: Beacons, rows: Tensor, ratio: int, already: int, *, closed: bool = False
) -> tuple[Tensor, Among]:
    """Embedded `rows`, with a beacon wherever they complete `ratio` tokens after those `already`.

    A negative number leaves that many rows without beacons. If `closed`, one ends the rows.
    """
    counts = torch.arange(1, len(rows) + 1, device=rows.device) + already
    followed = (counts % ratio == 0) & (counts > 0)
    followed[-1] |= closed
    is_beacon = torch.zeros(len(rows) + int(followed.sum()), dtype=torch.bool, device=rows.device)
    is_beacon[(followed + 1).cumsum(0)[followed] - 1] = True
    mixed = beacons.embedding.to(rows).expand(len(is_beacon), -1).index_put((~is_beacon,), rows)
    return mixed, Among(beacons, is_beacon)


def _run(network: Network, beacons: Beacons, strides: Sequence[Stride]) -> list[dict[int, KV]]:
    card, rows, feeds = beacons.card, list[Tensor](), []
    wanted = [{r: n for r, n in stride.groups.items() if r > card.pool} for stride in strides]
    for stride, groups in zip(strides, wanted, strict=True):
        if groups:
            behind = stride.pinned, stride.memory, stride.window
            positions, visible = card.layout.view(groups, *map(len, behind))
            context = KVCache(network.geometry, behind, len(positions))
            feeds.append(context.feed_at(positions, visible))
            rows += [_embed(network, beacons, stride.tokens, *group) for group in groups.items()]
    if not feeds:
        return [{} for _ in strides]
    kv, end = network.forward(torch.cat(rows), feeds, beacons).kv, 0
    return [
        {ratio: kv[end : (end := end + count)] for ratio, count in groups.items()}
        for groups in wanted
    ]


def _embed(
    network: Network, beacons: Beacons, tokens: Sequence[int], ratio: int, count: int
) -> Tensor:
    rows = beacons.embedding.to(network.geometry.device, network.geometry.dtype).expand(count, -1)
    if not beacons.card.seeded:
        return rows
    spans = network.embed(tokens).split(ratio)[:count]
    return rows + torch.stack([span.mean(dim=0) for span in spans])

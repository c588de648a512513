"""A learned path from a window's raw slots straight to its condensed ones.

Beacons alone must learn to carry words through the layers, which takes far more training than a
processor affords. With this path they start from the words themselves.
"""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fovea.models.architectures.cache import Geometry
from fovea.models.architectures.kv import KV, typicality
from fovea.settings import MAX_RATIO

_OCTAVES = MAX_RATIO.bit_length() - 1
_RECENT = 8  # tokens


class Pooling(nn.Module):
    """Each head scores the tokens. Its best ones get a slot each, and absorb those before them."""

    def __init__(self, geometry: Geometry) -> None:
        super().__init__()
        heads, size = (geometry.layers, geometry.kv_heads), geometry.head_dim

        def by_octave(width: int, start: float = 0) -> nn.Parameter:
            """Each doubling of the ratio adds its own step, for keys and for values."""
            return nn.Parameter(torch.full((_OCTAVES, 2, *heads, 1, width), float(start)))

        self.content = nn.Parameter(torch.zeros(2, *heads, size, 1))
        # Untrained, it prefers the least typical keys, as the `select` condenser does.
        self.traits = nn.Parameter(torch.tensor([[-1.5], [0], [0], [0]]).repeat(*heads, 1, 1))
        self.contrast = nn.Parameter(torch.zeros(2, *heads, 1, size))
        self.sharpness, self.gain, self.offset = by_octave(1), by_octave(1), by_octave(size)
        self.blend = by_octave(1, start=0.01)
        self.to(geometry.device)

    def forward(
        self, raw: KV, groups: Mapping[int, int], beacons: Mapping[int, KV]
    ) -> dict[int, KV]:
        """For each ratio, its number of slots, blended with its `beacons` if there are any."""
        both = torch.stack((raw.keys, raw.values)).to(self.content)
        mean = both.mean(dim=-2, keepdim=True)
        spread = ((both - mean).square().mean(dim=-2, keepdim=True) + 1e-12).sqrt()
        scores = (((both - mean) / spread) @ self.content).sum(dim=0) + _traits(both) @ self.traits
        condensed = {}
        for ratio, count in groups.items():
            steps = (self.sharpness, self.gain, self.offset, self.blend)
            sharpness, gain, offset, blend = (s[: ratio.bit_length() - 1].sum(dim=0) for s in steps)
            slots = _absorbed(both, scores, count, 1.5 * sharpness.exp())
            slots = (slots + self.contrast * (slots - mean) + offset * spread) * (1 + gain)
            if own := beacons.get(ratio):
                slots = slots + blend * (torch.stack((own.keys, own.values)) - slots)
            condensed[ratio] = KV(*slots.to(raw.keys))
        return condensed


def _traits(both: Tensor) -> Tensor:
    """How typical each token's key is, how long its key and value are, and how near the end."""
    typical = typicality(both[0])
    traits = torch.cat([typical, *both.norm(dim=-1, keepdim=True)], dim=-1)
    standard = F.layer_norm(traits.mT, traits.shape[-2:-1], eps=1e-12).mT
    ages = torch.arange(both.shape[-2], device=both.device).flip(0)[:, None]
    return torch.cat([standard, 4 * (-ages / _RECENT).exp().expand_as(typical)], dim=-1)


def _absorbed(both: Tensor, scores: Tensor, count: int, sharpness: Tensor) -> Tensor:
    """A softmax mean over each run of tokens that ends in one of the `count` best."""
    best = scores.topk(count, dim=-2).indices.sort(dim=-2).values
    chosen = torch.zeros_like(scores, dtype=torch.long).scatter(-2, best, 1)
    slot = (chosen.cumsum(dim=-2) - chosen).clamp(max=count - 1)  # of each token
    weights = (sharpness * (scores - scores.gather(-2, best).gather(-2, slot))).exp()

    def total(terms: Tensor) -> Tensor:
        sums = terms.new_zeros(*terms.shape[:-2], count, terms.shape[-1])
        return sums.scatter_add(-2, slot.expand_as(terms), terms)

    return total(weights * both) / total(weights)

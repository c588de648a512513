"""Rotary position embedding, applied whenever a key takes up a position."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True, slots=True)
class Rotation:
    """The turns for a run of positions."""

    cos: Tensor  # [positions, head_dim]
    sin: Tensor  # negated in the first half, so that a roll stands in for "rotate half"

    def __call__(self, heads: Tensor) -> Tensor:
        """Turn [..., positions, head_dim]."""
        return heads * self.cos + heads.roll(heads.shape[-1] // 2, dims=-1) * self.sin

    def turn_(self, heads: Tensor) -> None:
        """The same in place, in half the passes over memory."""
        first, second = heads.chunk(2, dim=-1)
        cos, sin = self.cos.chunk(2, dim=-1)[1], self.sin.chunk(2, dim=-1)[1]
        carried = first * sin
        first.mul_(cos).addcmul_(second, sin, value=-1)
        torch.addcmul(carried, second, cos, out=second)

    def to(self, device: torch.device) -> "Rotation":
        return Rotation(self.cos.to(device), self.sin.to(device))


@dataclass(frozen=True, slots=True)
class Rotary:
    """A model's frequencies, with any scaling (Llama 3, YaRN, linear) already in them."""

    frequencies: Tensor  # [head_dim / 2]
    gain: float
    dtype: torch.dtype

    def at(self, positions: Tensor) -> Rotation:
        angles = positions[:, None].float() * self.frequencies
        cos, sin = ((wave * self.gain).to(self.dtype) for wave in (angles.cos(), angles.sin()))
        return Rotation(torch.cat((cos, cos), dim=-1), torch.cat((-sin, sin), dim=-1))

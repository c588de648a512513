"""KV as the tensors of a file: coarse at 16 bits, and fine, which is most of the disk, at 8.

Before rotation, each channel of a head keeps to a narrow range of its own (KVQuant, arXiv
2401.18079), so that range is what the 8 bits divide.
"""

import torch
from torch import Tensor

from fovea.models.architectures.kv import KV
from fovea.models.memory.layout import Tier

Encoded = dict[str, Tensor]
_LEVELS = 255


def encode(kv: KV, tier: Tier) -> Encoded:
    """Rounded on its own device, and then moved to main memory."""
    kv = kv.halved()
    tensors = {"keys": kv.keys, "values": kv.values}
    if tier == "fine":
        for name, half in list(tensors.items()):
            ends = torch.stack((half.amin(dim=2), half.amax(dim=2)), dim=2)
            low, step = _scale(ends)
            tensors[name] = (half - low).div_(step).round_().to(torch.uint8)
            tensors[f"{name}_range"] = ends
    return {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}


def decode(tensors: Encoded, device: torch.device) -> KV:
    """At 16 bits. It is a copy, because a mapped file would stay open and could change."""

    def half(name: str) -> Tensor:
        if (ends := tensors.get(f"{name}_range")) is None:
            return tensors[name].to(device, copy=True)
        low, step = _scale(ends.to(device))
        return tensors[name].to(device).float().mul_(step).add_(low).to(ends.dtype)

    return KV(half("keys"), half("values"))


def _scale(ends: Tensor) -> tuple[Tensor, Tensor]:
    low, high = ends.float().chunk(2, dim=2)
    return low, ((high - low) / _LEVELS).clamp_min(torch.finfo(torch.float32).tiny)

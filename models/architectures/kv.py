"""Keys and values as they are stored: before rotary position embedding, so free to move."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F


@dataclass(frozen=True, slots=True)
class KV:
    """A run of slots in every layer."""

    keys: Tensor  # [layers, kv_heads, slots, head_dim]
    values: Tensor

    def __len__(self) -> int:
        return self.keys.shape[2]

    def __getitem__(self, slots: slice) -> "KV":
        return KV(self.keys[:, :, slots], self.values[:, :, slots])

    @property
    def nbytes(self) -> int:
        return self.keys.nbytes + self.values.nbytes

    def to(self, device: torch.device, dtype: torch.dtype) -> "KV":
        return KV(self.keys.to(device, dtype), self.values.to(device, dtype))

    def halved(self) -> "KV":
        """Rounded to 16 bits."""
        return KV(_halved(self.keys), _halved(self.values))

    @staticmethod
    def join(runs: Sequence["KV"]) -> "KV":
        keys, values = [run.keys for run in runs], [run.values for run in runs]
        return KV(torch.cat(keys, dim=2), torch.cat(values, dim=2))


def typicality(keys: Tensor) -> Tensor:
    """How like its head's mean key each key is: [..., slots, 1]."""
    directions = F.normalize(keys.float(), dim=-1)
    return directions @ directions.mean(dim=-2)[..., None]


def _halved(tensor: Tensor) -> Tensor:
    if tensor.element_size() > 2:
        largest = torch.finfo(torch.float16).max
        tensor = tensor.clamp(-largest, largest).half()
    return tensor.contiguous()

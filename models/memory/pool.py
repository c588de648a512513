"""The KV that stays resident: on the model's device, with main memory behind a card's."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Self

import torch

from fovea.models.architectures.kv import KV
from fovea.models.runtime.devices import free_bytes

_HOST = torch.device("cpu")
_SHARE_OF_A_CARD = 0.3  # of what the weights leave free; the answers in progress need as much
_SHARE_OF_RAM = 0.15


class KVPool:
    """The least recently used KV moves to the pool behind, or else is dropped."""

    def __init__(self, device: torch.device, size: int, behind: "KVPool | None" = None) -> None:
        self.device, self._size, self._behind = device, size, behind
        self._held: OrderedDict[Hashable, KV] = OrderedDict()
        self._used = 0

    @classmethod
    def for_device(cls, device: torch.device) -> Self:
        """Sized by the memory that is free now, and so made once the model has loaded."""
        in_ram = int(free_bytes(_HOST) * _SHARE_OF_RAM)
        if device.type != "cuda":  # Apple's GPU shares main memory.
            return cls(device, in_ram)
        return cls(device, int(free_bytes(device) * _SHARE_OF_A_CARD), KVPool(_HOST, in_ram))

    def __contains__(self, key: Hashable) -> bool:
        return key in self._held or key in (self._behind or ())

    def get(self, key: Hashable) -> KV | None:
        if key in self._held:
            self._held.move_to_end(key)
            return self._held[key]
        kv = self._behind.pop(key) if self._behind else None
        return None if kv is None else self.put(key, kv)

    def put(self, key: Hashable, kv: KV) -> KV:
        """The same KV, on this pool's device."""
        self.pop(key)
        self._held[key] = kv = kv.to(self.device, kv.keys.dtype)
        self._used += kv.nbytes
        while self._used > self._size:
            oldest, evicted = self._held.popitem(last=False)
            self._used -= evicted.nbytes
            if self._behind:
                self._behind.put(oldest, evicted)
        return kv

    def pop(self, key: Hashable) -> KV | None:
        if (kv := self._held.pop(key, None)) is not None:
            self._used -= kv.nbytes
        return kv

    def clear(self) -> None:
        self._held.clear()
        self._used = 0
        if self._behind:
            self._behind.clear()

"""KV in safetensors files: written whole or not at all, and checked when read."""

import os
import uuid
from contextlib import suppress
from pathlib import Path

import torch
from cachetools import LRUCache
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from fovea.errors import LibraryError
from fovea.models.architectures.kv import KV
from fovea.models.memory.layout import KVLayout, Quota, Tier

_RESIDENT_BYTES = 256 * 2**20


class KVStore:
    """A library's KV files, with recently used coarse ones kept on the model's device."""

    def __init__(self, quota: Quota, device: torch.device) -> None:
        self._quota, self._device = quota, device
        self._resident: LRUCache[tuple[KVLayout, str, int], KV] = LRUCache(
            _RESIDENT_BYTES, lambda kv: kv.nbytes
        )

    def get(self, layout: KVLayout, window: str, ratio: int) -> KV | None:
        if (kv := self._resident.get((layout, window, ratio))) is not None:
            return kv
        if (kv := read(layout.path("coarse", window, ratio))) is not None:
            if kv.nbytes <= _RESIDENT_BYTES:
                # A copy, because a mapped file would stay open and could change under us.
                kv = KV(*(half.to(self._device, copy=True) for half in (kv.keys, kv.values)))
                self._resident[layout, window, ratio] = kv
            return kv
        path = layout.path("fine", window, ratio)
        with suppress(OSError):
            os.utime(path)  # The quota evicts by age.
        return read(path)

    def put(self, layout: KVLayout, tier: Tier, window: str, ratio: int, kv: KV) -> None:
        path = layout.path(tier, window, ratio)
        try:
            layout.make(tier)
            if self._quota.admit(kv.nbytes, tier):
                write(path, kv)
        except (OSError, SafetensorError) as error:
            if tier == "fine" or not layout.folder.parents[1].exists():
                return
            if not self._quota.give_way():
                raise LibraryError(
                    f"Memory could not be saved in {path.parent} ({error}). "
                    "Free some disk space and run the command again; it will resume."
                ) from error
            self.put(layout, tier, window, ratio, kv)

    def forget(self) -> None:
        self._resident.clear()


def write(path: Path, kv: KV) -> None:
    partial = path.with_name(f"{uuid.uuid4().hex}.partial")
    try:
        save_file({"keys": kv.keys, "values": kv.values}, partial, _seal(path, kv))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read(path: Path) -> KV | None:
    """The KV in a file. A damaged or misplaced file is deleted, to be built again."""
    with suppress(OSError):
        with suppress(SafetensorError, RuntimeError), safe_open(path, "pt") as file:
            kv = KV(file.get_tensor("keys"), file.get_tensor("values"))
            if file.metadata() == _seal(path, kv):
                return kv
        path.unlink()
    return None


def _seal(path: Path, kv: KV) -> dict[str, str]:
    # A sum of words catches torn and flipped bytes, at a twentieth of the cost of a CRC.
    sums = [int(tensor.view(torch.int32).sum(dtype=torch.int32)) for tensor in (kv.keys, kv.values)]
    return {"name": path.name, "seal": f"{kv.keys.dtype} {tuple(kv.keys.shape)} {sums}"}

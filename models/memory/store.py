"""KV in safetensors files: written whole or not at all, and checked when read."""

import os
import uuid
from contextlib import suppress
from pathlib import Path
from typing import get_args

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from fovea.errors import LibraryError
from fovea.models.architectures.kv import KV
from fovea.models.memory.codec import Encoded, decode
from fovea.models.memory.layout import KVLayout, Quota, Tier
from fovea.models.memory.pool import KVPool


class KVStore:
    """A library's KV files, behind a pool of those that questions have used."""

    def __init__(self, quota: Quota, device: torch.device) -> None:
        self._quota, self._pool = quota, KVPool.for_device(device)

    def has(self, layout: KVLayout, window: str, ratio: int) -> bool:
        return any(
            (layout, tier, window, ratio) in self._pool or layout.path(tier, window, ratio).exists()
            for tier in get_args(Tier)
        )

    def get(self, layout: KVLayout, window: str, ratio: int) -> KV | None:
        if (kv := self._pool.get((layout, "coarse", window, ratio))) is not None:
            return kv
        with suppress(OSError):
            os.utime(layout.path("fine", window, ratio))  # The quota evicts by age.
        if (kv := self._pool.get((layout, "fine", window, ratio))) is not None:
            return kv
        for tier in get_args(Tier):
            if tensors := read(layout.path(tier, window, ratio)):
                return self.hold(layout, tier, window, ratio, tensors)
        return None

    def hold(self, layout: KVLayout, tier: Tier, window: str, ratio: int, tensors: Encoded) -> KV:
        """Make it resident, whether or not it is on disk."""
        return self._pool.put((layout, tier, window, ratio), decode(tensors, self._pool.device))

    def put(self, layout: KVLayout, tier: Tier, window: str, ratio: int, tensors: Encoded) -> None:
        path = layout.path(tier, window, ratio)
        try:
            layout.make(tier)
            if self._quota.admit(sum(tensor.nbytes for tensor in tensors.values()), tier):
                write(path, tensors)
        except (OSError, SafetensorError) as error:
            if tier == "fine" or not layout.folder.parents[1].exists():
                return
            if not self._quota.give_way():
                raise LibraryError(
                    f"Memory could not be saved in {path.parent} ({error}). "
                    "Free some disk space and run the command again; it will resume."
                ) from error
            self.put(layout, tier, window, ratio, tensors)

    def forget(self) -> None:
        self._pool.clear()


def write(path: Path, tensors: Encoded) -> None:
    partial = path.with_name(f"{uuid.uuid4().hex}.partial")
    try:
        save_file(tensors, partial, _seal(path, tensors))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read(path: Path) -> Encoded | None:
    """The tensors in a file. A damaged or misplaced file is deleted, to be built again."""
    with suppress(OSError):
        with suppress(SafetensorError, RuntimeError, KeyError), safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            if file.metadata() == _seal(path, tensors):
                return tensors
        path.unlink()
    return None


def _seal(path: Path, tensors: Encoded) -> dict[str, str]:
    # A sum of words catches torn and flipped bytes, at a twentieth of the cost of a CRC.
    sums = [int(tensors[name].view(torch.int32).sum(dtype=torch.int32)) for name in sorted(tensors)]
    keys = tensors["keys"]
    return {"name": path.name, "seal": f"{keys.dtype} {tuple(keys.shape)} {sums}"}

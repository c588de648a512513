"""Rounding a network to int8, a projection at a time, and keeping the result on disk."""

import logging
import uuid
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from pickle import UnpicklingError

import torch
from torch import Tensor

from fovea.models.architectures.int8 import Int8Linear, Int8Weights
from fovea.models.architectures.kv import KV
from fovea.models.architectures.network import Network, Place

FORMAT = 2  # of the files; another number converts anew
# Ordinary prose, from which each projection learns what its input typically looks like.
SAMPLE = (
    "The council met on 14 March 2019 to review the harbour lease. Under Section 7(b), the tenant "
    'must pay $48,500 a year and keep the piers in good repair. "Why was nothing done?" asked '
    "Mrs Okafor, whose boat had sunk in the storm. Measurements suggest that salt water weakens "
    "concrete by about 3% per decade.\n\nQuestion: Who repairs the piers?"
)
_WORTH_SAYING = 10**8  # weights

_log = logging.getLogger("fovea")


class Converted:
    """A folder with a file for each finished part, so that an interrupted conversion resumes.

    The files are torch's own, whose tensors start at a cache line. Those of safetensors do not.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder

    def get(self, name: str) -> dict[str, Tensor] | None:
        """None if it is missing or damaged."""
        tensors: dict[str, Tensor] | None = None
        if self._folder:
            with suppress(OSError, RuntimeError, UnpicklingError):
                tensors = torch.load(self._folder / f"{name}.pt", mmap=True, weights_only=True)
        return tensors

    def put(self, name: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
        """The same tensors, mapped from their file if it could be written."""
        if self._folder:
            partial = self._folder / f"{uuid.uuid4().hex}.partial"
            try:
                self._folder.mkdir(parents=True, exist_ok=True)
                torch.save({key: tensor.contiguous() for key, tensor in tensors.items()}, partial)
                partial.replace(self._folder / f"{name}.pt")
            except (OSError, RuntimeError) as error:
                _log.warning(
                    f"The converted model could not be kept in {self._folder} ({error}), "
                    "so the next start will be slow too. Free some disk space, or set HF_HOME."
                )
                self._folder = None
            finally:
                with suppress(OSError):
                    partial.unlink()
        return self.get(name) or tensors


@torch.no_grad()
def convert(network: Network, opening: Tensor, sample: Sequence[int], kept: Converted) -> KV:
    """Round `network`, suited to tokens like `sample` behind the embedded rows of `opening`.

    Gives the KV of `opening` from before the rounding: an attention sink's activations are unlike
    those of any other token.
    """
    linears = network.linears
    parts = {place: kept.get(_name(place)) for place in linears}
    size = sum(linears[p].inputs * linears[p].outputs for p, part in parts.items() if not part)
    if size > _WORTH_SAYING:
        _log.warning(
            f"Converting the model to int8, which can take minutes and {size / 1e9:.1f} GB of "
            "disk. Later starts are quick."
        )
    prefix = KV(**kept.get("prefix") or kept.put("prefix", _halves(network.read(opening))))
    inputs = network.inputs(sample, [prefix]) if size else {}

    def rounded(place: Place) -> Int8Linear:
        if (tensors := parts.pop(place)) is None:
            linear = linears[place]
            weights = Int8Weights.of(linear.weight, linear.bias, inputs[place])
            tensors = kept.put(_name(place), weights._asdict())
        return Int8Linear(Int8Weights(**tensors), linears[place].bias)

    with ThreadPoolExecutor(min(4, torch.get_num_threads())) as pool:  # Packing uses a single core.
        network.linears = dict(zip(linears, pool.map(rounded, linears), strict=True))
    return prefix


def _name(place: Place) -> str:
    return "-".join(map(str, place)) if place else "head"


def _halves(kv: KV) -> dict[str, Tensor]:
    return {"keys": kv.keys, "values": kv.values}

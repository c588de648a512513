"""The simplest condenser, kept as a baseline."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import torch

from fovea.models.architectures.kv import KV
from fovea.models.memory.condensers.raw import read_windows
from fovea.models.memory.windows import Window
from fovea.models.runtime.model import LanguageModel


@dataclass(frozen=True, slots=True)
class Mean:
    """Each slot is the mean of `ratio` neighbouring keys, and of their values."""

    model: LanguageModel
    identity = "mean 1"
    recall = 0

    def condense(
        self, windows: Sequence[Window], ratios: Collection[int], earlier: Sequence[KV] = ()
    ) -> list[dict[int, KV]]:
        raws = read_windows(self.model, windows, earlier)
        return [{ratio: _pooled(raw, ratio) for ratio in ratios} for raw in raws]


def _pooled(raw: KV, ratio: int) -> KV:
    halves = (half.split(ratio, dim=2) for half in (raw.keys, raw.values))
    return KV(*(torch.stack([span.mean(dim=2) for span in spans], dim=2) for spans in halves))

"""Condensing without training: each head keeps its most distinctive keys."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from torch import Tensor

from fovea.models.architectures.kv import KV, typicality
from fovea.models.memory.condensers.raw import read_windows
from fovea.models.memory.plan import slots
from fovea.models.memory.windows import Window
from fovea.models.runtime.model import LanguageModel


@dataclass(frozen=True, slots=True)
class KeyDiff:
    """Keeps the keys least like their window's mean key, as KeyDiff does (arXiv 2504.15364).

    One ranking serves every ratio, and costs no second pass over the text.
    """

    model: LanguageModel
    identity = "select 1"
    recall = 0

    def condense(
        self, windows: Sequence[Window], ratios: Collection[int], earlier: Sequence[KV] = ()
    ) -> list[dict[int, KV]]:
        return [_at_ratios(raw, ratios) for raw in read_windows(self.model, windows, earlier)]


def _at_ratios(raw: KV, ratios: Collection[int]) -> dict[int, KV]:
    ranking = typicality(raw.keys)[..., 0].argsort(
        dim=-1, stable=True
    )  # [layers, kv_heads, tokens]
    return {
        ratio: raw if ratio == 1 else _keep(raw, ranking[..., : slots(len(raw), ratio)])
        for ratio in ratios
    }


def _keep(raw: KV, chosen: Tensor) -> KV:
    in_order = chosen.sort(dim=-1).values[..., None].expand(-1, -1, -1, raw.keys.shape[-1])
    return KV(raw.keys.gather(2, in_order), raw.values.gather(2, in_order))

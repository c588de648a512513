"""Condensing with trained beacons."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import torch

from fovea.models.adapters.beacon.passes import Stride, append, interleave
from fovea.models.adapters.beacon.weights import Beacons
from fovea.models.architectures.cache import KVCache
from fovea.models.architectures.kv import KV
from fovea.models.memory.condensers.raw import read_windows
from fovea.models.memory.plan import slots
from fovea.models.memory.windows import Window
from fovea.models.runtime.model import LanguageModel

_RECALL = 8


@dataclass(frozen=True, slots=True)
class Beacon:
    """Appended beacons give every ratio in one pass. Interleaved ones take a pass for each."""

    model: LanguageModel
    beacons: Beacons
    identity: str

    @property
    def recall(self) -> int:
        layout = self.beacons.card.layout
        return _RECALL if layout.attend_previous or layout.interleaved else 0

    @torch.no_grad()
    def condense(
        self, windows: Sequence[Window], ratios: Collection[int], earlier: Sequence[KV] = ()
    ) -> list[dict[int, KV]]:
        network, prefix = self.model.network, self.model.prefix
        raws, higher = read_windows(self.model, windows, earlier), [r for r in ratios if r > 1]
        geometry = network.geometry
        memory = KV.join([prefix[:0], *(kv.to(geometry.device, geometry.dtype) for kv in earlier)])
        if self.beacons.card.layout.interleaved:
            condensed = [{r: self._interleaved(w, r, memory) for r in higher} for w in windows]
        else:
            strides = [
                Stride(prefix, memory, raw, window.tokens, {r: slots(len(raw), r) for r in higher})
                for window, raw in zip(windows, raws, strict=True)
            ]
            condensed = append(network, self.beacons, strides)
        return [
            {ratio: raw if ratio == 1 else own[ratio] for ratio in ratios}
            for raw, own in zip(raws, condensed, strict=True)
        ]

    def _interleaved(self, window: Window, ratio: int, memory: KV) -> KV:
        network = self.model.network
        text = network.embed([*window.lead_in, *window.tokens])
        rows, among = interleave(self.beacons, text, ratio, -len(window.lead_in), closed=True)
        context = KVCache(network.geometry, [self.model.prefix, memory], len(rows))
        kv = network.forward(rows, [context.feed(len(rows))], among).kv
        return KV(kv.keys[:, :, among.rows], kv.values[:, :, among.rows])

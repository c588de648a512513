"""Where beacons stand, and what each of them sees."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from fovea.models.adapters.beacon.options import Scheme


@dataclass(frozen=True, slots=True)
class Layout:
    scheme: Scheme = "step-expansion"
    attend_previous: bool = True  # whether beacons see the memory of earlier windows
    sinks: int = 0  # raw slots that stay ahead of memory for ever
    interleaved: bool = False  # Each beacon follows its own tokens, under a plain causal mask.
    chained: bool = False  # A beacon sees its elder siblings, as in the April 2024 checkpoints.
    stacked: bool = False  # Segments' beacons share a position, as in the published checkpoints.

    def view(
        self, groups: Mapping[int, int], pinned: int, memory: int, window: int
    ) -> tuple[Tensor, Tensor]:
        """Positions [beacons] and visible slots [beacons, slots] of appended beacons.

        `groups` gives the number of beacons at each ratio; no group sees another. The slots are
        those `pinned`, the `memory`, the `window` and then the beacons themselves.
        """
        spans = [self._spans(ratio, count, window) for ratio, count in groups.items()]
        starts, ends, positions = (torch.cat(column) for column in zip(*spans, strict=True))
        tokens, rows = torch.arange(window), len(ends)
        siblings = [torch.ones(count, count, dtype=torch.bool) for count in groups.values()]
        visible = [
            torch.ones(rows, pinned, dtype=torch.bool),
            torch.full((rows, memory), self.attend_previous),
            (starts[:, None] <= tokens) & (tokens < ends[:, None]),
            torch.block_diag(*siblings).tril() if self.chained else torch.eye(rows).bool(),
        ]
        return pinned + memory + positions, torch.cat(visible, dim=1)

    def _spans(self, ratio: int, count: int, window: int) -> tuple[Tensor, Tensor, Tensor]:
        """The first token that each beacon sees, the end of what it sees, and its position."""
        order = torch.arange(count)
        starts, ends = torch.zeros_like(order), ((order + 1) * ratio).clamp(max=window)
        if self.scheme == "full-coverage":
            ends = torch.full_like(order, window)
        positions = ends
        if self.scheme == "segmentation":
            starts = order * ratio
            positions = ends[:1].expand(count) if self.stacked else ends
        return starts, ends, positions + order * self.chained

"""How sharply the model saw each part of a document, in few enough cells to read."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from fovea.answers import MemoryUse, WindowUse
from fovea.settings import Settings

Tier = Literal["sharp", "near", "condensed", "out"]
TIERS: dict[Tier, str] = {  # the sharpest first
    "sharp": "sharp",
    "near": "lightly condensed",
    "condensed": "condensed",
    "out": "left out",
}
MAX_CELLS = 80
_NEIGHBOURS = 12  # on each side of an open window


@dataclass(frozen=True, slots=True)
class Cell:
    """A run of windows. It looks like the sharpest of them, so none of those is ever hidden."""

    tier: Tier
    opens: int  # that sharpest window
    title: str


def tier_of(window: WindowUse, settings: Settings) -> Tier:
    if window.ratio is None:
        return "out"
    if window.ratio <= settings.low_ratio:
        return "sharp"
    return "near" if window.ratio < settings.high_ratio else "condensed"


def tally(windows: Sequence[WindowUse], settings: Settings) -> dict[Tier, int]:
    counts = Counter(tier_of(window, settings) for window in windows)
    return {tier: counts[tier] for tier in TIERS if counts[tier]}


def by_document(memory: MemoryUse) -> dict[str, list[WindowUse]]:
    documents = defaultdict(list)
    for window in memory.windows:
        documents[window.document].append(window)
    return dict(documents)


def strip(windows: Sequence[WindowUse], settings: Settings) -> list[Cell]:
    count = min(len(windows), MAX_CELLS)
    bounds = [len(windows) * cell // count for cell in range(count + 1)] if count else []
    return [_cell(windows[first:last], settings) for first, last in pairwise(bounds)]


def close_up(windows: Sequence[WindowUse], index: int, settings: Settings) -> list[Cell]:
    """A cell for each window around this one."""
    width = 2 * _NEIGHBOURS + 1
    first = max(0, min(index - _NEIGHBOURS, len(windows) - width))
    return strip(windows[first : first + width], settings)


def _cell(run: Sequence[WindowUse], settings: Settings) -> Cell:
    best = min(run, key=lambda window: (window.ratio is None, window.ratio, -window.score))
    tier = tier_of(best, settings)
    if len(run) == 1:
        return Cell(tier, best.index, f"Window {best.index + 1:,}: {TIERS[tier]}")
    counts = ", ".join(f"{count} {TIERS[each]}" for each, count in tally(run, settings).items())
    return Cell(tier, best.index, f"Windows {run[0].index + 1:,}–{run[-1].index + 1:,}: {counts}")

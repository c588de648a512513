"""How sharply the model saw each part of a document, in few enough cells to read."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from fovea.answers import WindowUse
from fovea.settings import MemoryOptions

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


class MemoryMap:
    """Of a document of `count` windows. One that `uses` does not mention was left out."""

    def __init__(self, uses: Iterable[WindowUse], count: int, options: MemoryOptions) -> None:
        uses = sorted(uses, key=_sharpness, reverse=True)  # A summary may use a window twice.
        self._uses = {use.index: use for use in uses if use.ratio}
        self._indices, self._options = sorted(self._uses), options
        self.count = max(count, *(use.index + 1 for use in uses), 0)

    def ratio(self, index: int) -> int | None:
        return self._uses[index].ratio if index in self._uses else None

    def tier(self, index: int) -> Tier:
        if (ratio := self.ratio(index)) is None:
            return "out"
        if ratio <= self._options.low_ratio:
            return "sharp"
        return "near" if ratio < self._options.high_ratio else "condensed"

    def strip(self) -> list[Cell]:
        cells = min(self.count, MAX_CELLS)
        bounds = [self.count * cell // cells for cell in range(cells + 1)]
        return [self._cell(first, last) for first, last in pairwise(bounds)]

    def close_up(self, index: int) -> list[Cell]:
        """A cell for each window around this one."""
        width = 2 * _NEIGHBOURS + 1
        first = max(0, min(index - _NEIGHBOURS, self.count - width))
        return [self._cell(each, each + 1) for each in range(self.count)[first : first + width]]

    def tally(self, first: int, last: int) -> Counter[Tier]:
        used = self._used(first, last)
        left_out: Counter[Tier] = Counter({"out": last - first - len(used)})
        return Counter(map(self.tier, used)) + left_out

    def _used(self, first: int, last: int) -> list[int]:
        return self._indices[bisect_left(self._indices, first) : bisect_left(self._indices, last)]

    def _cell(self, first: int, last: int) -> Cell:
        used = self._used(first, last)
        best = min(used, key=lambda index: _sharpness(self._uses[index]), default=first)
        tier = self.tier(best)
        if last - first == 1:
            return Cell(tier, best, f"Window {last:,}: {TIERS[tier]}")
        tally = _in_order(self.tally(first, last))
        counts = ", ".join(f"{count} {TIERS[each]}" for each, count in tally.items())
        return Cell(tier, best, f"Windows {first + 1:,}–{last:,}: {counts}")


def by_document(
    uses: Iterable[WindowUse], counts: Mapping[str, int], options: MemoryOptions
) -> dict[str, MemoryMap]:
    """`counts` has the number of windows of each document that is to be drawn."""
    documents = defaultdict(list)
    for use in uses:
        if use.document in counts:
            documents[use.document].append(use)
    return {name: MemoryMap(own, counts[name], options) for name, own in documents.items()}


def legend(maps: Iterable[MemoryMap]) -> dict[Tier, int]:
    return _in_order(sum((each.tally(0, each.count) for each in maps), Counter[Tier]()))


def _in_order(tally: Counter[Tier]) -> dict[Tier, int]:
    return {tier: tally[tier] for tier in TIERS if tally[tier]}


def _sharpness(use: WindowUse) -> tuple[int, float]:
    return use.ratio or 0, -use.score

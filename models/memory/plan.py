"""Which ratio each window gets: a pure function of ranks and a budget."""

from collections.abc import Sequence
from itertools import groupby


def slots(tokens: int, ratio: int | None) -> int:
    """KV slots that a window takes. A window with no ratio is left out."""
    return 0 if ratio is None else -(-tokens // ratio)


def plan(
    tokens: Sequence[int], wanted: Sequence[int], ladder: Sequence[int], budget: int
) -> list[int | None]:
    """Fit windows, given best first with the ratios `wanted` for them, into `budget` slots.

    Windows that want the same ratio form a tier, and the last tier gives way first. It climbs
    the `ladder` of available ratios a rung at a time, worst window first, and is then left out in
    the same order. So no window ends up coarser than a worse one.
    """
    ratios: list[int | None] = list(wanted)
    excess = sum(map(slots, tokens, wanted)) - budget
    for start, members in groupby(reversed(range(len(tokens))), key=wanted.__getitem__):
        tier = list(members)
        for rung in (*sorted(ratio for ratio in ladder if ratio > start), None):
            for window in tier:
                if excess <= 0:
                    return ratios
                excess -= slots(tokens[window], ratios[window]) - slots(tokens[window], rung)
                ratios[window] = rung
    return ratios

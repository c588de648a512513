"""Batches of examples with as many strides, so that no process waits long for another."""

import random
from collections.abc import Iterator, Sequence
from itertools import count, groupby

from fovea.models.adapters.beacon.options import Grouping, Order


def batches(
    strides: Sequence[int], size: int, grouping: Grouping, order: Order, seed: int
) -> Iterator[list[int]]:
    """Indices into `strides`, without end. Each epoch has every example once, drawn anew.

    What a group has left over is a short batch if `strict`, and joins the next group if not.
    """
    for epoch in count():
        rng = random.Random(f"{seed} {epoch}")
        ranked = sorted(rng.sample(range(len(strides)), len(strides)), key=strides.__getitem__)
        alike = [list(group) for _, group in groupby(ranked, key=strides.__getitem__)]
        groups = alike if grouping == "strict" else [ranked]
        cut = [group[at : at + size] for group in groups for at in range(0, len(group), size)]
        if order == "shuffled":
            rng.shuffle(cut)
        yield from reversed(cut) if order == "descending" else cut

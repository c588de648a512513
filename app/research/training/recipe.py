"""The choices of a training run. The command line makes its flags from them."""

from dataclasses import dataclass, field
from typing import Literal, TypeVar

from fovea.models.adapters.beacon.options import Grouping, Order, RandomPolicy, Scheme

T = TypeVar("T")


def _option(default: T, about: str, least: int | None = None) -> T:
    return field(default=default, metadata={"about": about, "least": least})


@dataclass(frozen=True, slots=True)
class Recipe:
    """What readers and beacons have in common."""

    # fmt: off
    steps: int = _option(
        500, "Optimiser steps.", 1)
    batch_size: int = _option(
        8, "Examples in a step, over all processes.", 1)
    learning_rate: float = _option(
        0.003, "The peak rate.", 0)
    rank: int = _option(
        16, "Of the low-rank updates. For beacons, 0 trains whole projections.", 0)
    documents: int | None = _option(
        None, "Train on only this many documents of each DATA.", 1)
    seed: int = _option(
        0, "Fixes the examples and their order.", 0)
    checkpointing: bool = _option(
        False, "Compute each layer twice, to hold less in memory.")
    # fmt: on


@dataclass(frozen=True, slots=True)
class BeaconRecipe:
    # fmt: off
    projections: tuple[str, ...] = _option(
        ("q", "k", "v", "o"), "Those that beacons get their own of: q, k, v, o, up, down.")
    scheme: Scheme = _option(
        "step-expansion", "Which of a window's tokens each beacon sees.")
    attend_previous: bool = _option(
        False, "Let beacons see the memory of earlier windows.")
    interleaved: bool = _option(
        False, "Put each beacon inside the text, after its own tokens.")
    sinks: int = _option(
        0, "Raw slots kept ahead of memory. The prompt's prefix counts.", 0)
    seeded: bool = _option(
        True, "Start each beacon from the mean embedding of its tokens.")
    pool: int = _option(
        4, "Learn to pool raw slots, alone up to this ratio and with beacons above. 0: do not.", 0)

    window_tokens: int = _option(
        256, "The length of a window.", 2)
    strides: tuple[int, ...] = _option(
        (), "Tokens condensed at a step. Default: the whole window.")
    stride_policy: RandomPolicy = _option(
        "step-random", "How strides are drawn.")
    ratios: tuple[int, ...] = _option(
        (2, 4, 8, 16, 32, 64, 128), "Tokens per beacon; 0 leaves a stride uncondensed.")
    ratio_policy: str = _option(
        "step-random", "Or instance-random, mix-random, sequence, retrieval or adapt-N.")

    length: int = _option(
        1024, "Tokens in each piece of a text.", 4)
    recite: int = _option(
        24, "Tokens of each piece to repeat at its end, which teaches recall word for word.", 0)
    draws: int = _option(
        1, "Readings of each example, each with its own strides and ratios.", 1)
    distil: bool = _option(
        True, "Match the logits of the model that sees everything, not the text itself.")
    grouping: Grouping = _option(
        "relaxed", "strict: all examples in a batch have as many strides.")
    order: Order = _option(
        "shuffled", "Of the batches, by their number of strides.")

    eval_every: int = _option(
        100, "Steps between evaluations; 0 for none.", 0)
    eval_by: Literal["perplexity", "generation"] = _option(
        "perplexity", "generation scores answers by F1.")
    eval_ratios: tuple[int, ...] = _option(
        (8,), "Each is evaluated on its own.")
    eval_examples: int = _option(
        16, "The most held-out examples to evaluate.", 1)
    # fmt: on

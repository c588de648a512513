"""What each condenser adds to reading a window."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from statistics import median
from typing import get_args

import torch

from fovea.errors import ModelError
from fovea.models.memory.condensers import load_condenser
from fovea.models.memory.condensers.raw import read_windows
from fovea.models.memory.windows import Window, tokenise
from fovea.models.runtime.loading import load_condensable
from fovea.research.bench.material import agreement
from fovea.settings import DEFAULT_STRIDE, CondenserName, Settings

_WINDOWS = 7


def measure(settings: Settings) -> dict[str, float]:
    """At all the ratios that a library stores, against this engine's own prefill."""
    model, text = load_condensable(settings), agreement(2000)
    starts = range(0, len(text), DEFAULT_STRIDE)
    windows = tokenise(model.chat, text, starts, settings.lead_in)[:_WINDOWS]
    ratios = {settings.low_ratio, settings.near_ratio, *settings.coarse_ratios}
    rows = {}
    for name in get_args(CondenserName):
        with suppress(ModelError):  # Not every model has beacons.
            condense = partial(
                load_condenser(name, model, settings.beacons).condense, ratios=ratios
            )
            plain = partial(read_windows, model)
            costs = (_seconds(condense, window) / _seconds(plain, window) for window in windows)
            rows[f"{name}, against a plain prefill (times as long)"] = median(costs)
    return rows


def _seconds(read: Callable[[list[Window]], object], window: Window) -> float:
    started = time.perf_counter()
    read([window])
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - started

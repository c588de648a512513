"""How well a window's memory, at each ratio, lets the model predict the text that follows it."""

from collections.abc import Collection, Sequence

import torch
from torch.nn import functional as F

from fovea.models.architectures.kv import KV
from fovea.models.memory.condensers import Condenser
from fovea.models.memory.windows import Window
from fovea.models.runtime.model import LanguageModel


def loss_behind(model: LanguageModel, memory: Sequence[KV], following: Sequence[int]) -> float:
    """Nats per token, of all but the first token of `following`."""
    network = model.network
    logits = network.logits(network.hidden(following[:-1], [model.prefix, *memory]))
    return float(F.cross_entropy(logits, torch.tensor(following[1:], device=logits.device)))


@torch.no_grad()
def losses_by_ratio(
    model: LanguageModel,
    condenser: Condenser,
    window: Window,
    following: Sequence[int],
    ratios: Collection[int],
) -> list[float]:
    """Memory is rounded as the disk would round it."""
    [condensed] = condenser.condense([window], ratios)
    return [loss_behind(model, [condensed[ratio].halved()], following) for ratio in ratios]

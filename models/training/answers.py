"""What a reader is trained and calibrated on: the logits that follow prompts over memory."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from fovea.models.adapters.reader import ReaderAdapter
from fovea.models.architectures.cache import KVCache
from fovea.models.architectures.network import Network
from fovea.models.decoding.prompt import Prompt


def learning_rates(reader: ReaderAdapter, rate: float) -> list[dict[str, Any]]:
    """`rate` is that of the half of each update that starts at zero (LoRA+, arXiv 2402.12354)."""
    return [
        {"params": list(reader.up.values()), "lr": rate},
        {"params": list(reader.down.values()), "lr": rate / 8},
        {"params": [reader.attention_bias], "lr": rate * 10},
    ]


def answer_loss(
    network: Network, reader: ReaderAdapter, prompts: Sequence[Prompt], answers: Sequence[list[int]]
) -> Tensor:
    """The sum of the answers' negative log-likelihoods, each over the root of its length.

    Unscaled, the wording of long free-form answers would drown the choice of short exact ones.
    """
    logits = _logits(network, reader, prompts, [answer[:-1] for answer in answers])
    wanted = torch.tensor([token for answer in answers for token in answer], device=logits.device)
    weights = logits.new_tensor([len(answer) ** -0.5 for answer in answers for _ in answer])
    return F.cross_entropy(logits, wanted, reduction="none") @ weights


@torch.no_grad()
def leads_of(
    token: int, network: Network, reader: ReaderAdapter, prompts: Sequence[Prompt]
) -> list[float]:
    """By how much `token` is ahead of every other way to open each answer."""
    logits = _logits(network, reader, prompts, [[] for _ in prompts])
    own, logits[:, token] = logits[:, token].clone(), -torch.inf
    return (own - logits.amax(dim=-1)).tolist()


def _logits(
    network: Network, reader: ReaderAdapter, prompts: Sequence[Prompt], given: Sequence[list[int]]
) -> Tensor:
    """For each prompt in turn, the logits after it and after each of its `given` tokens."""
    rows = [prompt.tokens + tokens for prompt, tokens in zip(prompts, given, strict=True)]
    feeds = [
        KVCache(network.geometry, prompt.memory, len(tokens), prompt.bias).feed(len(tokens))
        for prompt, tokens in zip(prompts, rows, strict=True)
    ]
    embedded = network.embed([token for tokens in rows for token in tokens])
    hidden = network.forward(embedded, feeds, reader).hidden.split([len(each) for each in rows])
    scored = [
        share[len(prompt.tokens) - 1 :] for share, prompt in zip(hidden, prompts, strict=True)
    ]
    return network.logits(torch.cat(scored))

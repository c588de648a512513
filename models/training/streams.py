"""What beacons are trained on: the tokens that follow a text which was read as a stream."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from fovea.models.adapters.beacon.schedule import Schedule
from fovea.models.adapters.beacon.stream import Stream
from fovea.models.adapters.beacon.weights import Beacons
from fovea.models.architectures.network import CHUNK, Network
from fovea.models.runtime.model import LanguageModel

# Multiples of the given rate. At its default, whole projections get the published 5e-5.
_RATES = {"up": 1, "down": 1 / 8, "embedding": 1 / 8, "weight": 1 / 60, "bias": 1 / 60}
_RATES |= {"content": 1.5, "traits": 10, "contrast": 3}
_RATES |= {"sharpness": 6, "gain": 1, "offset": 1.5, "blend": 2}


@dataclass(frozen=True, slots=True)
class Example:
    """Only the `answer` is scored. In plain text, it is all that follows the first window."""

    context: Sequence[int]
    question: Sequence[int]
    answer: Sequence[int]
    evidence: tuple[range, ...] = ()  # of the context; these tokens get the lowest ratio

    @property
    def inputs(self) -> list[int]:
        return [*self.context, *self.question, *self.answer[:-1]]

    def focused(self, schedule: Schedule) -> Schedule:
        retrieved = schedule.retrieving(self.context, self.question).focus
        return replace(schedule, focus=(*self.evidence, *retrieved))


def learning_rates(beacons: Beacons, rate: float) -> list[dict[str, Any]]:
    shares: dict[float, list[Tensor]] = {}
    for name, weight in beacons.named_parameters():
        shares.setdefault(_RATES[name.rpartition(".")[2]], []).append(weight)
    return [{"params": weights, "lr": rate * share} for share, weights in shares.items()]


def losses(
    model: LanguageModel,
    beacons: Beacons,
    example: Example,
    schedules: Sequence[Schedule],
    *,
    distil: bool = False,
) -> Iterator[Tensor]:
    """For each schedule, the loss summed over the answer's tokens, in whichever windows they lie.

    It is the cross-entropy, or with `distil` the divergence from the model that sees everything.
    """
    network, inputs, scored = model.network, example.inputs, len(example.answer)
    # Until a window is complete nothing is condensed, so all schedules and the teacher share that.
    shared = 0 if beacons.card.layout.interleaved else schedules[0].window - 1
    opening = network.read(network.embed(inputs[:shared]), [model.prefix]) if shared else None
    targets = torch.tensor(example.answer)
    if distil:
        memory = [model.prefix, opening] if opening else [model.prefix]
        targets = network.hidden(inputs[shared:], memory)[-scored:]
    score = partial(_score, network)
    if network.checkpointing:
        score = partial(checkpoint, score, use_reentrant=False)
    for schedule in schedules:
        stream = Stream(network, beacons, example.focused(schedule), model.prefix, len(inputs))
        if opening:
            stream.open_with(inputs[:shared], opening)
        stream.protect(range(len(example.context), len(example.context) + len(example.question)))
        hidden = stream.feed(inputs[shared:])[-scored:]
        yield torch.stack(list(map(score, hidden.split(CHUNK), targets.split(CHUNK)))).sum()


@torch.no_grad()
def generate(
    model: LanguageModel, beacons: Beacons, example: Example, schedule: Schedule, most: int
) -> str:
    stream = Stream(model.network, beacons, example.focused(schedule), model.prefix)
    stream.feed(example.context)
    return model.chat.decode(list(stream.generate(example.question, model.chat.end_tokens, most)))


def _score(network: Network, hidden: Tensor, targets: Tensor) -> Tensor:
    """`targets` are tokens, or a teacher's hidden states."""
    logprobs = network.logits(hidden).log_softmax(dim=-1)
    if not targets.is_floating_point():
        return F.nll_loss(logprobs, targets.to(logprobs.device), reduction="sum")
    taught = network.logits(targets).log_softmax(dim=-1)
    return F.kl_div(logprobs, taught, log_target=True, reduction="sum")

"""Beam search, plain or sampled, with transformers' scoring and stopping rules."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from fovea.models.architectures.cache import KVCache
from fovea.models.decoding.generation import Completion, Generation, Step
from fovea.models.decoding.prompt import Prompt
from fovea.models.runtime.chat import ChatFormat
from fovea.settings import GenerationOptions

_STEPS_AHEAD = 8


@dataclass(frozen=True, slots=True)
class _Beam:
    tokens: tuple[int, ...] = ()
    logprobs: tuple[float, ...] = ()
    total: float = 0.0
    slots: tuple[int, ...] = ()  # where its tokens lie in the shared context


class BeamSearch(Generation):
    """All beams live in one context. Choosing among them changes masks and moves no KV.

    Beams share most of their past, so the room for one answer seldom has to grow.
    """

    def __init__(self, chat: ChatFormat, prompt: Prompt, settings: GenerationOptions) -> None:
        super().__init__(chat, prompt, settings)
        self._beams = [_Beam()]
        self._finished: list[Completion] = []

    @property
    def running(self) -> Sequence[tuple[int, ...]]:
        return [beam.tokens for beam in self._beams]

    def step(self, context: KVCache) -> Step:
        if context.room < len(self._beams):
            self._drop_dead_ends(context)
        placed = enumerate(self._beams, start=context.length)
        self._beams = beams = [replace(beam, slots=(*beam.slots, slot)) for slot, beam in placed]
        visible = torch.zeros(len(beams), context.length + len(beams), dtype=torch.bool)
        visible[:, : self.prompt_slots] = True
        visible.scatter_(1, torch.tensor([beam.slots for beam in beams]), True)
        positions = torch.full([len(beams)], self.prompt_slots + len(beams[0].tokens) - 1)
        feed = context.feed_at(positions, visible)
        return Step([beam.tokens[-1] for beam in beams], feed, scored=len(beams))

    def advance(self, logits: Tensor) -> None:
        width, beams = self.settings.beams, self._beams
        logprobs = logits.log_softmax(dim=-1)
        totals = self._process(self.running, logprobs)
        totals = totals + torch.tensor([[beam.total] for beam in beams])
        # Enough candidates to fill the beam even if every end token is among them.
        drawn = self._draw(totals.flatten(), width * max(2, 1 + len(self.chat.end_tokens)))
        running: list[_Beam] = []
        for rank, choice in enumerate(drawn.tolist()):
            row, token = divmod(choice, totals.shape[1])
            beam = _Beam(
                (*beams[row].tokens, token),
                (*beams[row].logprobs, float(logprobs[row, token])),
                float(totals[row, token]),
                beams[row].slots,
            )
            if beam.total == -torch.inf or len(running) == width:
                break
            text, finish = self._ending(beam.tokens)
            if finish is None:
                running.append(beam)
            elif rank < width:
                done = Completion(text, beam.tokens, beam.logprobs, self._score(beam), finish)
                self._finished.append(done)
        self._beams = running
        self._finished = sorted(self._finished, key=lambda done: -done.score)[:width]
        if not self._can_improve():
            self.completions = self._finished[: self.settings.n_best]
            self.text = self.completions[0].text

    def _drop_dead_ends(self, context: KVCache) -> None:
        live = sorted({slot for beam in self._beams for slot in beam.slots})
        context.keep(self.prompt_slots, live, room=self.settings.beams * _STEPS_AHEAD)
        moved = {slot: place for place, slot in enumerate(live, start=self.prompt_slots)}
        self._beams = [
            replace(beam, slots=tuple(moved[slot] for slot in beam.slots)) for beam in self._beams
        ]

    def _score(self, beam: _Beam) -> float:
        return float(beam.total / len(beam.tokens) ** self.settings.length_penalty)

    def _can_improve(self) -> bool:
        full = len(self._finished) == self.settings.beams
        to_beat = self._finished[-1].score if full else -torch.inf
        return any(self._score(beam) > to_beat for beam in self._beams)

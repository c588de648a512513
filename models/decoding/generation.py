"""What the decode loop and its strategies agree on."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import torch
import transformers
from torch import Tensor

from fovea.models.architectures.cache import AttentionInput, KVCache
from fovea.models.decoding.prompt import Prompt
from fovea.models.decoding.stops import before_stop
from fovea.models.runtime.chat import ChatFormat
from fovea.settings import GenerationOptions

Finish = Literal["end", "stop", "length"]


@dataclass(frozen=True, slots=True)
class Completion:
    """One finished answer."""

    text: str
    tokens: tuple[int, ...]
    logprobs: tuple[float, ...]  # the model's own, before any temperature or penalty
    score: float
    finish: Finish


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    """Tokens for the network to run, of which the last `scored` need logits."""

    tokens: list[int]
    feed: AttentionInput
    scored: int


class Generation(ABC):
    """One prompt on its way to an answer."""

    def __init__(self, chat: ChatFormat, prompt: Prompt, settings: GenerationOptions) -> None:
        self.chat, self.prompt, self.settings = chat, prompt, settings
        self.prompt_slots = sum(map(len, prompt.memory)) + len(prompt.tokens)
        self.text = ""  # so far; only ever extended
        self.completions: list[Completion] = []  # best first, once done
        self._processors = logits_processors(settings)
        self._random = torch.Generator()
        if settings.seed is None:
            self._random.seed()
        else:
            self._random.manual_seed(settings.seed)

    @property
    @abstractmethod
    def running(self) -> Sequence[tuple[int, ...]]:
        """The tokens of each answer that is still being extended."""

    @abstractmethod
    def step(self, context: KVCache) -> Step:
        """What to run next in a context that holds the prompt and the earlier steps."""

    @abstractmethod
    def advance(self, logits: Tensor) -> None:
        """Take the logits of the last step, or of the prompt's last token: [scored, vocabulary]."""

    def _process(self, answers: Sequence[Sequence[int]], scores: Tensor) -> Tensor:
        """Apply penalties and sampling filters to the scores that follow each answer so far."""
        if not answers[0] and self.prompt.first_token_bias:
            scores = scores.clone()
            for token, bias in self.prompt.first_token_bias.items():
                scores[:, token] += bias
        processed: Tensor = self._processors(torch.tensor(answers, dtype=torch.long), scores)  # type: ignore[arg-type]
        return processed

    def _draw(self, scores: Tensor, count: int) -> Tensor:
        """Indices of `count` different scores: the highest, or a sample."""
        if self.settings.samples:
            # The Gumbel trick samples without replacement, even when few scores are finite.
            scores = scores - torch.empty_like(scores).exponential_(generator=self._random).log()
        return scores.topk(min(count, len(scores))).indices

    def _ending(self, tokens: Sequence[int]) -> tuple[str, Finish | None]:
        """An answer's text, and why it ends here if it does."""
        ended = tokens[-1] in self.chat.end_tokens
        whole = self.chat.decode(tokens[:-1] if ended else tokens)
        text = before_stop(whole, self.settings.stop)
        if text != whole:
            return text, "stop"
        if ended:
            return text, "end"
        if len(tokens) == self.settings.max_tokens:
            return text.rstrip("\ufffd"), "length"
        return text, None


def logits_processors(settings: GenerationOptions) -> transformers.LogitsProcessorList:
    processors = transformers.LogitsProcessorList()
    keep = 2 if settings.beams > 1 else 1  # A beam needs a way on besides ending.
    if settings.repetition_penalty != 1:
        penalty = float(settings.repetition_penalty)
        processors.append(transformers.RepetitionPenaltyLogitsProcessor(penalty))
    if settings.temperature:
        temperature = max(float(settings.temperature), 1e-4)  # Less would overflow.
        processors.append(transformers.TemperatureLogitsWarper(temperature))
    if settings.sample_top_k:
        top_k = settings.sample_top_k
        processors.append(transformers.TopKLogitsWarper(top_k, min_tokens_to_keep=keep))
    if settings.top_p and settings.top_p < 1:
        processors.append(transformers.TopPLogitsWarper(settings.top_p, min_tokens_to_keep=keep))
    return processors

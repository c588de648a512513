"""Greedy and sampled decoding, sped up by drafts copied from the document."""

from collections.abc import Sequence

from torch import Tensor

from fovea.models.architectures.cache import KVCache
from fovea.models.decoding.generation import Completion, Generation, Step
from fovea.models.decoding.prompt import Prompt
from fovea.models.decoding.stops import safe_to_show
from fovea.models.runtime.chat import ChatFormat
from fovea.settings import GenerationOptions

_DRAFT = 7  # A step is bound by reading the weights: eight tokens cost little more than one.
_MATCH = 4


class SingleGeneration(Generation):
    """One answer. A drafted token counts only if it is the very token that is then chosen."""

    def __init__(self, chat: ChatFormat, prompt: Prompt, settings: GenerationOptions) -> None:
        super().__init__(chat, prompt, settings)
        self._tokens: list[int] = []
        self._logprobs: list[float] = []
        self._draft: list[int] = []

    @property
    def running(self) -> Sequence[tuple[int, ...]]:
        return [tuple(self._tokens)]

    def step(self, context: KVCache) -> Step:
        context.length = self.prompt_slots + len(self._tokens) - 1  # Forget rejected drafts.
        room = self.settings.max_tokens - len(self._tokens) - 1
        self._draft = draft(self.prompt.source, self._tokens)[:room]
        tokens = [self._tokens[-1], *self._draft]
        return Step(tokens, context.feed(len(tokens)), scored=len(tokens))

    def advance(self, logits: Tensor) -> None:
        for accepted, row in enumerate(logits):
            token = int(self._draw(self._process([self._tokens], row[None])[0], 1))
            self._tokens.append(token)
            self._logprobs.append(float(row[token] - row.logsumexp(0)))
            text, finish = self._ending(self._tokens)
            if finish:
                tokens, logprobs = tuple(self._tokens), tuple(self._logprobs)
                score = sum(logprobs) / len(tokens) ** self.settings.length_penalty
                self.completions = [Completion(text, tokens, logprobs, score, finish)]
                self.text = text
                return
            self.text = safe_to_show(text, self.settings.stop)
            if self._draft[accepted : accepted + 1] != [token]:
                return


def draft(source: Sequence[int], answer: Sequence[int]) -> list[int]:
    """What follows the place in `source` that best matches the end of `answer`."""
    ends = [end for end, token in enumerate(source) if token == answer[-1]]
    matched = 1
    while ends and matched < min(_MATCH, len(answer)):
        longer = [e for e in ends if e >= matched and source[e - matched] == answer[-1 - matched]]
        if not longer:
            break
        ends, matched = longer, matched + 1
    # The last match, because the best window comes last. A weak match earns a short draft.
    return list(source[ends[-1] + 1 :][: min(_DRAFT, 3 * matched)]) if ends else []

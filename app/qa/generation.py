"""Having the model write, a step at a time, here or on a server that the user has named."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from fovea.answers import Alternative, MemoryUse, TokenLogprob, WindowUse
from fovea.models import prompts
from fovea.qa.history import History
from fovea.qa.prompt import AssembledPrompt, wording
from fovea.qa.retrieval import Retrieval
from fovea.settings import GenerationOptions

if TYPE_CHECKING:
    from fovea.serving.endpoint import Endpoint
    from fovea.serving.scheduler import Scheduler

_REMOTE_TURNS = 4  # of a conversation's history


@dataclass(frozen=True, slots=True)
class Reply:
    """The model's own words so far, unchecked. The rest is filled in when it ends."""

    text: str = ""
    by_reader: bool = False  # A reader adapter points at an answer more than it writes one.
    finish: Literal["end", "stop", "length"] | None = None
    first_token_at: float = 0.0  # by `time.perf_counter`
    new_tokens: int = 0
    logprobs: tuple[TokenLogprob, ...] = ()
    alternatives: tuple[Alternative, ...] = ()
    memory: MemoryUse = field(default_factory=MemoryUse)
    notes: tuple[str, ...] = ()

    @property
    def likelihood(self) -> float:
        """The probability of its least likely token; 1 if there are none to go by."""
        return math.exp(min((each.logprob for each in self.logprobs), default=0))


def generate(
    scheduler: Scheduler, assembled: AssembledPrompt, options: GenerationOptions
) -> Iterator[Reply]:
    by_reader, first_token_at = assembled.reader is not None, 0.0
    with scheduler.join(assembled.prompt, options, assembled.reader) as job:
        generation = job.generation
        while not generation.completions or not first_token_at:
            yield Reply(generation.text, by_reader)  # Before the first step too: others may join.
            scheduler.step(job)
            if not first_token_at and (generation.completions or any(generation.running)):
                first_token_at = time.perf_counter()
    best, ranked = generation.completions[0], generation.completions if options.beams > 1 else ()
    pieces = (generation.chat.decode([token]) for token in best.tokens)
    crowded = ("Memory ran out, so fewer questions were decoded together.",) * job.crowded
    yield Reply(
        text=best.text,
        by_reader=by_reader,
        finish=best.finish,
        first_token_at=first_token_at,
        new_tokens=len(best.tokens),
        logprobs=tuple(map(TokenLogprob, pieces, best.logprobs)),
        alternatives=tuple(Alternative(each.text.strip(), each.score) for each in ranked),
        memory=assembled.memory(),
        notes=crowded + assembled.notes,
    )


def generate_remotely(
    endpoint: Endpoint,
    retrieval: Retrieval,
    texts: Sequence[str],
    history: History,
    options: GenerationOptions,
) -> Iterator[Reply]:
    """The `texts` of the retrieved passages are sent, the best last."""
    passages = "\n\n".join(text.strip() for text in reversed(texts))
    turns = [turn for exchange in history.exchanges[-_REMOTE_TURNS:] for turn in exchange]
    turns.append(prompts.PREAMBLE + passages + wording(retrieval, options))
    first_token_at = 0.0
    for written in endpoint.complete(turns, options):
        first_token_at = first_token_at or time.perf_counter()
        yield Reply(written.text)
    sent = {(p.document, p.index): p.score for p in retrieval.retrieved}
    yield Reply(
        text=written.text,
        finish=written.finish,
        first_token_at=first_token_at,
        new_tokens=written.tokens,
        logprobs=tuple(TokenLogprob(*each) for each in written.logprobs),
        memory=MemoryUse(windows=tuple(WindowUse(*key, score, 1) for key, score in sent.items())),
        notes=retrieval.notes,
    )

"""Answers that are written side by side: the parts of one, or those to many questions."""

import time
from collections.abc import Generator, Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from fovea.answers import Answer, MemoryUse, Timing
from fovea.ingest.store.store import Store
from fovea.qa.retrieval import Retrieval
from fovea.qa.summary import pages_read

T = TypeVar("T")


def interleave(
    streams: Iterable[Generator[T]], at_once: int | None = None
) -> Generator[tuple[int, T]]:
    """An item of each stream in turn, with the stream's index, so that they share their steps."""
    waiting = enumerate(streams)
    running = dict(islice(waiting, at_once))
    try:
        while running:
            for index, stream in list(running.items()):
                try:
                    yield index, next(stream)
                except StopIteration:
                    del running[index]
                    running.update(islice(waiting, 1))
    finally:
        for stream in running.values():
            stream.close()


def labelled(retrievals: Sequence[Retrieval], states: Sequence[str | Answer]) -> str:
    """The text so far. Of an answer in parts, only the leading ones that are finished count."""
    texts: list[str] = []
    for retrieval, state in zip(retrievals, states, strict=True):
        if isinstance(state, str):
            return "\n\n".join(texts) if retrieval.label or len(states) > 1 else state
        texts.append(": ".join(filter(None, (retrieval.label, state.text))))
    return "\n\n".join(texts)


def combine(
    store: Store, retrievals: Sequence[Retrieval], states: Sequence[str | Answer], started: float
) -> Answer:
    """The finished parts as one answer, timed from `started`."""
    answers = [state for state in states if isinstance(state, Answer)]
    whole = answers[0] if len(answers) == 1 else _joined(answers)
    summarised = [each for each in retrievals if each.section is not None]
    return replace(
        whole,
        text=labelled(retrievals, answers),
        notes=(*whole.notes, *pages_read(store, summarised)),
        timing=Timing(
            first_token_s=answers[0].timing.first_token_s - started,
            total_s=time.perf_counter() - started,
            new_tokens=sum(answer.timing.new_tokens for answer in answers),
        ),
    )


def _joined(answers: Sequence[Answer]) -> Answer:
    answered = [answer for answer in answers if answer.status == "answered"]
    confidences = [answer.confidence for answer in answered if answer.confidence is not None]
    return Answer(
        text="",
        status="answered" if answered else "not_found",
        citations=tuple(citation for answer in answers for citation in answer.citations),
        nearest=() if answered else tuple(c for answer in answers for c in answer.nearest[:1]),
        memory=MemoryUse(
            sum(answer.memory.document_tokens for answer in answers),
            sum(answer.memory.slots for answer in answers),
            tuple(window for answer in answers for window in answer.memory.windows),
        ),
        finish_reason="length" if any(a.finish_reason == "length" for a in answers) else "end",
        notes=tuple(dict.fromkeys(note for answer in answers for note in answer.notes)),
        logprobs=tuple(logprob for answer in answers for logprob in answer.logprobs),
        confidence=min(confidences, default=None),
        sources=tuple(dict.fromkeys(name for answer in answers for name in answer.sources)),
    )

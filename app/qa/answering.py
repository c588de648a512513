"""Answering a group of questions together, a model step at a time."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from fovea.answers import Answer, Timing
from fovea.errors import ModelError
from fovea.models.decoding.loop import Decoder
from fovea.models.memory.document import DocumentMemory
from fovea.models.memory.plan import slots
from fovea.models.runtime.devices import out_of_memory
from fovea.models.runtime.model import LanguageModel
from fovea.progress import OnProgress, Progress
from fovea.qa.history import History
from fovea.qa.prompt import brief, close_windows, reader_for
from fovea.qa.replies import Part, combine, labelled
from fovea.qa.retrieval import Retrieval
from fovea.qa.summary import pages_read
from fovea.serving.engine import Engine
from fovea.settings import Settings

_SMALLEST_BUDGET = 64


@dataclass(slots=True)
class Job:
    """One question in flight."""

    readings: Sequence[Retrieval]
    retrieval_s: float
    history: History = field(default_factory=History)
    parts: list[Part] = field(default_factory=list)
    finished: list[Answer] = field(default_factory=list)  # of the leading parts
    first_token_s: float | None = None
    answer: Answer | None = None

    @property
    def text(self) -> str:
        """The answer so far; it only ever grows."""
        if len(self.parts) == 1 and not self.finished and not self.readings[0].label:
            return self.parts[0].shown()
        return labelled(self.readings, self.finished)


def run(
    engine: Engine, jobs: Sequence[Job], settings: Settings, progress: OnProgress
) -> Iterator[None]:
    """Advance the jobs until each has its answer, yielding after every step."""
    readings = [reading for job in jobs for reading in job.readings]
    documents = list(dict.fromkeys(d for reading in readings for d in reading.documents))
    remembers = settings.mode == "fovea" and isinstance(engine.model, LanguageModel)
    for document in documents:
        engine.windows(document, settings)  # Like loading, tokenising is done once and not timed.
    if remembers and settings.background:
        engine.condense_if_quick(documents, settings, progress)
    started = time.perf_counter()
    if remembers:
        yield from _read_misses(engine, readings, settings, progress)
    # A pass runs with the reader or without it, so summaries decode apart from questions.
    for reader in dict.fromkeys(reader_for(engine, job.readings[0], settings) for job in jobs):
        group = [job for job in jobs if reader_for(engine, job.readings[0], settings) is reader]
        yield from _within_memory(engine, group, settings, started, ())


def _within_memory(
    engine: Engine, jobs: Sequence[Job], settings: Settings, started: float, notes: tuple[str, ...]
) -> Iterator[None]:
    """Decode the jobs. When memory runs out, halve the batch, and then a lone job's budget."""
    with out_of_memory() as ran_out:
        yield from _decode(engine, jobs, settings, started, notes)
    if not ran_out:
        return
    jobs = [job for job in jobs if job.answer is None]
    shown = any(job.text for job in jobs)
    used = max((part.briefing.memory().slots for job in jobs for part in job.parts), default=0)
    for job in jobs:
        job.parts, job.finished = [], []
    if len(jobs) > 1:
        note = "Memory ran out, so fewer questions were decoded together."
        for half in (jobs[: len(jobs) // 2], jobs[len(jobs) // 2 :]):
            yield from _within_memory(engine, half, settings, started, (note,))
    elif settings.mode == "fovea" and used >= 2 * _SMALLEST_BUDGET and not shown:
        smaller = replace(settings, budget=used // 2)
        note = f"Memory ran out, so the budget was lowered to {smaller.budget:,} slots."
        yield from _within_memory(engine, jobs, smaller, started, (note,))
    else:
        raise ModelError(
            f"{engine.model.name} ran out of memory while answering. "
            "Close other programs, lower --budget or --beams, or choose a smaller model."
        )


def _decode(
    engine: Engine, jobs: Sequence[Job], settings: Settings, started: float, notes: tuple[str, ...]
) -> Iterator[None]:
    work = [(job, reading) for job in jobs for reading in job.readings]
    with engine.turnstile.question():
        briefings = [brief(engine, reading, settings, job.history) for job, reading in work]
    reader = reader_for(engine, work[0][1], settings)
    decoder = Decoder(engine.model, [briefing.prompt for briefing in briefings], settings, reader)
    for (job, reading), briefing, search in zip(work, briefings, decoder.searches, strict=True):
        job.parts.append(Part(reading, replace(briefing, notes=notes + briefing.notes), search))
    while not decoder.done:
        with engine.turnstile.question():
            decoder.step()
        for job in jobs:
            if job.answer is None:
                _collect(engine, job, started - job.retrieval_s)
        yield


def _read_misses(
    engine: Engine, readings: Sequence[Retrieval], settings: Settings, progress: OnProgress
) -> Iterator[None]:
    """Fill the fine cache a window per step, so that cancelling never waits for several."""
    misses: dict[tuple[DocumentMemory, int], None] = {}
    for reading in readings:
        memories = {d.name: engine.memory(d, settings) for d in reading.documents}
        room = settings.budget or engine.model.positions
        for (name, index), ratio in close_windows(reading, settings).items():
            room -= slots(len(memories[name].windows[index].tokens), ratio)
            if room >= 0 and not memories[name].has(index, ratio):
                misses[memories[name], index] = None
    for done, (memory, index) in enumerate(misses, start=1):
        # If there is too little memory, assembling the prompt will find that too, and say so.
        with engine.turnstile.question(), out_of_memory():
            memory.condense([index], settings, must_keep=False)
        progress(Progress("Reading passages", done, len(misses)))
        yield


def _collect(engine: Engine, job: Job, started: float) -> None:
    first = job.parts[0].search
    if job.first_token_s is None and (first.completions or any(first.running)):
        job.first_token_s = time.perf_counter() - started
    for part in job.parts[len(job.finished) :]:
        if not part.search.completions:
            return
        job.finished.append(part.answer(engine.store))
    answer = combine(job.readings, job.finished)
    summarised = [reading for reading in job.readings if reading.section is not None]
    job.answer = replace(
        answer,
        notes=(*answer.notes, *pages_read(engine.store, summarised)),
        timing=Timing(
            job.first_token_s or 0, time.perf_counter() - started, answer.timing.new_tokens
        ),
    )

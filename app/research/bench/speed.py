"""Fovea and its peers on the same model, questions and threads, by document length."""

import shutil
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from fovea.answers import Timing
from fovea.errors import ModelError
from fovea.ingest.records import Document
from fovea.library import Library
from fovea.models.runtime.model import LanguageModel, prefix_tokens
from fovea.qa.history import History
from fovea.qa.prompt import assemble_text
from fovea.qa.retrieval import retrieve
from fovea.research.bench import peers
from fovea.research.bench.material import FREE_TEXT, ONE_LOOK, QUESTIONS, agreement
from fovea.research.bench.processes import Worker
from fovea.research.evaluation.workspace import add_text
from fovea.serving.engine import Engine
from fovea.settings import Settings

OURS, COLD, OUR_RAG = "fovea", "fovea, fine cache cold", "fovea --mode rag"
TORCH_RAG, TORCH_FULL, LLAMA_RAG = "transformers, RAG", "transformers, full", "llama.cpp, RAG"
FREE, TORCH_CACHED = "fovea, copying nothing", "transformers, prefix caching"
_PREFILLED = 4  # windows


@dataclass(slots=True)
class Race:
    """What was measured on one document."""

    tokens: int
    condensing_s: float
    disk_bytes: dict[str, int]  # by tier
    timings: dict[str, list[Timing]]  # by system
    prompts: dict[str, list[list[int]]] = field(default_factory=dict)  # for peers, by mode


@dataclass(slots=True)
class Results:
    model: str
    precision: str
    races: list[Race]
    work: peers.Work
    prefilled: int  # document tokens in the windows that transformers reads
    prefill_s: float = 0.0
    peak_bytes: dict[str, int] = field(default_factory=dict)


def measure(settings: Settings, lengths: Sequence[int], rounds: int, gguf: Path | None) -> Results:
    """Each program runs in a process of its own. Reading a full document is timed once."""
    with Worker() as worker:
        results = worker.run(_run_ours, settings, lengths, rounds)
    results.peak_bytes["fovea"] = worker.peak
    races, work = results.races, results.work
    rag = [(race, prompt) for race in races for prompt in race.prompts["rag"]]

    def record(system: str, jobs: list[tuple[Race, list[int]]], timings: Iterable[Timing]) -> None:
        for (race, _), timing in zip(jobs, timings, strict=True):
            race.timings.setdefault(system, []).append(timing)
        results.peak_bytes[system] = worker.peak

    work = replace(work, prompts=[prompt for _, prompt in rag])
    with Worker() as worker:
        timings, results.prefill_s = worker.run(peers.with_transformers, work)
        record(TORCH_RAG, rag, timings)
        for race in races:
            if full := race.prompts["full"]:
                first, *later = worker.run(peers.with_prefix_caching, replace(work, prompts=full))
                race.timings |= {TORCH_FULL: [first], TORCH_CACHED: later}
                results.peak_bytes[TORCH_FULL] = worker.peak
    if gguf:
        with Worker() as worker:
            record(LLAMA_RAG, rag, worker.run(peers.with_llama_cpp, work, gguf))
    return results


def _run_ours(settings: Settings, lengths: Sequence[int], rounds: int) -> Results:
    with tempfile.TemporaryDirectory() as folder, Library(folder, **asdict(settings)) as library:
        engine = library._pipeline.models.engine
        if not isinstance(model := engine.model, LanguageModel):
            raise ModelError(f"{model.name} has no memory to measure. Use --model small.")
        library.ask(QUESTIONS[0], add_text(library, "warm-up", agreement(200)), max_tokens=2)
        # The peers take the questions in turn, so that a few rounds at each length cover them all.
        turns = (QUESTIONS * len(lengths) * rounds)[: len(lengths) * rounds]
        races = [
            _race(library, engine, length, turns[number :: len(lengths)])
            for number, length in enumerate(lengths)
        ]
        windows = engine.windows(library.document(f"{lengths[-1]}.txt"), settings)[
            1 : 1 + _PREFILLED
        ]
    prompts = [[*prefix_tokens(model.chat), *w.lead_in, *w.tokens] for w in windows]
    work = peers.Work(model.name, settings, model.chat.end_tokens, (), prompts)
    return Results(model.name, model.precision, races, work, sum(len(w.tokens) for w in windows))


def _race(library: Library, engine: Engine, length: int, asked: Sequence[str]) -> Race:
    document = add_text(library, f"{length}.txt", agreement(length))
    started = time.perf_counter()
    library.condense(document)
    condensing_s, folder = time.perf_counter() - started, engine.store.folder_of(document)
    disk = {t: sum(f.stat().st_size for f in folder.rglob(f"{t}/*")) for t in ("coarse", "fine")}
    for question in QUESTIONS:  # Warm means resident, and on a card recorded.
        tokens = library.ask(question, document, max_tokens=1, **ONE_LOOK).memory.document_tokens
    timings = {
        OURS: [library.ask(question, document).timing for question in QUESTIONS],
        FREE: [library.ask(question, document, **FREE_TEXT).timing for question in asked],
        OUR_RAG: [library.ask(question, document, mode="rag").timing for question in asked],
    }
    for fine in folder.rglob("fine"):
        shutil.rmtree(fine)
    engine.forget()
    timings[COLD] = [library.ask(asked[0], document).timing]
    race = Race(tokens, condensing_s, disk, timings)
    for mode, questions in (("rag", asked), ("full", [QUESTIONS[-1], *asked])):
        as_text = library.settings.override(mode=mode)
        race.prompts[mode] = _prompts(engine, document, questions, as_text)
    return race


def _prompts(
    engine: Engine, document: Document, questions: Sequence[str], settings: Settings
) -> list[list[int]]:
    """What a baseline mode reads; nothing if the model has no room for it."""
    readings = [retrieve(engine.store, each, [document], settings) for each in questions]
    try:
        prompts = [
            assemble_text(engine, reading, History(), settings).prompt for reading in readings
        ]
    except ModelError:
        return []
    return [prefix_tokens(engine.model.chat) + prompt.tokens for prompt in prompts]

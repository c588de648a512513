"""The order of work for a question: passages at once, and only then the model."""

from __future__ import annotations

import threading
import time
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from fovea.answers import Answer, Event, Retrieved
from fovea.ingest.records import Document
from fovea.ingest.store.store import Store
from fovea.progress import OnProgress
from fovea.qa.history import History
from fovea.qa.retrieval import MAX_DOCUMENTS, Retrieval, asks_of_each, narrowed, retrieve
from fovea.qa.summary import asks_for_overview, sections
from fovea.settings import Settings

if TYPE_CHECKING:
    from fovea.serving.engine import Engine


@dataclass(frozen=True, slots=True)
class Request:
    """A checked question about stored documents."""

    question: str
    documents: Sequence[Document]
    pinned: Sequence[tuple[str, int]] = ()


class Asker:
    """Loads torch and the model on first need, and keeps them."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._engine: Engine | None = None
        self._loading = threading.Lock()

    @property
    def engine(self) -> Engine:
        with self._loading:
            if self._engine is None:
                from fovea.serving.engine import Engine

                self._engine = Engine(self._store, self._settings)
            return self._engine

    def forget(self) -> None:
        if self._engine:
            self._engine.forget()

    def unload(self) -> None:
        self._engine = None

    def stream(
        self,
        request: Request,
        settings: Settings,
        progress: OnProgress,
        history: History | None = None,
    ) -> Generator[Event]:
        readings, seconds = self._retrieve(request, settings)
        yield Retrieved(tuple(passage for reading in readings for passage in reading.retrieved))
        engine = self.engine
        from fovea.qa.answering import Job, run

        job = Job(readings, seconds, history or History())
        shown = 0
        for _ in run(engine, [job], settings, progress):
            text = job.text
            # Even when empty, so that a listener can stop after any step.
            yield text[shown:]
            shown = max(shown, len(text))
        assert job.answer
        yield job.answer

    def ask_many(
        self, requests: Sequence[Request], settings: Settings, progress: OnProgress
    ) -> list[Answer]:
        retrieved = [self._retrieve(request, settings) for request in requests]
        engine = self.engine
        from fovea.qa.answering import Job, run

        jobs = [Job(readings, seconds) for readings, seconds in retrieved]
        for _ in run(engine, jobs, settings, progress):
            pass
        return [job.answer for job in jobs if job.answer]

    def _retrieve(self, request: Request, settings: Settings) -> tuple[list[Retrieval], float]:
        store, question, documents = self._store, request.question, request.documents
        separately = False
        if settings.mode == "fovea" and not request.pinned:
            question, documents = narrowed(question, documents)
            several_named = question != request.question and 1 < len(documents) <= MAX_DOCUMENTS
            separately = several_named or asks_of_each(question, documents)
        scorer = self.engine.reranker.scores if settings.rerank and settings.mode != "rag" else None
        started = time.perf_counter()
        if settings.mode == "fovea" and asks_for_overview(question):
            readings = sections(store, documents, settings)
        elif separately:
            readings = [
                replace(retrieve(store, question, [each], settings, (), scorer), label=each.name)
                for each in documents
            ]
        else:
            readings = [retrieve(store, question, documents, settings, request.pinned, scorer)]
        return readings, time.perf_counter() - started

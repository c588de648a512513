"""A question's whole path: route, retrieve, plan, assemble, generate, ground.

Every way of asking comes through `Pipeline.stream`. It gives the passages before it needs the
language model, and then yields after each step, so that a caller can stop it or interleave it.
"""

import time
from collections.abc import Generator, Iterator
from dataclasses import replace

from fovea.answers import Answer, Event, Retrieved, Route
from fovea.errors import OutOfMemoryError
from fovea.ingest.store.store import Store
from fovea.progress import OnProgress
from fovea.qa import confidence
from fovea.qa.abstain import hedges
from fovea.qa.evidence import Evidence
from fovea.qa.figures import read_figure
from fovea.qa.generation import Reply, generate, generate_remotely
from fovea.qa.grounding import ground, settled
from fovea.qa.history import History
from fovea.qa.parts import combine, interleave, labelled
from fovea.qa.plan import Plan, plan
from fovea.qa.prompt import assemble, assemble_text, passage_texts, room_for, scope_of
from fovea.qa.retrieval import Retrieval, embed, retrieve
from fovea.qa.routing import Request, route
from fovea.qa.summary import sections
from fovea.qa.unread import unread_parts
from fovea.serving.models import Models
from fovea.settings import Settings

_SMALLEST_BUDGET = 64  # slots
_EMBEDDED_PER_SECOND = 6  # windows, on a slow CPU


class Pipeline:
    def __init__(self, store: Store, models: Models) -> None:
        self.store, self.models = store, models

    def stream(
        self, request: Request, settings: Settings, progress: OnProgress
    ) -> Generator[Event]:
        """The passages, then the text in pieces (empty if a step adds none), then the answer."""
        decision, request = route(request, settings)
        if decision.kind != "summary":
            quick = settings.wait * _EMBEDDED_PER_SECOND
            for step in embed(self.store, request.documents, self.models.ranker(settings), quick):
                progress(step)
        started = time.perf_counter()
        retrievals = self.retrieve(decision, request, settings)
        retrieval_s = time.perf_counter() - started
        yield Retrieved(tuple(passage for each in retrievals for passage in each.retrieved))

        from_figure = read_figure(self.store, self.models, retrievals, settings)
        if isinstance(from_figure, Answer):  # Otherwise it is notes on figures left unread.
            yield from (from_figure.text, from_figure)
            return

        documents = {document: None for each in retrievals for document in each.documents}
        self.models.prepare(list(documents), settings, progress, whole=decision.kind != "summary")
        started = time.perf_counter() - retrieval_s
        parts = [self._answer(each, request.history, settings, progress) for each in retrievals]
        states: list[str | Answer] = [""] * len(parts)
        shown = ""
        for index, state in interleave(parts):
            states[index] = state
            text = labelled(retrievals, states)
            yield text[len(shown) :]
            shown = text
        answer = combine(self.store, retrievals, states, started)
        notes = from_figure + answer.notes + unread_parts(answer, documents)
        notes += self.models.notes * settings.rerank
        yield replace(answer, route=decision, model=self.models.name, notes=notes)

    def retrieve(self, decision: Route, request: Request, settings: Settings) -> list[Retrieval]:
        """One retrieval for each part that the answer will have."""
        store, question, documents = self.store, request.question, request.documents
        if decision.kind == "summary":
            return sections(store, documents, settings)
        ranker = self.models.ranker(settings)
        if decision.kind == "each_document":
            return [
                replace(retrieve(store, question, [each], settings, (), ranker), label=each.name)
                for each in documents
            ]
        return [retrieve(store, question, documents, settings, request.pinned, ranker)]

    def plan(self, retrieval: Retrieval, history: History, settings: Settings) -> Plan:
        engine = self.models.engine
        condensed = engine.condensed(retrieval.documents, settings)
        room = room_for(engine, retrieval, history, settings)
        return plan(retrieval, scope_of(engine, retrieval, settings), condensed, room, settings)

    def _answer(
        self, retrieval: Retrieval, history: History, settings: Settings, progress: OnProgress
    ) -> Generator[str | Answer]:
        """One part's text as it grows, and then its answer. In doubt, it looks again."""
        answer, shown = yield from self._attempt(retrieval, history, settings, progress)
        doubts = answer.status != "answered" or hedges(answer.text)
        if doubts and not shown and _may_reread(retrieval, settings):
            again, _ = yield from self._attempt(retrieval, history, settings, progress, reread=True)
            answer = again if again.status == "answered" else answer
        if answer.status != "answered" and (wider := retrieval.widened(settings.second_look)):
            answer, _ = yield from self._attempt(wider, history, settings, progress)
        yield answer

    def _attempt(
        self,
        retrieval: Retrieval,
        history: History,
        settings: Settings,
        progress: OnProgress,
        *,
        reread: bool = False,
    ) -> Generator[str, None, tuple[Answer, str]]:
        """The answer, and what was shown of it: only text that it was sure to begin with."""
        evidence, shown = self._evidence(retrieval, settings), ""
        reading = replace(settings, mode="text") if reread else settings
        try:
            for reply in self._reply(retrieval, history, reading, progress):
                shown = max(shown, settled(reply, evidence, settings), key=len)
                yield shown
        except OutOfMemoryError:
            budget = (settings.budget or self.plan(retrieval, history, settings).slots) // 2
            if shown or settings.mode != "fovea" or budget < _SMALLEST_BUDGET:
                raise
            note = f"Memory ran out, so the budget was lowered to {budget:,} slots."
            noted = replace(retrieval, notes=(note, *retrieval.notes))
            frugal = replace(settings, budget=budget)
            return (yield from self._attempt(noted, history, frugal, progress))
        answer = ground(reply, shown, evidence, settings)
        return confidence.judged(answer, reply, evidence, self.models.name, settings), shown

    def _reply(
        self, retrieval: Retrieval, history: History, settings: Settings, progress: OnProgress
    ) -> Iterator[Reply]:
        """What the model has written after each step."""
        if settings.endpoint:
            texts = passage_texts(self.store, retrieval, settings)
            yield from generate_remotely(self.models.endpoint, retrieval, texts, history, settings)
            return
        engine = self.models.engine
        if retrieval.section is not None and engine.reader:  # So small a model would invent.
            yield Reply(finish="end", first_token_at=time.perf_counter())
            return
        if engine.remembers(settings) and retrieval.section is None:
            planned = self.plan(retrieval, history, settings)
            for step in engine.read(retrieval.documents, planned.close, settings):
                progress(step)
                yield Reply()
            prompt = assemble(engine, retrieval, planned, history, settings)
        else:
            prompt = assemble_text(engine, retrieval, history, settings)
        yield from generate(engine.scheduler, prompt, settings)

    def _evidence(self, retrieval: Retrieval, settings: Settings) -> Evidence:
        close = retrieval.sharp + settings.near_misses * (settings.mode == "fovea")
        seen = retrieval.passages[: close if retrieval.sharp and settings.mode != "full" else None]
        return Evidence(self.store, retrieval, seen, self.models.scorer(settings))


def _may_reread(retrieval: Retrieval, settings: Settings) -> bool:
    """Windows that were read apart leave a model readier to say that they lack the answer."""
    from_memory = settings.mode == "fovea" and not settings.endpoint and retrieval.section is None
    return settings.reread and from_memory and bool(retrieval.sharp)

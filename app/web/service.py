"""One library shared by many clients: who may ask now, and when a document may go."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from anyio import CapacityLimiter
from anyio.to_thread import run_sync

from fovea.answers import Answer, Event
from fovea.errors import UnknownDocumentError
from fovea.ingest.records import Document
from fovea.library import Library
from fovea.progress import OnProgress, Progress, ignore_progress
from fovea.web import model_menu
from fovea.web.background import Background
from fovea.web.failures import Refusal

MAX_QUESTIONS = 64  # against overload; the library's scheduler decides who runs
_PATIENCE_S = 120  # how long a removal waits for the answers that use its document

Start = Callable[[list[Document], OnProgress], Iterator[Event]]


class _Abandoned(Exception):
    """Nobody is waiting for this answer any more."""


@dataclass(eq=False, slots=True)
class _Question:
    documents: list[Document] | None = None  # None until they are looked up
    over: asyncio.Event = field(default_factory=asyncio.Event)

    def may_use(self, document: Document) -> bool:
        return self.documents is None or document in self.documents

    def check(self, progress: Progress) -> None:
        if self.over.is_set():
            raise _Abandoned


class Service:
    """Its coroutines all run on the server's event loop, and so need no locks."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.background = Background(library)
        self.leaving: set[str] = set()  # ids of documents that are about to be removed
        self.stopping = False
        self._questions: set[_Question] = set()
        self._threads = CapacityLimiter(MAX_QUESTIONS)  # so that waiting starves no other request

    @property
    def questions(self) -> int:
        return len(self._questions)

    def documents(self) -> list[Document]:
        return [each for each in self.library.documents() if each.id not in self.leaving]

    def find(self, reference: str) -> Document:
        [document] = self.scope([reference])
        return document

    def scope(self, references: Sequence[str]) -> list[Document]:
        """Documents by name or id, or all of them. A client's words are never taken as a path."""
        documents = self.documents()
        known = {each.name: each for each in documents} | {each.id: each for each in documents}
        for reference in references:
            if reference not in known:
                raise UnknownDocumentError(
                    f"The library has no document {reference!r}. Choose one that it lists."
                )
        if not documents:
            raise UnknownDocumentError("The library is empty. Add a file first.")
        return list(dict.fromkeys(known[reference] for reference in references)) or documents

    def add(
        self, path: Path, name: str, password: str | None, progress: OnProgress = ignore_progress
    ) -> Document:
        """Index a file now, and have it condensed later."""
        document = self.library.add(
            path, name=name, password=password or None, condense=False, progress=progress
        )
        self.background.notice(document)
        return document

    async def use(self, alias: str) -> None:
        """Switch to a recommended model, which is downloaded first if need be."""
        choice = await run_sync(model_menu.choose, alias, self.library.settings)
        if choice.name != self.background.model:
            await run_sync(self.background.use, choice.name)

    async def remove(self, document: Document) -> int:
        """New questions pass the document over at once; those under way may finish first."""
        self.leaving.add(document.id)
        try:
            users = [question for question in self._questions if question.may_use(document)]
            with suppress(TimeoutError):
                async with asyncio.timeout(_PATIENCE_S):
                    for question in users:
                        await question.over.wait()
            return await run_sync(self.library.remove, document)
        finally:
            self.leaving.discard(document.id)
            self.background.notice(document)

    async def answer(self, references: Sequence[str], start: Start) -> AsyncGenerator[Event]:
        """The passages, the text and the answer. Closing this frees the model."""
        if self.questions >= MAX_QUESTIONS:
            raise Refusal(429, "busy", "Too many questions are waiting. Try again in a moment.")
        self._questions.add(question := _Question())
        try:
            question.documents = await run_sync(self.scope, references)
            events = await run_sync(start, question.documents, question.check)
            while (event := await run_sync(next, events, None, limiter=self._threads)) is not None:
                yield event
                if self.stopping and not isinstance(event, Answer):
                    raise Refusal(503, "stopping", "The server is stopping. Ask again later.")
        finally:
            self._questions.remove(question)
            question.over.set()

"""Asking from the page."""

import threading
import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from typing import Any

from anyio.to_thread import run_sync
from cachetools import LRUCache

from fovea.answers import Answer, Event, Retrieved
from fovea.conversation import Conversation
from fovea.errors import UsageError
from fovea.ingest.records import Document
from fovea.progress import OnProgress
from fovea.web.failures import sentence
from fovea.web.service import Service
from fovea.web.session import Draft, SessionState

_REDRAW_S = 0.12
_SILENT_S = 1  # Gradio learns only at a yield that the page has closed.
_OPEN_CONVERSATIONS = 8  # Each holds its earlier turns as the model read them.


class Chat:
    def __init__(self, service: Service) -> None:
        self._service, self._library = service, service.library
        self._open: LRUCache[str, Conversation] = LRUCache(_OPEN_CONVERSATIONS)
        self._opening = threading.Lock()

    async def ask(
        self, session: SessionState, draft: Draft, options: dict[str, Any]
    ) -> AsyncGenerator[None]:
        """Fill in the draft until it is saved, yielding whenever it is worth redrawing."""
        conversation: Conversation

        def start(documents: list[Document], progress: OnProgress) -> Iterator[Event]:
            nonlocal conversation
            conversation = self._conversation(draft.conversation)
            whole = len(documents) == len(self._library.documents())
            conversation.set_documents(None if whole else documents)
            names = {document.name for document in documents}
            pinned = [pin for pin in draft.pinned if pin[0] in names]
            return conversation.stream(
                draft.question, documents=documents, pinned=pinned, progress=progress, **options
            )

        drawn = 0.0
        try:
            if draft.model:
                await self._service.use(draft.model)
                draft.model = None
            ticked = await run_sync(self._ticked, draft)
            async with aclosing(self._service.answer(ticked, start)) as events:
                async for event in events:
                    if isinstance(event, Answer):
                        self._keep(session, draft, conversation)
                    if draft.ending or isinstance(event, Answer):
                        return
                    if isinstance(event, Retrieved):
                        draft.passages = event.passages
                    else:
                        draft.text += event
                    if time.monotonic() - drawn > (_REDRAW_S if event else _SILENT_S):
                        drawn = time.monotonic()
                        yield
        except Exception as error:
            draft.ending, draft.failed = sentence(error), True
            if session.draft is not draft:
                session.tell(f"“{draft.question}” got no answer. {draft.ending}", failed=True)
        finally:
            session.writing.remove(draft)

    def _ticked(self, draft: Draft) -> list[str]:
        """Ids, or none for the whole library, which may change until the question starts."""
        ids = [document.id for document in self._service.documents()]
        ticked = [id for id in ids if id not in draft.unticked]
        if ids and not ticked:
            raise UsageError("No document is chosen. Tick at least one in the library.")
        return [] if ticked == ids else ticked

    def _conversation(self, id: str | None) -> Conversation:
        if id is None or all(saved.id != id for saved in self._library.conversations()):
            return self._library.chat()
        with self._opening:
            return self._open.get(id) or self._library.resume(id)

    def _keep(self, session: SessionState, draft: Draft, conversation: Conversation) -> None:
        assert conversation.id
        with self._opening:
            self._open[conversation.id] = conversation
        if session.draft is draft:
            session.conversation, session.draft, session.saved = conversation.id, None, draft

"""A chat about documents, saved in the library turn by turn."""

import re
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from fovea.answers import Answer, Documents, Event, final
from fovea.errors import UnknownDocumentError
from fovea.ingest.records import Document
from fovea.ingest.store.store import Store
from fovea.progress import OnProgress, ignore_progress
from fovea.qa.asker import Asker, Request
from fovea.qa.history import History
from fovea.qa.retrieval import leans_on_last
from fovea.qa.summary import asks_for_overview
from fovea.settings import Settings

_TITLE_LENGTH = 80
_MARKDOWN = re.compile(r"[\\`*_\[\]<>$|~&#]|^[-+=]|(?<=^\d)[.)]", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Turn:
    question: str
    answer: Answer


class Conversation:
    """Made by `Library.chat` and `Library.resume`. Each turn retrieves afresh."""

    def __init__(
        self,
        store: Store,
        asker: Asker,
        settings: Settings,
        select: Callable[[Documents], list[Document]],
        documents: Sequence[Document] = (),
        id: str | None = None,
    ) -> None:
        self.id = id  # None until the first answer is saved
        self._store, self._asker, self._settings = store, asker, settings
        self._select, self._documents = select, documents
        self._history = History()

    @property
    def turns(self) -> list[Turn]:
        saved = self._store.conversations.get(self.id).turns if self.id else ()
        return [Turn(turn.question, Answer.from_json(turn.answer)) for turn in saved]

    def ask(self, question: str, **options: Any) -> Answer:
        return final(self.stream(question, **options))

    def stream(
        self,
        question: str,
        *,
        documents: Documents = None,
        pinned: Sequence[tuple[str, int]] = (),
        progress: OnProgress = ignore_progress,
        **options: Any,
    ) -> Generator[Event]:
        """As `Library.stream`. A turn that is stopped before its end is not saved.

        `documents` are asked instead of the conversation's own, for this turn.
        """
        self._store.limits.check_question(question)
        settings = self._settings.override(**options)
        chat = self._store.conversations.get(self.id, brief=True) if self.id else None
        ids = chat.documents if chat else [document.id for document in self._documents]
        scope = self._select(documents) if documents else self._remaining(ids)
        saved = chat.turns if chat else ()
        self._history.exchanges = [
            (turn.question, turn.answer["answer"])
            for turn in saved
            if turn.answer["status"] == "answered"
        ]
        request = Request(in_full(question, [turn.question for turn in saved]), scope, pinned)
        for event in self._asker.stream(request, settings, progress, self._history):
            if isinstance(event, Answer):
                self._save(question, event, scope, settings)
            yield event

    def to_markdown(self) -> str:
        blocks = []
        for turn in self.turns:
            blocks += [f"## {_escaped(_one_line(turn.question))}", _escaped(turn.answer.text)]
            blocks += [
                f"> {_escaped(_one_line(citation.quote))}\n>\n> — {_escaped(citation.place)}"
                for citation in turn.answer.citations
            ]
        return "\n\n".join(blocks) + "\n"

    def delete(self) -> None:
        if self.id:
            self._store.conversations.delete(self.id)
        self.id = None

    def _remaining(self, ids: Sequence[str]) -> list[Document]:
        documents = [document for document in self._select(None) if not ids or document.id in ids]
        if not documents:
            raise UnknownDocumentError(
                "The documents of this conversation have been removed. Start a new one."
            )
        return documents

    def _save(
        self, question: str, answer: Answer, documents: Sequence[Document], settings: Settings
    ) -> None:
        title = _one_line(question)[:_TITLE_LENGTH]
        self.id = self.id or self._store.conversations.create(title, self._documents)
        # Removing a file that was mere background must not cost the user this answer.
        windows = answer.memory.windows
        used = {w.document for w in windows if w.ratio and w.ratio <= settings.near_ratio}
        used |= {citation.document for citation in answer.citations + answer.nearest}
        memory = replace(answer.memory, windows=tuple(w for w in windows if w.document in used))
        sources = [document for document in documents if document.name in used or not used]
        saved = replace(answer, memory=memory).to_json()
        self._store.conversations.append(self.id, question, saved, sources)


def in_full(question: str, earlier: Sequence[str]) -> str:
    """A follow-up, behind the last question that could stand alone."""
    if not earlier or asks_for_overview(question) or not leans_on_last(question):
        return question
    topic = next((asked for asked in reversed(earlier) if not leans_on_last(asked)), earlier[-1])
    return question if asks_for_overview(topic) else f"{topic} {question}"


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _escaped(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text)

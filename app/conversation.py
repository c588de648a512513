"""A chat about documents, saved in the library turn by turn."""

import re
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any

from fovea.answers import Answer, Documents, Event, final
from fovea.errors import UnknownDocumentError
from fovea.ingest.records import Document
from fovea.ingest.store.store import Store
from fovea.progress import OnProgress, ignore_progress
from fovea.qa.history import History
from fovea.qa.routing import Request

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
        stream: Callable[[Request, OnProgress, dict[str, Any]], Generator[Event]],
        select: Callable[[Documents], list[Document]],
        documents: Sequence[Document] = (),
        id: str | None = None,
    ) -> None:
        self.id = id  # None until the first answer is saved
        self._store, self._stream = store, stream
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
        chat = self._store.conversations.get(self.id, brief=True) if self.id else None
        ids = chat.documents if chat else [document.id for document in self._documents]
        scope = self._select(documents) if documents else self._remaining(ids)
        # What was said about other documents would be repeated, and cited to these.
        names = {document.name for document in scope}
        saved = [turn for turn in self.turns if _is_about(turn.answer, names)]
        while saved and saved[-1].question == question:  # It is asked again, for a fresh answer.
            saved.pop()
        self._history.exchanges = [
            (turn.answer.route.question or turn.question, turn.answer.text)
            for turn in saved
            if turn.answer.status == "answered"
        ]
        earlier = [turn.question for turn in saved]
        request = Request(question, scope, pinned, earlier, self._history)
        for event in self._stream(request, progress, options):
            if isinstance(event, Answer):
                self._save(question, event, scope)
            yield event

    def set_documents(self, documents: Documents = None) -> None:
        """Make these the conversation's own documents; by default, the whole library."""
        self._documents = self._select(documents) if documents else ()
        if self.id:
            self._store.conversations.set_documents(self.id, self._documents)

    def to_markdown(self) -> str:
        blocks = []
        for turn in self.turns:
            blocks += [f"## {_escaped(_one_line(turn.question))}", _escaped(turn.answer.text)]
            blocks += [
                f"> {_escaped(_one_line(citation.quote))}\n>\n> — {_escaped(citation.place)}"
                for citation in turn.answer.citations
            ]
            if turn.answer.certainty:
                blocks.append(f"Fovea is {turn.answer.certainty} of this answer.")
            blocks += [f"**Note:** {_escaped(_one_line(note))}" for note in turn.answer.warnings]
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

    def _save(self, question: str, answer: Answer, documents: Sequence[Document]) -> None:
        title = _one_line(question)[:_TITLE_LENGTH]
        self.id = self.id or self._store.conversations.create(title, self._documents)
        # Removing a file that was mere background must not cost the user this answer.
        sources = [document for document in documents if document.name in answer.sources]
        self._store.conversations.append(self.id, question, answer.to_json(), sources)


def _drawn_from(answer: Answer) -> set[str]:
    return {*answer.sources, *(each.document for each in answer.citations + answer.nearest)}


def _is_about(answer: Answer, documents: set[str]) -> bool:
    return answer.status != "removed" and _drawn_from(answer) <= documents


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _escaped(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text)

"""What asking takes and gives. Plain data, which `to_json` turns into the CLI's output."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal

from fovea.ingest.records import Document, Passage
from fovea.notebook import as_html

DocumentRef = Document | str | os.PathLike[str]  # a document, its name or id, or a file to add
Documents = Sequence[DocumentRef] | DocumentRef | None  # none means the whole library
Status = Literal["answered", "not_found", "removed"]
Certainty = Literal["confident", "fairly sure", "unsure"]
UNSURE_BELOW, _CONFIDENT_FROM = 0.5, 0.8
SUMMARY = "Summarise"  # the question that asks for one


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    documents: Documents = None
    pinned: Sequence[tuple[str, int]] = ()  # document names and window indices to keep sharp
    instructions: str = ""  # for the model, beside those of the settings
    history: Sequence[tuple[str, str]] = ()  # earlier questions and their answers


@dataclass(frozen=True, slots=True)
class Retrieved:
    """The first event of a streamed answer: the passages that the model is about to read."""

    passages: tuple[Passage, ...]


@dataclass(frozen=True, slots=True)
class Citation:
    """`quote` is the stored text from `start` to `end`."""

    document: str
    page: int
    page_label: str
    quote: str
    start: int
    end: int

    @property
    def place(self) -> str:
        """Such as "lease.pdf, p. iv (PDF page 4)"."""
        physical = "" if self.page_label == str(self.page) else f" (PDF page {self.page})"
        return f"{self.document}, p. {self.page_label}{physical}"


@dataclass(frozen=True, slots=True)
class WindowUse:
    document: str
    index: int
    score: float  # 0 unless it is among the best matches
    ratio: int | None  # None if left out


@dataclass(frozen=True, slots=True)
class MemoryUse:
    """How much of the documents the model saw, and how sharply."""

    document_tokens: int = 0
    slots: int = 0
    windows: tuple[WindowUse, ...] = ()


@dataclass(frozen=True, slots=True)
class Timing:
    """Seconds from the start of retrieval, less any spent loading or condensing beforehand."""

    first_token_s: float = 0.0
    total_s: float = 0.0
    new_tokens: int = 0


@dataclass(frozen=True, slots=True)
class Alternative:
    """One of the n best answers of a beam search."""

    text: str
    score: float


@dataclass(frozen=True, slots=True)
class TokenLogprob:
    token: str
    logprob: float


@dataclass(frozen=True, slots=True)
class Route:
    """How a question was understood."""

    kind: Literal["question", "follow_up", "each_document", "summary", "figure"] = "question"
    question: str = ""  # as it was searched for and put to the model


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    status: Status  # "removed" only in a saved conversation whose document has gone
    citations: tuple[Citation, ...] = ()
    nearest: tuple[Citation, ...] = ()  # when not found: the closest sentences, which prove nothing
    memory: MemoryUse = MemoryUse()
    timing: Timing = Timing()
    finish_reason: Literal["end", "stop", "length"] = "end"
    notes: tuple[str, ...] = ()  # sentences for the user, such as how much is condensed
    alternatives: tuple[Alternative, ...] = ()
    logprobs: tuple[TokenLogprob, ...] = ()
    confidence: float | None = None  # the chance that it is right; None if not calibrated
    route: Route = Route()
    sources: tuple[str, ...] = ()  # the documents that it quotes or was drawn from
    model: str = ""  # the name of the one that wrote it

    @property
    def certainty(self) -> Certainty | None:
        """The confidence in a word."""
        if self.confidence is None or self.status != "answered":
            return None
        if self.confidence < UNSURE_BELOW:
            return "unsure"
        return "confident" if self.confidence >= _CONFIDENT_FROM else "fairly sure"

    @property
    def warnings(self) -> tuple[str, ...]:
        """The notes, and that the answer was cut short if it was."""
        return ("The answer reached its length limit.",) * (
            self.finish_reason == "length"
        ) + self.notes

    def _repr_html_(self) -> str:
        return as_html(self)

    def to_json(self) -> dict[str, Any]:
        data = asdict(self, dict_factory=_with_lists)
        return {"answer": data.pop("text"), **data}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Answer":
        memory = data.get("memory", {})
        return cls(
            text=data["answer"],
            status=data["status"],
            citations=_records(Citation, data.get("citations", ())),
            nearest=_records(Citation, data.get("nearest", ())),
            memory=MemoryUse(
                **memory | {"windows": _records(WindowUse, memory.get("windows", ()))}
            ),
            timing=Timing(**data.get("timing", {})),
            finish_reason=data.get("finish_reason", "end"),
            notes=tuple(data.get("notes", ())),
            alternatives=_records(Alternative, data.get("alternatives", ())),
            logprobs=_records(TokenLogprob, data.get("logprobs", ())),
            confidence=data.get("confidence"),
            route=Route(**data.get("route", {})),
            sources=tuple(data.get("sources", ())),
            model=data.get("model", ""),
        )


Event = Retrieved | str | Answer  # in that order; the strings join to the answer's text


def listed(documents: Documents) -> list[DocumentRef]:
    if isinstance(documents, Document | str | os.PathLike):
        return [documents]
    return list(documents or ())


def final(events: Iterable[Event]) -> Answer:
    *_, answer = events
    assert isinstance(answer, Answer)
    return answer


def _with_lists(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: list(value) if isinstance(value, tuple) else value for name, value in pairs}


def _records(kind: Any, rows: Sequence[Mapping[str, Any]]) -> tuple[Any, ...]:
    names = [field.name for field in fields(kind)]
    return tuple(kind(*(row[name] for name in names)) for row in rows)

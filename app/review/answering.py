"""From cells to the entries that fill them, on this machine or on a cluster."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

from fovea.answers import UNSURE_BELOW, Answer, Question
from fovea.cluster import answer_on
from fovea.cluster.work import Asked, Reply, Work, chosen_options, replies_to
from fovea.errors import UnknownDocumentError, UsageError
from fovea.ingest.records import Document
from fovea.progress import OnProgress, ignore_progress
from fovea.review import BATCH_SIZE
from fovea.review.entries import Entry, Outcome, pack
from fovea.review.estimate import Load, Stopwatch, forecast
from fovea.review.host import Host
from fovea.review.plan import Cell, digest
from fovea.review.scopes import Warn, ignore_warning
from fovea.review.values import read_value
from fovea.review.values.types import TEXT, Context, Value
from fovea.wording import UNQUOTED

Groups = Mapping[tuple[Document, ...], Sequence[Asked]]

_AHEAD = 2  # questions that are timed; the first also pays for warming up
_WORTH_TELLING_S = 60


@dataclass(kw_only=True)
class Answerer:
    library: Host
    options: Mapping[str, Any] = field(default_factory=dict)
    batch_size: int = BATCH_SIZE
    condense: bool = True
    scheduler: str | None = None
    progress: OnProgress = ignore_progress
    warn: Warn = ignore_warning

    def __post_init__(self) -> None:
        if not isinstance(self.batch_size, int) or self.batch_size < 1:
            raise UsageError(f"batch_size must be at least 1, not {self.batch_size!r}.")
        self.settings = self.library.settings.override(**self.options)
        workers_choose_model = self.scheduler is not None and not self.settings.model
        self.chosen = chosen_options(self.library, self.options)
        settings = self.settings.fingerprint(), sorted(self.chosen)
        self._recipe = digest(version("fovea"), settings, self.condense, workers_choose_model)

    def recipe(self, cell: Cell) -> str:
        """Changes with whatever could change the cell's answer, and needs no model."""
        read = [(each.id, each.characters, each.windows) for each in cell.scope.documents]
        return digest(self._recipe, read)

    def fill(self, cells: Sequence[Cell]) -> Generator[Entry]:
        """In the order that they finish. Closing this cancels the rest."""
        by_key = {cell.key: cell for cell in cells}
        # A document's questions go together, so that the windows which they share are read once.
        groups: dict[tuple[Document, ...], list[Asked]] = {}
        for cell in cells:
            documents, row = cell.scope.documents, cell.row
            question = Question(row.question, documents, instructions=row.type.instruction)
            groups.setdefault(documents, []).append((cell.key, question))
        with closing(self._replies(groups)) as replies:
            for key, reply in replies:
                yield self._entry(by_key[key], reply)

    def _replies(self, groups: Groups) -> Generator[tuple[str, Reply]]:
        settings = self.settings
        if self.scheduler is not None:
            condense = self.condense and settings.mode == "fovea" and settings.background
            work = Work(groups, self.batch_size, condense, {**self.options, "wait": 0})
            return answer_on(self.scheduler, self.library, work, self.progress)
        return self._local_replies(groups)

    def _local_replies(self, groups: Groups) -> Generator[tuple[str, Reply]]:
        """The first questions go singly, so that the time of the rest can be told."""
        self.library.load()  # A model that fails must fail the review, not each of its cells.
        # The whole review waits for condensing no longer than a single question would.
        options = {**self.options, "wait": self.settings.wait / len(groups) if self.condense else 0}
        loads = {documents: self._load(documents, len(many)) for documents, many in groups.items()}
        least_read = groups[max(loads, key=lambda documents: loads[documents].unread)]
        asked = {key: (key, each) for many in (least_read, *groups.values()) for key, each in many}
        stopwatch = Stopwatch(self.progress, self.settings.near_ratio)
        for first in list(asked)[:_AHEAD]:
            stopwatch.start()
            [(key, reply)] = replies_to(
                self.library, [asked.pop(first)], 1, options, stopwatch.step
            )
            if isinstance(reply, Answer):
                stopwatch.stop(reply)
            yield key, reply
        if asked and (seconds := stopwatch.seconds_for(loads.values())) >= _WORTH_TELLING_S:
            self.warn(forecast(len(asked) + _AHEAD, seconds))
        rest = [each for many in groups.values() for each in many if each[0] in asked]
        yield from replies_to(self.library, rest, self.batch_size, options, self.progress)

    def _load(self, documents: Sequence[Document], questions: int) -> Load:
        windows = sum(document.windows for document in documents)
        return Load(questions, windows, windows - sum(map(self.library.condensed, documents)))

    def _entry(self, cell: Cell, reply: Reply) -> Entry:
        origin: dict[str, Any] = {"documents": cell.scope.ids, "recipe": self.recipe(cell)}
        if isinstance(reply, str):
            return Entry(cell, Outcome(status="error", text=reply, **origin))
        answered = reply.status == "answered"
        context = Context(cell.row.question, lambda: self._text(cell.scope.behind(reply)))
        value = read_value(reply.text, cell.row.type, context) if answered else None
        outcome = Outcome(
            status="answered" if answered else "not_found",
            text=reply.text,
            value=value,
            doubt=_doubt(cell, reply, value),
            **origin,
        )
        return Entry(cell, outcome, packed=pack(reply))

    def _text(self, documents: Sequence[Document]) -> str:
        try:
            return "\n".join(map(self.library.text, documents))
        except UnknownDocumentError:  # It has just been removed, and its cell goes with it.
            return ""


def _doubt(cell: Cell, answer: Answer, value: Value | None) -> str | None:
    if answer.confidence is not None and answer.confidence < UNSURE_BELOW:
        return "The model is unsure."
    if answer.status != "answered":
        return None
    if not answer.citations:
        return UNQUOTED
    if value is None and cell.row.type != TEXT:
        return f"The answer does not give one clear value ({cell.row.type.name})."
    return "The answer was cut short." if answer.finish_reason == "length" else None

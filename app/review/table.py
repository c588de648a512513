"""A review's rows, as the exports read them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, overload

from fovea.answers import Answer
from fovea.review.journal import Journal
from fovea.review.plan import Cell
from fovea.review.scopes import Scope

STATUSES = ("answered", "not_found", "error")


@dataclass(frozen=True, slots=True)
class ReviewRow:
    """One question's outcome: an answer, or else an error."""

    id: str | int
    document: str | None  # of several asked together, the one that is quoted first
    question: str
    answer: Answer | None
    error: str | None = None

    @property
    def status(self) -> Literal["answered", "not_found", "error"]:
        if self.answer is None:
            return "error"
        return "answered" if self.answer.status == "answered" else "not_found"

    def to_json(self) -> dict[str, Any]:
        """Every row has every field, so that the rows load as a table."""
        asked = {"id": self.id, "document": self.document, "question": self.question}
        answer = self.answer or Answer("", "not_found")
        return asked | answer.to_json() | {"status": self.status, "error": self.error}


class Table(Sequence[ReviewRow]):
    """The rows of a review, in the order of its questions. Each is read from disk on demand."""

    def __init__(self, cells: Sequence[Cell], journal: Journal, errors: Mapping[str, str]) -> None:
        statuses = journal.statuses() | dict.fromkeys(errors, "error")
        self._journal, self._errors = journal, errors
        self._cells = [cell for cell in cells if cell.key in statuses]
        self._unfinished = len(cells) - len(self._cells)
        counted = Counter(statuses[cell.key] for cell in self._cells)
        self.counts = {status: counted[status] for status in STATUSES}

    def __len__(self) -> int:
        return len(self._cells)

    @overload
    def __getitem__(self, index: int) -> ReviewRow: ...
    @overload
    def __getitem__(self, index: slice) -> list[ReviewRow]: ...
    def __getitem__(self, index: int | slice) -> ReviewRow | list[ReviewRow]:
        if isinstance(index, slice):
            return [self._row(cell) for cell in self._cells[index]]
        return self._row(self._cells[index])

    def __repr__(self) -> str:
        return f"<Review: {self.summary}>"

    @property
    def ok(self) -> bool:
        """Whether every file was read and every question was asked."""
        return not self._errors and not any(cell.scope.errors for cell in self._cells)

    @property
    def summary(self) -> str:
        """Such as "200 rows: 150 answered, 40 not found, 10 failed"."""
        of = f" of {len(self) + self._unfinished:,}" if self._unfinished else ""
        rows = "row" if len(self) == 1 and not of else "rows"
        counts = "{answered:,} answered, {not_found:,} not found, {error:,} failed"
        return f"{len(self):,}{of} {rows}: {counts.format(**self.counts)}"

    def by_document(self) -> dict[str, list[int]]:
        """The indices of the rows that are about each file, or each set asked together."""
        indices: dict[str, list[int]] = {}
        for index, cell in enumerate(self._cells):
            indices.setdefault(cell.scope.name, []).append(index)
        return indices

    def questions(self) -> list[str]:
        """The question of each row."""
        return [cell.question for cell in self._cells]

    def _row(self, cell: Cell) -> ReviewRow:
        scope = cell.scope
        name = scope.name if scope.is_one_file else None
        if cell.key in self._errors:
            return ReviewRow(cell.id, name, cell.question, None, self._errors[cell.key])
        answer = _as_seen_in(scope, self._journal.answer(cell.key))
        quoted = answer.citations[0].document if answer.citations else None
        return ReviewRow(cell.id, name or quoted, cell.question, answer)


def _as_seen_in(scope: Scope, answer: Answer) -> Answer:
    """With a word on what went unread, and under the name of the file that was asked about."""
    if not scope.is_one_file:
        return replace(answer, notes=(*answer.notes, *(f"Left out: {e}" for e in scope.errors)))
    return replace(
        answer,
        citations=tuple(replace(each, document=scope.name) for each in answer.citations),
        nearest=tuple(replace(each, document=scope.name) for each in answer.nearest),
        notes=(*answer.notes, *scope.documents[0].warnings),
    )

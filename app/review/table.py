"""A review's rows, as programs and the exports read them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, overload

from fovea import wording
from fovea.answers import Answer
from fovea.review.entries import Check, Entry, Status
from fovea.review.scopes import Scope
from fovea.review.values.types import Plain

_LABELS = {"answered": "answered", "not_found": "not found", "error": "failed"}


@dataclass(frozen=True, slots=True)
class ReviewRow:
    """One cell: the model's answer or an error, the value that stands, and a person's check."""

    id: str | int
    document: str | None  # of several asked together, the one that is quoted first
    question: str
    answer: Answer | None
    error: str | None = None
    type: str = "text"
    value: Plain | None = None  # a person's if they have checked it, or else the model's
    unit: str | None = None
    model_value: Plain | None = None
    doubt: str | None = None  # why a person should look at it
    check: Check | None = None
    cell: str = ""  # its key within the review

    @property
    def status(self) -> Status:
        """The model's. Only a saved review has rows that are "pending"."""
        if self.answer is None:
            return "pending" if self.error is None else "error"
        return "answered" if self.answer.status == "answered" else "not_found"

    @property
    def value_by(self) -> Literal["person", "model"] | None:
        return "person" if self.check and self.check.verdict else "model" if self.answer else None

    @property
    def warnings(self) -> list[str]:
        """What a reader should know before relying on the answer."""
        return wording.warnings(self.answer) if self.answer else []

    def to_json(self) -> dict[str, Any]:
        """Every row has every field, so that the rows load as a table."""
        asked = {"id": self.id, "document": self.document, "question": self.question}
        own = (
            "status",
            "error",
            "type",
            "value",
            "unit",
            "value_by",
            "model_value",
            "doubt",
            "warnings",
            "cell",
        )
        check = self.check or Check()
        return {
            **asked,
            **(self.answer or Answer("", "not_found")).to_json(),
            **{name: getattr(self, name) for name in own},
            "check": check.verdict,
            "checked_answer": check.text if check.verdict else None,
            "checked_at": check.time or None,
            "reviewer_note": check.note or None,
        }


class Table(Sequence[ReviewRow]):
    """Rows in the order of the questions. `omitted` counts unfinished ones that it lacks."""

    def __init__(self, entries: Sequence[Entry], name: str | None = None, omitted: int = 0) -> None:
        self.entries, self.name, self._omitted = entries, name, omitted
        self.counts: dict[str, int] = dict.fromkeys(_LABELS, 0)
        self.counts |= Counter(entry.status for entry in entries).items()

    def __len__(self) -> int:
        return len(self.entries)

    @overload
    def __getitem__(self, index: int) -> ReviewRow: ...
    @overload
    def __getitem__(self, index: slice) -> list[ReviewRow]: ...
    def __getitem__(self, index: int | slice) -> ReviewRow | list[ReviewRow]:
        if isinstance(index, slice):
            return [row_of(entry) for entry in self.entries[index]]
        return row_of(self.entries[index])

    def __repr__(self) -> str:
        return f"<Review: {self.summary}>"

    @property
    def ok(self) -> bool:
        """Whether every file was read and every question was asked."""
        asked = not self.counts["error"] and "pending" not in self.counts
        return asked and not any(entry.cell.scope.errors for entry in self.entries)

    @property
    def checking(self) -> dict[str, int]:
        """How many cells a person should look at, and how many one has."""
        return {
            "doubtful": sum(bool(entry.doubt) for entry in self.entries),
            "checked": sum(bool(entry.verdict and not entry.doubt) for entry in self.entries),
        }

    @property
    def summary(self) -> str:
        """Such as "200 rows: 150 answered, 40 not found, 10 failed; 12 to check"."""
        total, done = len(self) + self._omitted, len(self) - self.counts.get("pending", 0)
        size = (
            f"{done:,} of {total:,} rows" if done < total else f"{total:,} row{'s' * (total != 1)}"
        )
        counts = ", ".join(f"{self.counts[status]:,} {label}" for status, label in _LABELS.items())
        checking = {"to check": self.checking["doubtful"], "checked": self.checking["checked"]}
        more = ", ".join(f"{number:,} {label}" for label, number in checking.items() if number)
        return f"{size}: {counts}; {more}" if more else f"{size}: {counts}"

    def by_document(self) -> dict[str, list[int]]:
        """The indices of the rows that are about each file, or each set asked together."""
        indices: dict[str, list[int]] = {}
        for index, entry in enumerate(self.entries):
            indices.setdefault(entry.cell.scope.name, []).append(index)
        return indices

    def questions(self) -> list[str]:
        """The question of each row."""
        return [entry.cell.row.question for entry in self.entries]


def row_of(entry: Entry) -> ReviewRow:
    asked, scope, outcome = entry.cell.row, entry.cell.scope, entry.outcome
    answer = (stored := entry.answer()) and _as_seen_in(scope, stored)
    quoted = answer.citations[0].document if answer and answer.citations else None
    value = entry.standing.value if entry.standing else None
    return ReviewRow(
        id=asked.id,
        document=scope.name if scope.is_one_file else quoted,
        question=asked.question,
        answer=answer,
        error=outcome.text if outcome and outcome.status == "error" else None,
        type=asked.type.name,
        value=value.plain if value else None,
        unit=value.unit if value else None,
        model_value=outcome.value.plain if outcome and outcome.value else None,
        doubt=entry.doubt,
        check=entry.check,
        cell=entry.cell.key,
    )


def _as_seen_in(scope: Scope, answer: Answer) -> Answer:
    """With a word on what went unread, and under the name of the file that was asked about."""
    if not scope.is_one_file:
        return replace(answer, notes=(*answer.notes, *(f"Left out: {e}" for e in scope.errors)))
    return replace(
        answer,
        citations=tuple(replace(each, document=scope.name) for each in answer.citations),
        nearest=tuple(replace(each, document=scope.name) for each in answer.nearest),
        notes=tuple(dict.fromkeys((*answer.notes, *scope.documents[0].warnings))),
    )

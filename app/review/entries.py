"""What a cell holds: the model's outcome, and what a person made of it."""

import json
import zlib
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

from fovea.answers import Answer
from fovea.review.plan import Cell
from fovea.review.values.types import Value

Status = Literal["answered", "not_found", "error", "pending"]
Verdict = Literal["confirmed", "corrected"]

_CHANGED = "The documents have changed since this was checked."


@dataclass(frozen=True, slots=True, kw_only=True)
class _Finding:
    text: str = ""
    value: Value | None = None
    documents: tuple[str, ...] = ()  # ids of those that it was about

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, text: str) -> Self:
        data = json.loads(text)
        value = data["value"] and Value(**data["value"])
        return cls(**data | {"value": value, "documents": tuple(data["documents"])})

    def covers(self, cell: Cell) -> bool:
        return set(cell.scope.ids).issubset(self.documents)


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome(_Finding):
    """An answer in brief, which is all that a grid needs. The `text` of an error says why."""

    status: Status
    doubt: str | None = None  # why a person should look at it
    recipe: str = ""  # stands for the model, settings and windows that gave it


@dataclass(frozen=True, slots=True, kw_only=True)
class Check(_Finding):
    """A person's work. It keeps the words that they confirmed, whatever the model says later."""

    verdict: Verdict | None = None  # None if there is only a note
    note: str = ""
    time: str = ""


@dataclass(frozen=True, slots=True)
class Entry:
    cell: Cell
    outcome: Outcome | None = None
    check: Check | None = None
    packed: bytes | None = None  # the whole answer; a long review could not hold them unpacked

    @classmethod
    def of(
        cls,
        cell: Cell,
        outcome: Outcome | None = None,
        check: Check | None = None,
        packed: bytes | None = None,
    ) -> Self:
        """Without an answer that has not seen all of the cell's documents."""
        if not cell.scope.documents:
            return cls(cell, Outcome(status="error", text=" ".join(cell.scope.errors)), check)
        if outcome and outcome.covers(cell):
            return cls(cell, outcome, check, packed)
        return cls(cell, None, check)

    @property
    def status(self) -> Status:
        return self.outcome.status if self.outcome else "pending"

    @property
    def verdict(self) -> Verdict | None:
        return self.check.verdict if self.check else None

    @property
    def standing(self) -> _Finding | None:
        """The person's word, or else the model's."""
        return self.check if self.verdict else self.outcome if self.status == "answered" else None

    @property
    def doubt(self) -> str | None:
        if self.check and self.verdict:
            return None if self.check.covers(self.cell) else _CHANGED
        return self.outcome.doubt if self.outcome else None

    @property
    def needs_asking(self) -> bool:
        return self.status in ("pending", "error") and bool(self.cell.scope.documents)

    def answer(self) -> Answer | None:
        return Answer.from_json(json.loads(zlib.decompress(self.packed))) if self.packed else None


def pack(answer: Answer) -> bytes:
    return zlib.compress(json.dumps(answer.to_json()).encode())

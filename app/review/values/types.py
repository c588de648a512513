"""The types that a column can have, and the values that its cells hold."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

Plain = str | int | float | bool | list[str]  # A date is ISO text.
T = TypeVar("T")

_SPELLINGS = {  # without case, spaces or punctuation
    "text": "text string freetext",
    "date": "date ddmmyyyy mmddyyyy yyyymmdd",
    "number": "number numeric integer int float decimal count percent percentage",
    "money": "money currency amount price",
    "duration": "duration period",
    "yes/no": "yesno yesorno yn boolean bool truefalse",
    "list": "list",
}
_NAMES = {spelling: name for name, many in _SPELLINGS.items() for spelling in many.split()}
_INSTRUCTIONS = {
    "yes/no": "Begin with Yes or No.",
    "list": "Separate the items with semicolons.",
}
ADVICE = f"Use {', '.join(_SPELLINGS)}, or choices such as fixed|rolling."


@dataclass(frozen=True, slots=True)
class ColumnType:
    name: str  # as a list of questions spells it

    @property
    def choices(self) -> list[str]:
        return self.name.split("|") if "|" in self.name else []

    @property
    def instruction(self) -> str:
        """For the model, where an answer in its own words would often hold no value."""
        if self.choices:
            return f"Begin with one of: {', '.join(self.choices)}."
        return _INSTRUCTIONS.get(self.name, "")


TEXT = ColumnType("text")


def column_type(written: str) -> ColumnType | None:
    """None if there is no such type."""
    if name := _NAMES.get(re.sub(r"[\W_]+", "", written.casefold()) or "text"):
        return ColumnType(name)
    choices = {each.casefold(): each for each in map(str.strip, written.split("|")) if each}
    return ColumnType("|".join(choices.values())) if len(choices) > 1 else None


@dataclass(frozen=True, slots=True)
class Value:
    plain: Plain
    shown: str  # such as "6 months", where `plain` counts days
    unit: str | None = None


@dataclass(frozen=True, slots=True)
class Context:
    """What can settle how an answer is to be read."""

    question: str = ""
    document: Callable[[], str] = str  # gives its text, which is seldom needed


def only(candidates: Iterable[T]) -> T | None:
    """What they all are, if they agree."""
    distinct = set(candidates)
    return distinct.pop() if len(distinct) == 1 else None

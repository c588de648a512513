"""A review as a flat table, one line to a cell, as CSV and the sheet of evidence have it."""

import re
from collections.abc import Sequence

from fovea.answers import Citation
from fovea.review.table import ReviewRow

Field = str | int | float | bool

COLUMNS = (
    *("id", "document", "question", "answer", "status", "quote", "page"),
    *("page_label", "other_quotes", "notes", "error", "nearest"),
    *("type", "value", "unit", "value_by", "model_value", "confidence", "doubt"),
    *("check", "checked_answer", "reviewer_note", "checked_at", "model"),
)
_LONGEST_CELL = 32_000  # Excel spills a cell of over 32,767 characters into further rows.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]")


def fields(row: ReviewRow) -> dict[str, Field]:
    """One for each of `COLUMNS`."""
    values = row.to_json() | {"notes": "\n".join(row.warnings), "nearest": None}
    if (answer := row.answer) and answer.citations:
        first, *others = answer.citations
        values |= {"quote": first.quote, "page": first.page, "page_label": first.page_label}
        values["other_quotes"] = _placed(others)
    elif answer:
        values["nearest"] = _placed(answer.nearest)
    if isinstance(confidence := values["confidence"], float):
        values["confidence"] = round(confidence, 2)
    return {name: fit(values.get(name)) for name in COLUMNS}


def fit(value: Field | list[str] | None) -> Field:
    if isinstance(value, int | float):
        return value
    text = _CONTROLS.sub(" ", "; ".join(value) if isinstance(value, list) else value or "")
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…"


def _placed(quotes: Sequence[Citation]) -> str:
    return "\n".join(f"{each.place}: {each.quote}" for each in quotes)

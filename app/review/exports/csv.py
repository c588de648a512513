"""A review as a flat table, and that table as CSV that Excel opens properly."""

import codecs
import csv
import re
from typing import BinaryIO

from fovea.review.table import ReviewRow, Table

COLUMNS = (
    *("id", "document", "question", "answer", "status", "quote", "page"),
    *("page_label", "other_quotes", "notes", "error"),
)
_LONGEST_CELL = 32_000  # Excel spills a cell of over 32,767 characters into further rows.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]")
_FORMULA = re.compile(r"\s*(?![-+][\d.,]+%?\Z)[-+=@＝＋－＠]")  # A signed number is none.


def cells(row: ReviewRow) -> list[str | int]:
    """One value for each of `COLUMNS`."""
    values: dict[str, str | int | None] = {
        "id": row.id,
        "document": row.document,
        "question": row.question,
        "status": row.status,
        "error": row.error,
    }
    if answer := row.answer:
        values |= {"answer": answer.text, "notes": "\n".join(notes(row))}
    if answer and answer.citations:
        first, *others = answer.citations
        values |= {"quote": first.quote, "page": first.page, "page_label": first.page_label}
        values["other_quotes"] = "\n".join(f"{each.place}: {each.quote}" for each in others)
    return ["" if (value := values.get(name)) is None else _fit(value) for name in COLUMNS]


def notes(row: ReviewRow) -> list[str]:
    """What a reader should know before relying on the answer."""
    if row.answer is None:
        return []
    cut = row.answer.finish_reason == "length" and row.status == "answered"
    return [*row.answer.notes, *["The answer reached its length limit."] * cut]


def write(review: Table, file: BinaryIO) -> None:
    writer = csv.writer(codecs.getwriter("utf-8-sig")(file))
    writer.writerow(COLUMNS)
    for row in review:
        writer.writerow(f"'{cell}" if _FORMULA.match(str(cell)) else cell for cell in cells(row))


def _fit(value: str | int) -> str | int:
    if isinstance(value, int):
        return value
    text = _CONTROLS.sub(" ", value)
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…"

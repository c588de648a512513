"""What confirming, correcting or annotating a cell makes of its check."""

from dataclasses import replace
from datetime import UTC, date, datetime

from fovea.errors import UsageError
from fovea.ingest.store.database import storable
from fovea.review.entries import Check, Entry
from fovea.review.values import read_value
from fovea.review.values.types import ColumnType, Context, Plain

Given = Plain | date | None  # None, or no text, says that the documents hold no answer

_EXAMPLES = {
    "date": "2031-03-04 or 4 March 2031",
    "number": "1250 or 4.5%",
    "money": "$1,250.00",
    "duration": "30 days or 6 months",
    "yes/no": "yes or no",
}


def confirmed(entry: Entry) -> Check:
    if entry.status in ("pending", "error") and not entry.verdict:
        raise UsageError("This cell has no answer to confirm. Run the review, or correct it.")
    check = _dated(entry.check or Check())
    if not check.verdict:
        text, value = (entry.standing.text, entry.standing.value) if entry.standing else ("", None)
        check = replace(check, verdict="confirmed", text=text, value=value)
    return replace(check, documents=entry.cell.scope.ids)


def corrected(entry: Entry, given: Given) -> Check:
    type = entry.cell.row.type
    text = storable(_in_words(given, type)).strip()
    value = read_value(text, type, Context())
    if text and value is None:
        example = _EXAMPLES.get(type.name) or " or ".join(type.choices) or "a; b"
        raise UsageError(
            f"{text!r} is not one clear value for this column. Write it as {example}, "
            "or leave it empty if the document gives none."
        )
    check = _dated(entry.check or Check())
    documents = entry.cell.scope.ids
    return replace(check, verdict="corrected", text=text, value=value, documents=documents)


def noted(check: Check | None, note: str | None) -> Check | None:
    """None leaves the note as it is."""
    if note is not None:
        check = replace(check or _dated(Check()), note=storable(note).strip())
    return check if check and (check.verdict or check.note) else None


def _dated(check: Check) -> Check:
    return replace(check, time=datetime.now(UTC).isoformat(timespec="seconds"))


def _in_words(given: Given, type: ColumnType) -> str:
    match given:
        case None:
            return ""
        case bool():
            return "Yes" if given else "No"
        case date():
            return f"{given:%Y-%m-%d}"
        case list():
            return "; ".join(map(str, given))
        case int() | float() if type.name == "duration":
            return f"{given} days"
    return str(given)

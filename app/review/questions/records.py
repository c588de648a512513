"""Questions as strings and mappings: from Python, from JSON Lines or from a JSON array."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from numbers import Real
from typing import Any

from fovea.ingest.records import Document
from fovea.review.questions.rows import Row, Unclear, columns, tidy, type_of

_OPENING = re.compile(r'\s*(\[\s*)?\{\s*["\']|\s*\[\s*"')
_VALUE = re.compile(r"[^\s,]")
_COMMENT = re.compile(r"^ *(#|//).*", re.MULTILINE)


def looks_like_json(text: str) -> bool:
    return bool(_OPENING.match(_COMMENT.sub("", text)))


def from_items(items: Iterable[Any]) -> Iterator[Row]:
    for number, item in enumerate(items, start=1):
        yield _row(item, f"item {number}")


def from_json(text: str) -> Iterator[Row]:
    text, decoder = _COMMENT.sub("", text), json.JSONDecoder(strict=False)
    line, previous, end = 1, 0, 0
    while value := _VALUE.search(text, end):
        line, previous = line + text.count("\n", previous, value.start()), value.start()
        try:
            item, end = decoder.raw_decode(text, value.start())
        except (ValueError, RecursionError) as error:
            why = getattr(error, "msg", "too large").removesuffix(" at")
            raise Unclear(
                f"line {line}",
                f'is not valid JSON ({why}). Write each line as {{"question": "..."}}.',
            ) from None
        yield from from_items(item) if isinstance(item, list) else [_row(item, f"line {line}")]


def _row(item: Any, place: str) -> Row:
    if isinstance(item, Row):
        return item
    record = item if isinstance(item, Mapping) else {"question": item}
    values = list(record.values())
    fields = {field: values[at] for field, at in columns(list(map(str, record)), place).items()}
    question = fields.get("question")
    if not isinstance(question, str) or not tidy(question):
        raise Unclear(place, 'has no question. Give it one, as text under the key "question".')
    id, document = _plain(fields.get("id")), _plain(fields.get("document"))
    if not isinstance(document, str | int | os.PathLike | Document):
        raise Unclear(place, "has a document that is not one name. Give each its own row.")
    return Row(
        id if type(id) is int else str(id),
        tidy(question),
        str(document) if isinstance(document, int) else document or None,
        type_of(str(_plain(fields.get("type"))), place),
    )


def _plain(value: Any) -> Any:
    """Without the traces of a data frame, which writes NaN for nothing and 7.0 for 7."""
    if value is None or value != value:
        return ""
    if isinstance(value, Real) and not isinstance(value, bool) and value % 1 == 0:
        return round(value)
    return tidy(value) if isinstance(value, str) else value

"""What was entered into a form or typed onto a page, which the page's text does not hold."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pypdf import PdfReader
from pypdf.generic import StreamObject

from fovea.ingest.parsers.content import one_line
from fovea.ingest.parsers.pdf.fields import Entry
from fovea.ingest.parsers.pdf.pieces import TICKED
from fovea.ingest.parsers.source import Source

# pypdf logs each oddity that it overcomes; without a handler, Python would print them all.
logging.getLogger("pypdf").addHandler(logging.NullHandler())

_HIDDEN = 1 << 1  # among an annotation's flags
_PASSWORD = 1 << 13  # among a field's flags
_DEEPEST_FIELD = 20


def read_entries(source: Source, filled: dict[int, list[int]]) -> dict[int, list[Entry]]:
    """The entries in the given annotations of each page, all by index.

    A damaged page is left out, so that it costs the user no text.
    """
    entries = {}
    # On a malformed file, pypdf raises built-in errors of every kind.
    with suppress(Exception), source.path.open("rb") as file:
        reader = PdfReader(file)  # Given a path, it would load the whole file.
        if reader.is_encrypted and not reader.decrypt(""):
            reader.decrypt(source.password or "")
        for index, annotations in filled.items():
            with suppress(Exception):
                entries[index] = list(_entries(reader.pages[index], annotations))
    return entries


def _entries(page: Any, indexes: list[int]) -> Iterator[Entry]:
    for index in indexes:
        annotation = page["/Annots"][index].get_object()
        if not isinstance(annotation, dict) or "/Rect" not in annotation:
            continue
        if (_inherited(annotation, "/F") or 0) & _HIDDEN or not (value := _value(annotation)):
            continue
        x0, y0, x1, y1 = (float(number.get_object()) for number in annotation["/Rect"])
        name = ""
        if annotation["/Subtype"] == "/Widget":
            name = _text(_inherited(annotation, "/TU") or _inherited(annotation, "/T"))
        yield Entry(name, value, (min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)))


def _value(annotation: Any) -> str:
    if annotation.get("/Subtype") == "/FreeText":  # typed onto a form that has no fields
        return _text(_inherited(annotation, "/Contents"))
    if annotation.get("/Subtype") != "/Widget" or (_inherited(annotation, "/Ff") or 0) & _PASSWORD:
        return ""
    kind, value = _inherited(annotation, "/FT"), _inherited(annotation, "/V")
    if kind == "/Btn":
        state = _inherited(annotation, "/AS") or value
        return TICKED if state and state != "/Off" else ""
    options = (option.get_object() for option in _inherited(annotation, "/Opt") or ())
    shown = {_text(pair[0]): _text(pair[-1]) for pair in options if isinstance(pair, list) and pair}
    chosen = map(_text, value if isinstance(value, list) else [value])
    return ", ".join(shown.get(choice, choice) for choice in chosen)


def _inherited(node: Any, key: str) -> Any:
    for _ in range(_DEEPEST_FIELD):
        if not isinstance(node, dict):
            break
        if key in node:
            return node[key] if isinstance(node[key], str | int | list | dict) else None
        node = node["/Parent"] if "/Parent" in node else None  # noqa: SIM401 (get leaves references)
    return None


def _text(value: Any) -> str:
    if isinstance(value, StreamObject):
        data = value.get_data()
        value = data.decode("utf-16" if data.startswith(b"\xfe\xff") else "latin-1", "ignore")
    return one_line(value) if isinstance(value, str) else ""

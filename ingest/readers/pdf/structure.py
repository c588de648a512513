"""What a PDF holds beside its page text: labels, the outline and filled-in fields, via pypdf."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pypdf import PdfReader
from pypdf.generic import StreamObject

from fovea.ingest.readers.content import one_line
from fovea.ingest.readers.pdf.fields import Entry
from fovea.ingest.readers.source import Source
from fovea.ingest.records import Heading

# pypdf logs each oddity that it overcomes; without a handler, Python would print them all.
logging.getLogger("pypdf").addHandler(logging.NullHandler())

_HIDDEN = 1 << 1  # among an annotation's flags
_PASSWORD = 1 << 13  # among a field's flags
_DEEPEST_FIELD = 20


@dataclass(slots=True)
class Structure:
    labels: list[str] = field(default_factory=list)
    outline: list[Heading] = field(default_factory=list)
    entries: dict[int, list[Entry]] = field(default_factory=dict)  # by page index
    complete: bool = False


def read_structure(source: Source, annotated_pages: list[int]) -> Structure:
    """As much as can be read. Damage here should not cost the user the text."""
    structure = Structure()
    try:
        with source.path.open("rb") as file:  # Given a path, pypdf would load the whole file.
            reader = PdfReader(file)
            if reader.is_encrypted and not reader.decrypt(""):
                reader.decrypt(source.password or "")
            for index in annotated_pages:
                structure.entries[index] = list(_entries(reader.pages[index]))
            if "/PageLabels" in reader.root_object:
                structure.labels = reader.page_labels
            structure.outline = list(_headings(reader, reader.outline, level=1))
            structure.complete = True
    except Exception:  # On a malformed file, pypdf raises built-in errors of every kind.
        logging.getLogger(__name__).debug("pypdf failed on %s", source.name, exc_info=True)
    return structure


def _headings(reader: PdfReader, items: list[Any], level: int) -> Iterator[Heading]:
    for item in items:
        if isinstance(item, list):
            yield from _headings(reader, item, level + 1)
        elif (index := reader.get_destination_page_number(item)) is not None:
            yield Heading(str(item.title or ""), level, index + 1)


def _entries(page: Any) -> Iterator[Entry]:
    for reference in _inherited(page, "/Annots") or ():
        annotation = reference.get_object()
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
        return Entry.TICKED if state and state != "/Off" else ""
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

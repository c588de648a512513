"""What every format is read into, and which headings name its fields."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fovea.answers import DocumentRef
from fovea.ingest.records import Document
from fovea.ingest.store.catalog import printable
from fovea.review.values.types import ADVICE, TEXT, ColumnType, column_type

# Without case, spaces or punctuation. Where a table has two of a field's, the earlier one counts.
_HEADINGS = {
    "question": "question questions questiontext query queries prompt frage fragen pregunta "
    "preguntas pergunta domanda vraag вопрос 问题 質問",
    "document": "document documents documentname doc file files filename filepath path documentid "
    "dokument datei documento archivo fichier документ 文件 documenttitle sourcefile "
    "contract contracts contractname agreement lease report filing paper vertrag contrat",
    "type": "type answertype datatype valuetype columntype typ tipo",
    "id": "id questionid qid ref no nr number #",
}
_FIELDS = {
    heading: (field, rank)
    for field, headings in _HEADINGS.items()
    for rank, heading in enumerate(headings.split())
}
_ASKING = re.compile(
    r"[?？؟]|\s\S+\s\S+\.$|^(who|whom|whose|what|when|where|which|why|how|is|are|was|were|do|does"
    r"|did|can|could|may|must|shall|should|will|has|have|list|name|state|give|identify|describe"
    r"|explain|summari[sz]e|extract|find|quote|provide|confirm) (?!of |\d)",
    re.IGNORECASE,
)
_INVISIBLE = re.compile(r"[\0\x1a\ufeff\u200b\u2060]|\x1b\[[\d;]*m")  # The last is a colour code.


@dataclass(frozen=True, slots=True)
class Row:
    id: str | int
    question: str
    document: DocumentRef | None = None
    type: ColumnType = TEXT

    @property
    def reference(self) -> str:
        """The document that it names, as text; empty if it names none."""
        named = self.document.name if isinstance(self.document, Document) else self.document
        return printable(os.fspath(named or ""))

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "question": self.question,
            "type": self.type.name,
            "document": self.reference or None,
        }


@dataclass(frozen=True, slots=True)
class Remark:
    """What was passed over in a list, worded to follow the list's name."""

    place: str
    text: str


class Unclear(Exception):
    """A fault in a list of questions, worded to follow the list's name."""

    def __init__(self, place: str | None, fault: str) -> None:
        super().__init__(f", {place}, {fault}" if place else f" {fault}")


def field_of(heading: str) -> tuple[str, int] | None:
    """The field that a heading names, and its rank among that field's names."""
    return _FIELDS.get(re.sub(r"[\W_]+", "", heading.casefold()) or heading.strip())


def columns(headings: Sequence[str], place: str) -> dict[str, int]:
    """Where each field is."""
    known = [(found, at) for at, heading in enumerate(headings) if (found := field_of(heading))]
    chosen: dict[str, int] = {}
    for (field, rank), at in sorted(known):
        first = chosen.setdefault(field, at)
        if first != at and field_of(headings[first]) == (field, rank):
            raise Unclear(place, f"has {headings[at]!r} twice. Rename or remove one.")
    return chosen


def type_of(written: str, place: str) -> ColumnType:
    if (found := column_type(written)) is None:
        raise Unclear(place, f"has the unknown type {written!r}. {ADVICE}")
    return found


def is_question(text: str) -> bool:
    """Whether text can only be meant to be asked. "Governing law" might be a heading."""
    return bool(_ASKING.search(text))


def visible(text: str) -> str:
    """Without the unseen marks that exporting, copying and pasting leave."""
    return _INVISIBLE.sub("", text.encode(errors="replace").decode())


def tidy(text: str) -> str:
    return visible(text).replace("\xa0", " ").strip()

"""A review's questions and files, and the cells that they make."""

import hashlib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

from fovea.answers import DocumentRef
from fovea.errors import UnknownDocumentError
from fovea.review.questions.rows import Row
from fovea.review.scopes import Finder, Scope, together

OWN = ""  # the reference of the files that are asked the questions which name none
_ALL = "All documents"


@dataclass(frozen=True, slots=True)
class Cell:
    """One question asked of one scope. Its key lasts while documents and settings change."""

    row: Row
    scope: Scope
    key: str


@dataclass(frozen=True)
class Plan:
    rows: Sequence[Row]
    files: Mapping[str, Sequence[Scope]]  # by the reference that stands for them
    each: bool

    @cached_property
    def cells(self) -> list[Cell]:
        """In the order of the rows."""
        targets = {reference: self._targets(reference) for reference in self.files}
        asked: Counter[tuple[str, str, str]] = Counter()  # A repeated question is asked anew.
        cells = []
        for row in self.rows:
            for place, scope in targets.get(row.reference, {}).items():
                what = place, row.question, row.type.name
                asked[what] += 1
                cells.append(Cell(row, scope, digest(*what, asked[what])))
        return cells

    @property
    def scopes(self) -> list[Scope]:
        """Each file once."""
        return list(dict.fromkeys(scope for many in self.files.values() for scope in many))

    def extended(self, rows: Sequence[Row], files: Mapping[str, Sequence[Scope]]) -> "Plan":
        """With the questions and files that it lacks. A file takes the place of its namesake."""
        known = {_meaning(row) for row in self.rows}
        longer, ids = list(self.rows), {str(row.id) for row in self.rows}
        for row in (row for row in rows if _meaning(row) not in known):
            free = (str(number) for number in count(len(longer) + 1) if str(number) not in ids)
            longer.append(replace(row, id=next(free)) if str(row.id) in ids else row)
            ids.add(str(longer[-1].id))
        merged = {
            name: [*{s.name: s for s in (*self.files.get(name, ()), *files.get(name, ()))}.values()]
            for name in {**self.files, **files}
        }
        if not merged.get(OWN) and any(row.reference == OWN for row in longer):
            merged[OWN] = self.scopes
        return Plan(longer, merged, self.each)

    def without(self, rows: Collection[Row], scopes: Collection[Scope]) -> "Plan":
        files = {name: [s for s in many if s not in scopes] for name, many in self.files.items()}
        kept = [
            r for r in self.rows if r not in rows and (files.get(r.reference) or not r.reference)
        ]
        needed = {OWN, *(row.reference for row in kept)}
        return Plan(kept, {name: files[name] for name in files if name in needed}, self.each)

    def _targets(self, reference: str) -> dict[str, Scope]:
        scopes = self.files[reference]
        if self.each or not scopes:
            return {scope.name: scope for scope in scopes}
        return {f"/{reference}": together(scopes, reference or _ALL)}


def find_files(
    rows: Sequence[Row], documents: Sequence[DocumentRef], finder: Finder
) -> dict[str, list[Scope]]:
    """The files that `documents` stand for, and those that the rows name."""
    found = finder.find([*documents, *(row.document for row in rows if row.document)])
    own = list(dict.fromkeys(scope for given in documents for scope in found[given]))
    return {OWN: own} | {row.reference: found[row.document] for row in rows if row.document}


def new_plan(
    rows: Sequence[Row], documents: Sequence[DocumentRef], each: bool, finder: Finder
) -> Plan:
    """Without `documents`, it is about the whole library."""
    files = find_files(rows, documents, finder)
    if not documents and not all(row.document for row in rows):
        files[OWN] = [Scope(each.name, (each,)) for each in finder.library.documents()]
        if not files[OWN]:
            raise UnknownDocumentError(
                "The library is empty. Name the files to review after the file of questions."
            )
    return Plan(rows, files, each)


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def _meaning(row: Row) -> tuple[str, str, str]:
    return row.question, row.type.name, row.reference

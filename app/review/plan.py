"""The rows that a review will have, each with a key for everything that its answer depends on."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version

from fovea.answers import DocumentRef
from fovea.errors import UnknownDocumentError
from fovea.review.questions.rows import Row
from fovea.review.scopes import Finder, Scope, together
from fovea.settings import Settings

_ALL = "All documents"


@dataclass(frozen=True, slots=True)
class Cell:
    """One question asked of one scope."""

    id: str | int
    question: str
    scope: Scope
    key: str


def plan(
    rows: Sequence[Row], documents: Sequence[DocumentRef], each: bool, finder: Finder, recipe: str
) -> list[Cell]:
    """In the order of the rows. `recipe` stands for the model and the settings."""
    found = finder.find([*documents, *(row.document for row in rows if row.document)])

    def scopes_of(reference: DocumentRef | None) -> list[tuple[Scope, str]]:
        if reference:
            scopes = found[reference]
        elif documents:
            scopes = list(dict.fromkeys(scope for given in documents for scope in found[given]))
        else:
            scopes = list(_whole_library(finder))
        scopes = scopes if each else [together(scopes, str(reference or _ALL))]
        return [(scope, _digest(recipe, scope.name, scope.documents)) for scope in scopes]

    targets = {named: scopes_of(named) for named in dict.fromkeys(row.document for row in rows)}
    cells = []
    asked: Counter[tuple[str, str]] = Counter()  # A repeated question gets a sample of its own.
    for row in rows:
        for scope, digest in targets[row.document]:
            asked[digest, row.question] += 1
            key = _digest(digest, row.question, asked[digest, row.question])
            cells.append(Cell(row.id, row.question, scope, key))
    return cells


def recipe_of(settings: Settings, on_cluster: bool) -> str:
    """Changes with whatever could change an answer, and is known without loading the model."""
    workers_choose_model = on_cluster and not settings.model
    return _digest(version("fovea"), settings.fingerprint(), workers_choose_model)


def _whole_library(finder: Finder) -> Iterator[Scope]:
    if not (documents := finder.library.documents()):
        raise UnknownDocumentError(
            "The library is empty. Name the files to review after the file of questions."
        )
    return (Scope(document.name, (document,)) for document in documents)


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]

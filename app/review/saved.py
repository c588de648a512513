"""A review that is kept in the library."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, replace
from typing import Any, Literal

from fovea.answers import Documents, listed
from fovea.cluster.work import chosen_options
from fovea.errors import UsageError
from fovea.ingest.store.reviews import ReviewStore, UnknownReviewError
from fovea.progress import OnProgress, Progress, ignore_progress
from fovea.review import ANSWERING, BATCH_SIZE, checking
from fovea.review.answering import Answerer
from fovea.review.entries import Check, Entry
from fovea.review.host import Host
from fovea.review.lists import QuestionLists, checked_name
from fovea.review.plan import Cell, Plan, find_files
from fovea.review.questions import Questions
from fovea.review.questions.rows import Row
from fovea.review.results import Review
from fovea.review.scopes import Finder, Scope, Warn, called, ignore_warning, warn_of
from fovea.review.storage import load_entries, load_plan, store_outcome, store_plan
from fovea.review.table import ReviewRow, row_of
from fovea.settings import ModelOptions

Again = Literal["doubtful", "all"]
CellRef = ReviewRow | str  # a row, or its `cell`


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A saved review at one moment, with its answers in brief."""

    id: str
    plan: Plan
    review: Review
    updated: str
    revision: int
    reshaped: int  # the last revision that changed its questions or files

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "name": self.review.name,
            "updated": self.updated,
            "each": self.plan.each,
            "questions": [row.to_json() for row in self.plan.rows],
            "documents": [scope.name for scope in self.plan.scopes],
            "counts": {"pending": 0} | self.review.counts | self.review.checking,
            "summary": self.review.summary,
        }


class SavedReview:
    """Each call reads or writes the library, so other threads and programs see the same review."""

    def __init__(self, library: Host, store: ReviewStore, id: str) -> None:
        self._library, self._store, self.id = library, store, id

    def __repr__(self) -> str:
        return f"<SavedReview {self.name!r}>"

    @property
    def name(self) -> str:
        with self._store.reading(self.id) as stored:
            return str(stored.head["name"])

    @property
    def revision(self) -> int:
        """Rises with every change."""
        with self._store.reading(self.id) as stored:
            return int(stored.head["revision"])

    def rows(self) -> Review:
        """Every cell as it is now. Those that have not been asked yet are "pending"."""
        return self.snapshot(brief=False).review

    def snapshot(self, brief: bool = True) -> Snapshot:
        with self._store.reading(self.id) as stored:
            head, plan, records = stored.head, load_plan(stored), stored.cells(brief=brief)
        review = Review(load_entries(plan.cells, records), head["name"])
        return Snapshot(self.id, plan, review, head["updated"], head["revision"], head["reshaped"])

    def changes(self, since: int) -> tuple[int, Sequence[Entry]] | None:
        """The revision, and the cells written after another. None if more than cells changed."""
        with self._store.reading(self.id) as stored:
            if not stored.head["reshaped"] <= since <= stored.head["revision"]:
                return None
            records = stored.cells(brief=True, since=since)
            keys = {record["key"] for record in records}
            cells = [cell for cell in load_plan(stored).cells if cell.key in keys] if keys else []
            return stored.head["revision"], load_entries(cells, records)

    def row(self, document: str, question: str | int) -> ReviewRow:
        """The cell of a document's name and a question's id or text."""
        with self._store.reading(self.id) as stored:
            plan = load_plan(stored)
        rows = _rows_called(plan, question)
        cells = [cell for cell in plan.cells if cell.row in rows]
        scope = _scope_called([cell.scope for cell in cells], document)
        return self.cell(next(cell.key for cell in cells if cell.scope == scope))

    def cell(self, cell: CellRef) -> ReviewRow:
        return row_of(self.entry(cell))

    def entry(self, cell: CellRef) -> Entry:
        with self._store.reading(self.id) as stored:
            found = _cell(load_plan(stored), cell)
            return load_entries([found], stored.cell(found.key))[0]

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Export it, finished or not, in the format that the extension names."""
        self.rows().save(path, overwrite=overwrite)

    def rename(self, name: str) -> None:
        with self._store.editing(self.id) as editor:
            editor.rename(checked_name(name))

    def delete(self) -> None:
        self._store.delete(self.id)

    def add(
        self,
        questions: Questions | None = None,
        documents: Documents = None,
        *,
        password: str | None = None,
        progress: OnProgress = ignore_progress,
        warn: Warn = ignore_warning,
    ) -> None:
        """Add questions, documents or both. `run` then asks only the new cells."""
        rows = QuestionLists(self._store).read(questions, warn) if questions else []
        finder = Finder.beside(questions, self._library, password, progress, warn)
        files = find_files(rows, listed(documents), finder)
        warn_of(Plan(rows, files, True).scopes, warn)
        with self._store.editing(self.id) as editor:
            store_plan(editor, load_plan(editor).extended(rows, files))

    def remove(self, questions: Iterable[str | int] = (), documents: Iterable[str] = ()) -> None:
        """Take out questions (by id or text) and documents, and erase their cells and checks."""
        with self._store.editing(self.id) as editor:
            plan = load_plan(editor)
            rows = [row for each in _several(questions) for row in _rows_called(plan, each)]
            scopes = [_scope_called(plan.scopes, name) for name in _several(documents)]
            smaller = plan.without(rows, scopes)
            store_plan(editor, smaller)
            gone = {cell.key for cell in plan.cells} - {cell.key for cell in smaller.cells}
            left = {id for scope in smaller.scopes for id in scope.ids}
            editor.erase_cells(gone, {id for scope in scopes for id in scope.ids} - left)
        self._store.scrub()

    def run(
        self,
        *,
        again: Again | None = None,
        model: str | None = None,
        batch_size: int = BATCH_SIZE,
        scheduler: str | None = None,
        progress: OnProgress = ignore_progress,
        warn: Warn = ignore_warning,
        **options: Any,
    ) -> Review:
        """Ask the cells that are new or have failed, and `again` the "doubtful" ones or "all".

        Each is saved as it finishes, and checks are kept. `options` add to the review's own.
        Another `model` is loaded for this run alone, and the library goes on with its own.
        """
        if again not in (None, "doubtful", "all"):
            raise UsageError(f"again must be 'doubtful' or 'all', not {again!r}.")
        with self._store.reading(self.id) as stored:
            options = json.loads(stored.head["options"]) | options
        with _with_model(self._library, model) as library:
            answerer = Answerer(
                library=library,
                options=options,
                batch_size=batch_size,
                scheduler=scheduler,
                progress=progress,
                warn=warn,
            )
            self._fill(answerer, again)
        return self.rows()

    def confirm(self, cell: CellRef, note: str | None = None) -> ReviewRow:
        """Vouch for what a cell says."""
        return self._check(cell, checking.confirmed, note)

    def correct(self, cell: CellRef, value: checking.Given, note: str | None = None) -> ReviewRow:
        """Give a cell your own value, in words or as an object. None says that there is none."""
        return self._check(cell, lambda entry: checking.corrected(entry, value), note)

    def note(self, cell: CellRef, note: str) -> ReviewRow:
        return self._check(cell, lambda entry: entry.check, note)

    def uncheck(self, cell: CellRef, note: str | None = None) -> ReviewRow:
        """Go back to the model's answer. A note stays."""
        return self._check(cell, lambda e: e.check and Check(note=e.check.note), note)

    def _check(
        self, cell: CellRef, change: Callable[[Entry], Check | None], note: str | None
    ) -> ReviewRow:
        with self._store.editing(self.id) as editor:
            found = _cell(load_plan(editor), cell)
            [entry] = load_entries([found], editor.cell(found.key))
            check = checking.noted(change(entry), note)
            editor.put_check(found.key, found.scope.ids, check.to_json() if check else None)
        return row_of(replace(entry, check=check))

    def _fill(self, answerer: Answerer, again: Again | None) -> None:
        asked: set[Cell] = set()
        while left := _left((now := self.snapshot()).review.entries, again, asked):
            total = len(asked) + len(left)
            answerer.progress(Progress(ANSWERING, len(asked), total))
            with closing(answerer.fill(list(left))) as entries:
                for entry in entries:
                    if not self._keep(entry, left[entry.cell], now.reshaped, answerer.warn):
                        break  # Questions or documents have come or gone meanwhile.
                    asked.add(entry.cell)
                    answerer.progress(Progress(ANSWERING, len(asked), total))

    def _keep(self, entry: Entry, before: Entry, shape: int, warn: Warn) -> bool:
        """Save an answer, unless the review no longer has that shape."""
        assert entry.outcome
        with self._store.editing(self.id) as editor:
            if editor.head["reshaped"] != shape:
                return False
            if before.needs_asking or not before.outcome:
                store_outcome(editor, entry)
            elif entry.status == "error":
                warn(f"{entry.cell.scope.name} keeps its earlier answer. {entry.outcome.text}")
            else:  # under the old recipe, lest resuming undo a larger model's work
                outcome = replace(entry.outcome, recipe=before.outcome.recipe)
                store_outcome(editor, replace(entry, outcome=outcome))
        return True


def _with_model(library: Host, model: str | None) -> AbstractContextManager[Host]:
    if model is None:
        return nullcontext(library)
    kind: Callable[..., Host] = type(library)
    settings = library.settings.values(ModelOptions) | chosen_options(library, {})
    return closing(kind(library.folder, **settings | {"model": model}))


def _left(entries: Sequence[Entry], again: Again | None, asked: set[Cell]) -> dict[Cell, Entry]:
    def wanted(entry: Entry) -> bool:
        return entry.needs_asking or again == "all" or bool(again and entry.doubt)

    return {e.cell: e for e in entries if e.cell.scope.ids and e.cell not in asked and wanted(e)}


def _cell(plan: Plan, reference: CellRef) -> Cell:
    key = reference.cell if isinstance(reference, ReviewRow) else reference
    if found := next((cell for cell in plan.cells if cell.key == key), None):
        return found
    raise UnknownReviewError("The review has no such cell. Its question or document may have gone.")


def _rows_called(plan: Plan, question: str | int) -> list[Row]:
    wanted = str(question).strip().casefold()
    by_id = [row for row in plan.rows if str(row.id).casefold() == wanted]
    if found := by_id or [row for row in plan.rows if row.question.casefold() == wanted]:
        return found
    raise UnknownReviewError(f"The review has no question {question!r}. Give its id or its text.")


def _scope_called(scopes: Sequence[Scope], name: str) -> Scope:
    if found := called(name, {scope.name: scope for scope in scopes}):
        return found
    raise UnknownReviewError(f"The review has no document {name!r}. Give a name that it shows.")


def _several(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | int) else list(given)

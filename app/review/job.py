"""A review in one call: plan it, answer what has changed, and keep its output up to date."""

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fovea.answers import Documents, listed
from fovea.errors import FoveaError, UsageError
from fovea.ingest.store.files import locate
from fovea.ingest.store.reviews import ReviewStore
from fovea.paths import expanded
from fovea.progress import OnProgress, Progress
from fovea.review import ANSWERING
from fovea.review.answering import Answerer
from fovea.review.entries import Entry
from fovea.review.exports import writer_for
from fovea.review.host import Host
from fovea.review.lists import QuestionLists, checked_name
from fovea.review.output import Output
from fovea.review.plan import Cell, Plan, new_plan
from fovea.review.questions import Questions
from fovea.review.results import Review
from fovea.review.resume import SUFFIX, ResumeFile
from fovea.review.reviews import save_new
from fovea.review.scopes import Finder, Warn, warn_of
from fovea.review.storage import load_entries, load_plan, store_outcome, store_plan

_WORK_PER_WRITE = 20  # The output is kept up to date, at a twentieth of the time at most.


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    """The arguments of `Library.review`."""

    library: Host
    store: ReviewStore
    questions: Questions
    documents: Documents
    name: str | None
    output: str | os.PathLike[str] | None
    each: bool
    batch_size: int
    condense: bool
    overwrite: bool
    password: str | None
    scheduler: str | None
    progress: OnProgress
    warn: Warn
    options: Mapping[str, Any]

    def run(self) -> Review:
        answerer = Answerer(
            library=self.library,
            options=self.options,
            batch_size=self.batch_size,
            condense=self.condense,
            scheduler=self.scheduler,
            progress=self.progress,
            warn=self.warn,
        )
        rows = QuestionLists(self.store).read(self.questions, self.warn)
        with closing(ResumeFile(self._resume_path())) as resume:
            output = Output(self.output, resume) if self.output else None
            finder = Finder.beside(
                self.questions, self.library, self.password, self.progress, self.warn
            )
            own = finder.ignored | set(map(locate, output.files() if output else ()))
            plan = new_plan(rows, listed(self.documents), self.each, replace(finder, ignored=own))
            warn_of(plan.scopes, self.warn)
            sitting = _Sitting(self, plan, answerer, resume, output)
            if output:
                output.claim(sitting.review(), self.overwrite)
            return sitting.finish()

    def _resume_path(self) -> Path | None:
        """Beside the output, and shared by its formats."""
        if not self.output:
            return None
        output = expanded(self.output)
        writer_for(output)
        source = self.questions
        if isinstance(source, str | os.PathLike) and expanded(source).resolve() == output.resolve():
            raise UsageError(f"{output} holds the questions. Choose another name for the output.")
        return output.with_suffix(SUFFIX)


class _Sitting:
    """One run of a job. With a name or an output, its cells are those of a saved review."""

    def __init__(
        self, job: Job, plan: Plan, answerer: Answerer, resume: ResumeFile, output: Output | None
    ) -> None:
        self._job, self._store, self._plan = job, job.store, plan
        self._answerer, self._resume, self._output = answerer, resume, output
        self._name = None if job.name is None else checked_name(job.name)
        self._id = self._find()
        self._laid_out = False
        self._entries = {e.cell.key: e for e in self._load() if self._is_current(e)}

    def review(self) -> Review:
        """The finished cells, with the checks that people have made up to now."""
        loaded = self._load(brief=True)
        known = [e for e in loaded if e.cell.key in self._entries]
        entries = [replace(self._entries[e.cell.key], check=e.check) for e in known]
        return Review(entries, self._name, omitted=len(loaded) - len(entries))

    def finish(self) -> Review:
        cells = self._plan.cells
        if kept := sum(entry.status != "error" for entry in self._entries.values()):
            self._job.warn(f"Keeping {kept:,} of {len(cells):,} answers from {self._name!r}.")
        if left := [cell for cell in cells if cell.key not in self._entries]:
            self._fill(left)
        self._lay_out()
        review = self.review()
        if self._output:
            self._output.write(review)
        return review

    def _fill(self, left: Sequence[Cell]) -> None:
        total, due, unwritten = len(self._plan.cells), 0.0, False
        self._job.progress(Progress(ANSWERING, len(self._entries), total))
        try:
            with closing(self._answerer.fill(left)) as entries:
                for entry in entries:
                    self._keep(entry)
                    unwritten = True
                    if (started := time.monotonic()) >= due and len(self._entries) < total:
                        self._write_so_far()
                        due = started + (time.monotonic() - started) * _WORK_PER_WRITE
                        unwritten = False
                    self._job.progress(Progress(ANSWERING, len(self._entries), total))
        except BaseException:
            if unwritten:
                self._write_so_far()
            raise

    def _write_so_far(self) -> None:
        # An output that is open in Excel must not end the work. The last write reports it.
        with suppress(FoveaError):
            if self._output:
                self._output.write(self.review())

    def _find(self) -> str | None:
        """The saved review that the job goes on with."""
        shown = [id for id in self._resume.reviews() if self._store.find(id)]
        id = self._store.find(self._name) if self._name else next(iter(shown), None)
        if id and id not in shown and not self._job.overwrite:
            with self._store.reading(id) as stored:
                lost = {c.key for c in load_plan(stored).cells} - {c.key for c in self._plan.cells}
            if lost:
                raise UsageError(
                    f"The review {self._name!r} has other questions or documents. Choose another "
                    "name, extend it with `fovea reviews add`, or replace them with --overwrite."
                )
        return id

    def _load(self, brief: bool = False) -> list[Entry]:
        if self._id is None:
            return load_entries(self._plan.cells, ())
        with self._store.reading(self._id) as stored:
            self._name = stored.head["name"]
            return load_entries(self._plan.cells, stored.cells(brief=brief))

    def _is_current(self, entry: Entry) -> bool:
        if not entry.outcome or entry.needs_asking:
            return False
        return entry.status == "error" or entry.outcome.recipe == self._answerer.recipe(entry.cell)

    def _keep(self, entry: Entry) -> None:
        self._entries[entry.cell.key] = entry
        self._lay_out()
        if self._id:
            with self._store.editing(self._id) as editor:
                store_outcome(editor, entry)

    def _lay_out(self) -> None:
        """Not before the first answer, so that a model that fails leaves the library as it was."""
        if self._laid_out or not (self._name or self._job.output):
            return
        options = self._answerer.chosen
        if self._id:
            with self._store.editing(self._id) as editor:
                store_plan(editor, self._plan)
                editor.set_options(options)
        else:
            name = self._name or Path(self._job.output or "").stem[:100].strip() or "Review"
            self._id = save_new(self._store, name, bool(self._name), self._plan, options)
        self._resume.add_review(self._id)
        self._laid_out = True

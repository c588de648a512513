"""A review from start to finish."""

import os
import time
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fovea.answers import Answer, Documents, listed
from fovea.cluster import answer_on
from fovea.cluster.work import Asked, Reply, Work
from fovea.errors import FoveaError, UsageError
from fovea.ingest.records import Document
from fovea.ingest.store.files import locate
from fovea.paths import expanded
from fovea.progress import OnProgress, Progress
from fovea.review import ANSWERING
from fovea.review.answering import answer_here
from fovea.review.exports import writer_for
from fovea.review.host import Host
from fovea.review.journal import SUFFIX, Journal
from fovea.review.output import Output
from fovea.review.plan import Cell, plan, recipe_of
from fovea.review.questions import Questions, read_questions
from fovea.review.questions.rows import Row
from fovea.review.results import Review
from fovea.review.scopes import Finder
from fovea.settings import Settings

_FOREVER_S = 1e9
_WORK_PER_WRITE = 20  # The output is kept up to date, at a twentieth of the time at most.


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    """The arguments of `Library.review`."""

    library: Host
    questions: Questions
    documents: Documents
    output: str | os.PathLike[str] | None
    each: bool
    batch_size: int
    condense: bool
    overwrite: bool
    password: str | None
    scheduler: str | None
    progress: OnProgress
    warn: Callable[[str], object]
    options: Mapping[str, Any]

    def run(self) -> Review:
        if not isinstance(self.batch_size, int) or self.batch_size < 1:
            raise UsageError(f"batch_size must be at least 1, not {self.batch_size!r}.")
        settings = self.library.settings.override(**self._options)
        rows = read_questions(self.questions)
        with closing(Journal(self._journal_path())) as journal:
            cells = self._plan(rows, settings)
            errors = {c.key: " ".join(c.scope.errors) for c in cells if not c.scope.documents}
            output = Output(self.output, journal) if self.output else None
            if output:
                output.claim(Review(cells, journal, errors), self.overwrite)
            self._answer(cells, errors, journal, output)
            journal.keep_only({cell.key for cell in cells})
            review = Review(cells, journal.snapshot(), errors)
            if output:
                output.write(review)
        return review

    @property
    def _options(self) -> dict[str, Any]:
        """Condensing is all or nothing, so that answers do not depend on the machine's speed."""
        return {**self.options, "wait": _FOREVER_S if self.condense else 0}

    def _journal_path(self) -> Path | None:
        """Beside the output, and shared by its formats."""
        if not self.output:
            return None
        output = expanded(self.output)
        writer_for(output)
        if (source := _file(self.questions)) and source.resolve() == output.resolve():
            raise UsageError(f"{output} holds the questions. Choose another name for the output.")
        return output.with_suffix(SUFFIX)

    def _plan(self, rows: Sequence[Row], settings: Settings) -> list[Cell]:
        source = _file(self.questions)
        own = frozenset(locate(path) for path in (source, _file(self.output)) if path)
        finder = Finder(self.library, source and source.parent, own, self.password, self.progress)
        recipe = recipe_of(settings, self.scheduler is not None)
        cells = plan(rows, listed(self.documents), self.each, finder, recipe)
        scopes = {id(cell.scope): cell.scope for cell in cells}.values()
        for error in dict.fromkeys(error for scope in scopes for error in scope.errors):
            self.warn(f"Error: {error}")
        for document in dict.fromkeys(d for scope in scopes for d in scope.documents):
            for warning in document.warnings:
                self.warn(f"{document.name}: {warning}")
        return cells

    def _answer(
        self, cells: Sequence[Cell], errors: dict[str, str], journal: Journal, output: Output | None
    ) -> None:
        """Put each cell that has no answer yet into the journal, or into `errors`."""
        kept = journal.statuses().keys() & {cell.key for cell in cells}
        if kept:
            self.warn(f"Keeping {len(kept):,} of {len(cells):,} answers from {journal.path}.")
        left = [cell for cell in cells if cell.key not in kept and cell.key not in errors]
        if not left:
            return
        done, due, unwritten = len(cells) - len(left), 0.0, False

        def write_so_far() -> None:
            # An output that is open in Excel must not end the work. The last write reports it.
            with suppress(FoveaError):
                if output and unwritten:
                    output.write(Review(cells, journal, errors))

        try:
            with closing(self._replies(left)) as stream:
                for replies in stream:
                    journal.add({k: r for k, r in replies.items() if isinstance(r, Answer)})
                    errors |= {k: r for k, r in replies.items() if isinstance(r, str)}
                    done, unwritten = done + len(replies), unwritten or bool(replies)
                    if unwritten and (started := time.monotonic()) >= due and done < len(cells):
                        write_so_far()
                        due = started + (time.monotonic() - started) * _WORK_PER_WRITE
                        unwritten = False
                    self.progress(Progress(ANSWERING, done, len(cells)))
        except BaseException:
            write_so_far()
            raise

    def _replies(self, cells: Sequence[Cell]) -> Generator[dict[str, Reply]]:
        groups: dict[tuple[Document, ...], list[Asked]] = {}
        for cell in cells:
            groups.setdefault(cell.scope.documents, []).append((cell.key, cell.question))
        settings = self.library.settings.override(**self._options)
        condense = self.condense and settings.mode == "fovea" and settings.background
        work = Work(groups, self.batch_size, condense, self._options)
        if self.scheduler is None:
            return answer_here(self.library, work, self.progress)
        return answer_on(self.scheduler, self.library, work, self.progress)


def _file(value: object) -> Path | None:
    return expanded(value) if isinstance(value, str | os.PathLike) else None

"""Answering a review's questions in batches, on this machine."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from fovea.answers import Answer, Question
from fovea.errors import FoveaError, LibraryError
from fovea.ingest.records import Document
from fovea.progress import OnProgress, ignore_progress
from fovea.review.plan import Cell

if TYPE_CHECKING:
    from fovea.library import Library

Reply = Answer | str  # or why there is no answer


@dataclass(frozen=True, slots=True)
class Work:
    """The cells still to answer, by the documents that they are about, and how to go about it."""

    groups: Mapping[tuple[Document, ...], Sequence[Cell]]
    batch_size: int
    condense: bool
    options: Mapping[str, Any]


def answer_here(
    library: "Library", work: Work, progress: OnProgress
) -> Generator[dict[str, Reply]]:
    """Replies by key, a batch at a time. An empty one marks the end of preparations."""
    library.load()  # A model that fails must fail the review, not each of its rows.
    cells = [cell for group in work.groups.values() for cell in group]
    ready: set[Document] = set()
    for batch in batches(cells, work.batch_size):
        # Only now, so that the windows' fine memory is still cached when the questions come.
        documents = dict.fromkeys(d for cell in batch for d in cell.scope.documents)
        if work.condense and (new := [d for d in documents if d not in ready]):
            library.condense(new, progress=progress, **work.options)
            ready.update(new)
        yield {}
        yield answer_batch(library, batch, work.options, progress)


def answer_batch(
    library: "Library",
    cells: Sequence[Cell],
    options: Mapping[str, Any],
    progress: OnProgress = ignore_progress,
) -> dict[str, Reply]:
    """Halves a batch that fails, until the question at fault stands alone."""
    questions = [Question(cell.question, cell.scope.documents) for cell in cells]
    try:
        answers = library.ask_many(questions, progress=progress, **options)
        return {cell.key: answer for cell, answer in zip(cells, answers, strict=True)}
    except LibraryError:
        raise
    except (FoveaError, MemoryError, RuntimeError) as error:  # torch runs out of memory so
        if len(cells) == 1:
            return {cells[0].key: str(error) or "The machine ran out of memory."}
    # Outside the handler, whose traceback would keep the failed batch's tensors alive.
    half = len(cells) // 2
    first = answer_batch(library, cells[:half], options, progress)
    return first | answer_batch(library, cells[half:], options, progress)


def batches(cells: Sequence[Cell], size: int) -> list[Sequence[Cell]]:
    return [cells[start : start + size] for start in range(0, len(cells), size)]

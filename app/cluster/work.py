"""What a cluster is given to do, and what it needs of the library, which lies above it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from fovea.answers import Answer, Documents, Question
from fovea.errors import FoveaError, LibraryError
from fovea.ingest.records import Document
from fovea.progress import OnProgress, ignore_progress
from fovea.settings import Settings

Asked = tuple[str, str]  # a key, under which the reply comes back, and a question
Reply = Answer | str  # or why there is no answer


@dataclass(frozen=True, slots=True)
class Work:
    """Questions, by the documents that they are about, and how to go about them."""

    groups: Mapping[tuple[Document, ...], Sequence[Asked]]
    batch_size: int
    condense: bool
    options: Mapping[str, Any]


class Host(Protocol):
    """A worker opens another of the same class, with a folder and model options."""

    folder: Path
    settings: Settings

    def load(self) -> str: ...

    def close(self) -> None: ...

    def condense(self, documents: Documents, *, progress: OnProgress, **options: Any) -> None: ...

    def ask_many(
        self, questions: Sequence[Question], *, progress: OnProgress, **options: Any
    ) -> list[Answer]: ...


def answer_batch(
    library: Host,
    questions: Mapping[str, Question],
    options: Mapping[str, Any],
    progress: OnProgress = ignore_progress,
) -> dict[str, Reply]:
    """Halves a batch that fails, until the question at fault stands alone."""
    try:
        answers = library.ask_many(list(questions.values()), progress=progress, **options)
        return dict(zip(questions, answers, strict=True))
    except LibraryError:
        raise
    except (FoveaError, MemoryError, RuntimeError) as error:  # torch runs out of memory so
        if len(questions) == 1:
            return dict.fromkeys(questions, str(error) or "The machine ran out of memory.")
    # Outside the handler, whose traceback would keep the failed batch's tensors alive.
    pairs, half = list(questions.items()), len(questions) // 2
    first = answer_batch(library, dict(pairs[:half]), options, progress)
    return first | answer_batch(library, dict(pairs[half:]), options, progress)

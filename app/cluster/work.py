"""What a cluster is given to do, and what it needs of the library, which lies above it."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from fovea.answers import Answer, Documents, Question
from fovea.errors import FoveaError, LibraryError
from fovea.ingest.records import Document
from fovea.progress import OnProgress, ignore_progress
from fovea.settings import PER_QUESTION, Settings

Asked = tuple[str, Question]  # with the key under which its reply comes back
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
    given: frozenset[str]

    def load(self) -> str: ...

    def close(self) -> None: ...

    def condense(self, documents: Documents, *, progress: OnProgress, **options: Any) -> None: ...

    def ask_each(
        self, questions: Sequence[Question], *, at_once: int, progress: OnProgress, **options: Any
    ) -> Generator[tuple[int, Answer | FoveaError]]: ...


def chosen_options(library: Host, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were asked for. Another library given these answers in the same way."""
    values = library.settings.override(**options).values(*PER_QUESTION)
    return {name: values[name] for name in values if name in library.given or name in options}


def replies_to(
    library: Host,
    asked: Sequence[Asked],
    at_once: int,
    options: Mapping[str, Any],
    progress: OnProgress = ignore_progress,
) -> Generator[tuple[str, Reply]]:
    """A question that fails does so alone, but a library that fails ends the work."""
    questions = [question for _, question in asked]
    done = library.ask_each(questions, at_once=at_once, progress=progress, **options)
    with closing(done):
        for index, reply in done:
            if isinstance(reply, LibraryError):
                raise reply
            yield asked[index][0], reply if isinstance(reply, Answer) else str(reply)

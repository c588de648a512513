"""The folder where evaluations keep their results and libraries between runs."""

from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from fovea.ingest.records import Document
from fovea.library import Library
from fovea.progress import OnProgress, ignore_progress
from fovea.research.evaluation.journal import Journal
from fovea.settings import DEFAULT_STRIDE, PER_QUESTION, ModelOptions, Settings


class Workspace:
    """Keeps one library open at a time, and so one model in memory."""

    def __init__(
        self, folder: Path, progress: OnProgress = ignore_progress, *, redo: bool = False
    ) -> None:
        self.folder, self.progress, self._redo = folder, progress, redo
        self._library: Library | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._close()

    def journal(self, name: str) -> Journal:
        return Journal(self.folder / f"{name}.jsonl", redo=self._redo)

    def library(self, settings: Settings) -> Library:
        """A library with the model and stride of `settings`. Pass `options` for the rest."""
        if self._library is None or _fixed(self._library.settings) != _fixed(settings):
            self._close()
            folder = self.folder / f"library-{settings.stride or DEFAULT_STRIDE}"
            self._library = Library(folder, **asdict(settings))
        return self._library

    def _close(self) -> None:
        if self._library:
            self._library.close()
        self._library = None


def options(settings: Settings) -> dict[str, Any]:
    """The settings that a question may override."""
    return settings.values(*PER_QUESTION)


def add_text(library: Library, name: str, text: str) -> Document:
    """Index a text, unless the library has it already."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "document.txt")
        path.write_bytes(text.encode())
        return library.add(path, condense=False, name=name)


def _fixed(settings: Settings) -> list[object]:
    return [settings.values(ModelOptions), settings.stride]

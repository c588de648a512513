"""What a document's folder keeps so that the document can outlive the database."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO

from fovea.ingest.parsers import SUFFIXES
from fovea.ingest.store.files import File
from fovea.paths import DOCUMENT_ID, entries

_COPY = re.compile(r"source(?!\.partial)(\.\w+)?")


@dataclass(frozen=True, slots=True)
class Label:
    """What the database knows of a document, and its file does not tell."""

    name: str
    paths: list[str]  # of tracked files
    uploaded: bool
    stride: int


@dataclass(frozen=True, slots=True)
class Folder:
    """One document's folder: its label, the copy of its file, and its memory."""

    path: Path

    @property
    def id(self) -> str:
        return self.path.name

    @property
    def marker(self) -> Path:
        """A file that exists from before the folder is made until its document is committed."""
        return self.path.with_suffix(".adding")

    def is_in_use(self) -> bool:
        """Whether it holds anything that Fovea stored for a document that was fully added."""
        kept = (self.path / name for name in ("label.json", "source.pdf", "memory"))
        return (any(map(Path.exists, kept)) or bool(self.copy())) and not self.marker.exists()

    def make(self) -> None:
        for folder in (self.path.parent, self.path):
            folder.mkdir(mode=0o700, exist_ok=True)

    def copy(self) -> Path | None:
        """The library's own copy of the document's file."""
        return next(map(Path, entries(self.path.resolve(), _COPY)), None)

    def keep_copy(self, file: File, format: str) -> None:
        suffix = ".pdf" if format == "pdf" else file.path.suffix.lower()
        name = "source" + (suffix if suffix in SUFFIXES else "")
        with self._writing(name) as copy, file.path.open("rb") as original:
            shutil.copyfileobj(original, copy)
            copy.flush()
            os.fsync(copy.fileno())
            file.check_unchanged()

    def label(self) -> Label | None:
        with suppress(OSError, TypeError, ValueError):
            label = Label(**json.loads((self.path / "label.json").read_bytes()))
            return Label(str(label.name), [*map(str, label.paths)], label.uploaded, +label.stride)
        return None

    def write_label(self, label: Label) -> None:
        if label != self.label():
            with self._writing("label.json") as file:
                file.write(json.dumps(asdict(label)).encode())

    def drop_memory(self) -> None:
        if not self.path.is_symlink():
            shutil.rmtree(self.path / "memory", ignore_errors=True)

    @contextmanager
    def _writing(self, name: str) -> Iterator[IO[bytes]]:
        """Whole or not at all. Only the library's one writer does this."""
        partial = (self.path / name).with_suffix(".partial")
        try:
            partial.touch(mode=0o600)
            with partial.open("wb") as file:
                yield file
            partial.replace(self.path / name)
        finally:
            partial.unlink(missing_ok=True)


def folder_in(library: Path, id: str) -> Folder:
    return Folder(library / "documents" / id)


def folders_in(library: Path) -> list[Folder]:
    """Those that are named as a document's. The user may keep others beside them."""
    found = entries((library / "documents").resolve(), DOCUMENT_ID)
    return [folder_in(library, id) for id in sorted(each.name for each in found if each.is_dir())]

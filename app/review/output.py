"""The output file: replaced whole or not at all, and only if that loses nobody's work."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fovea.errors import FoveaError, UsageError
from fovea.paths import expanded
from fovea.review.exports import SUFFIXES, writer_for
from fovea.review.resume import ResumeFile
from fovea.review.table import Table

_NOTHING = hashlib.sha256().hexdigest()


class Output:
    def __init__(self, path: str | os.PathLike[str], resume: ResumeFile) -> None:
        self._name, self._resume = os.fspath(path), resume
        self._write = writer_for(Path(path))
        self._path = expanded(path).resolve()

    def files(self) -> Iterator[Path]:
        """The output, and what earlier runs wrote beside it in other formats."""
        yield self._path
        for sibling in map(self._path.with_suffix, SUFFIXES):
            with suppress(OSError):
                if self._resume.knows_output(_digest(sibling)):
                    yield sibling

    def claim(self, review: Table, overwrite: bool) -> None:
        """Make sure that whatever is at the path may be replaced."""
        with self._explained():
            if self._is_ours():
                return
            if not (overwrite or self._is_start_of(review)):
                raise self._refusal()
            self._resume.add_output(_digest(self._path))

    def write(self, review: Table) -> None:
        with self._explained(), self._draft(review) as draft:
            if not self._is_ours():
                raise self._refusal()
            # First, so that the file is known whichever side of the renaming a kill falls.
            self._resume.add_output(_digest(draft))
            if self._path.exists():
                shutil.copymode(self._path, draft)
            draft.replace(self._path)

    def _is_ours(self) -> bool:
        digest = _digest(self._path) if self._path.exists() else _NOTHING
        return digest == _NOTHING or self._resume.knows_output(digest)

    def _is_start_of(self, review: Table) -> bool:
        """Whether the file is this review's, cut short."""
        if not review:
            return False
        with self._draft(review) as draft, draft.open("rb") as whole:
            return whole.read(self._path.stat().st_size) == self._path.read_bytes()

    @contextmanager
    def _draft(self, review: Table) -> Iterator[Path]:
        draft = self._path.with_name(f".{self._path.name}.partial")
        draft.parent.mkdir(0o700, parents=True, exist_ok=True)
        try:
            draft.unlink(missing_ok=True)
            draft.touch(0o600)
            with draft.open("wb") as file:
                self._write(review, file)
                file.flush()
                os.fsync(file.fileno())
            yield draft
        finally:
            draft.unlink(missing_ok=True)

    def _refusal(self) -> UsageError:
        return UsageError(
            f"{self._name} exists, and this review did not write it, or it has been edited since. "
            "Move it, choose another name, or replace it with --overwrite."
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise FoveaError(
                f"{self._name} cannot be written: {error.strerror or error}. Close any program "
                "that has it open, check the path and the disk, and try again. No answer is lost."
            ) from error


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

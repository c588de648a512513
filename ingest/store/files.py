"""The user's files: finding them in folders, and telling whether they have changed."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fovea.errors import DocumentError
from fovea.ingest.limits import Limits
from fovea.ingest.parsers import SUFFIXES
from fovea.paths import DOCUMENT_ID, ID_LENGTH

OnSkip = Callable[[Path, str], object]  # hears of what a folder holds and is not added, and why


@dataclass(frozen=True, slots=True)
class File:
    """A file as it was when its content was hashed."""

    path: Path
    id: str
    stamp: tuple[int, int]  # size and time of the last change

    @classmethod
    def inspect(cls, path: Path, limits: Limits) -> Self:
        try:
            status = path.stat()
            if stat.S_ISDIR(status.st_mode):
                raise DocumentError(f"{path} is a folder. Add its files with `fovea add`.")
            if not stat.S_ISREG(status.st_mode):
                raise DocumentError(f"{path} is not an ordinary file. Save its content to one.")
            limits.check_file_size(path.name, status.st_size)
            return cls(path, _id_of(path), (status.st_size, status.st_mtime_ns))
        except OSError as error:
            raise unreadable(path, error) from error

    def check_unchanged(self) -> None:
        """Refuse to store one version's text under another version's id."""
        try:
            status = self.path.stat()
        except OSError as error:
            raise unreadable(self.path, error) from error
        if (status.st_size, status.st_mtime_ns) != self.stamp:
            raise DocumentError(f"{self.path} changed while it was being read. Add it again.")


def holding(id: str, paths: Iterable[Path]) -> Iterator[Path]:
    """Those of `paths` that still hold a document's content."""
    for path in paths:
        with suppress(OSError, ValueError):
            if path.is_file() and _id_of(path) == id:
                yield path


def _id_of(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:ID_LENGTH]


def locate(path: Path) -> Path:
    """The one spelling under which a file is tracked. A link to a file counts where it lies."""
    return Path(os.path.realpath(path.parent), path.name)


def walk(
    folder: Path, library: Path, on_skip: OnSkip
) -> Iterator[tuple[Path, DocumentError | None]]:
    """The documents below a folder, and the subfolders that cannot be listed, with the reason."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        yield folder, unreadable(folder, error)
        return
    for entry in entries:
        path = Path(entry.path)
        if reason := _reason_to_skip(path, library):
            on_skip(path, reason)
        elif entry.is_dir(follow_symlinks=False):
            yield from walk(path, library, on_skip)
        else:
            yield path, None


def _reason_to_skip(path: Path, library: Path) -> str | None:
    """Files that are passed over for the same reason get the same words."""
    if path.name.startswith("."):
        return "hidden"
    if path.name.startswith("~$"):
        return "an Office lock file"
    place = locate(path)
    if place.parent == library and path.name.startswith("library.db"):
        return "part of the library"
    if not os.path.isdir(path):  # noqa: PTH112 (never raises)
        kind = f"{path.suffix.lower()} is not a supported format" if path.suffix else "no extension"
        return None if path.suffix.lower() in SUFFIXES else kind
    if path.is_symlink():
        return "a link to a folder"
    is_own = place.parent == library / "documents" and DOCUMENT_ID.fullmatch(path.name)
    return "part of the library" if place == library or is_own else None


def is_gone(path: Path) -> bool:
    """Whether a file is known not to exist. One that may not be looked at is not gone."""
    try:
        return stat.S_ISDIR(path.stat().st_mode)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)


def unreadable(path: Path, error: OSError) -> DocumentError:
    if isinstance(error, FileNotFoundError):
        return DocumentError(f"{path} does not exist. Check the path.")
    return DocumentError(
        f"{path} cannot be read: {error.strerror}. Check its path and permissions."
    )

"""Turn a file into text with pages and an outline."""

import stat
from pathlib import Path

from fovea.errors import DocumentError
from fovea.ingest.limits import Limits
from fovea.ingest.parsers.detect import FORMATS
from fovea.ingest.parsers.dispatch import parse
from fovea.ingest.parsers.source import Source, WordlessPictureError
from fovea.ingest.records import Content
from fovea.progress import OnProgress, ignore_progress

__all__ = ["SUFFIXES", "VERSION", "WordlessPictureError", "read"]

VERSION = 2  # Raise it in a release that reads files better, and stored ones are read again.
SUFFIXES = frozenset(FORMATS)


def read(
    path: Path,
    *,
    password: str | None = None,
    limits: Limits,
    progress: OnProgress = ignore_progress,
) -> Content:
    """Read a file, or raise a DocumentError that says why not."""
    try:
        _check_file(path, limits)
        return parse(Source(path, password, limits, progress))
    except FileNotFoundError as error:
        raise DocumentError(f"{path} does not exist. Check the path.") from error
    except OSError as error:
        raise DocumentError(
            f"{path} cannot be read: {error.strerror or error}. Check the file and its permissions."
        ) from error
    except MemoryError as error:
        raise DocumentError(
            f"{path.name} needs more memory than is free. Close other programs, or split the file."
        ) from error


def _check_file(path: Path, limits: Limits) -> None:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise DocumentError(f"{path} is not a regular file. Give the path of a document.")
    if not status.st_size:
        raise DocumentError(f"{path.name} is empty. Check that it was saved or downloaded fully.")
    limits.check_file_size(path.name, status.st_size)

"""Turn a file into text with pages and an outline."""

import stat
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from fovea.errors import DocumentError
from fovea.ingest.limits import Limits
from fovea.ingest.parsers.detect import FORMATS, detect
from fovea.ingest.parsers.source import Source
from fovea.ingest.records import Content
from fovea.progress import OnProgress, ignore_progress

__all__ = ["SUFFIXES", "VERSION", "read"]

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
        format = detect(path)
        reader = import_module(f"{__name__}.{format}")  # A parser is loaded when it is needed.
        content: Content = reader.read(Source(path, password, limits, progress))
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
    if not content.text.strip():
        raise DocumentError(f"{path.name} holds no text. Check that it is the right file.")
    if format == "html" and FORMATS.get(path.suffix.lower()) in ("pdf", "docx", "epub"):
        warning = "Despite its name, it is a web page, such as a failed download leaves."
        return replace(content, warnings=(*content.warnings, warning))
    return content


def _check_file(path: Path, limits: Limits) -> None:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise DocumentError(f"{path} is not a regular file. Give the path of a document.")
    if not status.st_size:
        raise DocumentError(f"{path.name} is empty. Check that it was saved or downloaded fully.")
    limits.check_file_size(path.name, status.st_size)

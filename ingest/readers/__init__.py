"""Turn a file into text with pages and an outline."""

from importlib import import_module
from pathlib import Path

from fovea.errors import DocumentError
from fovea.ingest.limits import Limits
from fovea.ingest.readers.source import Source
from fovea.ingest.records import Content
from fovea.progress import OnProgress, ignore_progress

SUFFIXES = frozenset({".pdf", ".txt", ".md"})


def read(
    path: Path,
    *,
    password: str | None = None,
    limits: Limits,
    progress: OnProgress = ignore_progress,
) -> Content:
    """Read a file, or raise a DocumentError that says why not."""
    try:
        limits.check_file_size(path.name, path.stat().st_size)
        reader = import_module(f"{__name__}.{'pdf' if path.suffix == '.pdf' else 'text'}")
        content: Content = reader.read(Source(path, password, limits, progress))
    except OSError as error:
        raise DocumentError(f"{path} cannot be read: {error.strerror}.") from error
    if not content.text:
        raise DocumentError(f"{path.name} holds no text.")
    return content

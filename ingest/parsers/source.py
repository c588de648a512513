"""What every parser is given."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from fovea.errors import DocumentError, FoveaError
from fovea.ingest.limits import Limits
from fovea.progress import OnProgress, Progress


class WordlessPictureError(DocumentError):
    """A picture in which no text could be read. In a folder that is no failure: it is a photo."""


@dataclass(slots=True)
class Tally:
    """What a file has unpacked to so far, with all that is attached to it."""

    size: int = 0


@dataclass(frozen=True, slots=True)
class Source:
    """A file and the terms on which it is read."""

    path: Path
    password: str | None = field(repr=False)
    limits: Limits
    progress: OnProgress
    depth: int = 0  # of attachments within attachments
    unpacked: Tally = field(default_factory=Tally)
    gallery: list[bytes] | None = None  # if given, pictures are gathered here instead of read

    @property
    def name(self) -> str:
        return self.path.name

    def report(self, done: int, total: int, verb: str = "Reading") -> None:
        self.progress(Progress(f"{verb} {self.name}", done, total))

    def unpack(self, size: int) -> None:
        """Count bytes that are about to be unpacked, and refuse them past the limit."""
        self.limits.check_unpacked_size(self.name, self.unpacked.size + size)
        self.unpacked.size += size


def damaged(name: str, cause: str) -> DocumentError:
    return DocumentError(f"{name} is damaged: {cause}. Download or save it again.")


@contextmanager
def faults_as_damage(name: str, cause: str) -> Iterator[None]:
    """For libraries in which a damaged file surfaces as almost any exception."""
    try:
        yield
    except (FoveaError, MemoryError):
        raise
    except Exception as error:
        raise damaged(name, cause) from error

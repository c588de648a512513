"""What every reader is given."""

from dataclasses import dataclass, field
from pathlib import Path

from fovea.errors import DocumentError
from fovea.ingest.limits import Limits
from fovea.progress import OnProgress, Progress


@dataclass(frozen=True, slots=True)
class Source:
    """A file and the terms on which it is read."""

    path: Path
    password: str | None = field(repr=False)
    limits: Limits
    progress: OnProgress

    @property
    def name(self) -> str:
        return self.path.name

    def report(self, done: int, total: int, verb: str = "Reading") -> None:
        self.progress(Progress(f"{verb} {self.name}", done, total))


def damaged(name: str, cause: str) -> DocumentError:
    return DocumentError(f"{name} is damaged: {cause}. Download or save it again.")

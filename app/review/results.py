"""What a review gives back."""

import os
from contextlib import closing

from fovea.review.output import Output
from fovea.review.resume import ResumeFile
from fovea.review.table import ReviewRow, Table

__all__ = ["Review", "ReviewRow"]


class Review(Table):
    """A review's rows as they were at one moment."""

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the rows in the format that the extension names."""
        with closing(ResumeFile()) as written:
            output = Output(path, written)
            output.claim(self, overwrite)
            output.write(self)

"""What a review gives back."""

import os

from fovea.review.journal import Journal
from fovea.review.output import Output
from fovea.review.table import ReviewRow, Table

__all__ = ["Review", "ReviewRow"]


class Review(Table):
    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the rows in the format that the extension names."""
        output = Output(path, Journal())
        output.claim(self, overwrite)
        output.write(self)

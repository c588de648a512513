"""One HTML file, with no script and nothing to fetch."""

from importlib.resources import files
from typing import BinaryIO

from jinja2 import Environment, StrictUndefined

from fovea.review.results import Review
from fovea.review.writing.grid import lay_out
from fovea.review.writing.table import notes

_TEMPLATE = Environment(
    autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined
).from_string(files(__package__).joinpath("page.html").read_text("utf-8"))


def write(review: Review, file: BinaryIO) -> None:
    for piece in _TEMPLATE.generate(review=review, grid=lay_out(review), notes=notes):
        file.write(piece.encode())

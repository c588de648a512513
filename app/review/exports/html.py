"""One HTML file, with no script and nothing to fetch."""

from importlib.resources import files
from typing import BinaryIO

from jinja2 import Environment, StrictUndefined

from fovea.review.exports.grid import lay_out
from fovea.review.table import Table

_TEMPLATE = Environment(
    autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined
).from_string(files(__package__).joinpath("review.html").read_text("utf-8"))


def write(review: Table, file: BinaryIO) -> None:
    for piece in _TEMPLATE.generate(review=review, grid=lay_out(review)):
        file.write(piece.encode())

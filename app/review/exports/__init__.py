"""A review's formats. Each unpacks a row at a time, so that memory hardly grows with the rows."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import BinaryIO

from fovea.errors import UsageError
from fovea.review.table import Table

Writer = Callable[[Table, BinaryIO], None]

SUFFIXES = {  # with the module that writes each
    ".xlsx": "xlsx",
    ".html": "html",
    ".htm": "html",
    ".csv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
}


def writer_for(path: Path) -> Writer:
    if (module := SUFFIXES.get(path.suffix.lower())) is None or path.is_dir():
        raise UsageError(
            f"{path} is not the name of a table to write. "
            "Give a file name that ends in .xlsx, .html, .csv or .jsonl."
        )
    write: Writer = import_module(f"{__name__}.{module}").write
    return write

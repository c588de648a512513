"""Comma-separated values, or values with another of the usual separators."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from io import StringIO

from fovea.errors import DocumentError
from fovea.ingest.parsers.content import clean
from fovea.ingest.parsers.encoding import decode
from fovea.ingest.parsers.flow import Flow, to_content
from fovea.ingest.parsers.grid import Cell, write_grid
from fovea.ingest.parsers.source import Source
from fovea.ingest.records import Content

_SEPARATORS = "\t;|,"  # In a tie the comma loses, since it also stands inside numbers.
_DECLARED = re.compile(r'"?sep=(.)"?\W*?\n', re.IGNORECASE)  # Excel's first line
_SAMPLE = 50_000


def read(source: Source) -> Content:
    text = clean(decode(source.path.read_bytes()))
    if declared := _DECLARED.match(text):
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = max(_SEPARATORS, key=lambda mark: _regularity(text[:_SAMPLE], mark))
    rows = {}
    for number, row in enumerate(_records(text, separator, source)):
        rows[number] = {at: Cell(value.strip()) for at, value in enumerate(row) if value.strip()}
    write_grid(flow := Flow(), rows)
    return to_content("csv", flow.blocks(), source)


def _regularity(sample: str, separator: str) -> int:
    """How many rows the separator cuts into the same number of cells."""
    rows = csv.reader(StringIO(sample), delimiter=separator, skipinitialspace=True)
    return max(Counter(len(row) for row in rows if row[1:]).values(), default=0)


def _records(text: str, separator: str, source: Source) -> Iterator[list[str]]:
    """A quote that is never closed would swallow the rows after it, so that is refused."""
    reader = csv.reader(StringIO(text + "\n\0"), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if row == ["\0"]:
                return
            if row and row[-1].endswith("\0"):
                break
            yield row
            line = reader.line_num + 1
    except csv.Error:
        pass
    raise DocumentError(
        f"{source.name} has a double quote on line {line} that is not closed, or a cell of over "
        f"{csv.field_size_limit():,} characters. Mend that line."
    )

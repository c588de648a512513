"""Plain text, kept as written except for its tables. A form feed starts a page."""

import re
from itertools import groupby

from fovea.ingest.parsers.content import Sheet, assemble, clean, table_row
from fovea.ingest.parsers.encoding import decode
from fovea.ingest.parsers.flow import is_amount
from fovea.ingest.parsers.source import Source
from fovea.ingest.records import Content

_CELL = re.compile(r"[^ ]+(?: [^ ]+)*")  # Two spaces end one.
_RULE = re.compile(r"[-=_+ ]+")
_MARKER = re.compile(r"\W?|\(?(?:\w{1,4}[.)])+\d*")


def read(source: Source) -> Content:
    text = decode(source.path.read_bytes()).rstrip()
    source.limits.check_pages(source.name, text.count("\f") + 1)
    return assemble("text", (Sheet(with_tables(clean(page))) for page in text.split("\f")))


def with_tables(text: str) -> str:
    """The same text, with rows that were lined up by tabs or spaces parted by bars."""
    lines: list[str] = []
    for spacing, group in groupby(text.split("\n"), key=_spacing):
        run = list(group)
        rows = _tabbed(run) if spacing == "\t" else _aligned(run) if spacing else None
        lines += map(table_row, rows) if rows else run
    return "\n".join(lines)


def _spacing(line: str) -> str:
    """What could part the cells of a line."""
    if "\t" in line.lstrip() or line.startswith("\t"):
        return "\t"
    return " " if "  " in line.strip() or _RULE.fullmatch(line.strip()) else ""


def _tabbed(lines: list[str]) -> list[list[str]] | None:
    rows = [line.split("\t") for line in lines]
    if len(set(map(len, rows))) > 1:  # lined up by eye, with as many tabs as it took
        rows = [re.split("\t+", line) for line in lines]
    is_list = all(_MARKER.fullmatch(row[0].strip()) for row in rows)  # or indented
    return rows if rows[1:] and len(set(map(len, rows))) == 1 and not is_list else None


def _aligned(lines: list[str]) -> list[list[str]] | None:
    """Columns lined up with spaces, under which every line leaves the same gutters free."""
    lines = [line for line in lines if not _RULE.fullmatch(line)]
    if len(lines) < 3 or (width := max(map(len, lines))) > 250 or "|" in lines[0]:
        return None
    columns = zip(*(line.ljust(width) for line in lines), strict=True)
    ink = "".join(" " if set(column) == {" "} else "#" for column in columns)
    spans = [slice(*found.span()) for found in _CELL.finditer(ink)]
    rows = [[line[span].strip() for span in spans] for line in lines]
    has_figures = 2 * sum(any(map(is_amount, row[1:])) for row in rows) > len(rows)
    is_list = all(_MARKER.fullmatch(row[0]) for row in rows)
    return rows if has_figures or (spans[2:] and not is_list) else None

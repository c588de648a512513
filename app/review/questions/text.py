"""Text that is either a table with some separator, or one question to a line."""

import csv
import re
from collections.abc import Iterator, Sequence

from fovea.review.questions import table
from fovea.review.questions.rows import Row, Unclear, tidy

_ONE_COLUMN = "\0"  # a separator that no text holds
_COMMON = "\t,;|"
_RARE = ":^~\x1f"  # believed only between two known headings: "Question: why?" is no header
_DECLARED = re.compile(r'"?sep=(.)"?\W*', re.IGNORECASE)  # Excel's first line
_LIST_MARK = re.compile(r"(?:[-*•]|(\d+)[.)])\s+")


def read(text: str, is_table: bool) -> Iterator[Row]:
    """`is_table` says that the file's name promises one, so that double quotes are syntax."""
    lines = text.split("\n")
    separators = _ONE_COLUMN + _COMMON + _RARE
    if declared := _DECLARED.fullmatch(lines[0]):
        lines[0], separators, is_table = "", declared[1], True
    if found := _find_header(lines, separators):
        start, separator = found
        title = [(f"line {n + 1}", _split(line, separator)) for n, line in enumerate(lines[:start])]
        table.check_title(title, f"line {start + 1}")
        return table.read(_records(lines, start, separator))
    if not is_table:
        return _plain(lines)
    return table.read([("", ["question"]), *_only_column(lines)])


def _find_header(lines: Sequence[str], separators: str) -> tuple[int, str] | None:
    scores = {
        (index, separator): score
        for index, line in enumerate(lines[: table.HEADER_WITHIN])
        for separator in separators
        if (score := table.header_score(_split(line, separator)))
        and (score[0] > 1 or separator not in _RARE)
    }
    return max(scores, key=scores.__getitem__, default=None)


def _split(line: str, separator: str) -> list[str]:
    reader = csv.reader(
        [line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True
    )
    return [tidy(cell) for cell in next(reader, [])]


def _records(lines: Sequence[str], start: int, separator: str) -> Iterator[table.Record]:
    while start < len(lines):
        place, line = f"line {start + 1}", lines[start]
        rest = (lines[index] + "\n" for index in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            cells = [tidy(cell) for cell in next(reader)]
        except csv.Error:
            if line.count('"') % 2 or reader.line_num > 1:
                raise Unclear(
                    place, "has a double quote that is not closed. Close it or remove it."
                ) from None
            cells = _typed(line, separator)
        yield place, cells
        start += reader.line_num


def _typed(line: str, separator: str) -> list[str]:
    """The cells of a line whose quotes break CSV's rules, as `"Rent" means what?` does."""
    outside_quotes = re.escape(separator) + '(?=(?:[^"]*"[^"]*")*[^"]*$)'
    cells = map(tidy, re.split(outside_quotes, line))
    return [c[1:-1].replace('""', '"') if re.fullmatch('"([^"]|"")*"', c) else c for c in cells]


def _only_column(lines: Sequence[str]) -> Iterator[table.Record]:
    """A table without a header is clear only if it has one column."""
    top = {n: line for n, line in enumerate(lines[: table.HEADER_WITHIN], 1) if tidy(line)}
    only = _ONE_COLUMN
    for separator in _COMMON:
        split = {n: _split(line, separator) for n, line in top.items()}
        wide = [n for n, cells in split.items() if sum(map(bool, cells)) > 1]
        if 2 * len(wide) > len(top):
            raise table.no_header(f"line {wide[0]}", split[wide[0]])
        if all(len(cells) > 1 and not any(cells[1:]) for cells in split.values()):
            only = separator  # A spreadsheet has added empty columns.
    return _records(lines, 0, only)


def _plain(lines: Sequence[str]) -> Iterator[Row]:
    filled = {n: text for n, line in enumerate(lines, 1) if (text := tidy(line))}
    marks = [mark for text in filled.values() if (mark := _LIST_MARK.match(text))]
    if len(marks) == len(filled):
        return (Row(mark[1] or "", mark.string[mark.end() :]) for mark in marks)
    for separator in _COMMON:
        # In prose a space follows a comma, unless it stands within a number.
        tight = re.compile(rf"{re.escape(separator)}(?! |\d{{3}}\b|$)")
        if len(filled) > 1 and all(map(tight.search, filled.values())):
            first = min(filled)
            raise table.no_header(f"line {first}", _split(filled[first], separator))
    return (Row("", text) for text in filled.values())

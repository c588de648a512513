"""Text that is either a table with some separator, or one question to a line."""

import csv
import re
from collections.abc import Iterator, Sequence

from fovea.review.questions import table
from fovea.review.questions.rows import Remark, Row, Unclear, tidy

_ONE_COLUMN = "\0"  # a separator that no text holds
_COMMON = "\t,;|"
_RARE = ":^~\x1f"  # believed only between two known headings: "Question: why?" is no header
_DECLARED = re.compile(r'"?sep=(.)"?\W*', re.IGNORECASE)  # Excel's first line


def read(text: str, is_table: bool) -> Iterator[Row | Remark]:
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
    separator = _separator(lines, is_table)
    if is_table or separator != _ONE_COLUMN:
        return table.read_headless(list(_records(lines, 0, separator)))
    return table.read_headless([(f"line {n}", [tidy(line)]) for n, line in enumerate(lines, 1)])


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


def _separator(lines: Sequence[str], is_table: bool) -> str:
    """Of lines without a header."""
    top = [line for line in lines[: table.HEADER_WITHIN] if tidy(line)]
    for separator in _COMMON:
        split = [_split(line, separator) for line in top]
        wide = [line for line, cells in zip(top, split, strict=True) if sum(map(bool, cells)) > 1]
        if separator == "\t" and wide:
            return separator
        # In prose a space follows a comma, unless it stands within a number.
        tight = re.compile(
            rf"{re.escape(separator)}(?! |\d{{3}}\b|$)|\? ?{re.escape(separator)}|^\w*\d[,;]"
        )
        apart = [line for line in wide if tight.search(line) or separator == "|"]
        if 2 * len(apart) > len(top) and (is_table or len(top) > 1):
            return separator
        if is_table and all(len(cells) > 1 and not any(cells[1:]) for cells in split):
            return separator  # A spreadsheet has added empty columns.
    return _ONE_COLUMN

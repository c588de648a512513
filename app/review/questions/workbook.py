"""Questions in an XLSX workbook."""

import warnings
from collections.abc import Iterator
from datetime import datetime, time
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape
from openpyxl.worksheet.worksheet import Worksheet

from fovea.errors import FoveaError
from fovea.ingest.limits import Limits
from fovea.review.questions import table
from fovea.review.questions.rows import Remark, Row, Unclear, tidy


def read(data: bytes) -> Iterator[Row | Remark]:
    sheets = {name: records for name, records in _sheets(data).items() if records}
    headers = {name: at for name in sheets if (at := _find_header(sheets[name])) is not None}
    if len(candidates := list(headers or sheets)) > 1:
        raise Unclear(
            None,
            f"has several sheets that could hold the questions ({', '.join(candidates)}). "
            "Head a column 'question' on just one, or hide the others.",
        )
    for name in candidates:
        records = sheets[name]
        if name in headers:
            table.check_title(records[: headers[name]], records[headers[name]][0])
            yield from table.read(records[headers[name] :])
        else:
            yield from table.read_headless(records)


def _find_header(records: list[table.Record]) -> int | None:
    top = enumerate(records[: table.HEADER_WITHIN])
    scores = {at: score for at, (_, cells) in top if (score := table.header_score(cells))}
    return max(scores, key=scores.__getitem__, default=None)


def _sheets(data: bytes) -> dict[str, list[table.Record]]:
    """The rows that are not empty, on each visible sheet."""
    try:
        size = sum(part.file_size for part in ZipFile(BytesIO(data)).infolist())
        Limits.from_environment().check_unpacked_size("The workbook", size)
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            values, typed = (load_workbook(BytesIO(data), data_only=only) for only in (True, False))
    except FoveaError:
        raise
    except Exception as error:  # A damaged workbook surfaces as almost any exception.
        raise Unclear(
            None, "is damaged, or is not an XLSX workbook. Save it again as XLSX or CSV."
        ) from error
    return {
        sheet.title: _records(sheet, typed[sheet.title])
        for sheet in values.worksheets
        if sheet.sheet_state == "visible"
    }


def _records(values: Worksheet, typed: Worksheet) -> list[table.Record]:
    rows: dict[int, dict[int, str]] = {}
    # Not iter_rows, which would create every cell up to the farthest one that has a style.
    for (row, column), cell in sorted(values._cells.items()):
        never_calculated = cell.value is None and cell.data_type == "n"
        if text := _text(typed.cell(row, column).value if never_calculated else cell.value):
            rows.setdefault(row, {})[column] = text
    for merged in values.merged_cells.ranges:  # such as one document beside several questions
        if text := rows.get(merged.min_row, {}).get(merged.min_col, ""):
            for row in rows.keys() & range(merged.min_row, merged.max_row + 1):
                rows[row][merged.min_col] = text
    width = max(map(max, rows.values()), default=0)
    gaps = {row - 1 for row in list(rows)[1:]}  # one empty row stands for each gap
    return [
        (f"row {row}", [rows.get(row, {}).get(column, "") for column in range(1, width + 1)])
        for row in sorted(gaps.union(rows))
    ]


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return "" if value is None else tidy(unescape(str(value)).replace("\r\n", "\n"))

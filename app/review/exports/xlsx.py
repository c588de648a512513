"""XLSX: a grid whose cells link to their rows on a sheet of evidence."""

import math
from collections.abc import Sequence
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from fovea.review.exports import csv as table
from fovea.review.exports.grid import Grid, lay_out
from fovea.review.table import ReviewRow, Table

_CELL = {"text_wrap": True, "valign": "top", "border": 1, "border_color": "#D9DDE3"}
_TEXT = {"num_format": "@"}  # so that text stays text even once its cell has been edited
_STYLES: dict[str, dict[str, Any]] = {
    "heading": {"bold": True, "bg_color": "#EEF1F5"},
    "answered": {},
    "not_found": {"italic": True, "font_color": "#667085"},
    "error": {"font_color": "#B42318", "bg_color": "#FEF3F2"},
}
_EVIDENCE_WIDTHS = {"document": 28, "question": 40, "answer": 40, "quote": 64}
_EVIDENCE_WIDTHS |= dict.fromkeys(("other_quotes", "notes", "error"), 40)
_NARROW, _GRID_WIDTH = 12, 34  # in characters
_LINE_HEIGHT, _MOST_LINES = 15, 20
_MOST_LINKS = 65_530  # Excel's limit for a sheet


def write(review: Table, file: BinaryIO) -> None:
    with TemporaryDirectory() as scratch:
        book = Workbook(file, {"constant_memory": True, "tmpdir": scratch})
        styles = {name: book.add_format(_CELL | _TEXT | more) for name, more in _STYLES.items()}
        _write_grid(book.add_worksheet("Grid"), styles, review, lay_out(review))
        _write_evidence(book.add_worksheet("Evidence"), styles, review)
        try:
            book.close()
        except FileCreateError as error:
            raise OSError(str(error)) from error


def _write_grid(sheet: Any, styles: dict[str, Any], review: Table, grid: Grid) -> None:
    sheet.freeze_panes(1, 1)
    sheet.set_column(0, len(grid.columns), _GRID_WIDTH)
    headings = [grid.corner, *grid.columns]
    _write_line(sheet, 0, headings, [_GRID_WIDTH] * len(headings), styles["heading"])
    for line, (heading, indices) in enumerate(grid.lines, start=1):
        rows = {column + 1: (index, review[index]) for column, index in indices.items()}
        texts = [heading, *(_in_brief(row) for _, row in rows.values())]
        sheet.set_row(line, _height(texts, [_GRID_WIDTH] * len(texts)))
        _write_cell(sheet, line, 0, heading, styles["heading"])
        for column, (index, row) in rows.items():
            if index < _MOST_LINKS:
                sheet.write_url(line, column, f"internal:Evidence!A{index + 2}:G{index + 2}")
            _write_cell(sheet, line, column, _in_brief(row), styles[row.status])


def _write_evidence(sheet: Any, styles: dict[str, Any], review: Table) -> None:
    widths = [_EVIDENCE_WIDTHS.get(name, _NARROW) for name in table.COLUMNS]
    for column, width in enumerate(widths):
        sheet.set_column(column, column, width)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(review), len(widths) - 1)
    _write_line(sheet, 0, table.COLUMNS, widths, styles["heading"])
    for line, row in enumerate(review, start=1):
        _write_line(sheet, line, table.cells(row), widths, styles[row.status])


def _in_brief(row: ReviewRow) -> str:
    if row.answer is None:
        return f"Error: {row.error}"
    if row.status == "not_found":
        return "Not found"
    pages = dict.fromkeys(citation.page_label for citation in row.answer.citations)
    return f"{row.answer.text}\n({'p. ' + ', '.join(pages) if pages else 'no quote'})"


def _write_line(
    sheet: Any, line: int, values: Sequence[str | int], widths: Sequence[int], style: Any
) -> None:
    sheet.set_row(line, _height(values, widths))
    for column, value in enumerate(values):
        _write_cell(sheet, line, column, value, style)


def _write_cell(sheet: Any, line: int, column: int, value: str | int, style: Any) -> None:
    if isinstance(value, int) and abs(value) < 10**15:  # Excel keeps 15 digits.
        sheet.write_number(line, column, value, style)
    elif text := str(value):
        # XlsxWriter takes text within <r> and </r> for its own markup, and writes it unescaped.
        sheet.write_string(line, column, f"{text} " if text.endswith("</r>") else text, style)
    else:
        sheet.write_blank(line, column, None, style)


def _height(values: Sequence[str | int], widths: Sequence[int]) -> int:
    """Viewers other than Excel do not fit a row to its text."""
    lines = (
        sum(max(1, math.ceil(len(line) / width)) for line in str(value).split("\n"))
        for value, width in zip(values, widths, strict=True)
    )
    return _LINE_HEIGHT * min(max(lines), _MOST_LINES) + 3

"""XLSX: a grid whose cells link to their rows on a sheet of evidence."""

import math
from collections.abc import Sequence
from datetime import date
from functools import cache
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from fovea.review.exports.columns import COLUMNS, Field, fields, fit
from fovea.review.exports.grid import Grid, lay_out
from fovea.review.table import ReviewRow, Table

Content = Field | date

_CELL = {"text_wrap": True, "valign": "top", "border": 1, "border_color": "#D9DDE3"}
_STYLES: dict[str, dict[str, Any]] = {
    "heading": {"bold": True, "bg_color": "#EEF1F5"},
    "answered": {},
    "not_found": {"italic": True, "font_color": "#667085"},
    "pending": {"italic": True, "font_color": "#667085"},
    "error": {"font_color": "#B42318", "bg_color": "#FEF3F2"},
    "doubtful": {"bg_color": "#FFF4D6"},
    "checked": {"bg_color": "#E3F5EA"},
}
_WIDTHS = {"document": 28, "quote": 64, "nearest": 64, "value": 20, "model_value": 20}
_WIDTHS |= dict.fromkeys(("question", "answer", "other_quotes", "notes", "error", "doubt"), 40)
_WIDTHS |= dict.fromkeys(("checked_answer", "reviewer_note", "checked_at", "model"), 28)
_NARROW, _GRID_WIDTH = 12, 34  # in characters
_LINE_HEIGHT, _MOST_LINES = 15, 20
_MOST_LINKS = 65_530  # Excel's limit for a sheet
_FIRST_DAY = "1900-03-01"  # that Excel counts properly


def write(review: Table, file: BinaryIO) -> None:
    with TemporaryDirectory() as scratch:
        book = Workbook(file, {"constant_memory": True, "tmpdir": scratch})
        _write_grid(_Sheet(book, "Grid"), review, lay_out(review))
        _write_evidence(_Sheet(book, "Evidence"), review)
        try:
            book.close()
        except FileCreateError as error:
            raise OSError(str(error)) from error


class _Sheet:
    def __init__(self, book: Any, name: str) -> None:
        self.raw = book.add_worksheet(name)
        self._format = cache(
            lambda style, code: book.add_format(_CELL | _STYLES[style] | {"num_format": code})
        )

    def fit(self, line: int, contents: Sequence[Content], widths: Sequence[int]) -> None:
        """Viewers other than Excel do not fit a row to its text."""
        lines = (
            sum(max(1, math.ceil(len(part) / width)) for part in str(content).split("\n"))
            for content, width in zip(contents, widths, strict=False)
        )
        self.raw.set_row(line, _LINE_HEIGHT * min(max(lines), _MOST_LINES) + 3)

    def put(self, line: int, column: int, content: Content, style: str, unit: str = "") -> None:
        if isinstance(content, bool):
            self.raw.write_boolean(line, column, content, self._format(style, "General"))
        elif isinstance(content, date):
            self.raw.write_datetime(line, column, content, self._format(style, "yyyy-mm-dd"))
        elif isinstance(content, int | float) and abs(content) < 10**15:  # Excel keeps 15 digits.
            self.raw.write_number(line, column, content, self._format(style, _code(content, unit)))
        elif text := str(content):
            # XlsxWriter takes text within <r> and </r> for its own markup, and writes it unescaped.
            text = f"{text} " if text.endswith("</r>") else text
            # As "@", text stays text even once its cell has been edited.
            self.raw.write_string(line, column, text, self._format(style, "@"))
        else:
            self.raw.write_blank(line, column, None, self._format(style, "@"))

    def head(self, headings: Sequence[str], widths: Sequence[int]) -> None:
        self.fit(0, headings, widths)
        for column, (heading, width) in enumerate(zip(headings, widths, strict=True)):
            self.raw.set_column(column, column, width)
            self.put(0, column, heading, "heading")


def _write_grid(sheet: _Sheet, review: Table, grid: Grid) -> None:
    widths = [_GRID_WIDTH] * (len(grid.columns) + 1)
    sheet.raw.freeze_panes(1, 1)
    sheet.raw.autofilter(0, 0, len(grid.lines), len(grid.columns))
    sheet.head([grid.corner, *grid.columns], widths)
    for line, (heading, indices) in enumerate(grid.lines, start=1):
        rows = {column + 1: (index, review[index]) for column, index in indices.items()}
        sheet.fit(line, [heading, *(_in_brief(row) for _, row in rows.values())], widths)
        sheet.put(line, 0, heading, "heading")
        for column, (index, row) in rows.items():
            if index < _MOST_LINKS:
                sheet.raw.write_url(line, column, f"internal:Evidence!A{index + 2}:G{index + 2}")
            sheet.put(line, column, _in_brief(row), _style(row), row.unit or "")
            if remark := _remark(row):
                sheet.raw.write_comment(line, column, remark, {"x_scale": 2, "y_scale": 1.5})


def _write_evidence(sheet: _Sheet, review: Table) -> None:
    widths = [_WIDTHS.get(name, _NARROW) for name in COLUMNS]
    sheet.raw.freeze_panes(1, 0)
    sheet.raw.autofilter(0, 0, len(review), len(widths) - 1)
    sheet.head(COLUMNS, widths)
    for line, row in enumerate(review, start=1):
        contents: dict[str, Content] = dict(found := fields(row))
        contents |= {name: _typed(found[name], row) for name in ("value", "model_value")}
        sheet.fit(line, list(contents.values()), widths)
        for column, content in enumerate(contents.values()):
            sheet.put(line, column, content, _style(row))


def _in_brief(row: ReviewRow) -> Content:
    if row.type != "text" and row.value is not None:
        return _typed(fit(row.value), row)
    if row.check and row.check.verdict:
        return fit(f"{row.check.text or 'Not found'}\n({row.check.verdict})")
    if row.answer is None:
        return "Not asked yet" if row.error is None else fit(f"Error: {row.error}")
    if row.status == "not_found":
        return "Not found"
    pages = dict.fromkeys(citation.page_label for citation in row.answer.citations)
    return fit(f"{row.answer.text}\n({'p. ' + ', '.join(pages) if pages else 'no quote'})")


def _typed(field: Field, row: ReviewRow) -> Content:
    is_day = row.type == "date" and str(field) >= _FIRST_DAY
    return date.fromisoformat(str(field)) if is_day else field


def _code(number: float, unit: str) -> str:
    """Excel's format for a number, which shows its unit."""
    digits = "#,##0" if number % 1 == 0 else "#,##0.00##"
    if unit == "%":
        return 'General"%"'
    if unit.endswith("days"):
        return f'General" {unit}"'
    if unit:
        return f'"{unit}{" " * unit.isalpha()}"{digits}'
    return digits if abs(number) >= 10_000 else "General"  # A year has no comma.


def _style(row: ReviewRow) -> str:
    return "doubtful" if row.doubt else "checked" if row.value_by == "person" else row.status


def _remark(row: ReviewRow) -> str:
    """What the cell's colour means, in words, and its answer's warnings."""
    lines = [row.doubt, *row.warnings]
    if check := row.check:
        lines += [check.verdict and f"{check.verdict.capitalize()} by a person.", check.note]
        if (
            check.verdict
            and row.answer
            and row.answer.text != check.text
            and row.status == "answered"
        ):
            lines.append(f"The model said: {row.answer.text}")
    return str(fit("\n".join(filter(None, dict.fromkeys(lines)))))

"""Excel workbooks. A sheet is a page, and each value is given as its cell shows it."""

import re
import warnings
from io import BytesIO
from typing import Any

from openpyxl import load_workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.utils.escape import unescape
from openpyxl.worksheet.worksheet import Worksheet

from fovea.ingest.parsers.archive import Archive, local_name, open_zip
from fovea.ingest.parsers.cells import shown
from fovea.ingest.parsers.content import comment
from fovea.ingest.parsers.drawings import EMBEDDED, Part
from fovea.ingest.parsers.flow import STRUCK, Block, Flow, to_content
from fovea.ingest.parsers.grid import Cell, write_grid
from fovea.ingest.parsers.notation import address_after, in_font, raised, same_colour
from fovea.ingest.parsers.pictures import Pictures
from fovea.ingest.parsers.source import Source, faults_as_damage
from fovea.ingest.records import Content

_NO_RESULT = re.compile(rb"</f>(?:<v\s*/>|<v></v>)?</c>")
_UNCALCULATED = (
    "Formulas on {pages} have no saved result, and are given as typed. "
    "Open the file in a spreadsheet program and save it."
)
_HIDDEN = "Hidden rows or columns on {pages} were left out."
_THREAD = re.compile(r"\A\[Threaded comment\].*?\nComment:", re.DOTALL)  # a notice for old Excels


def read(source: Source) -> Content:
    flow, hidden = Flow(page=0), []
    with open_zip(source.path) as package:
        archive = Archive(package, source)
        archive.admit_all()
        name = next(archive.linked("", "officeDocument"), "xl/workbook.xml")
        book = Part(archive, name, Pictures(source))
        entries = book.xml().findall("{*}sheets/{*}sheet")
        source.limits.check_pages(source.name, len(entries))
        parts = [Part(archive, book.target(entry), book.pictures) for entry in entries]
        values = _load(source, data_only=True)
        uncalculated = any(
            _NO_RESULT.search(archive.read(p.name)) for p in parts if p.name in archive
        )
        typed = _load(source, data_only=False) if uncalculated else values
        for done, (entry, part) in enumerate(zip(entries, parts, strict=True), 1):
            title = entry.get("name", "")
            if entry.get("state", "visible") != "visible":
                hidden.append(title)
                continue
            flow.break_page(title)
            flow.extend([Block(title, level=1)])
            if title in values:
                with faults_as_damage(source.name, f"its sheet {title} cannot be read"):
                    write_grid(flow, _Sheet(values[title], typed[title], flow).rows())
            for drawing in part.related("drawing"):
                _draw(flow, drawing)
            source.report(done, len(entries))
    if hidden:
        flow.warn(f"Its hidden sheets were left out: {', '.join(hidden)}.")
    blocks = flow.blocks()
    has_values = any(not block.level for block in blocks)
    return to_content("xlsx", blocks if has_values else [], source, flow.warnings())


def _load(source: Source, data_only: bool) -> dict[str, Worksheet]:
    with (
        faults_as_damage(source.name, "it does not open as a workbook"),
        warnings.catch_warnings(action="ignore"),  # about styles and extensions
    ):
        data = BytesIO(source.path.read_bytes())  # Given a path, openpyxl goes by the extension.
        book = load_workbook(data, data_only=data_only, rich_text=True, keep_links=False)
    return {sheet.title: sheet for sheet in book.worksheets}


def _draw(flow: Flow, drawing: Part) -> None:
    for element in drawing.xml().iter("{*}txBody", *("{*}" + name for name in EMBEDDED)):
        if next(element.iterancestors("{*}Fallback"), None) is not None:
            continue
        if local_name(element) == "txBody":
            drawing.write_text(flow, element)
        else:
            drawing.place(flow, element)
        flow.end_block()


class _Sheet:
    def __init__(self, values: Worksheet, typed: Worksheet, flow: Flow) -> None:
        self._values, self._typed, self._flow = values, typed, flow
        self._painted = bool(values.tables or values.conditional_formatting)

    def rows(self) -> dict[int, dict[int, Cell]]:
        sheet, rows = self._values, dict[int, dict[int, Cell]]()
        hidden_rows = {number for number, row in sheet.row_dimensions.items() if row.hidden}
        spans = [c for c in sheet.column_dimensions.values() if c.hidden and c.min and c.max]
        hidden_columns = {n for c in spans for n in range(c.min or 0, (c.max or 0) + 1)}
        # Not iter_rows, which would create every cell up to the farthest one that has a style.
        for (row, column), cell in sorted(sheet._cells.items()):
            if row in hidden_rows or column in hidden_columns:
                if cell.value is not None:
                    self._flow.warn(_HIDDEN)
            elif text := self._text(cell):
                rows.setdefault(row, {})[column - 1] = Cell(text)
        for area in sheet.merged_cells.ranges:
            if first := rows.get(area.min_row, {}).get(area.min_col - 1):
                for row in filter(rows.__contains__, range(area.min_row, area.max_row + 1)):
                    rows[row][area.min_col - 1] = Cell(first.text, area.size["columns"])
        # Hidden rows leave no gap.
        visible = (n for n in range(1, max(rows, default=0) + 1) if n not in hidden_rows)
        return {at: rows[number] for at, number in enumerate(visible) if number in rows}

    def _text(self, cell: Any) -> str:
        value, text = cell.value, ""
        if value is None and cell.data_type == "n" and self._typed is not self._values:
            if isinstance(formula := self._typed.cell(cell.row, cell.column).value, str):
                self._flow.warn(_UNCALCULATED)
                text = formula
        elif value is not None and not self._blends_in(cell):
            for part in value if isinstance(value, CellRichText) else [value]:
                font = part.font if isinstance(part, TextBlock) else cell.font
                if font.strike:
                    self._flow.warn(STRUCK)
                    continue
                piece = (
                    str(part)
                    if isinstance(value, CellRichText)
                    else shown(part, cell.number_format)
                )
                piece = in_font(
                    unescape(piece),
                    getattr(font, "rFont", None) or getattr(font, "name", None) or "",
                )
                text += raised(piece, text[-1:]) if font.vertAlign == "superscript" else piece
        if cell.hyperlink:
            text += address_after(text, cell.hyperlink.target or "")
        if note := cell.comment:
            author = "" if (note.author or "").startswith(("tc=", "None")) else note.author or ""
            text += f" {comment(_THREAD.sub('', note.text or ''), author)}"
        return text.strip()

    def _blends_in(self, cell: Any) -> bool:
        """Whether the ink is that of the paper. Table styles and rules may paint either."""
        if self._painted or not (ink := _colour(cell.font.color)):
            return False
        pattern = getattr(cell.fill, "patternType", "gradient")
        paper = _colour(cell.fill.fgColor) if pattern == "solid" else "" if pattern else "FFFFFF"
        return same_colour(ink, paper)


def _colour(colour: Any) -> str:
    if colour is None or colour.tint:
        return ""
    if colour.type == "rgb":
        return str(colour.rgb)[-6:]
    return "FFFFFF" if (colour.type, colour.value) in (("theme", 0), ("indexed", 9)) else ""

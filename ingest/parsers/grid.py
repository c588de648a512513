"""The tables on a sheet of cells, each apart from the titles and notes around it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from fovea.ingest.parsers.flow import Block, Flow, is_amount


class Cell(NamedTuple):
    text: str
    columns: int = 1


Row = Mapping[int, Cell]  # the cells that show something, by column


def write_grid(flow: Flow, rows: Mapping[int, Row]) -> None:
    """`rows` are by number. Columns that a table leaves empty are left out."""
    for table in _tables(rows):
        wide = [index for index, row in enumerate(table) if _is_wide(row)] or [len(table)]
        body = table[wide[0] : wide[-1] + 1]
        flow.extend(_paragraphs(table[: wide[0]]))
        columns = sorted({column for row in body for column in row})
        flow.open_table()
        for row in body:
            covered = -1
            for column in columns:
                if column > covered:
                    text, width = row.get(column, Cell(""))
                    covered = column + width - 1
                    span = sum(column <= at <= covered for at in columns) if width > 1 else 1
                    flow.add_cell([Block(text)] if text else [], span)
            flow.end_row()
        flow.close_table()
        flow.extend(_paragraphs(table[wide[-1] + 1 :]))


def _tables(rows: Mapping[int, Row]) -> Iterator[list[Row]]:
    """After an empty row, a row of headings begins a new table. Figures continue the last."""
    table: list[Row] = []
    gap, previous = None, -1
    for number, row in sorted((n, row) for n, row in rows.items() if row):
        if number > previous + 1 and gap is None:
            gap = len(table)
        if len(row) > 1:
            if gap and not any(is_amount(cell.text) for cell in row.values()):
                yield table[:gap]
                table = table[gap:]
            gap = None
        table.append(row)
        previous = number
    yield table


def _is_wide(row: Row) -> bool:
    """Whether a row belongs in a table. One lone cell is a title or note, unless it is a figure."""
    (column, first), *others = row.items()
    return bool(others) or is_amount(first.text) or (column > 0 and first.columns > 1)


def _paragraphs(rows: list[Row]) -> Iterator[Block]:
    return (
        Block(cell.text.replace("\f", " "), tight=True) for row in rows for cell in row.values()
    )

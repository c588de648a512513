"""Tables, found by their rules or by the alignment of their cells, whatever the drawing order."""

from fovea.ingest.parsers.content import table_row
from fovea.ingest.parsers.pdf.pieces import LINE_END_HYPHEN, Piece
from fovea.ingest.parsers.pdf.rules import Rules
from fovea.ingest.parsers.pdf.tables.aligned import aligned_tables
from fovea.ingest.parsers.pdf.tables.cells import Table
from fovea.ingest.parsers.pdf.tables.ruled import ruled_tables

_KEPT = "\ufdd0"  # no character, but one that `table_row` does not clean away


def take_tables(pieces: list[Piece], rules: Rules) -> tuple[list[Piece], list[Piece]]:
    """The pieces that stand in no table, and each table as one piece with a line for each row."""
    tables: list[Table] = []
    for find in (ruled_tables, aligned_tables):
        tables += find(pieces, rules)
        taken = {id(piece) for table in tables for piece in table.pieces}
        pieces = [piece for piece in pieces if id(piece) not in taken]
    return pieces, list(map(_as_piece, tables))


def _as_piece(table: Table) -> Piece:
    rows = ([cell.replace(LINE_END_HYPHEN, _KEPT) for cell in row] for row in table.rows)
    text = "\n".join(table_row(row) for row in rows if any(row)).replace(_KEPT, LINE_END_HYPHEN)
    left, right = min(p.left for p in table.pieces), max(p.right for p in table.pieces)
    top, bottom = min(p.y for p in table.pieces), max(p.y for p in table.pieces)
    return Piece(text, left, right, top, table.pieces[-1].size, tabular=True, drop=bottom - top)

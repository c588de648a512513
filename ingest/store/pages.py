"""Look up stored pages."""

from sqlite3 import Row

from fovea.ingest.records import Page
from fovea.ingest.store.database import Query


def all_pages(query: Query, document: str) -> list[Page]:
    rows = query("SELECT * FROM pages WHERE document = ? ORDER BY page", document)
    return [_page(row) for row in rows]


def pages_between(query: Query, document: str, start: int, end: int) -> list[Page]:
    """The pages that hold characters of a span, or the nearest page if none does."""
    rows = query(
        """SELECT * FROM pages WHERE document = ?1 AND end > start AND start < ?3 AND start >= (
            SELECT coalesce(max(start), 0) FROM pages
            WHERE document = ?1 AND end > start AND start <= ?2
        ) ORDER BY start""",
        document,
        start,
        end,
    ) or query(
        "SELECT * FROM pages WHERE document = ? ORDER BY end = start, page LIMIT 1", document
    )
    return [_page(row) for row in rows]


def _page(row: Row) -> Page:
    return Page(row["page"], row["label"], row["start"], row["end"], bool(row["ocr"]))

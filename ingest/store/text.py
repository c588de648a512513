"""Look up a stored document's text."""

import json

from fovea.ingest.records import Content, Heading, Span
from fovea.ingest.store.database import Query
from fovea.ingest.store.pages import all_pages


def stored_text(query: Query, id: str) -> str:
    rows = query("SELECT text FROM windows WHERE document = ? ORDER BY end", id)
    return "".join(row["text"] for row in rows)


def stored_content(query: Query, id: str) -> Content:
    [(format, warnings)] = query("SELECT format, warnings FROM documents WHERE id = ?", id)
    rows = query("SELECT title, level, page FROM headings WHERE document = ? ORDER BY number", id)
    layout = tuple(all_pages(query, id)), tuple(Heading(*row) for row in rows)
    return Content(format, stored_text(query, id), *layout, tuple(json.loads(warnings)))


def stored_windows(query: Query, id: str) -> list[Span]:
    rows = query("SELECT start, end FROM windows WHERE document = ? ORDER BY end", id)
    return [Span(*row) for row in rows]

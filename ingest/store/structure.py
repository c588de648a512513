"""The structure of stored documents. It follows from their text, and so is never out of date."""

import threading

from cachetools import LRUCache

from fovea.ingest.records import Heading
from fovea.ingest.store.catalog import stored_text
from fovea.ingest.store.database import Query
from fovea.ingest.store.pages import all_pages
from fovea.ingest.structure import Structure

_REMEMBERED = 32  # documents


class Structures:
    """Keeps the structure of the documents last asked about."""

    def __init__(self) -> None:
        self._known: LRUCache[object, Structure] = LRUCache(_REMEMBERED)
        self._lock = threading.Lock()

    def of(self, query: Query, id: str) -> Structure:
        rows = query(
            "SELECT title, level, page FROM headings WHERE document = ? ORDER BY number", id
        )
        outline = tuple(Heading(*row) for row in rows)
        key = id, query("SELECT checksum FROM documents WHERE id = ?", id)[0][0], outline
        with self._lock:
            if key not in self._known:
                self._known[key] = Structure(stored_text(query, id), outline, all_pages(query, id))
            return self._known[key]

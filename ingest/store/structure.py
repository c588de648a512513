"""The structure of stored documents, kept as it was when their windows were cut."""

import json
import threading
import zlib
from contextlib import suppress
from dataclasses import astuple

from cachetools import LRUCache

from fovea.ingest.records import Element, Span
from fovea.ingest.store.database import Query
from fovea.ingest.store.text import stored_content
from fovea.ingest.structure import Structure
from fovea.ingest.structure.instruments import Instrument
from fovea.ingest.structure.parts import Parts, TableHeader

_REMEMBERED = 32  # documents


class Structures:
    """Keeps the structure of the documents last asked about."""

    def __init__(self) -> None:
        self._known: LRUCache[object, Structure] = LRUCache(_REMEMBERED)
        self._lock = threading.Lock()

    def of(self, query: Query, id: str) -> Structure:
        key = id, query("SELECT checksum FROM documents WHERE id = ?", id)[0][0], _packed(query, id)
        with self._lock:
            if key not in self._known:
                self._known[key] = stored_structure(query, id)
            return self._known[key]


def stored_structure(query: Query, id: str) -> Structure:
    """Where none was stored, as by format 1, or it is damaged, it follows from the text."""
    content, parts = stored_content(query, id), None
    with suppress(TypeError, ValueError, zlib.error):
        parts = _unpack(_packed(query, id))
    return Structure(content.text, content.outline, content.pages, parts)


def pack(parts: Parts) -> bytes:
    """Each record is a JSON array of its fields, so a new field must come last, with a default."""
    return zlib.compress(json.dumps(astuple(parts)).encode())


def _unpack(packed: bytes) -> Parts:
    elements, contents, headers, instruments = json.loads(zlib.decompress(packed))
    return Parts(
        [Element(*each) for each in elements],
        [Span(*each) for each in contents],
        [TableHeader(*each) for each in headers],
        [Instrument(*each) for each in instruments],
    )


def _packed(query: Query, id: str) -> bytes:
    rows = query("SELECT parts FROM structures WHERE document = ?", id)
    return rows[0]["parts"] if rows else b""

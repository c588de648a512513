"""Plain text in any common encoding. It is kept as written; a form feed starts a page."""

from fovea.ingest.parsers.content import Sheet, assemble
from fovea.ingest.parsers.encoding import decode
from fovea.ingest.parsers.source import Source
from fovea.ingest.records import Content


def read(source: Source) -> Content:
    text = decode(source.path.read_bytes()).rstrip()
    source.limits.check_pages(source.name, text.count("\f") + 1)
    return assemble("text", map(Sheet, text.split("\f")))

"""Plain text in any common encoding."""

from fovea.ingest.readers.content import Sheet, assemble
from fovea.ingest.readers.source import Source
from fovea.ingest.records import Content


def read(source: Source) -> Content:
    pages = decode(source.path.read_bytes()).rstrip().split("\f")
    source.limits.check_pages(source.name, len(pages))
    return assemble("text", map(Sheet, pages))


def decode(data: bytes) -> str:
    """The text that these bytes most likely hold."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        from charset_normalizer import from_bytes

        return str(from_bytes(data).best() or data.decode("cp1252", "replace"))

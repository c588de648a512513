"""Files inside files. Each is parsed as any other, and within its carrier's limits."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from fovea.errors import DocumentError
from fovea.ingest.parsers.content import Sheet, assemble, one_line
from fovea.ingest.parsers.dispatch import parse
from fovea.ingest.parsers.source import Source
from fovea.ingest.records import Content, Heading

_UNSAFE = re.compile(r'[<>:"/\\|?*]|^\.+|[. ]+$')


def parse_inner(source: Source, name: str, data: bytes) -> Content:
    """Parse a file that `source` holds, or raise a DocumentError that names it."""
    name = _UNSAFE.sub("_", one_line(name)[-60:]) or "attachment"
    source.limits.check_attachment_depth(name, source.depth + 1)
    with TemporaryDirectory(prefix="fovea-") as folder:
        inner = replace(source, path=Path(folder, name), depth=source.depth + 1)
        inner.unpack(len(data))
        inner.path.write_bytes(data)
        return parse(inner)


def attach(content: Content, source: Source, files: Iterable[tuple[str, bytes]]) -> Content:
    """`content` followed by each file, on pages of its own. One that cannot be read is named."""
    sheets, outline, warnings = _sheets(content), list(content.outline), list(content.warnings)
    for name, data in files:
        name = one_line(name) or "attachment"
        try:
            inner = parse_inner(source, name, data)
        except DocumentError as error:
            warnings.append(f"An attachment was not read: {error}")
            continue
        title, before = f"Attachment: {name}", len(sheets)
        first, *others = (replace(s, label=f"{s.label} of {name}") for s in _sheets(inner))
        sheets += [replace(first, text=f"{title}\n\n{first.text}"), *others]
        source.limits.check_pages(source.name, len(sheets))
        outline.append(Heading(title, 1, before + 1))
        outline += (Heading(h.title, h.level + 1, h.page + before) for h in inner.outline)
        warnings += (f"In {name}: {warning}" for warning in inner.warnings)
    return assemble(content.format, sheets, outline, warnings)


def _sheets(content: Content) -> list[Sheet]:
    sheets = []
    for page in content.pages:
        text = content.text[page.start : page.end]
        joint = text[len(text.rstrip()) :] if page.end < len(content.text) else "\n\n"
        sheets.append(Sheet(text, page.label, page.ocr, joint))
    return sheets

"""Which reader a file needs. Its content decides; its extension only settles doubts."""

import re
from pathlib import Path

from fovea.errors import DocumentError
from fovea.ingest.parsers.archive import open_zip
from fovea.ingest.parsers.encoding import decode
from fovea.ingest.parsers.source import damaged

FORMATS = {
    ".pdf": "pdf",
    ".docx": "docx",
    ".epub": "epub",
    ".html": "html",
    ".htm": "html",
    ".xhtml": "html",
    ".md": "markdown",
    ".markdown": "markdown",
    ".txt": "text",
    ".text": "text",
}

_SAVE_AS = "Save it as PDF, DOCX, EPUB, HTML, Markdown or text."
_UNSUPPORTED = {
    rb"\xd0\xcf\x11\xe0": (
        "an Office file in the old format, or one locked with a password",
        "Save it as DOCX or PDF, without a password.",
    ),
    rb"\{\\rtf": ("an RTF file", _SAVE_AS),
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP": (
        "a picture",
        "Save it as a PDF to have it read by OCR.",
    ),
    rb"\x1f\x8b|7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|BZh\d1AY": ("an archive", "Unpack it first."),
}
_HTML = re.compile(
    r"\s*(?:<\?xml[^>]*>\s*)?(?:<!--.*?-->\s*)*+<(?:!doctype\s+html|html|head|body)[\s>]",
    re.IGNORECASE | re.DOTALL,
)
_CONTROL = re.compile("[\0-\x07\x0e-\x19\x1c-\x1f\ufffd]")


def detect(path: Path) -> str:
    """The file's format, which is also the name of the module that reads it."""
    with path.open("rb") as file:
        head = file.read(8192)
    claimed = FORMATS.get(path.suffix.lower(), "text")
    if re.match(rb"\s*%PDF-\d", head) or (claimed == "pdf" and b"%PDF-" in head):
        return "pdf"
    if head.startswith((b"PK\3\4", b"PK\5\6")):
        return _packaged_format(path)
    for signature, (kind, remedy) in _UNSUPPORTED.items():
        if re.match(signature, head, re.DOTALL):
            raise _unsupported(path, kind, remedy)
    text = decode(head).rstrip("\0")
    if claimed != "markdown" and _HTML.match(text):
        return "html"
    if claimed in ("pdf", "docx", "epub"):
        raise damaged(path.name, f"its content is not {claimed.upper()}")
    if len(_CONTROL.findall(text)) > max(2, len(text) / 50):
        raise _unsupported(path, "a binary file", _SAVE_AS)
    return claimed


def _packaged_format(path: Path) -> str:
    with open_zip(path) as package:
        names = package.namelist()
    if "META-INF/container.xml" in names:
        return "epub"
    if any(name.startswith("word/") for name in names):
        return "docx"
    if "[Content_Types].xml" in names or "mimetype" in names:
        raise _unsupported(path, "a spreadsheet, slide deck or OpenDocument file", _SAVE_AS)
    raise _unsupported(path, "an archive", "Unpack it first.")


def _unsupported(path: Path, kind: str, remedy: str) -> DocumentError:
    return DocumentError(f"{path.name} is {kind}, which is not supported. {remedy}")

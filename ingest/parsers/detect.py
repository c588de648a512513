"""Which parser a file needs. Its content decides; its extension only settles doubts."""

import re
from pathlib import Path

from fovea.errors import DocumentError
from fovea.ingest.parsers.archive import open_zip
from fovea.ingest.parsers.encoding import decode
from fovea.ingest.parsers.source import damaged, faults_as_damage

_SUFFIXES = {
    "pdf": ".pdf",
    "docx": ".docx .docm .dotx",
    "xlsx": ".xlsx .xlsm",
    "pptx": ".pptx .pptm .ppsx",
    "odt": ".odt",
    "epub": ".epub",
    "rtf": ".rtf",
    "html": ".html .htm .xhtml",
    "mime": ".eml .mhtml .mht",
    "msg": ".msg",
    "markdown": ".md .markdown",
    "text": ".txt .text",
    "csv": ".csv .tsv",
    "image": ".png .jpg .jpeg .tif .tiff .webp",
    "libreoffice": ".doc .xls .ppt .ods .odp",
}
FORMATS = {suffix: format for format, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
BINARY = ("pdf", "docx", "xlsx", "pptx", "odt", "epub", "image")

_SAVE_AS = "Save it as PDF, DOCX, XLSX or text."
_SIGNATURES = {
    rb"\s*%PDF-\d": "pdf",
    rb"(?:\xef\xbb\xbf)?\s*\{\\rtf": "rtf",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP|BM....\0\0\0\0": "image",
}
_UNSUPPORTED = {
    rb"\x1f\x8b|7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|BZh\d1AY": ("an archive", "Unpack it first."),
    rb"....ftyp(?:hei[cx]|mif1|avif)": ("a HEIC or AVIF picture", "Save it as JPEG or PNG."),
}
_HTML = re.compile(
    r"\s*(?:<\?xml[^>]*>\s*)?(?:<!--.*?-->\s*)*+<(?:!doctype\s+html|html|head|body)[\s>]",
    re.IGNORECASE | re.DOTALL,
)
_HEADERS = re.compile(r"(?:From .*\n)?(?:[\w-]+:.*\n(?:[ \t].*\n)*)+")
_MAIL_HEADER = re.compile(r"^(?:MIME-Version|Received|Message-ID):", re.IGNORECASE | re.MULTILINE)
_CONTROL = re.compile("[\0-\x07\x0e-\x19\x1c-\x1f\ufffd]")


def detect(path: Path) -> str:
    """The file's format, which is also the name of the module that reads it."""
    with path.open("rb") as file:
        head = file.read(8192)
    claimed = FORMATS.get(path.suffix.lower(), "text")
    if head.startswith((b"PK\3\4", b"PK\5\6")):
        return _packaged_format(path)
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        return _compound_format(path)
    for signature, format in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return format
    if claimed == "pdf" and b"%PDF-" in head:
        return "pdf"
    for signature, (kind, remedy) in _UNSUPPORTED.items():
        if re.match(signature, head, re.DOTALL):
            raise _unsupported(path, kind, remedy)
    text = decode(head).rstrip("\0")
    if claimed != "markdown" and _HTML.match(text):
        return "html"
    if (headers := _HEADERS.match(text.lstrip())) and _MAIL_HEADER.search(headers[0]):
        return "mime"
    if claimed in BINARY:
        raise damaged(path.name, f"its content is not {path.suffix[1:].upper()}")
    if len(_CONTROL.findall(text)) > max(2, len(text) / 50):
        raise _unsupported(path, "a binary file", _SAVE_AS)
    if path.suffix.lower() == ".xls":  # as many programs name the tables that they export
        return "html" if "<table" in text.lower() else "csv"
    return "text" if claimed in ("rtf", "msg", "libreoffice") else claimed


def _packaged_format(path: Path) -> str:
    with open_zip(path) as package:
        names = package.namelist()
        with faults_as_damage(path.name, "it does not unpack"):
            kind = package.open("mimetype").read(100) if "mimetype" in names else b""
    if "META-INF/container.xml" in names:
        return "epub"
    if b"opendocument" in kind:
        return "odt" if b"opendocument.text" in kind else "libreoffice"
    for folder, format in (("word/", "docx"), ("xl/", "xlsx"), ("ppt/", "pptx")):
        if any(name.startswith(folder) for name in names):
            return "libreoffice" if "xl/workbook.bin" in names else format
    if any(name.endswith(".iwa") for name in names):
        raise _unsupported(path, "a Pages, Numbers or Keynote file", _SAVE_AS)
    raise _unsupported(path, "an archive", "Unpack it first.")


def _compound_format(path: Path) -> str:
    """Old Office files, Outlook messages and locked Office files share one container."""
    from olefile import OleFileIO

    try:
        with faults_as_damage(path.name, ""), OleFileIO(str(path)) as file:
            names = {entry[0] for entry in file.listdir()}
    except DocumentError:
        names = set()
    if "__properties_version1.0" in names:
        return "msg"
    if names & {"WordDocument", "Workbook", "Book", "PowerPoint Document"}:
        return "libreoffice"
    kind = "an Office file that is damaged or locked with a password"
    raise _unsupported(path, kind, "Save it as a new file, without a password.")


def _unsupported(path: Path, kind: str, remedy: str) -> DocumentError:
    return DocumentError(f"{path.name} is {kind}, which is not supported. {remedy}")

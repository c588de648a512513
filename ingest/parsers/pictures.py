"""Pictures inside a document. Their text is read by OCR; one that cannot be read is named."""

from hashlib import sha256

from fovea.ingest.parsers.bitmap import FAULTS, open_picture
from fovea.ingest.parsers.flow import Block, Flow
from fovea.ingest.parsers.source import Source

MARK = "\ufffc"  # with a number, stands where a picture of the gallery does

_SMALLEST = 64 * 64  # pixels; an icon holds no words
_UNREADABLE = "A picture on {pages} could not be read. Save the file as a PDF to have it read."


class Pictures:
    """Reads each of a document's pictures once, however often it is shown."""

    def __init__(self, source: Source) -> None:
        self._gallery = source.gallery
        self._read: dict[bytes, tuple[str, str]] = {}

    def place(self, flow: Flow, data: bytes) -> None:
        if self._gallery is not None:
            flow.follow_with([Block(f"{MARK}{len(self._gallery)}")])
            self._gallery.append(data)
            return
        if (key := sha256(data).digest()) not in self._read:
            self._read[key] = _read(data)
        text, warning = self._read[key]
        if warning:
            flow.warn(warning)
        flow.follow_with(Block(part) for part in text.split("\n\n") if part)


def _read(data: bytes) -> tuple[str, str]:
    from fovea.ingest.parsers.pdf.pictures import read_picture

    try:
        with open_picture(data) as picture:
            if picture.width * picture.height < _SMALLEST or min(picture.size) < 12:
                return "", ""
            text, warning = read_picture(picture)
    except FAULTS:
        return "", _UNREADABLE
    return text, warning.replace("{pages}", "A picture on {pages}")

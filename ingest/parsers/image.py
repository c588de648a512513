"""A picture as a document, read by OCR. Each frame of a TIFF is a page."""

from fovea.errors import DocumentError
from fovea.ingest.parsers.bitmap import FAULTS, open_picture
from fovea.ingest.parsers.content import Sheet, assemble, name_pages
from fovea.ingest.parsers.pdf.pictures import read_picture
from fovea.ingest.parsers.source import Source, damaged
from fovea.ingest.records import Content


def read(source: Source) -> Content:
    data, sheets = source.path.read_bytes(), []
    unread: dict[str, list[int]] = {}
    try:
        with open_picture(data) as picture:
            count = getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1
            source.limits.check_pages(source.name, count)
            for index in range(count):
                picture.seek(index)
                text, warning = read_picture(picture)
                sheets.append(Sheet(text, ocr=True))
                if warning:
                    unread.setdefault(warning, []).append(index + 1)
                source.report(index + 1, count)
    except FAULTS as error:
        if "exceeds limit" in str(error):
            raise DocumentError(f"{source.name} has too many pixels. Save it smaller.") from error
        raise damaged(source.name, "it is a picture that does not open") from error
    warnings = [text.format(pages=name_pages(pages)) for text, pages in unread.items()]
    return assemble("image", sheets, warnings=warnings)

"""Hand a file to the parser of its format."""

from dataclasses import replace
from importlib import import_module

from fovea.errors import DocumentError
from fovea.ingest.parsers.detect import BINARY, FORMATS, detect
from fovea.ingest.parsers.source import Source, WordlessPictureError, damaged
from fovea.ingest.records import Content

_WEB_PAGE = "Despite its name, it is a web page, such as a failed download leaves."


def parse(source: Source) -> Content:
    format = detect(source.path)
    # A parser is loaded when it is needed. `portfolio` hands an ordinary PDF on to `pdf`.
    parser = import_module(f"{__package__}.{'portfolio' if format == 'pdf' else format}")
    try:
        content: Content = parser.read(source)
    except RecursionError as error:
        raise damaged(source.name, "its parts are nested too deeply") from error
    if not content.text.strip():
        refusal = WordlessPictureError if format == "image" else DocumentError
        if content.warnings:
            cause = " ".join(content.warnings)
            raise refusal(f"{source.name} has no text that can be read. {cause}")
        raise refusal(f"{source.name} holds no text. Check that it is the right file.")
    if format == "html" and FORMATS.get(source.path.suffix.lower()) in BINARY:
        return replace(content, warnings=(*content.warnings, _WEB_PAGE))
    return content

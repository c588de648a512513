"""Word documents, as they read with every tracked change accepted."""

from lxml.etree import _Element as Element

from fovea.ingest.parsers.archive import Archive, local_name, open_zip
from fovea.ingest.parsers.docx.styles import Styles, attribute
from fovea.ingest.parsers.docx.walker import Document, Walker
from fovea.ingest.parsers.drawings import Part
from fovea.ingest.parsers.flow import TRACKED, Flow, running_heads, to_content
from fovea.ingest.parsers.pictures import Pictures
from fovea.ingest.parsers.source import Source
from fovea.ingest.records import Content


def read(source: Source) -> Content:
    flow, margins = Flow(), Flow()
    with open_zip(source.path) as package:
        archive = Archive(package, source)
        name = next(archive.linked("", "officeDocument"), "word/document.xml")
        main = Part(archive, name, Pictures(source))
        body = main.xml()
        heads = [(part, part.xml()) for part in main.related("header", "footer")]
        styles, numbering = (
            next((part.xml() for part in main.related(kind)), None)
            for kind in ("styles", "numbering")
        )
        notes = {
            (local_name(note), attribute(note, "id")): (part, note)
            for part in main.related("footnotes", "endnotes", "comments")
            for note in part.xml()
        }
        paper = _paper(body, [root for _, root in heads])
        document = Document(Styles(styles, numbering), notes, paper)
        if next(body.iter("{*}ins", "{*}del"), None) is not None:
            flow.warn(TRACKED)
        Walker(document, main, flow).walk(body)
        for part, root in heads:
            Walker(document, part, margins, pictures=False).walk(root)
    return to_content("docx", flow.blocks() + running_heads(margins), source, flow.warnings())


def _paper(body: Element, heads: list[Element]) -> str:
    """The colour of the page, or "" if shapes lie behind the text, as on a cover."""
    for root in (body, *heads):
        for shape in root.iter("{*}anchor", "{*}rect", "{*}shape"):
            behind = shape.get("behindDoc") in ("1", "true") or "z-index:-" in shape.get(
                "style", ""
            )
            if behind and shape.find("{*}textpath") is None:  # A watermark hides nothing.
                return ""
    return attribute(body.find("{*}background"), "color") or "FFFFFF"

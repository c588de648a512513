"""PowerPoint decks. A slide is a page: its title, its shapes from the top, then its notes."""

from collections.abc import Iterator
from typing import Any

from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.package import Package
from pptx.shapes.group import GroupShape

from fovea.ingest.parsers.archive import Archive, open_zip
from fovea.ingest.parsers.content import comment
from fovea.ingest.parsers.drawings import EMBEDDED, Part
from fovea.ingest.parsers.flow import Block, Flow, to_content
from fovea.ingest.parsers.pictures import Pictures
from fovea.ingest.parsers.source import Source, faults_as_damage
from fovea.ingest.records import Content

_TITLES = (PP_PLACEHOLDER.TITLE, PP_PLACEHOLDER.CENTER_TITLE, PP_PLACEHOLDER.VERTICAL_TITLE)
_BULLETED = (PP_PLACEHOLDER.BODY, PP_PLACEHOLDER.OBJECT)
_HIDDEN = "Hidden slides, on {pages}, were left out."
_BAND = 230_000  # a quarter of an inch; shapes whose tops are as close are read from the left


def read(source: Source) -> Content:
    flow, pictures = Flow(page=0), Pictures(source)
    with (
        open_zip(source.path) as package,
        faults_as_damage(source.name, "it does not open as a slide deck"),
    ):
        archive = Archive(package, source)
        archive.admit_all()
        main: Any = Package.open(str(source.path)).main_document_part  # Slide shows open too.
        names = {part: part.partname.lstrip("/") for part in main.package.iter_parts()}
        deck = main.presentation
        source.limits.check_pages(source.name, len(deck.slides))  # This renames their parts.
        for done, slide in enumerate(deck.slides, 1):
            flow.break_page()
            if slide.element.get("show") in ("0", "false"):
                flow.warn(_HIDDEN)
            else:
                _write_slide(flow, slide, Part(archive, names[slide.part], pictures), deck)
            source.report(done, len(deck.slides))
    return to_content("pptx", flow.blocks(), source, flow.warnings())


def _write_slide(flow: Flow, slide: Any, part: Part, deck: Any) -> None:
    # python-pptx passes over shapes that have a second form for old programs, as equations do.
    for choices in slide.element.findall(".//{*}AlternateContent"):
        for child in list(choices.iterfind("{*}Choice[1]/*")):
            choices.addprevious(child)
        choices.getparent().remove(choices)
    shapes = [shape for shape in slide.shapes if _is_on_slide(shape, deck)]
    for shape in _in_reading_order(shapes):
        _write_shape(flow, shape, part)
    if slide.has_notes_slide and (frame := slide.notes_slide.notes_text_frame) is not None:
        notes = flow.aside()
        next(part.related("notesSlide"), part).write_text(notes, frame._txBody)
        if text := notes.text():
            flow.extend([Block(f"Speaker's notes: {text}")])
    for comments in part.related("comments"):
        for remark in comments.xml().iter("{*}text", "{*}txBody"):
            flow.extend([Block(comment(" ".join(remark.itertext())))])


def _is_on_slide(shape: Any, deck: Any) -> bool:
    left, top = shape.left or 0, shape.top or 0
    across = left + (shape.width or 0) >= 0 and left < (deck.slide_width or left + 1)
    return across and top + (shape.height or 0) >= 0 and top < (deck.slide_height or top + 1)


def _role(shape: Any) -> PP_PLACEHOLDER | None:
    return shape.placeholder_format.type if shape.is_placeholder else None


def _in_reading_order(shapes: Any) -> Iterator[Any]:
    def place(shape: Any) -> tuple[bool, int, int]:
        return _role(shape) not in _TITLES, (shape.top or 0) // _BAND, shape.left or 0

    for shape in sorted(shapes, key=place):
        if shape.element.find("*/{*}cNvPr[@hidden='1']") is not None:
            continue
        if isinstance(shape, GroupShape):
            yield from _in_reading_order(shape.shapes)
        elif _role(shape) != PP_PLACEHOLDER.SLIDE_NUMBER:
            yield shape


def _write_shape(flow: Flow, shape: Any, part: Part) -> None:
    if getattr(shape, "has_table", False):
        _write_table(flow, shape.table, part)
    elif _role(shape) in _TITLES and shape.has_text_frame:
        part.write_text(title := flow.aside(), shape.text_frame._txBody)
        flow.extend(Block(text, level=1) for text in [title.text()] if text)
    elif shape.has_text_frame:
        part.write_text(flow, shape.text_frame._txBody, bulleted=_role(shape) in _BULLETED)
    elif (embedded := shape.element.find(".//{*}oleObj")) is not None:
        part.place_object(flow, embedded)
    else:
        for element in shape.element.iter(*("{*}" + name for name in EMBEDDED)):
            part.place(flow, element)
    flow.end_block()


def _write_table(flow: Flow, table: Any, part: Part) -> None:
    flow.open_table()
    for row in table.rows:
        for cell in row.cells:
            if not cell.is_spanned:
                flow.open_group()
                part.write_text(flow, cell.text_frame._txBody)
                flow.add_cell(flow.close_group(), cell.span_width, cell.span_height)
        flow.end_row()
    flow.close_table()

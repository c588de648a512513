"""The walk through one part of a Word file, which writes down what the page shows."""

from contextlib import suppress
from dataclasses import dataclass, replace

from lxml import etree
from lxml.etree import _Element as Element

from fovea.ingest.parsers.archive import local_name
from fovea.ingest.parsers.content import comment
from fovea.ingest.parsers.docx.styles import (
    Look,
    Styles,
    attribute,
    integer,
    is_on,
    setting,
    switched,
)
from fovea.ingest.parsers.drawings import EMBEDDED, Part
from fovea.ingest.parsers.equations import office_math
from fovea.ingest.parsers.fields import Field
from fovea.ingest.parsers.flow import STRUCK, Flow
from fovea.ingest.parsers.notation import (
    TICKED,
    UNTICKED,
    address_after,
    in_font,
    lowered,
    raised,
    same_colour,
)

# Deleted and moved text, the second copy of a text box, pronunciation hints, and formatting.
_UNSEEN = frozenset({"del", "moveFrom", "Fallback", "rt", "pPr", "rPr", "tblPr", "tcPr", "sdtPr"})
_READ_WHOLE = frozenset({"oMath", "txbxContent", "object", "fldChar"})
_CHARACTERS = {"tab": " ", "ptab": " ", "noBreakHyphen": "-"}
_RAISED = 5  # half-points; less only evens out a line
_HIGHLIGHTS = {"white": "FFFFFF", "black": "000000"}


@dataclass(frozen=True, slots=True)
class Document:
    """What all parts of a file share."""

    styles: Styles
    notes: dict[tuple[str, str], tuple[Part, Element]]  # and comments, by kind and id
    paper: str  # the colour behind the text, or "" if that is not known


class Walker:
    def __init__(self, document: Document, part: Part, flow: Flow, pictures: bool = True) -> None:
        self._document, self._part, self._flow, self._pictures = document, part, flow, pictures
        self._style = ""  # of the current paragraph
        self._look: Look = {}  # of the current run
        self._written: list[str] = []
        self._fields: list[Field] = []
        self._starts: dict[Element | str, int] = {}  # in `_written`, of links and comments

    def walk(self, root: Element) -> Flow:
        source = self._part.archive.source
        walk, depth, skipped = etree.iterwalk(root, events=("start", "end")), 0, None
        for event, element in walk:
            name = local_name(element)
            if event == "end":
                depth -= 1
                if element is not skipped and element is not root:
                    self._leave(name, element)
                continue
            depth += 1
            source.limits.check_nesting(source.name, depth)
            if element is root:
                continue
            if not (unseen := self._is_unseen(name, element)):
                self._enter(name, element)
            if unseen or name in _READ_WHOLE:
                skipped = element
                walk.skip_subtree()
        return self._flow

    def _enter(self, name: str, element: Element) -> None:
        flow = self._flow
        match name:
            case "t":
                self._write(
                    in_font(element.text or "", attribute(self._look.get("rFonts"), "ascii"))
                )
            case "sym":
                with suppress(ValueError, OverflowError):
                    sign = chr(int(attribute(element, "char"), 16))
                    self._write(in_font(sign, attribute(element, "font")))
            case "oMath":
                self._look = {}
                self._write(" " * flow.last.isdigit() + office_math(element))
            case "p":
                self._begin_paragraph(element.find("{*}pPr"))
            case "tbl":
                flow.open_table()
            case "gridBefore":  # cells left out
                for _ in range(min(integer(attribute(element), 0), 63)):
                    flow.add_cell([])
            case "tc":
                flow.open_group()
            case "txbxContent":  # Its shape may have any colour.
                flow.follow_with(self._aside(self._part, element, paper="").blocks())
            case "br" | "cr":
                flow.break_line()
                if attribute(element, "type") == "page":
                    flow.turn_page()
            case "lastRenderedPageBreak":  # where the page ended when Word last saved the file
                flow.turn_page()
            case "footnoteReference" | "endnoteReference" | "commentReference":
                self._cite(name.removesuffix("Reference"), attribute(element, "id"))
            case "commentRangeStart":
                self._starts[attribute(element, "id")] = len(self._written)
            case "hyperlink":
                self._starts[element] = len(self._written)
            case "fldSimple":
                self._fields.append(Field(len(self._written), attribute(element, "instr")))
            case "fldChar" if attribute(element, "fldCharType") == "begin":
                self._fields.append(Field(len(self._written), value=_form_value(element)))
            case "fldChar" if attribute(element, "fldCharType") == "end":
                self._end_field()
            case "instrText" if self._fields:
                self._fields[-1].instruction += element.text or ""
            case "object":
                self._part.place_object(flow, element.find("{*}OLEObject"))
            case _ if name in EMBEDDED and self._pictures:
                self._part.place(flow, element)
            case _ if name in _CHARACTERS:
                self._write(_CHARACTERS[name])

    def _leave(self, name: str, element: Element) -> None:
        flow = self._flow
        match name:
            case "p" if element.find("{*}pPr/{*}rPr/{*}del") is None:
                flow.end_paragraph()
            case "altChunk":
                flow.end_block()
            case "hyperlink":
                address = "#".join(
                    filter(None, [self._part.target(element), attribute(element, "anchor")])
                )
                flow.write(address_after(self._since(self._starts.pop(element)), address))
            case "fldSimple":
                self._end_field()
            case "tc":
                merge, row = element.find("{*}tcPr/{*}vMerge"), element.getparent()
                flow.add_cell(
                    flow.close_group(),
                    columns=integer(setting(element, "tcPr", "gridSpan"), 1),
                    as_above=merge is not None and attribute(merge) != "restart",
                    heading=row is not None and is_on(row.find("{*}trPr"), "tblHeader"),
                )
            case "tr":
                flow.end_row()
            case "tbl":
                flow.close_table()

    def _begin_paragraph(self, properties: Element | None) -> None:
        self._style = setting(properties, "pStyle")
        if properties is None or properties.find("{*}rPr/{*}del") is not None:
            return
        flow, styles = self._flow, self._document.styles
        if is_on(properties, "pageBreakBefore"):
            flow.turn_page()
        flow.level = styles.heading_level(properties)
        flow.marker = styles.next_marker(properties)
        flow.tight = flow.marker == "•"

    def _write(self, text: str) -> None:
        script = attribute(self._look.get("vertAlign"))
        lift = integer(attribute(self._look.get("position")), 0)
        if script == "superscript" or lift >= _RAISED:
            text = raised(text, self._flow.last)
        elif script == "subscript":
            text = lowered(text, self._flow.last)
        self._flow.write(text)
        self._written.append(text)

    def _since(self, start: int) -> str:
        return "".join(self._written[start : start + 200])

    def _end_field(self) -> None:
        if self._fields:
            field = self._fields.pop()
            self._flow.write(field.ending(self._since(field.start)))

    def _aside(self, part: Part, root: Element, paper: str) -> Flow:
        document = replace(self._document, paper=paper, notes={})
        return Walker(document, part, self._flow.aside(), self._pictures).walk(root)

    def _cite(self, kind: str, id: str) -> None:
        if found := self._document.notes.get((kind, id)):
            text = self._aside(*found, self._document.paper).text()
            if kind != "comment":
                self._flow.footnote(text)
            elif text:
                about = self._since(self._starts.pop(id, len(self._written)))
                self._flow.note(comment(text, attribute(found[1], "author"), about))

    def _is_unseen(self, name: str, element: Element) -> bool:
        if name == "tr":
            return element.find("{*}trPr/{*}del") is not None
        if name == "t":
            return self._is_struck() or self._is_invisible(element)
        if name in ("sym", "footnoteReference", "endnoteReference", *_CHARACTERS):
            return self._is_struck()
        if name == "r":
            self._look = self._document.styles.look(element, self._style)
            return switched(self._look.get("vanish"))
        return name in _UNSEEN

    def _is_struck(self) -> bool:
        if struck := switched(self._look.get("strike")) or switched(self._look.get("dstrike")):
            self._flow.warn(STRUCK)
        return struck

    def _is_invisible(self, text: Element) -> bool:
        """Whether words are a point high, or in the colour of what lies behind them."""
        colour = attribute(self._look.get("color"))
        if not (text.text or "").strip():
            return False
        if integer(attribute(self._look.get("sz")), 20) <= 2:
            return True
        return colour not in ("", "auto") and same_colour(colour, self._behind(text))

    def _behind(self, text: Element) -> str:
        styles = self._document.styles
        if (highlight := attribute(self._look.get("highlight"))) not in ("", "none"):
            return _HIGHLIGHTS.get(highlight, "")
        shadings = [self._look.get("shd")]
        paper = self._document.paper
        for outer in text.iterancestors("{*}p", "{*}tc", "{*}tbl", "{*}txbxContent"):
            name = local_name(outer)
            shadings.append(
                styles.shading(outer) if name == "p" else outer.find(f"{{*}}{name}Pr/{{*}}shd")
            )
            if name == "txbxContent" or (name == "tbl" and styles.shades_cells(outer)):
                paper = ""
                break
        for shading in shadings:
            if attribute(shading) not in ("", "clear", "nil"):  # a pattern
                return ""
            if (fill := attribute(shading, "fill")) not in ("", "auto"):
                return fill
        return paper


def _form_value(start: Element) -> str:
    """What a tick box or drop-down list shows, which Word stores nowhere as text."""
    if (box := start.find("{*}ffData/{*}checkBox")) is not None:
        state = "default" if box.find("{*}checked") is None else "checked"
        return TICKED if is_on(box, state) else UNTICKED
    if (choice := start.find("{*}ffData/{*}ddList")) is not None:
        entries = [attribute(entry) for entry in choice.iterchildren("{*}listEntry")]
        index = integer(setting(choice, "result") or setting(choice, "default"), 0)
        return "".join(entries[index : index + 1])
    return ""

"""The walk through a web page, which writes down what a browser shows."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

from lxml import etree
from lxml.etree import _Element as Element

from fovea.ingest.parsers.content import clean
from fovea.ingest.parsers.equations import mathml
from fovea.ingest.parsers.flow import STRUCK, Block, Flow
from fovea.ingest.parsers.html.css import Look, Style, StyleSheets, is_hidden, names_of
from fovea.ingest.parsers.notation import TICKED, UNTICKED, address_after, in_font, lowered, raised
from fovea.ingest.parsers.numerals import STYLES, numeral
from fovea.ingest.parsers.source import Source

Attributes = Mapping[str, str]
Endings = list[Callable[[], object]]


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_BLOCKS = _names(
    "address article aside blockquote body caption center dd details div dl dt fieldset figcaption "
    "figure footer form header hgroup hr legend main p section summary"
)
_UNSEEN = _names(
    "audio canvas datalist del iframe nav noscript rp rt script style svg template video"
)
_UNSEEN_ROLES = _names("navigation search menu menubar toolbar")
# Parts of these names are dropped only if they are mostly links: a restaurant has a menu too.
_SUSPECT = re.compile(
    r"nav|menu|sidebar|breadcrumb|footer|header|aside|share|skip|edit|links|dropdown|\btoc\b"
)
_LIST_STYLES = STYLES | {
    **dict.fromkeys(("lower-alpha", "lower-latin"), "lowerLetter"),
    **dict.fromkeys(("upper-alpha", "upper-latin"), "upperLetter"),
    **{"lower-roman": "lowerRoman", "upper-roman": "upperRoman", "none": "none"},
}
_PRESENTATIONAL = {"color": "color", "bgcolor": "background", "background": "background-image"}
_FONT = re.compile(r"font-family:[\s'\"]*([\w ]+)")
_KEPT = _names("selected open close")
_TAG = re.compile("[a-z][a-z-]*")
_SHIFTS = {"sup": raised, "super": raised, "sub": lowered}
_TYPED = _names("text email number date time datetime-local month week tel url")


class Site(Protocol):
    """What is known of a page before the walk."""

    sheets: StyleSheets

    def is_outside(self, address: str) -> bool: ...

    def show(self, flow: Flow, address: str) -> None: ...


@dataclass(slots=True)
class _List:
    style: str  # empty for bullets
    count: int


@dataclass(slots=True)
class _Open:
    tag: str
    look: Look
    shift: Callable[[str, str], str] | None = None
    font: str = ""
    endings: Endings = field(default_factory=list)


class Walker:
    """A parser target. It builds no tree, so neither depth nor size needs recursion or memory."""

    def __init__(self, flow: Flow, source: Source, site: Site, whole: bool) -> None:
        self._flow, self._source, self._site, self._whole = flow, source, site, whole
        self._open = [_Open("", Look(paper="") if site.sheets.paints_unknown_parts else Look())]
        self._path: list[frozenset[str]] = []
        self._inside = dict.fromkeys(("a", "pre", "title"), 0)
        self._lists = [_List("", 0)]
        self._caught: list[Element] = []  # the open elements of a part that is not written as it is
        self._link: list[str] = []
        self._letters = self._linked = 0
        self.title = ""
        self.marked: dict[str, list[Block]] = {"main": [], "article": []}

    def start(self, tag: str, attributes: Attributes) -> None:
        self._source.limits.check_nesting(self._source.name, len(self._open))
        self._path.append(names_of(tag, attributes))
        outer = self._open[-1]
        self._open.append(opened := _Open(tag, outer.look, outer.shift, outer.font))
        if tag in self._inside:
            self._inside[tag] += 1
        if self._caught:
            self._catch(tag, attributes)
            return
        style = _presentation(tag, attributes)
        style |= self._site.sheets.style(self._path, attributes.get("style", ""))
        if tag in ("html", "body"):  # hidden only until a script has run
            style = {name: value for name, value in style.items() if "background" in name}
        opened.look = outer.look.within(style)
        opened.shift = _SHIFTS.get(style.get("vertical-align", ""), outer.shift)
        opened.font = _font(attributes) or outer.font
        opened.endings += self._enter(tag, attributes, style)

    def end(self, _: str) -> None:
        self._path.pop()
        closed = self._open.pop()
        if closed.tag in self._inside:
            self._inside[closed.tag] -= 1
        for ending in reversed(closed.endings):
            ending()

    def data(self, text: str) -> None:
        if self._caught:
            etree.SubElement(self._caught[-1], "text").text = clean(text)
        elif self._inside["title"]:
            self.title += text
        elif (opened := self._open[-1]).look.is_seen or text.isspace():
            text = in_font(text, opened.font) if opened.font else text
            text = opened.shift(text, self._flow.last) if opened.shift else text
            self._letters += len(text.strip())
            if self._inside["a"]:
                self._linked += len(text.strip())
                self._link.append(text)
            self._flow.write(text, verbatim=self._inside["pre"] > 0)

    def close(self) -> None:
        while self._path:
            self.end("")

    def _enter(self, tag: str, attributes: Attributes, style: Style) -> Endings:
        """Begin an element, and return what is to be done at its end."""
        if _marks_page(attributes):
            return [partial(self._end_page_mark, attributes, self._catch(tag, attributes))]
        if tag.endswith("math") or tag == "select":
            return [partial(self._end_control, self._catch(tag, attributes))]
        struck = "line-through" in style.get("text-decoration", "")
        if struck:
            self._flow.warn(STRUCK)
        if struck or self._is_unseen(tag, attributes) or is_hidden(style):
            if tag in ("td", "th") and style.get("display") != "none":
                self._add_cell(tag, attributes, [])
            self._lists[-1].count += struck and tag == "li"
            self._catch(tag, attributes)
            return []
        endings: Endings = []
        if (part := "main" if attributes.get("role") == "main" else tag) in self.marked:
            self._flow.open_group()
            endings.append(partial(self._end_marked, part, len(self.marked[part])))
        elif not self._whole and _is_suspect(tag, attributes):
            self._flow.open_group()
            endings.append(partial(self._end_suspect, self._letters, self._linked))
        return endings + self._enter_structure(tag, attributes, style)

    def _catch(self, tag: str, attributes: Attributes) -> Element:
        """Build this element and those inside it as a tree, instead of writing them."""
        kept = {name: clean(value) for name, value in attributes.items() if name in _KEPT}
        element = etree.Element(tag if _TAG.fullmatch(tag := tag.rpartition(":")[2]) else "x", kept)
        if self._caught:
            self._caught[-1].append(element)
        self._caught.append(element)
        self._open[-1].endings.append(self._caught.pop)
        return element

    def _add_cell(
        self, tag: str, attributes: Attributes, blocks: list[Block] | None = None
    ) -> None:
        columns, rows = (_number(attributes, name, 1) for name in ("colspan", "rowspan"))
        heading = any("thead" in names for names in self._path[-3:])
        heading |= tag == "th" and attributes.get("scope") != "row"
        blocks = self._flow.close_group() if blocks is None else blocks
        self._flow.add_cell(blocks, columns, rows, heading=heading)

    def _enter_structure(self, tag: str, attributes: Attributes, style: Style) -> Endings:
        flow = self._flow
        match tag:
            case "br":
                flow.break_line()
            case "table":
                flow.open_table()
                return [flow.close_table]
            case "tr":
                return [flow.end_row]
            case "td" | "th":
                flow.open_group()
                return [partial(self._add_cell, tag, attributes)]
            case "a":
                self._link = []
                return [partial(self._end_link, attributes.get("href", ""))]
            case "img":
                self._site.show(flow, attributes.get("src", ""))
            case "input":
                flow.write(_entry(attributes))
            case "ul" | "ol":
                flow.end_block()
                kind = next(iter(style.get("list-style", "").split()), attributes.get("type", ""))
                numbers = _LIST_STYLES.get(kind, "decimal" * (tag == "ol"))
                self._lists.append(_List(numbers, _number(attributes, "start", 1) - 1))
                return [self._lists.pop, flow.end_block]
            case "li":
                ending = self._begin_block(flow.level, tight=True)
                items = self._lists[-1]
                items.count = _number(attributes, "value", items.count + 1)
                number = numeral(items.count, items.style)
                flow.marker = f"{number}." * bool(number) if items.style else "•"
                return [partial(setattr, flow, "marker", ""), ending]
            case "h1" | "h2" | "h3" | "h4" | "h5" | "h6":
                return [self._begin_block(int(tag[1]), tight=False)]
            case _ if tag in _BLOCKS or tag == "pre":
                flow.end_block()
                return [flow.end_block]
        return []

    def _begin_block(self, level: int, tight: bool) -> Callable[[], None]:
        flow = self._flow
        flow.end_block()
        outer = flow.level, flow.tight
        flow.level, flow.tight = level, tight

        def end() -> None:
            flow.end_block()
            flow.level, flow.tight = outer

        return end

    def _is_unseen(self, tag: str, attributes: Attributes) -> bool:
        role = attributes.get("role")
        if tag == "footer" or role == "contentinfo":  # the site's, unless it is inside something
            parents = {outer.tag for outer in self._open[:-1]} - {"", "html", "body", "div"}
            return not self._whole and not parents
        if tag in ("html", "body"):
            return False
        return (
            tag in _UNSEEN
            or role in _UNSEEN_ROLES
            or attributes.get("hidden", "until-found") != "until-found"
        )

    def _end_link(self, address: str) -> None:
        if self._site.is_outside(address):
            self._flow.write(address_after("".join(self._link), address))

    def _end_control(self, element: Element) -> None:
        if element.tag == "select":  # With nothing chosen, it is a menu and not an answer.
            self._flow.write(", ".join(map(_text, element.iterfind(".//option[@selected]"))))
        else:
            etree.strip_tags(element, "text")
            self._flow.write(mathml(element))

    def _end_page_mark(self, attributes: Attributes, element: Element) -> None:
        text = _text(element)
        label = attributes.get("aria-label") or attributes.get("title") or text
        self._flow.break_page("".join(re.findall(r"\w+", label)[-1:]))
        if len(text.split()) > 3:  # more than a page number
            self._flow.write(text)

    def _end_marked(self, part: str, start: int) -> None:
        blocks = self._flow.close_group()
        self.marked[part][start:] = blocks  # They include any that were nested inside.
        self._flow.extend(blocks)

    def _end_suspect(self, letters: int, linked: int) -> None:
        blocks = self._flow.close_group()
        if self._linked - linked > 0.5 * (self._letters - letters):
            blocks = [block for block in blocks if block.level == 1]
            self._letters, self._linked = letters, linked
        self._flow.extend(blocks)


def _marks_page(attributes: Attributes) -> bool:
    return (
        attributes.get("role") == "doc-pagebreak"
        or "pagebreak" in attributes.get("epub:type", "")
        or any(name.endswith(("pagenum", "pageno")) for name in attributes.get("class", "").split())
    )


def _is_suspect(tag: str, attributes: Attributes) -> bool:
    if tag not in ("div", "ul", "header", "footer", "aside", "table", "section"):
        return False
    return bool(_SUSPECT.search(f"{tag} {attributes.get('class')} {attributes.get('id')}".lower()))


def _number(attributes: Attributes, name: str, default: int) -> int:
    value = attributes.get(name, "").strip()
    return int(value) if value.isdecimal() and len(value) < 10 else default


def _text(element: Element) -> str:
    return "".join(element.itertext())


def _presentation(tag: str, attributes: Attributes) -> Style:
    """What a tag and its old-style attributes mean, as a style sheet would say it."""
    style = {name: attributes[old] for old, name in _PRESENTATIONAL.items() if old in attributes}
    if tag in ("s", "strike"):
        style["text-decoration"] = "line-through"
    if tag in _SHIFTS:
        style["vertical-align"] = tag
    return style


def _font(attributes: Attributes) -> str:
    """Word writes signs into a page as letters in a symbol font."""
    named = _FONT.search(attributes.get("style", ""))
    font = named[1].strip() if named else attributes.get("face", "")
    return font if font.lower() == "symbol" or "dings" in font else ""


def _entry(attributes: Attributes) -> str:
    kind = attributes.get("type", "text").lower()
    if kind in ("checkbox", "radio") and attributes.get("role") != "button":
        return f" {TICKED if 'checked' in attributes else UNTICKED} "
    return f" {attributes['value']} " if kind in _TYPED and attributes.get("value") else ""

"""Web pages, without their navigation, and the chapters of an EPUB."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

from lxml import etree

from fovea.ingest.parsers.content import SUPERSCRIPTS, one_line
from fovea.ingest.parsers.encoding import decode
from fovea.ingest.parsers.flow import Block, Flow, to_content
from fovea.ingest.parsers.numerals import numeral
from fovea.ingest.parsers.source import Source
from fovea.ingest.records import Content

Attributes = Mapping[str, str]


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_BLOCKS = _names(
    "address article aside blockquote body caption center dd details div dl dt fieldset figcaption "
    "figure footer form header hgroup hr legend main p section summary"
)
_UNSEEN = _names(
    "annotation annotation-xml audio canvas datalist del iframe nav noscript rp rt script select "
    "style svg template video"
)
_UNSEEN_ROLES = _names("navigation search menu menubar toolbar")
_UNSEEN_STYLE = re.compile(r"display\s*:\s*none", re.IGNORECASE)
# Parts of these names are dropped only if they are mostly links: a restaurant has a menu too.
_SUSPECT = re.compile(
    r"nav|menu|sidebar|breadcrumb|footer|header|aside|share|skip|edit|links|dropdown|\btoc\b"
)
_EMPTY_RAW_TEXT = re.compile(r"<(?:title|script|style|textarea|iframe)\b[^<>]*/>", re.IGNORECASE)
_LIST_STYLES = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}


def read(source: Source) -> Content:
    flow = Flow()
    flow.open_group()
    page = parse(source.path.read_bytes(), flow, source)
    blocks = flow.close_group()
    for part, least_share in (("main", 0.1), ("article", 0.6)):  # Teasers are articles too.
        if _length(page.marked[part]) > least_share * _length(blocks):
            blocks = page.marked[part]
            break
    title = one_line(page.title)
    if title and not any(block.level == 1 or block.text == title for block in blocks):
        blocks.insert(0, Block(title))
    return to_content("html", blocks, source)


def parse(data: bytes, flow: Flow, source: Source, book: bool = False) -> "_Walker":
    """Write a page's text to `flow`."""
    text = decode(data)
    # In XHTML <title/> is empty, but to an HTML parser it holds the rest of the file.
    text = _EMPTY_RAW_TEXT.sub("", text).replace("\0", "")
    walker = _Walker(flow, source, book)
    parser = etree.HTMLParser(target=cast(Any, walker), encoding="utf-8", huge_tree=True)
    parser.feed(text.encode(errors="ignore") or b" ")
    parser.close()
    return walker


@dataclass(slots=True)
class _List:
    style: str  # empty for bullets
    count: int


class _Walker:
    """A parser target. It builds no tree, so neither depth nor size needs recursion or memory."""

    def __init__(self, flow: Flow, source: Source, book: bool) -> None:
        self._flow, self._source, self._book = flow, source, book
        self._open: list[tuple[str, list[Callable[[], object]]]] = []  # with what ends each
        self._inside = dict.fromkeys(("a", "pre", "sup", "title"), 0)
        self._lists = [_List("", 0)]
        self._caught: list[str] | None = None  # text of an element that is not shown
        self._letters = self._linked = 0
        self._after_digit = False
        self.title = ""
        self.marked: dict[str, list[Block]] = {"main": [], "article": []}

    def start(self, tag: str, attributes: Attributes) -> None:
        self._source.limits.check_nesting(self._source.name, len(self._open) + 1)
        endings = [] if self._caught is not None else self._enter(tag, attributes)
        self._open.append((tag, endings))
        if tag in self._inside:
            self._inside[tag] += 1

    def end(self, _: str) -> None:
        tag, endings = self._open.pop()
        if tag in self._inside:
            self._inside[tag] -= 1
        for ending in reversed(endings):
            ending()

    def data(self, text: str) -> None:
        if self._caught is not None:
            self._caught.append(text)
        elif self._inside["title"]:
            self.title += text
        elif text:
            if self._inside["sup"] and self._after_digit and text.lstrip("-−").isdecimal():
                text = text.translate(SUPERSCRIPTS)  # 10² is not 102
            self._after_digit = text[-1].isdigit()
            self._letters += len(text.strip())
            self._linked += len(text.strip()) if self._inside["a"] else 0
            self._flow.write(text, verbatim=self._inside["pre"] > 0)

    def close(self) -> None:
        while self._open:
            self.end("")

    def _enter(self, tag: str, attributes: Attributes) -> list[Callable[[], object]]:
        """Begin an element, and return what is to be done at its end."""
        if _marks_page(attributes):
            self._caught = []
            return [partial(self._end_page_mark, attributes)]
        if self._is_unseen(tag, attributes):
            self._caught = []
            return [self._release]
        endings: list[Callable[[], object]] = []
        if (part := "main" if attributes.get("role") == "main" else tag) in self.marked:
            self._flow.open_group()
            endings.append(partial(self._end_marked, part, len(self.marked[part])))
        elif not self._book and _is_suspect(tag, attributes):
            self._flow.open_group()
            endings.append(partial(self._end_suspect, self._letters, self._linked))
        return endings + self._enter_structure(tag, attributes)

    def _enter_structure(self, tag: str, attributes: Attributes) -> list[Callable[[], object]]:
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
                columns, rows = (_number(attributes, name, 1) for name in ("colspan", "rowspan"))
                return [partial(flow.close_cell, columns, rows)]
            case "ul" | "ol":
                flow.end_block()
                style = _LIST_STYLES.get(attributes.get("type", ""), "decimal") * (tag == "ol")
                self._lists.append(_List(style, _number(attributes, "start", 1) - 1))
                return [self._lists.pop, flow.end_block]
            case "li":
                ending = self._begin_block(flow.level, tight=True)
                items = self._lists[-1]
                items.count = _number(attributes, "value", items.count + 1)
                flow.marker = f"{numeral(items.count, items.style)}." if items.style else "•"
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
            parents = {name for name, _ in self._open} - {"html", "body", "div"}
            return not self._book and not parents
        if tag in ("html", "body"):  # hidden only until a script has run
            return False
        return (
            tag in _UNSEEN
            or role in _UNSEEN_ROLES
            or attributes.get("hidden", "until-found") != "until-found"
            or _UNSEEN_STYLE.search(attributes.get("style", "")) is not None
        )

    def _release(self) -> str:
        text, self._caught = "".join(self._caught or ()), None
        return text

    def _end_page_mark(self, attributes: Attributes) -> None:
        text = self._release()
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


def _length(blocks: list[Block]) -> int:
    return sum(len(block.text) for block in blocks)

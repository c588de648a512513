"""OpenDocument text, as LibreOffice Writer saves it, with every tracked change accepted."""

from collections.abc import Iterator

from lxml import etree
from lxml.etree import _Element as Element

from fovea.errors import DocumentError
from fovea.ingest.parsers.archive import Archive, local_attribute, local_name, open_zip, resolve
from fovea.ingest.parsers.content import comment
from fovea.ingest.parsers.equations import mathml
from fovea.ingest.parsers.flow import (
    STRUCK,
    TRACKED,
    UNREAD_OBJECT,
    Flow,
    chart_heading,
    running_heads,
    to_content,
)
from fovea.ingest.parsers.notation import TICKED, UNTICKED, address_after, in_font, lowered, raised
from fovea.ingest.parsers.numerals import STYLES, numeral
from fovea.ingest.parsers.pictures import Pictures
from fovea.ingest.parsers.source import Source
from fovea.ingest.records import Content

_UNSEEN = frozenset(
    {"tracked-changes", "forms", "desc", "ruby-text", "number", "covered-table-cell"}
)
_READ_WHOLE = frozenset({"note", "annotation", "text-box", "custom-shape", "image", "object"})
_NUMBERINGS = STYLES | {"One": "cardinalText", "First": "ordinalText", "1st": "ordinal"}
_MOST_REPEATS = 100


def read(source: Source) -> Content:
    flow, margins = Flow(), Flow()
    with open_zip(source.path) as package:
        archive = Archive(package, source)
        manifest = "META-INF/manifest.xml"
        if manifest in archive and b"encryption-data" in archive.read(manifest):
            raise DocumentError(f"{source.name} is locked. Save a copy without a password.")
        roots = [archive.xml("styles.xml")] if "styles.xml" in archive else []
        styles = _Styles([*roots, content := archive.xml("content.xml")])
        pictures = Pictures(source)
        if content.find(".//{*}changed-region") is not None:
            flow.warn(TRACKED)
        for body in content.iterchildren("{*}body"):
            _Walker(archive, styles, flow, pictures).walk(body)
        for root in roots:
            for head in root.iterfind(".//{*}master-page/*"):
                _Walker(archive, styles, margins, None).walk(head)
    return to_content("odt", flow.blocks() + running_heads(margins), source, flow.warnings())


def _number(element: Element | None, name: str, default: int = 1) -> int:
    value = local_attribute(element, name)
    return int(value) if value.isdecimal() and len(value) < 10 else default


class _Styles:
    def __init__(self, roots: list[Element]) -> None:
        def named(*tags: str) -> dict[str, Element]:
            return {local_attribute(e, "name"): e for root in roots for e in root.iter(*tags)}

        self._styles = named("{*}style")
        self._lists = named("{*}list-style", "{*}outline-style")
        self._fonts = named("{*}font-face")
        self._looks: dict[str, dict[str, str]] = {}

    def font(self, look: dict[str, str]) -> str:
        face = self._fonts.get(look.get("font-name", ""))
        return (local_attribute(face, "font-family") or look.get("font-family", "")).strip("'")

    def look(self, element: Element) -> dict[str, str]:
        """The properties that an element's style and that style's parents set."""
        if (name := local_attribute(element, "style-name")) not in self._looks:
            parts = [part for style in self._lineage(name) for part in (*style, style)]
            items = (item for part in reversed(parts) for item in part.items())
            self._looks[name] = {key.rpartition("}")[2]: value for key, value in items}
        return self._looks[name]

    def marker(self, style: str, counts: list[int]) -> str:
        """Count an item at the last of these levels, and return its number or bullet."""
        levels = {_number(level, "level"): level for level in self._lists.get(style, ())}
        level = levels.get(len(counts))
        if level is None or local_name(level).endswith(("bullet", "image")):
            return "•" * (style != "Outline")
        if not local_attribute(level, "num-format"):
            return ""
        numbers = []
        for depth in range(max(0, len(counts) - _number(level, "display-levels")), len(counts)):
            outer = levels.get(depth + 1)
            value = max(counts[depth], 1) + _number(outer, "start-value") - 1
            numbers.append(
                numeral(value, _NUMBERINGS.get(local_attribute(outer, "num-format"), ""))
            )
        before, after = (local_attribute(level, name) for name in ("num-prefix", "num-suffix"))
        return f"{before}{'.'.join(numbers)}{after}"

    def _lineage(self, name: str) -> Iterator[Element]:
        seen = set()
        while name in self._styles and name not in seen:
            seen.add(name)
            yield self._styles[name]
            name = local_attribute(self._styles[name], "parent-style-name")


class _Walker:
    def __init__(
        self, archive: Archive, styles: _Styles, flow: Flow, pictures: Pictures | None
    ) -> None:
        self._archive, self._styles, self._flow, self._pictures = archive, styles, flow, pictures
        self._looks: list[dict[str, str]] = [{}]
        self._lists: list[str] = []  # the style of each open list
        self._counts: dict[str, list[int]] = {}  # by list style, then level
        self._in_paragraph = 0

    def walk(self, root: Element) -> Flow:
        source = self._archive.source
        walk, skipped = etree.iterwalk(root, events=("start", "end")), None
        for event, element in walk:
            name = local_name(element)
            if element is root:
                continue
            if event == "start":
                source.limits.check_nesting(source.name, len(self._looks))
                self._looks.append(self._looks[-1] | self._styles.look(element))
                if not _is_unseen(name, element) and self._enter(name, element):
                    self._write(element.text)
                else:
                    skipped = element
                    walk.skip_subtree()
            else:
                if element is not skipped:
                    self._leave(name, element)
                self._looks.pop()
                self._write(element.tail)
        return self._flow

    def _enter(self, name: str, element: Element) -> bool:
        """Begin an element, and say whether to go inside it."""
        flow = self._flow
        match name:
            case "p" | "h":
                self._begin_paragraph(element)
            case "s" | "tab":
                self._write(" ")
            case "line-break":
                flow.break_line()
            case "soft-page-break":
                flow.turn_page()
            case "list":
                self._begin_list(element)
            case "list-item" if self._lists and local_name(next(iter(element), element)) != "list":
                flow.marker = self._count(self._lists[-1], len(self._lists), element)
            case "table":
                flow.open_table()
            case "table-cell":
                flow.open_group()
            case "note":
                flow.footnote(self._aside(element).text())
            case "annotation":
                author = element.findtext("{*}creator", "")
                flow.note(comment(self._aside(element).text(), author))
            case "fieldmark":
                self._write(_field_value(element))
            case "control":
                flow.write(_control_value(element))
            case "text-box" | "custom-shape":
                flow.follow_with(self._aside(element).blocks())
            case "image" | "object" | "object-ole" if (
                self._pictures and element.getprevious() is None
            ):
                self._place(name, element, self._pictures)
        return name not in _READ_WHOLE

    def _leave(self, name: str, element: Element) -> None:
        flow = self._flow
        match name:
            case "p" | "h":
                self._in_paragraph -= 1
                flow.end_paragraph()
            case "a":
                flow.write(
                    address_after("".join(element.itertext()), local_attribute(element, "href"))
                )
            case "list":
                self._lists.pop()
            case "table-cell":
                blocks = flow.close_group()
                spans = [_number(element, f"number-{way}-spanned") for way in ("columns", "rows")]
                for _ in range(min(_number(element, "number-columns-repeated"), _MOST_REPEATS)):
                    flow.add_cell(blocks, spans[0], spans[1])
            case "table-row":
                flow.end_row()
            case "table":
                flow.close_table()

    def _begin_paragraph(self, element: Element) -> None:
        flow = self._flow
        self._in_paragraph += 1
        if self._styles.look(element).get("break-before") == "page":
            flow.turn_page()
        if local_name(element) == "h":
            flow.level = min(_number(element, "outline-level"), 10)
            if not self._lists and local_attribute(element, "is-list-header") != "true":
                flow.marker = self._count("Outline", max(flow.level, 1), element)
        flow.tight = flow.marker == "•"

    def _begin_list(self, element: Element) -> None:
        style = local_attribute(element, "style-name") or "".join(self._lists[-1:])
        continues = local_attribute(element, "continue-numbering") == "true"
        if not (self._lists or continues or local_attribute(element, "continue-list")):
            self._counts.pop(style, None)
        self._lists.append(style)

    def _count(self, style: str, depth: int, item: Element) -> str:
        counts = [*self._counts.get(style, []), *[0] * depth][:depth]
        counts[-1] = _number(item, "start-value", counts[-1] + 1)
        self._counts[style] = counts
        return self._styles.marker(style, counts)

    def _write(self, text: str | None) -> None:
        look = self._looks[-1]
        if not text or not self._in_paragraph or look.get("display") == "none":
            return
        if look.get("text-line-through-style", "none") != "none":
            self._flow.warn(STRUCK)
        elif not _is_white_on_white(self._looks):
            text = in_font(text, self._styles.font(look))
            if not (shift := look.get("text-position", "0")).startswith("0"):
                text = (lowered if shift.startswith(("sub", "-")) else raised)(
                    text, self._flow.last
                )
            self._flow.write(text)

    def _aside(self, element: Element) -> Flow:
        walker = _Walker(self._archive, self._styles, self._flow.aside(), self._pictures)
        walker._looks = [{"background-color": ""}] * len(self._looks)
        return walker.walk(element)

    def _place(self, name: str, element: Element, pictures: Pictures) -> None:
        target = resolve("", local_attribute(element, "href"))
        if name == "image":
            if target in self._archive:
                pictures.place(self._flow, self._archive.read(target))
        elif (part := f"{target}/content.xml") not in self._archive:
            self._flow.warn(UNREAD_OBJECT)
        elif local_name(root := self._archive.xml(part)) == "math":
            self._flow.write(mathml(root))
        elif (chart := root.find("{*}body/{*}chart/{*}chart")) is not None:
            title, units = (
                ", ".join(self._aside(each).text() for each in chart.iterfind(path))
                for path in ("{*}title", "{*}plot-area/{*}axis/{*}title")
            )
            rows = (block for block in self._aside(chart).blocks() if block.table)
            self._flow.follow_with([chart_heading(title, units), *rows])
        else:
            self._flow.follow_with(self._aside(root).blocks())


def _field_value(field: Element) -> str:
    """What a tick box or drop-down list that came from Word shows."""
    options = [(local_attribute(p, "name"), local_attribute(p, "value")) for p in field]
    if local_attribute(field, "type").endswith("CHECKBOX"):
        return TICKED if ("Checkbox_Checked", "true") in options else UNTICKED
    entries = (value for name, value in options if name == "Dropdown_ListEntry")
    chosen = dict(options).get("Dropdown_Selected", "0")
    return next((entry for index, entry in enumerate(entries) if str(index) == chosen), "")


def _control_value(shape: Element) -> str:
    """What one of Writer's own form controls shows. It is stored apart from its place."""
    controls = shape.getroottree().iterfind("{*}body/{*}text/{*}forms//{*}form/*")
    name = local_attribute(shape, "control")
    if (control := next((c for c in controls if local_attribute(c, "id") == name), None)) is None:
        return ""
    label, states = local_attribute(control, "label"), ("current-state", "current-selected")
    if local_name(control) in ("checkbox", "radio"):
        ticked = any(local_attribute(control, state) in ("checked", "true") for state in states)
        return f" {TICKED if ticked else UNTICKED} {label} "
    chosen = [local_attribute(o, "label") for o in control if local_attribute(o, states[1])]
    return f" {', '.join(chosen) or local_attribute(control, 'current-value') or label} "


def _is_unseen(name: str, element: Element) -> bool:
    if name == "title":  # A picture's is shown only on hover, but a chart's is printed.
        return "xmlns:svg" in str(element.tag)
    return (
        name in _UNSEEN
        or local_attribute(element, "display") == "none"
        or local_attribute(element, "is-hidden") == "true"
    )


def _is_white_on_white(looks: list[dict[str, str]]) -> bool:
    if looks[-1].get("color", "").lower() != "#ffffff":
        return False
    papers = (look.get(key, "none") for look in looks for key in ("background-color", "fill"))
    return all(paper.lower() in ("none", "transparent", "#ffffff") for paper in papers)

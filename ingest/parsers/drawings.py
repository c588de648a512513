"""What Word, PowerPoint and Excel draw alike: pictures, charts, diagrams and text in shapes."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from lxml.etree import _Element as Element

from fovea.errors import DocumentError
from fovea.ingest.parsers.archive import Archive, Link, local_attribute, local_name
from fovea.ingest.parsers.attachments import parse_inner
from fovea.ingest.parsers.content import one_line
from fovea.ingest.parsers.equations import office_math
from fovea.ingest.parsers.flow import (
    STRUCK,
    UNREAD_OBJECT,
    Block,
    Flow,
    blocks_of,
    chart_heading,
    table_blocks,
)
from fovea.ingest.parsers.notation import address_after, in_font, lowered, raised
from fovea.ingest.parsers.numerals import numeral
from fovea.ingest.parsers.pictures import Pictures

# The elements that point to another part, and the attribute that does.
EMBEDDED = {"blip": "embed", "imagedata": "id", "chart": "id", "relIds": "dm", "altChunk": "id"}

_UNREAD_CHART = "A chart on {pages} could not be read. Save the file as a PDF to have it read."
_UNREAD_DOCUMENT = "It embeds another document on {pages}, which was not read."
_NUMBERINGS = {
    "alphaLc": "lowerLetter",
    "alphaUc": "upperLetter",
    "romanLc": "lowerRoman",
    "romanUc": "upperRoman",
}
_PUNCTUATION = {"ParenBoth": "({})", "ParenR": "{})", "Plain": "{}"}


class Part:
    """One XML part of an Office file, with what it links to."""

    def __init__(self, archive: Archive, name: str, pictures: Pictures) -> None:
        self.archive, self.name, self.pictures = archive, name, pictures

    @cached_property
    def links(self) -> dict[str, Link]:
        return self.archive.links(self.name)

    def related(self, *kinds: str) -> Iterator["Part"]:
        names = self.archive.linked(self.name, *kinds)
        return (Part(self.archive, name, self.pictures) for name in names)

    def xml(self) -> Element:
        return self.archive.xml(self.name)

    def target(self, element: Element | None, attribute: str = "id") -> str:
        link = self.links.get(local_attribute(element, attribute))
        return link.target if link else ""

    def place(self, flow: Flow, element: Element) -> None:
        """Put what one of the `EMBEDDED` elements shows after the current paragraph."""
        kind = local_name(element)
        target = self.target(element, EMBEDDED[kind])
        present = target in self.archive
        if kind == "altChunk":
            self._place_document(flow, target)
        elif kind == "chart":
            blocks = _chart(self.archive.xml(target)) if present else []
            flow.follow_with(blocks)
            if not blocks:
                flow.warn(_UNREAD_CHART)
        elif kind == "relIds" and present:  # SmartArt
            lines = map(_plain, self.archive.xml(target).iterfind(".//{*}pt/{*}t"))
            flow.follow_with(Block(f"• {line}", tight=True) for line in lines if line)
        elif present:
            self.pictures.place(flow, self.archive.read(target))

    def place_object(self, flow: Flow, element: Element | None) -> None:
        """Another program's object. Office keeps its own kinds as whole files."""
        if (target := self.target(element)).endswith((".xlsx", ".docx", ".pptx")):
            self._place_document(flow, target)
        else:
            flow.warn(UNREAD_OBJECT)

    def write_text(self, flow: Flow, body: Element, bulleted: bool = False) -> None:
        """Write the paragraphs of a shape. `bulleted` is what they are unless they say."""
        counts: Counter[int] = Counter()
        for paragraph in body.iterchildren("{*}p"):
            if not _plain(paragraph):
                continue
            flow.marker = _marker(paragraph.find("{*}pPr"), counts, bulleted)
            flow.tight = bool(flow.marker)
            for run in paragraph:
                self._write_run(flow, run)
            flow.end_paragraph()

    def _write_run(self, flow: Flow, run: Element) -> None:
        name, look = local_name(run), run.find("{*}rPr")
        options = {} if look is None else dict(look.items())
        if name == "br":
            flow.break_line()
        elif name == "m":
            flow.write(office_math(run))
        elif options.get("strike", "noStrike") != "noStrike":
            flow.warn(STRUCK)
        elif text := run.findtext("{*}t"):
            font = run.find(
                "{*}rPr/{*}sym" if "\uf000" <= text[0] <= "\uf0ff" else "{*}rPr/{*}latin"
            )
            text = in_font(text, "" if font is None else font.get("typeface", ""))
            if (shift := options.get("baseline", "0")) != "0":
                text = (lowered if shift.startswith("-") else raised)(text, flow.last)
            flow.write(text + address_after(text, self.target(run.find("{*}rPr/{*}hlinkClick"))))

    def _place_document(self, flow: Flow, target: str) -> None:
        try:
            name = target.rpartition("/")[2]
            content = parse_inner(self.archive.source, name, self.archive.read(target))
        except DocumentError as error:
            flow.warn(f"{_UNREAD_DOCUMENT} {error}" if target else _UNREAD_DOCUMENT)
        else:
            flow.follow_with(blocks_of(content))
            for warning in content.warnings:
                flow.warn(f"In the document embedded on {{pages}}: {warning}")


def _marker(options: Element | None, counts: Counter[int], bulleted: bool) -> str:
    """Count a paragraph, and return its number or bullet."""
    level = 0 if options is None else _integer(options.get("lvl"))
    bullets = {local_name(child): child for child in (() if options is None else options)}
    automatic = bullets.get("buAutoNum")
    for deeper in [depth for depth in counts if depth >= level + (automatic is not None)]:
        del counts[deeper]
    if automatic is None:
        return "•" if "buChar" in bullets or (bulleted and "buNone" not in bullets) else ""
    counts[level] += 1
    kind, start = automatic.get("type", ""), _integer(automatic.get("startAt", "1"))
    form = next((form for ending, form in _PUNCTUATION.items() if kind.endswith(ending)), "{}.")
    return form.format(numeral(start + counts[level] - 1, _NUMBERINGS.get(kind[:7], "")))


def _integer(text: str | None) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 10 else 0


def _plain(element: Element | None) -> str:
    """The text of a title or label, typed or taken from a cell."""
    if element is None:
        return ""
    lines = ("".join(t.text or "" for t in p.iter("{*}t")) for p in element.iter("{*}p"))
    return one_line(" ".join([*lines, *(value.text or "" for value in element.iter("{*}v"))]))


def _chart(root: Element) -> list[Block]:
    """The data that a chart was drawn from: a row for each category, a column for each series."""
    tables: dict[tuple[tuple[int, str], ...], list[tuple[str, dict[int, str]]]] = {}
    for number, series in enumerate(root.iterfind(".//{*}plotArea/*/{*}ser"), 1):
        if values := _points(series, "val") or _points(series, "yVal"):
            labels = _points(series, "cat") or _points(series, "xVal")
            rows = sorted(({index: str(index + 1) for index in values} | labels).items())
            columns = tables.setdefault(tuple(rows), [])
            columns.append((_plain(series.find("{*}tx")) or f"Series {number}", values))
            if sizes := _points(series, "bubbleSize"):
                columns.append(("Size", sizes))
    across = _plain(root.find(".//{*}catAx/{*}title")) or _plain(root.find(".//{*}dateAx/{*}title"))
    units = ", ".join(filter(None, map(_plain, root.iterfind(".//{*}valAx/{*}title"))))
    title = _plain(root.find("{*}chart/{*}title"))
    blocks = [chart_heading(title, units)]
    for categories, columns in tables.items():
        heading = [across or "Category", *(name for name, _ in columns)]
        body = ([label, *(values.get(at, "") for _, values in columns)] for at, label in categories)
        blocks += table_blocks([heading, *body])
    return blocks if tables else []


def _points(series: Element, tag: str) -> dict[int, str]:
    from fovea.ingest.parsers.cells import shown  # openpyxl is slow to load.

    if (data := series.find("{*}" + tag)) is None:
        return {}
    code, points = data.findtext(".//{*}formatCode"), {}
    inner, *outer = data.findall(".//{*}lvl") or [data]
    for point in inner.iter("{*}pt"):
        text = point.findtext("{*}v", "")
        with suppress(ValueError):
            text = shown(float(text), point.get("formatCode", code)) or text if code else text
        points[_integer(point.get("idx"))] = text
    for level in outer:  # such as years over quarters, each given where it starts
        starts = {_integer(p.get("idx")): p.findtext("{*}v", "") for p in level.iter("{*}pt")}
        group = ""
        for index in sorted(points):
            group = starts.get(index, group)
            points[index] = f"{group} {points[index]}"
    return points

"""What a paragraph's style and list give it: a heading level, and a number such as "4.2".

Word stores no such number. It counts the paragraphs whenever it shows them, and so must we.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from lxml.etree import _Element as Element

from fovea.ingest.parsers.archive import local_name
from fovea.ingest.parsers.notation import TICKED, in_font
from fovea.ingest.parsers.numerals import numeral

Look = dict[str, Element]  # the properties of a run, by name

_LEVELS = 9


def attribute(element: Element | None, name: str = "val") -> str:
    """An attribute in the element's own namespace, which is another one in Strict files."""
    if element is None:
        return ""
    return element.get(str(element.tag).rpartition("}")[0] + "}" + name, "")


def setting(element: Element | None, *path: str) -> str:
    """The value of a descendant, such as `setting(properties, "numPr", "numId")`."""
    return "" if element is None else attribute(element.find("{*}" + "/{*}".join(path)))


def is_on(element: Element | None, name: str) -> bool:
    return switched(None if element is None else element.find("{*}" + name))


def switched(switch: Element | None) -> bool:
    return switch is not None and attribute(switch) not in ("0", "false", "off")


def integer(text: str, default: int) -> int:
    return int(text) if text.isdecimal() and len(text) < 10 else default


def _by(name: str, parent: Element | None, tag: str) -> dict[str, Element]:
    children = () if parent is None else parent.iterchildren("{*}" + tag)
    return {attribute(child, name): child for child in children}


class Styles:
    def __init__(self, styles: Element | None, numbering: Element | None) -> None:
        self._styles = _by("styleId", styles, "style")
        self._lists = _by("numId", numbering, "num")
        self._definitions = _by("abstractNumId", numbering, "abstractNum")
        self._counts: defaultdict[str, dict[int, int]] = defaultdict(dict)  # by definition, level
        self._begun: set[tuple[str, int]] = set()
        self._looks: dict[str, Look] = {}
        defaults = None if styles is None else styles.find("{*}docDefaults/{*}rPrDefault")
        self._language = setting(defaults, "rPr", "lang") or "en"

    def look(self, run: Element, paragraph_style: str) -> Look:
        """A run's properties: its own, over its style's, over those of its paragraph's style."""
        own = _properties(run)
        return self._look(paragraph_style) | self._look(attribute(own.get("rStyle"))) | own

    def shading(self, paragraph: Element) -> Element | None:
        properties = paragraph.find("{*}pPr")
        found = (e.find("{*}pPr/{*}shd") for e in (paragraph, *self._ancestry(properties)))
        return next((shading for shading in found if shading is not None), None)

    def shades_cells(self, table: Element) -> bool:
        """Whether a table's style gives any of its cells a colour."""
        styles = self._lineage(setting(table, "tblPr", "tblStyle"))
        return any(style.find(".//{*}shd") is not None for style in styles)

    def heading_level(self, properties: Element | None) -> int:
        """From 1, or 0 for body text."""
        if outline := self._inherited(properties, "outlineLvl"):
            return integer(outline, _LEVELS) + 1 if integer(outline, _LEVELS) < _LEVELS else 0
        names = (setting(style, "name") for style in self._ancestry(properties))
        found = re.search(r"(?i)\bheading ([1-9])", " ".join(names))
        return int(found[1]) if found else 0

    def next_marker(self, properties: Element | None) -> str:
        """Count a paragraph, and return its number or bullet, if it has one."""
        list_id = self._inherited(properties, "numPr", "numId")
        if list_id not in self._lists:
            return ""
        definition = self._definition(list_id)
        overrides = _by("ilvl", self._lists[list_id], "lvlOverride")
        levels = _by("ilvl", self._definitions.get(definition), "lvl")
        for override in overrides.values():
            levels |= _by("ilvl", override, "lvl")
        depth = self._depth(properties, levels)
        level, counts = levels.get(str(depth)), self._counts[definition]
        restart = setting(overrides.get(str(depth)), "startOverride")
        if restart and (list_id, depth) not in self._begun:
            counts[depth] = integer(restart, 1)
        else:
            counts[depth] = counts.get(depth, _start(level) - 1) + 1
        self._begun.add((list_id, depth))
        for deeper in range(depth + 1, _LEVELS):
            counts.pop(deeper, None)

        def number(placeholder: re.Match[str]) -> str:
            index = int(placeholder[1]) - 1
            outer = levels.get(str(index))
            style = "decimal" if is_on(level, "isLgl") else setting(outer, "numFmt")
            language = setting(level, "rPr", "lang") or setting(properties, "rPr", "lang")
            language = (language or self._language).partition("-")[0]
            return numeral(counts.setdefault(index, _start(outer)), style, language)

        look = {} if level is None else _properties(level)
        if setting(level, "numFmt") == "bullet":
            sign = in_font(setting(level, "lvlText"), attribute(look.get("rFonts"), "ascii"))
            return sign if sign in (TICKED, "✓", "✗") else "•"
        marker = re.sub(r"%([1-9])", number, setting(level, "lvlText"))
        return marker.upper() if switched(look.get("caps")) else marker

    def _look(self, style: str) -> Look:
        if style not in self._looks:
            looks = map(_properties, reversed(list(self._lineage(style))))
            self._looks[style] = {name: value for look in looks for name, value in look.items()}
        return self._looks[style]

    def _definition(self, list_id: str) -> str:
        definition = setting(self._lists[list_id], "abstractNumId")
        shared = self._styles.get(setting(self._definitions.get(definition), "numStyleLink"))
        linked = self._lists.get(setting(shared, "pPr", "numPr", "numId"))
        return setting(linked, "abstractNumId") or definition

    def _depth(self, properties: Element | None, levels: dict[str, Element]) -> int:
        style = setting(properties, "pStyle")
        tied = (key for key, level in levels.items() if style and setting(level, "pStyle") == style)
        return integer(self._inherited(properties, "numPr", "ilvl") or next(tied, ""), 0)

    def _inherited(self, properties: Element | None, *path: str) -> str:
        values = (setting(style, "pPr", *path) for style in self._ancestry(properties))
        return setting(properties, *path) or next(filter(None, values), "")

    def _ancestry(self, properties: Element | None) -> Iterator[Element]:
        return self._lineage(setting(properties, "pStyle"))

    def _lineage(self, name: str) -> Iterator[Element]:
        seen = set()
        while name in self._styles and name not in seen:
            seen.add(name)
            yield self._styles[name]
            name = setting(self._styles[name], "basedOn")


def _properties(element: Element) -> Look:
    found = next(element.iterchildren("{*}rPr"), ())
    return {local_name(child): child for child in found}


def _start(level: Element | None) -> int:
    return integer(setting(level, "start"), 1)

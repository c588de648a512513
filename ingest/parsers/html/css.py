"""What a page's style sheets say about whether text is seen."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import tinycss2
from tinycss2.color3 import parse_color

from fovea.ingest.parsers.notation import same_colour

Style = dict[str, str]

_PROPERTIES = {
    **{name: name for name in ("display", "visibility", "font-size", "color", "vertical-align")},
    **dict.fromkeys(("text-decoration", "text-decoration-line"), "text-decoration"),
    **dict.fromkeys(("background", "background-color"), "background"),
    **dict.fromkeys(("list-style", "list-style-type"), "list-style"),
    **{name: name for name in ("background-image", "position", "left", "opacity", "transform")},
}
_SELECTOR = re.compile(r"[\w\-.#>* ]+")  # Others depend on state, such as :hover.
_NAME = re.compile(r"[.#]?[\w-]+")
_OTHER_MEDIUM = re.compile(r"print|max-|prefers-|speech")


class Look(NamedTuple):
    """What an element passes on to those inside it."""

    ink: str = "000000"
    paper: str = "FFFFFF"  # empty if not known
    invisible: bool = False
    sizeless: bool = False

    @property
    def is_seen(self) -> bool:
        blends_in = self.ink != "000000" and same_colour(self.ink, self.paper)
        return not (self.invisible or self.sizeless or blends_in)

    def within(self, style: Style) -> "Look":
        ink, paper, invisible, sizeless = self
        if "color" in style:
            ink = _colour(style["color"])
        if style.get("background", "none") not in ("none", "transparent", "inherit"):
            paper = _colour(style["background"])
        if "background-image" in style or style.get("position") in ("absolute", "fixed"):
            paper = ""
        if "visibility" in style:
            invisible = style["visibility"] in ("hidden", "collapse")
        if "font-size" in style:
            sizeless = re.fullmatch(r"0[a-z%]*|1p[xt]", style["font-size"]) is not None
        return Look(ink, paper, invisible, sizeless)


@dataclass(frozen=True, slots=True)
class _Rule:
    rank: tuple[int, ...]  # the greatest wins
    steps: list[frozenset[str] | None]  # from the element outwards; None stands for ">"
    style: Style


class StyleSheets:
    """The rules that select by tag, class and id, as a wide screen applies them."""

    def __init__(self) -> None:
        self._rules: defaultdict[str, list[_Rule]] = defaultdict(list)  # by one name they need
        self._count = 0
        self.paints_unknown_parts = False  # by a rule or sheet that could not be followed

    def add(self, css: str) -> None:
        for rule in _rules(tinycss2.parse_stylesheet(css, True, True)):
            usual, important = _declarations(rule.content)
            for selector in (
                tinycss2.serialize(rule.prelude).split(",") if usual or important else ()
            ):
                self._add(" ".join(selector.replace(">", " > ").split()), usual, important)
        self.paints_unknown_parts |= "@import" in css

    def style(self, path: Sequence[frozenset[str]], inline: str) -> Style:
        """The style of the last element on `path`."""
        candidates = (rule for name in path[-1] for rule in self._rules.get(name, ()))
        ranked = [(rule.rank, rule.style) for rule in candidates if _matches(rule.steps, path)]
        if inline:
            ranked += zip([(0, 99), (1, 99)], _declarations(inline), strict=True)
        ranked.sort(key=lambda entry: entry[0])
        return {name: value for _, style in ranked for name, value in style.items()}

    def _add(self, selector: str, usual: Style, important: Style) -> None:
        steps = [None if s == ">" else frozenset(_NAME.findall(s)) for s in selector.split()[::-1]]
        if not (_SELECTOR.fullmatch(selector) and steps[0]):
            self.paints_unknown_parts |= any("background" in name for name in usual | important)
            return
        names = [name for step in steps for name in step or ()]
        self._count += 1
        weight = selector.count("#"), selector.count("."), len(names), self._count
        for importance, style in enumerate((usual, important)):
            if style:
                self._rules[min(steps[0])].append(_Rule((importance, *weight), steps, style))


def names_of(tag: str, attributes: Mapping[str, str]) -> frozenset[str]:
    """What selectors can call an element, such as "p", ".note" and "#top"."""
    classes = (f".{name}" for name in attributes.get("class", "").split())
    return frozenset((tag, f"#{attributes.get('id', '')}", *classes))


def is_hidden(style: Style) -> bool:
    far_off = style.get("position") == "absolute" and re.match(r"-\d{4}", style.get("left", ""))
    clear = style.get("opacity") == "0" and "transform" not in style  # With one, it fades in.
    return style.get("display") == "none" or bool(far_off) or clear


def _rules(nodes: Iterable[Any]) -> Iterator[Any]:
    for node in nodes:
        if node.type == "qualified-rule":
            yield node
        elif (
            node.type == "at-rule"
            and node.lower_at_keyword in ("media", "layer", "supports")
            and not _OTHER_MEDIUM.search(tinycss2.serialize(node.prelude))
        ):
            yield from _rules(tinycss2.parse_rule_list(node.content or [], True, True))


def _declarations(content: Any) -> tuple[Style, Style]:
    """The usual ones, and the important ones."""
    styles: tuple[Style, Style] = {}, {}
    for node in tinycss2.parse_declaration_list(content, True, True):
        if node.type == "declaration" and (name := _PROPERTIES.get(node.lower_name)):
            styles[node.important][name] = tinycss2.serialize(node.value).strip().lower()
    return styles


def _matches(steps: list[frozenset[str] | None], path: Sequence[frozenset[str]]) -> bool:
    at, adjacent = len(path) - 1, True
    for step in steps:
        if step is None:
            adjacent = True
            continue
        while at >= 0 and not adjacent and not step <= path[at]:
            at -= 1
        if at < 0 or not step <= path[at]:
            return False
        at, adjacent = at - 1, False
    return True


def _colour(value: str) -> str:
    colour = parse_color(value)
    if not isinstance(colour, tuple) or colour[3] < 1:
        return ""
    return "".join(f"{round(255 * min(max(part, 0), 1)):02X}" for part in colour[:3])

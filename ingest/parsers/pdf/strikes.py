"""Short rules that change what a line says: through words, or as the sign of a figure."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator

from fovea.ingest.parsers.pdf.characters import Characters, Glyph
from fovea.ingest.parsers.pdf.drawing import Drawing, Text
from fovea.ingest.parsers.pdf.pieces import Box

_OVERHANG = 2.5  # ems by which a stroke may pass the words; a chart's grid line goes farther


def read_strokes(characters: Characters, drawing: Drawing) -> tuple[set[int], set[int]]:
    """The indexes of the characters that are struck out, and of those that follow a minus."""
    crossing: defaultdict[int, list[Box]] = defaultdict(list)
    for along in (0, 1):
        for text, rule in _crossings(drawing, along):
            crossing[text.handle].append(rule)
    level: defaultdict[Box, dict[int, Glyph]] = defaultdict(dict)
    for index, handle in characters.of_runs(crossing) if crossing else ():
        if glyph := characters.glyph(index):
            for rule in crossing[handle]:
                if _is_midway(rule, glyph):
                    level[rule][index] = glyph
    struck: set[int] = set()
    signed: set[int] = set()
    for rule, glyphs in level.items():
        start, end = next(iter(glyphs.values())).frame.extent(rule)
        under = {n: g for n, g in glyphs.items() if start < (g.left + g.right) / 2 < end}
        if _hugs(list(under.values()), start, end) and _cuts(characters, under):
            struck.update(under)
        for index, glyph in () if under else glyphs.items():
            letter = characters.text[index]
            near = -0.2 < (glyph.left - end) / glyph.size < 0.4
            if near and end - start < 1.1 * glyph.size and (letter.isdecimal() or letter in "$€£."):
                signed.add(index)
                break
    return struck, signed - struck


def _crossings(drawing: Drawing, along: int) -> Iterator[tuple[Text, Box]]:
    """The runs with each rule that passes through or just before them, along the x or y axis."""
    across = 1 - along

    def place(rule: Box) -> float:
        return (rule[across] + rule[across + 2]) / 2

    rules = sorted(
        (r for r in drawing.rules if r[along + 2] - r[along] > r[across + 2] - r[across]), key=place
    )
    places = list(map(place, rules))
    for text in drawing.texts if rules else ():
        box = text.box
        height, length = box[across + 2] - box[across], box[along + 2] - box[along]
        if height > 4 * length or (along and height > 2 * length):
            continue
        low, high = box[across] + 0.18 * height, box[across + 2] + (2 if height < 3 else 0)
        for rule in rules[bisect_left(places, low) : bisect_right(places, high)]:
            if rule[along] < box[along + 2] and box[along] - height < rule[along + 2]:
                yield text, rule


def _is_midway(rule: Box, glyph: Glyph) -> bool:
    left, top, right, bottom = glyph.frame.view(rule)
    return right - left > bottom - top and 0.15 < (glyph.y - (top + bottom) / 2) / glyph.size < 0.5


def _cuts(characters: Characters, glyphs: dict[int, Glyph]) -> bool:
    """Whether there are letters to cut through. The bar of a root sign is set as glyphs."""
    inks = ((glyph.frame.view(characters.ink(n)), glyph.size) for n, glyph in glyphs.items())
    return any(bottom - top > 0.3 * size for (_, top, _, bottom), size in inks)


def _hugs(glyphs: list[Glyph], start: float, end: float) -> bool:
    if not glyphs:
        return False
    reach = _OVERHANG * glyphs[0].size
    first, last = min(glyph.left for glyph in glyphs), max(glyph.right for glyph in glyphs)
    return first - start < reach and end - last < reach

"""Where sentences end, and the windows that are cut along them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import pairwise

import regex

from fovea.ingest.records import Span
from fovea.ingest.search.partition import partition
from fovea.ingest.structure import SECTIONS, Structure, name_of

DEFAULT_STRIDE = 1100  # bytes of UTF-8: about 256 tokens of English
_FLOOR = 500  # characters in a default window; fewer hold too little Thai or Chinese to be found
_PLACES = 32  # the most places to cut that are weighed in one window

# What a cut costs. A window a third too short costs about 1.
_OPENS = {"heading": -2.2, "clause": -1.6, "table": -1.6, "list": -1.2, "figure": -1.2}
_NEW_PARAGRAPH, _INSIDE, _SENTENCE = -1.0, -0.4, 0.0
_AFTER_TITLE, _MID_SENTENCE, _MID_WORD = 3.0, 3.0, 3.5

_CLOSERS = r"""[\p{Pe}\p{Pf}\p{Pi}"'*_]*"""
_STOP = regex.compile(
    rf"[.!?…](?<![.!?…].)[.!?…]*+{_CLOSERS}(?:\[\d{{1,3}}\])*+(?=\s)(?! \.)"
    r"|[。！？؟۔।॥።։။។]++[\p{Pe}\p{Pf}]*"
)
_THAI_PAUSE = regex.compile(r"(?<=[\p{Thai}\p{Lao}]{30}) (?=[\p{Thai}\p{Lao}]{2})")
_THAI_OR_LAO = re.compile("[\u0e00-\u0eff]")  # found far faster than a pause is ruled out
_ABBREVIATION = regex.compile(
    r"""(?<![\w.'’])(?:
        (?<!\b(?i:schedule|exhibit|annex|appendix|attachment|part|section|article|class|table)\s)
        \p{Lu} | (?:\p{L}{1,2}\.)+\p{L} | v | z | г | ул | им
      | (?i:mr|mrs|ms|messrs|dr|prof|rev|hon|gen|col|capt|lt|sgt|gov|sen|st|mt|mme|sra|vs|cf|viz
          |approx|bzw|vgl|ca)
    )\.$""",
    regex.VERBOSE | regex.REVERSE,
)
# These also end sentences, so they count as abbreviations only before a number or a bracket.
_REFERENCE = regex.compile(
    r"""\b(?:no|nos|nr|art|abs|sec|secs|para|ch|chap|cl|fig|figs|eq|tab|vol|p|pp|pt|ref|ed|al|stat
        |reg|supp|inc|ltd|co|corp|jan|feb|mar|apr|jun|jul|aug|sep|sept|oct|nov|dec|rs)\.$""",
    regex.VERBOSE | regex.REVERSE | regex.IGNORECASE,
)
_NUMBERING = r"(?:\d{1,3}(?:\.\d{1,3})*|[A-Za-z]|[ivxIVX]{2,5})"
_ITEM_NUMBER = regex.compile(
    rf"(?:^|\n)[\s#*]*(?:\p{{Lu}}\p{{L}}+ (?=\d{{1,2}}\.))?{_NUMBERING}\.$", regex.REVERSE
)
_ITEM = regex.compile(rf"\s*(?:[•◦▪‣●■]|[-*+–]\s|\(?{_NUMBERING}[.)]\s|\d+(?:\.\d+)+\s+\p{{Lu}})")
_MARKUP = regex.compile(r"\s*(?:#{1,6}\s|\||```|[-=*_]{3,}\s*$)")
_SHORT_ROW = 200  # characters
_NEXT_CHARACTER = regex.compile(r"\s*(\S)")
_PARAGRAPH = regex.compile(r"\n[^\S\n]*+\n\s*+")
_WORD_START = regex.compile(r"(?<=\s)\S")
_BASE_CHARACTER = regex.compile(r"\P{M}")  # a mark stays with the letter that it sits on


def sentences(text: str) -> list[Span]:
    """Sentences, headings, list items and table rows, without the space around them."""
    pauses = [p.start() for p in _THAI_PAUSE.finditer(text)] if _THAI_OR_LAO.search(text) else []
    breaks = sorted({0, len(text), *_stops(text), *_line_breaks(text), *pauses})
    spans = []
    for start, end in pairwise(breaks):
        piece = text[start:end]
        if not piece.isspace():
            spans.append(Span(end - len(piece.lstrip()), start + len(piece.rstrip())))
    return spans


def cut(text: str, stride: int = DEFAULT_STRIDE, structure: Structure | None = None) -> list[Span]:
    """Windows of about `stride` bytes that cover `text` without gap or overlap."""
    floor = max(1, stride * _FLOOR // DEFAULT_STRIDE)

    def lengths(start: int) -> tuple[int, int]:
        piece = text[start : start + stride].encode()
        fitting = stride * min(stride, len(text) - start) // len(piece) if piece else stride
        return max(fitting, floor * 9 // 8), max(fitting, floor) * 5 // 4

    if len(text) <= lengths(0)[1]:
        return [Span(0, len(text))] if text else []
    costs = _thinned(_boundaries(structure or Structure(text)), stride // _PLACES)
    costs |= dict(_breaks_between(text, [0, *costs, len(text)], floor))
    return [Span(*ends) for ends in pairwise(partition(text, costs, stride, lengths))]


def _boundaries(structure: Structure) -> dict[int, float]:
    """Where sentences, paragraphs and elements start, with the cost of cutting there."""
    text, elements = structure.text, structure.elements
    costs = {span.start: _SENTENCE for span in sentences(text)}
    for gap in _PARAGRAPH.finditer(text):
        if gap.end() in costs and not text[gap.end()].islower():  # else a page broke a sentence
            costs[gap.end()] = _NEW_PARAGRAPH
    for element in elements:
        if element.kind != "list" or element.start in costs:
            deeper = 0.1 * min(element.level, 4) if element.kind in SECTIONS else 0
            costs[element.start] = min(costs.get(element.start, 0), _OPENS[element.kind] + deeper)
    starts = sorted(costs)
    for element in elements:
        inside = bisect_right(starts, element.start)
        if element.kind in ("table", "list"):
            for start in starts[inside : bisect_left(starts, element.end)]:
                costs[start] = max(costs[start], _INSIDE)
        if element.title and inside < len(starts) and starts[inside] < element.end:
            introduces = starts[inside] - element.start < len(name_of(element)) + 12
            costs[starts[inside]] += _AFTER_TITLE * introduces
    return {start: costs[start] for start in starts if start > starts[0]}


def _thinned(costs: dict[int, float], distance: int) -> dict[int, float]:
    """Of places too close together to make a difference, the cheapest."""
    kept: list[int] = []
    for place, cost in costs.items():
        if not kept or place - kept[-1] >= distance:
            kept.append(place)
        elif cost < costs[kept[-1]]:
            kept[-1] = place
    return {place: costs[place] for place in kept}


def _breaks_between(text: str, places: list[int], floor: int) -> Iterator[tuple[int, float]]:
    """Places inside sentences too long for a window: after a space, or else between letters."""
    step = max(1, floor // _PLACES * 2)
    for start, end in pairwise(places):
        place = start + step if end - start > floor else end
        while place < end:
            near = place, min(end, place + step)
            found = _WORD_START.search(text, *near) or _BASE_CHARACTER.search(text, *near)
            place = found.start() if found else place
            yield place, _MID_SENTENCE if text[place - 1].isspace() else _MID_WORD
            place += step


def _stops(text: str) -> Iterator[int]:
    # A table's row is quoted whole, unless its cells hold running text.
    text = "\n".join(
        "|" * len(line) if len(line) <= _SHORT_ROW and _is_row(line) else line
        for line in text.split("\n")
    )
    for stop in _STOP.finditer(text):
        following = _NEXT_CHARACTER.match(text, stop.end())
        if following is None or following[1].islower():
            continue
        before = text[max(0, stop.start() - 24) : stop.end()]
        if stop[0] != "." or not _is_abbreviated(before, following[1]):
            yield stop.end()


def _is_abbreviated(before: str, following: str) -> bool:
    if _ABBREVIATION.match(before) or _ITEM_NUMBER.match(before):
        return True
    return not following.isalpha() and _REFERENCE.match(before) is not None


def _line_breaks(text: str) -> Iterator[int]:
    """The line ends that are structure, as opposed to wrapping."""
    lines = text.split("\n")
    end = 0
    for above, line, below in zip(["", *lines], lines, lines[1:], strict=False):
        end += len(line) + 1
        runs_on = line.strip() and (
            below.lstrip()[:1].islower() or _looks_wrapped(above, line, below)
        )
        if not runs_on or _stands_alone(line) or _stands_alone(below) or _ITEM.match(below):
            yield end


def _stands_alone(line: str) -> bool:
    return _is_row(line) or _MARKUP.match(line) is not None


def _is_row(line: str) -> bool:
    return " | " in line or "\t" in line.lstrip()


def _looks_wrapped(above: str, line: str, below: str) -> bool:
    """Whether a line is as wide as its neighbours, and no wider than a page."""
    if line.rstrip().endswith(","):
        return True
    return 0.7 * max(len(above), len(below), 36) < len(line) < 200

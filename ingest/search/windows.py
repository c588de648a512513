"""Where sentences end, and the windows that are cut along them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import pairwise

import regex

from fovea.ingest.records import Span

DEFAULT_STRIDE = 1100  # bytes of UTF-8: about 256 tokens of English
_FLOOR = 500  # characters in a default window; fewer hold too little Thai or Chinese to be found

_CLOSERS = r"""[\p{Pe}\p{Pf}\p{Pi}"'*_]*"""
_STOP = regex.compile(
    rf"[.!?…](?<![.!?…].)[.!?…]*+{_CLOSERS}(?:\[\d{{1,3}}\])*+(?=\s)"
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
_PARAGRAPH = regex.compile(r"\n\s*\n\s*")
_SPACE = regex.compile(r"\s+")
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


def cut(text: str, stride: int = DEFAULT_STRIDE) -> list[Span]:
    """Windows of about `stride` bytes that cover `text` without gap or overlap."""
    starts = _SentenceStarts(text)
    floor = max(1, stride * _FLOOR // DEFAULT_STRIDE)
    windows = []
    start = 0
    while start < len(text):
        fitting = len(text[start : start + stride].encode()[:stride].decode(errors="ignore"))
        length = max(fitting, floor)
        shortest, longest = max(floor, length * 3 // 4), length * 5 // 4
        if start + longest >= len(text):
            end = len(text)
        else:
            end = _best_end(text, starts, start + shortest, start + length, start + longest)
        windows.append(Span(start, end))
        start = end
    return windows


class _SentenceStarts:
    """Found a paragraph at a time, because most windows end with one and need no sentences."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._edges = [0, *(gap.start() for gap in re.finditer("\n\n", text)), len(text)]
        self._found: dict[int, list[int]] = {}

    def between(self, low: int, high: int) -> list[int]:
        near = []
        for index in range(bisect_right(self._edges, low), bisect_right(self._edges, high) + 1):
            start, end = self._edges[index - 1 : index + 1]
            if index not in self._found:
                self._found[index] = [start + s.start for s in sentences(self._text[start:end])]
            starts = self._found[index]
            near += starts[bisect_left(starts, low) : bisect_right(starts, high)]
        return near


def _best_end(text: str, sentence_starts: _SentenceStarts, low: int, ideal: int, high: int) -> int:
    """The place nearest `ideal` of the best kind: paragraph, sentence, word or character."""
    gap_ends = (gap.end() for gap in _PARAGRAPH.finditer(text, low, high))
    places = (
        [end for end in gap_ends if not text[end].isspace()]
        or sentence_starts.between(low, high)
        or [gap.end() for gap in _SPACE.finditer(text, low, high)]
        or [character.start() for character in _BASE_CHARACTER.finditer(text, low, high)]
    )
    return min(places, key=lambda place: abs(place - ideal), default=ideal)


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

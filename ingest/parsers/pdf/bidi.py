"""Arabic and Hebrew lines in the order in which they are read.

A PDF holds glyphs as they stand on the page. PDFium guesses the order back, but turns ligatures
such as lam-alef inside out and misplaces vowel marks and the spaces around Latin words.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from fovea.ingest.parsers.pdf.pieces import GAP, Piece

RIGHT_TO_LEFT = re.compile("[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")

# Runs of bidirectional classes, one letter for each glyph: Left, Right, Digit, Sign or Other.
_LEFT_TO_RIGHT_RUN = re.compile(r"L(?:[^R]*[LD])?|D(?:S?D)*")
_RIGHT_TO_LEFT_RUN = re.compile(r"R(?:[^L]*R)?")
_CLASSES = {"L": "L", "R": "R", "AL": "R", "EN": "D", "AN": "D", "CS": "S", "ES": "S"}
_ORDERED_LIGATURE = re.compile("ل[اآأإ]|الله")  # as PDFium spells out a presentation form
_BACKWARD_BRACKETS = re.compile(r"(?<!\S)[)\]»](?=\w)|(?<=\w)[(\[«](?!\w)")
_MIRRORED = str.maketrans("()[]«»", ")(][»«")


class Glyph(NamedTuple):
    left: float
    right: float
    text: str


def pieces(characters: Iterable[Glyph], y: float, size: float) -> Iterator[Piece]:
    """The pieces of one line, in reading order."""
    groups: list[list[Glyph]] = []
    for glyph in _visual_order(characters):
        gap = glyph.left - groups[-1][-1].right if groups else float("inf")
        if gap > GAP * size:
            groups.append([])
        elif gap > 0.15 * size:
            groups[-1].append(Glyph(glyph.left, glyph.left, " "))
        groups[-1].append(glyph)
    backwards = is_right_to_left("".join(glyph.text for group in groups for glyph in group))
    for group in reversed(groups) if backwards else groups:
        if text := _logical([glyph.text for glyph in group], backwards):
            yield Piece(text, group[0].left, group[-1].right, y, size)


def is_right_to_left(text: str) -> bool:
    """Latin names are common in Arabic prose and the reverse is rare, so a third is enough."""
    backward = 0 if text.isascii() else len(RIGHT_TO_LEFT.findall(text))
    return backward > 0 and 3 * backward > sum(map(str.isalpha, text))


def _visual_order(characters: Iterable[Glyph]) -> list[Glyph]:
    """Whole glyphs from left to right, each with its vowel marks."""
    glyphs, marks = [], []
    for (left, right), letters in groupby(characters, key=lambda glyph: glyph[:2]):
        text = "".join(letter.text for letter in letters)
        if RIGHT_TO_LEFT.search(text) and not _ORDERED_LIGATURE.fullmatch(text):
            text = text[::-1]  # The letters of one glyph were in order until PDFium reversed them.
        if text.strip() and all(map(unicodedata.combining, text.strip())):
            marks.append(Glyph(left, right, text.strip()))
        elif left < right or not text.isspace():  # A space without width is PDFium's guess.
            glyphs.append(Glyph(left, right, text))
    glyphs.sort(key=lambda glyph: glyph.left + glyph.right)
    letter_indexes = [index for index, glyph in enumerate(glyphs) if not glyph.text.isspace()]
    for mark in marks if letter_indexes else ():
        base = min(letter_indexes, key=lambda index: _distance(mark, glyphs[index]))
        glyphs[base] = glyphs[base]._replace(text=glyphs[base].text + mark.text)
    return glyphs


def _distance(mark: Glyph, letter: Glyph) -> float:
    middle = (mark.left + mark.right) / 2
    return max(letter.left - middle, middle - letter.right)


def _logical(visual: list[str], backwards: bool) -> str:
    classes = "".join(_CLASSES.get(unicodedata.bidirectional(text[0]), "O") for text in visual)
    if backwards:
        glyphs = _reverse_runs(visual[::-1], classes[::-1], _LEFT_TO_RIGHT_RUN)
    else:
        glyphs = _reverse_runs(visual, classes, _RIGHT_TO_LEFT_RUN)
    # Some writers store a bracket's shape and others its meaning. The spaces around it tell.
    text = _BACKWARD_BRACKETS.sub(lambda found: found[0].translate(_MIRRORED), "".join(glyphs))
    return " ".join(text.split())


def _reverse_runs(glyphs: list[str], classes: str, runs: re.Pattern[str]) -> list[str]:
    for run in runs.finditer(classes):
        glyphs[run.start() : run.end()] = reversed(glyphs[run.start() : run.end()])
    return glyphs

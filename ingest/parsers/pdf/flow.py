"""Pages' paragraphs become one text, in which a sentence runs on past notes, captions and heads."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from fovea.ingest.parsers.pdf.paragraphs import Paragraph
from fovea.ingest.parsers.pdf.pieces import CAPTION, RAISED, space_between

_SENTENCE_BREAK = re.compile(rf"(?<=[a-z)”][.!?])[{RAISED}]* (?=[A-Z“])|(?<=。)(?=.)")


@dataclass(slots=True)
class Leaf:
    """One page's text, and what is printed around it."""

    paragraphs: list[Paragraph]
    heads: list[str]  # for the top of the page
    asides: list[str]  # for its foot, such as comments and sideways text
    opening: Paragraph | None = field(default=None, init=False)  # carries on the last page
    closing: Paragraph | None = field(default=None, init=False)  # goes on over the page


def join(leaves: Sequence[Leaf]) -> Iterator[tuple[str, str]]:
    """Each page's text, with what stands between it and the next. No text changes its page."""
    size, _ = body_type([leaf.paragraphs for leaf in leaves])
    for pair in pairwise(leaves):
        _link(*pair, size)
    for leaf, following in zip(leaves, [*leaves[1:], None], strict=False):
        text = "\n\n".join(_ordered(leaf))
        opening = following.opening if following else None
        yield text, space_between(text, opening.text) if opening else "\n\n"


def body_type(pages: Sequence[list[Paragraph]]) -> tuple[float, int]:
    """The size and style that most of the prose has."""
    weights: Counter[tuple[float, int]] = Counter()
    for paragraph in (paragraph for page in pages for paragraph in page):
        if not paragraph.first.tabular:
            weights[round(paragraph.first.size, 1), paragraph.first.style] += len(paragraph.text)
    return max(weights, key=weights.__getitem__, default=(0.0, 0))


def _link(leaf: Leaf, following: Leaf, size: float) -> None:
    """Find the paragraph that the page's end cuts in two."""
    foot = leaf.paragraphs
    # Where notes are in the body's type, they are known by their raised numbers.
    above_notes = list(takewhile(lambda paragraph: paragraph.text[0] not in RAISED, foot))
    ends = [_body(reversed(foot), size), _body(reversed(above_notes), size), foot[-1:]]
    starts = [_body(iter(following.paragraphs), size), following.paragraphs[:1]]
    for end in (paragraph for found in ends for paragraph in found):
        for start in (paragraph for found in starts for paragraph in found):
            adjoin = end is foot[-1] and start is following.paragraphs[0]
            plainly = adjoin or start.text[0].islower() or not end.text[-1].isupper()
            if plainly and end.is_continued_by(start):
                leaf.closing, following.opening = end, start
                return


def _body(paragraphs: Iterator[Paragraph], size: float) -> list[Paragraph]:
    """The first that is no note, caption or table, if any."""
    for paragraph in paragraphs:
        small = paragraph.first.size < 0.93 * size
        if not (small or paragraph.first.tabular or CAPTION.match(paragraph.text)):
            return [paragraph]
    return []


def _ordered(leaf: Leaf) -> list[str]:
    opening, closing = leaf.opening, leaf.closing
    rest = [p.text for p in leaf.paragraphs if p is not opening and p is not closing]
    middle = [*leaf.heads, *rest, *leaf.asides]
    first, last = ([paragraph.text] if paragraph else [] for paragraph in (opening, closing))
    if opening and opening is closing:  # One paragraph fills the page: part it between sentences.
        breaks = list(_SENTENCE_BREAK.finditer(opening.text)) or list(re.finditer(" |$", first[0]))
        if not middle:
            return first
        cut = breaks[-1].end() if breaks[-1].end() < len(opening.text) else breaks[0].end()
        return list(filter(None, [opening.text[:cut].rstrip(), *middle, opening.text[cut:]]))
    if closing:  # A heading stays with its text.
        above = [p for p in leaf.paragraphs[: leaf.paragraphs.index(closing)] if p is not opening]
        for heading in takewhile(lambda paragraph: _heads(paragraph, closing), reversed(above)):
            middle.remove(heading.text)
            last.insert(0, heading.text)
    return [*first, *middle, *last]


def _heads(paragraph: Paragraph, text: Paragraph) -> bool:
    line = paragraph.first
    louder = line.style & ~text.first.style or line.size > 1.05 * text.first.size
    return bool(louder) and len(paragraph.text) < 160 and not line.tabular

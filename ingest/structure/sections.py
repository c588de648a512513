"""Nest headings and clauses, so that each spans all that stands under it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from fovea.ingest.structure.lines import Line
from fovea.ingest.structure.marks import Mark
from fovea.ingest.structure.numbering import Rank

_DEEPEST = 12


@dataclass(slots=True)
class Section:
    mark: Mark
    end: int = 0
    children: list["Section"] = field(default_factory=list)

    def walk(self) -> Iterator["Section"]:
        yield self
        for child in self.children:
            yield from child.walk()


def nest(marks: Sequence[Mark], lines: Sequence[Line], length: int) -> Section:
    """The whole text, as the section that holds all others."""
    root = Section(Mark(0, 0, None, "", alone=False))
    path: list[Section] = []
    for mark in marks:
        if any(_repeats(mark, section.mark) for section in path):
            continue
        depth = min(_depth(mark, [section.mark for section in path]), _DEEPEST)
        for section in path[depth:]:
            section.end = mark.start
        del path[depth:]
        (path[-1] if path else root).children.append(section := Section(mark))
        path.append(section)
    for section in (root, *path):
        section.end = length
    for section in root.walk():
        for before, item in pairwise(section.children):
            _end_last_item(before, item, lines)
    return root


def _repeats(mark: Mark, enclosing: Mark) -> bool:
    """Whether a mark is only the running header of the part that it stands in."""
    return not mark.outline_level and mark.rank < Rank.SECTION and mark.label == enclosing.label


def _depth(mark: Mark, path: Sequence[Mark]) -> int:
    """How many of the open sections enclose a new one."""
    if mark.outline_level:
        above = (d for d, m in enumerate(path, 1) if 0 < m.outline_level < mark.outline_level)
        return max(above, default=0)
    # What the file calls a heading ends only at another, or where a filed exhibit begins.
    floor = max((d for d, m in enumerate(path, 1) if m.outline_level), default=0)
    floor = 0 if mark.rank == Rank.FILED_EXHIBIT else floor
    inward = range(len(path) - 1, floor - 1, -1)
    if label := mark.label:
        for depth in inward:
            if (earlier := path[depth].label) and label.follows(earlier):
                return depth
    for depth in inward:
        other = path[depth]
        if label and other.label and label.extends(other.label):
            return depth + 1
        if _is_sibling(mark, other):
            return depth
        if other.rank < mark.rank or (other.continued and mark.rank >= Rank.UNNUMBERED):
            return depth + 1
        if other.rank == mark.rank and not _holds_style(path[floor:depth], mark, other):
            return depth + 1
    return floor


def _is_sibling(mark: Mark, other: Mark) -> bool:
    if mark.label is None or other.label is None:
        return mark.label is other.label
    # A list that counts from 1 again, between clauses 4 and 5, lies within clause 4.
    return mark.label.style == other.label.style and not other.continued


def _holds_style(enclosing: Sequence[Mark], mark: Mark, other: Mark) -> bool:
    """Whether `mark` belongs further out than `other`, which is of its rank."""
    assert mark.label
    assert other.label
    deeper = len(other.label.number) > len(mark.label.number) or len(other.label.number) > 1
    return not other.continued and (
        (deeper and mark.rank == Rank.NUMBERED and mark.label.style[0] in "1bd")
        or any(_is_sibling(mark, outer) for outer in enclosing)
    )


def _end_last_item(before: Section, item: Section, lines: Sequence[Line]) -> None:
    """After items of one paragraph each, the text that follows the last is not part of it."""
    if item.mark.rank != Rank.ITEM or item.mark.continued or item.mark.alone or item.children:
        return
    if _paragraph_end(before, lines) == before.end:
        item.end = _paragraph_end(item, lines)


def _paragraph_end(section: Section, lines: Sequence[Line]) -> int:
    index = section.mark.line + 1
    while index < len(lines) and lines[index].start < section.end:
        if lines[index].apart and lines[index - 1].text.endswith("."):
            return lines[index].start
        index += 1
    return section.end

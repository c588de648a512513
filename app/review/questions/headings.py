"""Which lines of a list are titles and section headings, and not questions."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from fovea.review.questions.rows import Remark, Row, is_question

_LIST_MARK = re.compile(
    r"(?:[-*•–▪]|Q?(?P<id>\d+(?:\.\d+)+)\.?|Q?(?P<id2>\d+)[.):]|\(?[a-zA-Z]\)|\(\d+\))\s+"
)
_DRESSED = re.compile(r"#+ .*|\*\*.*\*\*|.*[:：]|\[.*\]|[-=_*]{2,}.*")
_LONGEST = 12  # words


@dataclass(frozen=True, slots=True)
class Line:
    place: str
    row: Row
    after_gap: bool
    filled: int = 1  # how many of its cells
    explicit: bool = False  # It gives a type or a document, as no heading would.


def without_headings(lines: Sequence[Line]) -> Iterator[Row | Remark]:
    marks = [_LIST_MARK.match(line.row.question) for line in lines]
    texts = [line.row.question[m.end() if m else 0 :] for line, m in zip(lines, marks, strict=True)]
    headings = _headings(lines, texts, [bool(mark) for mark in marks])
    for at in sorted(headings):
        advice = "End it with a question mark to ask it."
        yield Remark(lines[at].place, f"was taken for a heading: {texts[at]!r}. {advice}")
    yield from _without_marks(
        [(line.row, marks[at]) for at, line in enumerate(lines) if at not in headings]
    )


def _headings(lines: Sequence[Line], texts: Sequence[str], marked: Sequence[bool]) -> set[int]:
    """A phrase such as "Governing law" is asked, unless its dress or its place sets it apart."""
    asking = {at for at, text in enumerate(texts) if is_question(text)}
    dressed = {at for at, text in enumerate(texts) if _DRESSED.fullmatch(text)}
    phrases = {
        at
        for at, line in enumerate(lines)
        if not line.explicit and len(texts[at].split()) <= _LONGEST and at not in asking
    }
    found = phrases & dressed if asking or 2 * len(dressed) <= len(lines) else set()
    if 2 * sum(marked) >= len(lines):
        found |= {at for at in phrases if not marked[at] and at + 1 < len(lines)}
    if asking and 2 * len(asking) >= len(lines) - len(found) - 1:
        first, last = min(asking), max(asking)
        fewest = min(lines[at].filled for at in asking)
        # Where a heading stands directly above the first question, others may do so too.
        tight = first > 0 and not lines[first].after_gap and first - 1 not in dressed
        found |= {
            at
            for at in phrases
            if at < last
            and (at < first or tight or lines[at].after_gap or lines[at].filled < fewest)
        }
    return found


def _without_marks(rows: Sequence[tuple[Row, re.Match[str] | None]]) -> Iterator[Row]:
    """Bullets and numbers go if every question has one. Numbers that do not repeat are ids."""
    marks = [mark for _, mark in rows if mark]
    if len(marks) < len(rows):
        return (row for row, _ in rows)
    ids = [mark["id"] or mark["id2"] or "" for mark in marks]
    ids = ids if len(set(ids)) == len(ids) else [""] * len(ids)
    return (
        replace(row, id=row.id or id, question=row.question[mark.end() :])
        for (row, _), mark, id in zip(rows, marks, ids, strict=True)
    )

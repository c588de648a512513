"""The places where a heading or a clause begins."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace

from fovea.ingest.records import Heading, Page
from fovea.ingest.structure.blocks import CAPTIONS
from fovea.ingest.structure.lines import Line, is_phrase, is_title_case
from fovea.ingest.structure.numbering import DIVISIONS, Label, Rank, read_label

_MARKUP = "#*_> \t"
_RUN_IN = re.compile(r"""[“"]([^”"]{1,80})[”"]|(.{2,100}?)(?:[.:]\**(?:\s|$)| [-–—] )""")
_REFERRING = "|".join(map(re.escape, [*DIVISIONS, *CAPTIONS, "paragraph", "version"]))
# Text that was saved without its line breaks has clauses in the middle of a line.
_MID_LINE = re.compile(
    rf"""(?:[.:;”"\d\]]|\b(?!(?i:{_REFERRING})s? )[A-Z]\w{{2,20}})"""
    r""" {1,3}(?=(?:Section )?\d{1,2}\.(?:\d{1,2}\.?){0,3} +[A-Z“"])"""
)
_FIRST_ITEM = re.compile(r"(?<=[.:] )\([a1]\) ")
_NOT_A_TITLE = re.compile(r"[@=<>{}|\\]|://|/s/|: |^[\W\d]|^(?:Table|Fig\w*\.?) \w?\W?\d")
_STATEMENT = re.compile(r" (?:is|are|shall|will|may|must|means) |\b[A-Z]\.[A-Z]$")
_WORD = re.compile(r"[^\W_]+")
_PROSE = 60  # characters in a line that is surely no heading's second line
_REPEATS = 3  # of an unnumbered line, beyond which it is a running header or a form's field


@dataclass(slots=True)
class Mark:
    start: int
    line: int  # the index of its line
    label: Label | None
    title: str
    alone: bool  # whether its line holds no more than the label and title
    outline_level: int = 0  # 0 unless the file itself calls it a heading
    continued: bool = False  # whether the next label of its style follows it

    @property
    def rank(self) -> Rank:
        if self.label is None:
            return Rank.UNNUMBERED
        titled = self.title and self.label.rank == Rank.ITEM and self.label.style.endswith(".")
        return Rank.NUMBERED if titled else self.label.rank


def find_marks(
    lines: Sequence[Line], skipped: Set[int], outline: Sequence[Heading], pages: Sequence[Page]
) -> list[Mark]:
    """In order. The `skipped` lines are those of tables and of contents pages."""
    inferred = {mark.start: mark for mark in _inferred(lines, skipped)}
    for mark in _outlined(lines, skipped, outline, pages):
        # A bookmark often leaves out the number, which stands on the line above.
        above = inferred.get(lines[mark.line - 1].start) if mark.line else None
        if above and above.label and not mark.label and _key(above.title) == _key(mark.title):
            above.outline_level = mark.outline_level
        else:
            known = inferred.get(mark.start)
            inferred[mark.start] = replace(mark, label=known.label) if known else mark
    marks = sorted(inferred.values(), key=lambda mark: mark.start)
    following: dict[str, Label] = {}
    for mark in reversed(marks):
        if label := mark.label:
            mark.continued = label.style in following and following[label.style].follows(label)
            following[label.style] = label
    return marks


def _inferred(lines: Sequence[Line], skipped: Set[int]) -> Iterator[Mark]:
    texts = [line.text.strip(_MARKUP) for line in lines]
    labelled = [read_label(text) for text in texts]
    repeats = Counter(texts)
    last: dict[str, Label] = {}
    used_as_title = -1
    for index, (line, (readings, rest)) in enumerate(zip(lines, labelled, strict=True)):
        if index in skipped or index == used_as_title:
            continue
        if not readings:
            if repeats[rest] <= _REPEATS and _is_unnumbered_heading(rest, lines, index):
                yield Mark(line.start, index, None, rest, alone=True)
        else:
            label = _likeliest(readings, last, labelled[index + 1 : index + 9])
            below = texts[index + 1] if index + 1 < len(lines) else ""
            wraps = len(rest) > _PROSE - 10 and below[:1].islower() and not lines[index + 1].apart
            title, alone = _title(f"{rest} {below}." if wraps else rest)
            if not rest and label.rank < Rank.UNNUMBERED and is_phrase(below):
                title = "" if labelled[index + 1][0] or index + 1 in skipped else below
            wrapped = not line.apart and not labelled[index - 1][0] and _runs_on(texts[index - 1])
            if not wrapped and _is_plausible(label, rest, alone, last):
                used_as_title = index + 1 if title and not rest else -1
                last[label.style] = label
                yield Mark(line.start, index, label, title, alone)
                if title and (item := _FIRST_ITEM.search(line.text, 0, len(title) + 30)):
                    [first], rest = read_label(line.text[item.start() :])
                    last[first.style] = first
                    yield Mark(line.start + item.start(), index, first, _title(rest)[0], False)
        for gap in _MID_LINE.finditer(line.text):
            readings, rest = read_label(line.text[gap.end() : gap.end() + 200])
            if readings and gap.end() > 6:
                label, title = readings[0], _title(rest)[0]
                opens = bool(title) and label.style not in last and max(label.number) <= 2
                if opens or _is_expected(label, last):
                    last[label.style] = label
                    yield Mark(line.start + gap.end(), index, label, title, alone=False)


def _title(rest: str) -> tuple[str, bool]:
    """The title in what follows a label, and whether it is all that follows."""
    rest = rest.lstrip(_MARKUP)
    if not rest or (is_phrase(rest) and ". " not in rest):
        return rest, True
    if run_in := _RUN_IN.match(rest):
        title = (run_in[1] or run_in[2]).strip(_MARKUP)
        alone = run_in.end() == len(rest)
        brief = len(title.split()) <= 3 and not alone
        titular = (brief or is_title_case(title)) and not _STATEMENT.search(title)
        if run_in[1] or (is_phrase(title) and titular):
            return title, alone
    return "", False


def _likeliest(
    readings: Sequence[Label], last: dict[str, Label], ahead: Sequence[tuple[list[Label], str]]
) -> Label:
    """ "(i)" is a letter after "(h)", unless "(ii)" comes next."""
    if len(readings) == 1:
        return readings[0]
    roman, letter = readings
    upcoming = next((labels[0] for labels, _ in ahead if labels), None)
    in_letters = letter.style in last and letter.follows(last[letter.style])
    return letter if in_letters and not (upcoming and upcoming.follows(roman)) else roman


def _is_plausible(label: Label, rest: str, alone: bool, last: dict[str, Label]) -> bool:
    """Whether a label opens something, and is not a mention, a quantity or an initial."""
    if label.style == "bare":
        titled = alone and rest[:1].isupper() and not rest[-1].isdigit()
        return titled and (label.number == (1,) or _is_expected(label, last))
    if label.rank == Rank.ITEM:
        return bool(rest) and (label.number[0] < 100 or _is_expected(label, last))
    if rest[:5].lower() == "page ":
        return False
    if label.rank < Rank.SECTION:
        return alone or (label.rank == Rank.CHAPTER and bool(_title(rest)[0]))
    opens = rest[:1].isupper() or rest.startswith(tuple('“"([*'))
    return opens or _is_expected(label, last) or (not rest and label.rank == Rank.SECTION)


def _is_expected(label: Label, last: dict[str, Label]) -> bool:
    if label.number[-1] == 1 and len(label.number) > 1:
        return any(
            label.number[:-1] == each.number or _is_next(label, each) for each in last.values()
        )
    if label.style == "bare" and any(_is_next(label, each) for each in last.values()):
        return True
    return label.style in last and label.follows(last[label.style])


def _is_next(label: Label, earlier: Label) -> bool:
    """Whether a label opens the chapter after another's, as 5 and 5.1 do after 4.7."""
    decimal = earlier.rank == Rank.NUMBERED and len(earlier.number) > 1
    return decimal and label.number in ((earlier.number[0] + 1,), (earlier.number[0] + 1, 1))


def _runs_on(line: str) -> bool:
    """Whether a line was wrapped in the middle of a sentence."""
    open_ended = line[-1:].islower() and not line.endswith((" and", " or"))
    return len(line) > _PROSE and open_ended


def _is_unnumbered_heading(text: str, lines: Sequence[Line], index: int) -> bool:
    if not is_phrase(text) or _NOT_A_TITLE.search(text) or len(text) < 3 or index + 1 == len(lines):
        return False
    line, below = lines[index], lines[index + 1]
    if not line.apart and not lines[index - 1].text.endswith("."):
        return False
    if len(text.split()) > 6 and (text[-1].isdigit() or not below.apart or not is_title_case(text)):
        return False
    if not below.apart and not is_title_case(text):
        return False
    body = below if len(below.text) > _PROSE else lines[min(index + 2, len(lines) - 1)]
    return (len(body.text) > _PROSE or body.is_row) and not below.text[0].islower()


def _outlined(
    lines: Sequence[Line], skipped: Set[int], outline: Sequence[Heading], pages: Sequence[Page]
) -> Iterator[Mark]:
    """Each entry of the outline, at the line of its page that says the same."""
    if not outline:
        return
    places: dict[str, list[int]] = {}
    for index, line in enumerate(lines):
        if index not in skipped:
            for key in _spellings(line.text):
                places.setdefault(key, []).append(index)
    starts, cursor = [line.start for line in lines], 0
    for heading in outline:
        page = pages[min(heading.page, len(pages)) - 1]
        first, end = bisect_left(starts, page.start), bisect_left(starts, page.end)
        readings, rest = read_label(heading.title)
        same = [places.get(key, []) for key in (_key(heading.title), _key(rest))]
        found = (
            indices[at]
            for low in (max(first, cursor), first)
            for indices in same
            if (at := bisect_left(indices, low)) < len(indices) and indices[at] < end
        )
        # A slide's or a sheet's name need not be in its text.
        place = next(found, first if cursor <= first < end else None)
        if place is not None:
            label = readings[0] if readings else None
            title = rest if label else heading.title
            yield Mark(starts[place], place, label, title, True, heading.level)
            cursor = place + 1


def _spellings(line: str) -> set[str]:
    """What an outline might call a line: all of it, its title, or the words that open it."""
    line = line[:300].strip(_MARKUP)
    rest = read_label(line)[1]
    return {_key(line), _key(rest), _key(_title(rest)[0])} - {""}


def _key(title: str) -> str:
    return "".join(_WORD.findall(title.casefold()))[:60]

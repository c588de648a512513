"""Runs of lines that belong together: tables, bulleted lists and contents pages."""

import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import groupby, pairwise, takewhile

from fovea.ingest.structure.lines import Line, has_leader, is_figure, is_phrase
from fovea.ingest.structure.numbering import NUMBER, read_label

CAPTIONS = {
    **dict.fromkeys(["table", "tab.", "tabelle", "tableau", "tabla", "таблица"], "table"),
    **dict.fromkeys(
        ["figure", "fig.", "fig", "chart", "abbildung", "figura", "рис.", "рисунок"], "figure"
    ),
}
_CAPTION = re.compile(
    rf"[#*_ ]{{0,9}}((?i:({'|'.join(map(re.escape, CAPTIONS))}))\s?(?:{NUMBER}))"
    r"(?:[.:*]{1,3}(?:\s|$)|\s?[–—|]\s?|\s-\s|\s(?=[A-Z(])|\sto\s|$)"
)
_BULLET = re.compile(r"[•◦▪‣●■○]|[-*+–]\s")
_YEAR = re.compile(r"(?:19|20)\d\d")
_PAGE_NUMBER = re.compile(r"[^\W\d]\W{0,4}(?:(\d{1,2})-)?(\d{1,4})$")
_INDEX_ENTRY = re.compile(r"[^\d|]{2,60}(?:, \d{1,4}(?:[-–]\d{1,4})?)+")
_CONTENTS_TITLE = re.compile(r"(?i:(?:table of )?contents|index)\W*")
_SHORT = 100  # characters in a line that may be a title, a unit or a subheading among rows
LONGEST_CAPTION = 300
_HEADER_ROWS, _TITLE_LINES, _FEWEST_ENTRIES = 3, 3, 5


@dataclass(frozen=True, slots=True)
class Caption:
    kind: str  # table or figure
    label: str
    title: str


@dataclass(frozen=True, slots=True)
class Table:
    lines: range  # with its caption
    rows: range
    label: str
    title: str
    header: str  # the rows that head its columns


def read_caption(line: str) -> Caption | None:
    if match := _CAPTION.match(line):
        title = line[match.end() :].strip("*_ ")[:LONGEST_CAPTION]
        return Caption(CAPTIONS.get(match[2].lower(), "table"), match[1], title)
    return None


def contents_lines(lines: Sequence[Line]) -> set[int]:
    """The lines of tables of contents and of indexes, which only point to other places."""
    found = {index for index, line in enumerate(lines) if has_leader(line.text)}
    entries = [_INDEX_ENTRY.fullmatch(line.text[:200]) is not None for line in lines]
    found.update(*(run for run in _runs(entries, gap=1) if len(run) >= 4 * _FEWEST_ENTRIES))
    pages = [
        _PAGE_NUMBER.search(line.text[-12:]) if len(line.text) < LONGEST_CAPTION else None
        for line in lines
    ]
    for run in _runs([page is not None for page in pages], gap=2):
        numbers = [(int(p[1] or 0), int(p[2])) for p in pages[run.start : run.stop] if p]
        rising = sum(a <= b for a, b in pairwise(numbers))
        above = lines[max(0, run.start - 6) : run.start]
        announced = any(_CONTENTS_TITLE.fullmatch(line.text.strip("#* ")) for line in above)
        numbered = sum(bool(read_label(lines[index].text)[0]) for index in run) > len(run) / 2
        ordered = rising >= max(_FEWEST_ENTRIES - 1, 0.85 * len(numbers) - 1)
        if ordered and (announced or not found.isdisjoint(run) or (numbered and rising > 8)):
            found.update(run)
    return found


def tables(lines: Sequence[Line], skipped: Set[int], page_starts: Set[int]) -> Iterator[Table]:
    taken = 0
    for rows in _row_runs(lines, skipped, page_starts):
        first = _first_of_caption(lines, rows.start, taken)
        above = [line.text for line in lines[first : rows.start]]
        taken = rows.stop
        caption = read_caption(above[0]) if above else None
        if caption:
            title = " ".join([caption.title, *above[1:]])
        elif (caption := _caption_below(lines, rows.stop)) is not None:
            title, taken = caption.title, taken + 1
        else:
            title = " ".join(last_sentence(text) for text in above)
        label, header = caption.label if caption else "", _header(lines[rows.start : rows.stop])
        yield Table(range(first, taken), rows, label, title.strip("#*_ "), header)


def bulleted(lines: Sequence[Line]) -> Iterator[range]:
    """The lines of each list of two bullets or more, with those that its items wrap onto."""
    bullets = [_BULLET.match(line.text) is not None for line in lines]
    within: list[bool] = []
    for bullet, line in zip(bullets, lines, strict=True):
        wraps = not line.apart or line.text[0].islower()
        within.append(bullet or (wraps and bool(within) and within[-1] and not line.is_row))
    return (run for run in _runs(within, gap=0) if sum(bullets[run.start : run.stop]) > 1)


def last_sentence(text: str) -> str:
    """The end of a paragraph, which introduces the table or list below it."""
    tail = text[-LONGEST_CAPTION:]
    stops = [stop.end() for stop in re.finditer(r"(?<=[a-z)\d]{2})\.\s+(?=[A-Z])|\n\s*\n\s*", tail)]
    return tail[stops[-1] :] if stops else tail if tail == text else tail.partition(" ")[2]


def _runs(flags: Sequence[bool], gap: int) -> list[range]:
    """The runs of true flags, joined across up to `gap` false ones."""
    runs: list[range] = []
    for flag, group in groupby(range(len(flags)), flags.__getitem__):
        indices = list(group)
        if flag:
            joins = runs and indices[0] - runs[-1].stop <= gap
            runs.append(range(runs.pop().start if joins else indices[0], indices[-1] + 1))
    return runs


def _row_runs(lines: Sequence[Line], skipped: Set[int], page_starts: Set[int]) -> list[range]:
    runs: list[range] = []
    for index, line in enumerate(lines):
        if line.is_row and index not in skipped:
            joins = runs and _continues(lines, runs[-1].stop - 1, index, page_starts)
            runs.append(range(runs.pop().start if joins else index, index + 1))
    return [run for run in runs if len(run) > 1]


def _continues(lines: Sequence[Line], last: int, index: int, page_starts: Set[int]) -> bool:
    """Whether a row is of the same table as the one before, across subheadings or a page's end."""
    between = lines[last + 1 : min(index, last + 4)]
    if len(between) > 2 or any(len(b.text) > _SHORT or read_caption(b.text) for b in between):
        return False
    breaks = [line for line in (*between, lines[index]) if line.apart]
    if not breaks:
        return True
    width = lines[index].text.count("|")
    if width != lines[last].text.count("|"):
        return False
    turns_page = all(line.start in page_starts for line in breaks)
    titled = any(not line.text.endswith(":") for line in between)
    return not titled and (turns_page or (not width and _has_data(lines[index].text)))


def _first_of_caption(lines: Sequence[Line], first_row: int, taken: int) -> int:
    """The first of the lines above a table that say what it holds, and in what units."""
    first = first_row
    while first > max(taken, first_row - _TITLE_LINES):
        text = lines[first - 1].text
        caption = read_caption(text)
        if caption and caption.kind == "figure":
            break
        if caption or (text.endswith(":") and len(text) > _SHORT / 2):
            return first - 1
        if not is_phrase(text.removesuffix(":")):
            introduces = first == first_row and re.search(r"\b(table|follow\w+)\b", text[-200:])
            return first - bool(introduces)
        first -= 1
    return first


def _caption_below(lines: Sequence[Line], index: int) -> Caption | None:
    caption = read_caption(lines[index].text) if index < len(lines) else None
    heads_the_next = any(line.is_row for line in lines[index + 1 : index + 3])
    return caption if caption and caption.kind == "table" and not heads_the_next else None


def _header(rows: Sequence[Line]) -> str:
    """The rows above the first with figures in it; in a table of words, the first row."""
    top = [row.text for row in rows[: _HEADER_ROWS + 1]]
    heads = list(takewhile(lambda text: not _has_data(text), top))
    heads = heads[:1] if len(heads) == len(top) else heads
    return "\n".join(text for text in heads if "|" in text.strip("|-: ") or text[-1] not in ":|")


def _has_data(row: str) -> bool:
    cells = row.split("|")[1:] if "|" in row else row.split()[-2:]
    values = (cell.strip(" $€£%") for cell in cells)
    return any(is_figure(value) and not _YEAR.fullmatch(value) for value in values)

"""The separate agreements, notices and letters that one file may hold."""

import re
from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import dataclass

from fovea.ingest.structure.lines import Line, is_phrase, is_title_case
from fovea.ingest.structure.numbering import Rank, read_label

KINDS = (
    "addendum|agreement|amendment|certificat(?:e|ion)|contract|deed|guarant(?:y|ee)|indenture|lease"
    "|letter|licen[cs]e|memorandum|notice|plan|policy|release|rule"
)
_TITLE = re.compile(
    rf"(?:[\w&,'’-]+ ){{1,9}}(?:{KINDS})(?: (?:no\.|of|to|and|version) .*)?", re.IGNORECASE
)
_REFERS_TO_ITSELF = re.compile(rf"\bthis (?:[\w&,'’-]+\s+){{0,7}}(?:{KINDS})\b", re.IGNORECASE)
_EDITION = re.compile(r"\s+(?:version \d|dated )", re.IGNORECASE)
_ISSUER = re.compile(r"\W*AGENCY:")  # opens each document of an official gazette
_OPENING = 600  # characters, in which an instrument names itself and its parties
_TITLE_LINES = 6


@dataclass(frozen=True, slots=True)
class Instrument:
    title: str  # with the lines around it, which may name a party
    start: int
    end: int


def find_instruments(text: str, lines: Sequence[Line], skipped: Set[int]) -> list[Instrument]:
    """In order. A file that is a single one has none."""
    repeats = Counter(line.text for line in lines)
    starts: list[int] = []
    for index, line in enumerate(lines):
        if index in skipped:
            continue
        if _ISSUER.match(line.text):
            first = _first_of_heading(lines, index)
        elif _is_filed_exhibit(line) or (repeats[line.text] < 4 and _is_title(text, line)):
            first = line.start
        else:
            continue
        if not starts or first - starts[-1] > _OPENING:
            starts.append(first)
    if not starts or (len(starts) == 1 and starts[0] < 4 * _OPENING):
        return []
    return [
        Instrument(text[start : min(end, start + _OPENING)], start, end)
        for start, end in zip(starts, [*starts[1:], len(text)], strict=True)
    ]


def _is_filed_exhibit(line: Line) -> bool:
    labels, rest = read_label(line.text.strip("#* "))
    return bool(labels) and labels[0].rank == Rank.FILED_EXHIBIT and not rest


def _is_title(text: str, line: Line) -> bool:
    title = line.text.strip("#* ")
    if not (is_phrase(title) and _TITLE.fullmatch(title) and is_title_case(title)):
        return False
    if _EDITION.search(title) or _EDITION.match(text, line.end):
        return True
    opening = _REFERS_TO_ITSELF.search(text, line.end, line.end + _OPENING // 2)
    if opening is None or read_label(title)[0]:
        return False
    # "Entire Agreement" heads a clause that speaks of "this Agreement", not of itself.
    return len({*opening[0].lower().split()} & {*title.lower().split()}) > 1


def _first_of_heading(lines: Sequence[Line], index: int) -> int:
    first = index
    while first > max(0, index - 2 * _TITLE_LINES) and not (
        lines[first - 1].text.endswith(".") or lines[first - 1].text.startswith("BILLING CODE")
    ):
        first -= 1
    return lines[first].start

"""A table's row, read with its column headings and its scale."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from fovea.ingest.search.terms import content_terms
from fovea.qa.facts import FIGURE, value

CELL = " | "
YEAR = re.compile(r"(?<![\d$.,])(?:19|20)\d\d(?![\d%]|[.,]\d)")
_AMOUNT = re.compile(
    rf"(?P<before>[-−–( ]*+)(?P<currency>[$€£¥]?)(?P<after>[-−–( ]*)(?P<figure>{FIGURE})"
    r"(?P<percent>[ )]*%)?[ )]*"
)
_SCALE = re.compile(
    r"(?:\bin |[$€£¥] ?|\b(?:USD|EUR|GBP) )(?P<word>thousand|million|billion)s?\b"
    r"|[$€£¥] ?(?P<letter>m|bn)\b|(?:[$€£¥]|[$€£¥] ?['’])(?P<zeros>000)s?\b",
    re.IGNORECASE,
)
_SCALES = {"m": "million", "bn": "billion", "000": "thousand"}
_UNSCALED = re.compile(r"per[ -]share|\bper \w+|%|percent|\b(rate|ratio|price|number of)\b", re.I)
_GAP = 2  # lines without cells, such as "Net sales:", that a table may have between rows


@dataclass(frozen=True, slots=True)
class Amount:
    value: Decimal
    currency: str = ""
    percent: bool = False

    def __str__(self) -> str:
        return f"{'-' * (self.value < 0)}{self.currency}{abs(self.value):,f}{'%' * self.percent}"


@dataclass(frozen=True, slots=True)
class Row:
    cells: tuple[str, ...]
    headings: tuple[str, ...]  # one for each cell
    section: str  # the last line above it that has no figures, such as "Net sales:"
    scale: str  # "million", if the table says so and that applies to this row
    heading_lines: range  # how many lines above it the headings begin and end

    def by_year(self) -> dict[int, Amount]:
        """The first amount under each heading that names one year."""
        found: dict[int, Amount] = {}
        for heading, cell in zip(self.headings, self.cells, strict=True):
            if len(years := set(YEAR.findall(heading))) == 1 and (figure := amount(cell)):
                found.setdefault(int(years.pop()), figure)
        return found

    def named_cell(self, question: str) -> Amount | None:
        """That of the one column whose heading the question spells out."""
        asked = set(content_terms(question)) - set(content_terms(self.cells[0]))
        headings = [set(content_terms(heading)) for heading in self.headings[1:]]
        # "Net sales in 2031" means neither "Sales" nor "Net sales" if a heading has the year.
        years = set(YEAR.findall(question)).intersection(YEAR.findall(" ".join(self.headings)))
        named = years.union(*(heading for heading in headings if heading <= asked))
        cells = [cell for cell, own in zip(self.cells[1:], headings, strict=True) if own == named]
        return amount(cells[0]) if named and len(cells) == 1 else None

    def cell_for(self, question: str) -> Amount | None:
        """The named cell or, less surely, the first under the question's one year."""
        years = set(YEAR.findall(question))
        of_year = self.by_year().get(int(years.pop())) if len(years) == 1 else None
        return self.named_cell(question) or of_year

    def in_words(self) -> str:
        """Such as "Net sales: iPad, 2022: 29,292, 2021: 31,862"."""
        pairs = zip(self.headings[1:], self.cells[1:], strict=True)
        cells = (": ".join(filter(None, pair)) for pair in pairs if pair[1])
        return ", ".join([f"{self.section} {self.cells[0]}".strip(), *cells])


def amount(cell: str) -> Amount | None:
    parts = _AMOUNT.fullmatch(cell)
    if not parts or (size := value(parts["figure"])) is None:
        return None
    negative = (parts["before"] + parts["after"]).strip()
    return Amount(-size if negative else size, parts["currency"], bool(parts["percent"]))


def read_row(line: str, above: Sequence[str]) -> Row:
    """`above` holds the lines before it, the nearest last."""
    cells, first = _cells(line), len(above)
    for index in reversed(range(len(above))):
        if first - index > _GAP + 1:
            break
        first = index if "|" in above[index] else first
    rows = [index for index in range(first, len(above)) if "|" in above[index]]
    top = max((i for i in rows if _heads_years(above[i])), default=first)
    end = top + 1
    while end in rows and end - top < 3 and _is_heading(above[end]):
        end += 1
    heads = [_cells(each) for each in above[top:end]] if rows and _is_heading(above[top]) else []
    columns = zip(*(_aligned(head, len(cells)) for head in heads), strict=True)
    headings = tuple(" ".join(filter(None, column)) for column in columns) or ("",) * len(cells)
    titles = (text for text in reversed(above[end:]) if text.strip() and not any(_cells(text)[1:]))
    section = _cells(next(titles, ""))[0]
    scales = list(_SCALE.finditer("\n".join(above[max(0, first - 6) : end])))
    scale = ""
    if scales and not _UNSCALED.search(f"{section} {cells[0]}"):
        word = scales[-1][scales[-1].lastgroup or 0].lower()
        scale = _SCALES.get(word, word)
    lines = range(len(above) - end, len(above) - top) if heads else range(0)
    return Row(cells, headings, section[:80], scale, lines)


def _cells(line: str) -> tuple[str, ...]:
    return tuple(cell.strip() for cell in line.split("|"))


def _heads_years(line: str) -> bool:
    return _is_heading(line) and sum(bool(YEAR.search(cell)) for cell in _cells(line)) > 1


def _is_heading(line: str) -> bool:
    later = [cell for cell in _cells(line)[1:] if cell]
    return bool(later) and not any(amount(cell) and not YEAR.fullmatch(cell) for cell in later)


def _aligned(headings: Sequence[str], count: int) -> list[str]:
    """From the right, since a row of headings often lacks its empty corner."""
    return ([""] * count + list(headings))[-count:]

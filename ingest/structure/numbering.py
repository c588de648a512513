"""The labels that open headings and clauses: "Article IV", "3.5.3", "(n)"."""

import re
from dataclasses import dataclass
from enum import IntEnum


class Rank(IntEnum):
    """How high in a document a kind of label usually stands. A lower number encloses a higher."""

    FILED_EXHIBIT = 0  # "Exhibit 10.2" is a whole agreement, with attachments of its own
    ATTACHMENT = 1
    PART = 2
    CHAPTER = 3
    SECTION = 4
    NUMBERED = 5
    UNNUMBERED = 6
    ITEM = 7


_DIVISIONS = {
    Rank.ATTACHMENT: """addendum anhang anlage annex annexe anexo appendix attachment exhibit
        schedule""",
    Rank.PART: "book part partie teil title titre título",
    Rank.CHAPTER: "article artículo artikel capítulo chapitre chapter kapitel subpart глава статья",
    Rank.SECTION: "abschnitt clause item note rule section sec. §",
}
DIVISIONS = {word: rank for rank, words in _DIVISIONS.items() for word in words.split()}
_SPELLED = "one two three four five six seven eight nine ten eleven twelve"
_UNITS = "", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"
_ROMAN = {"x" * (n // 10) + _UNITS[n % 10]: n for n in range(1, 40)}
_VALUES = _ROMAN | {word: n for n, word in enumerate(_SPELLED.split(), 1)}
NUMBER = (
    r"(?:[A-Z][-.]?)?\d{1,4}(?:[-.–]\d{1,3}){0,5}[A-Z]?|[IVX]{1,7}|[A-Z]|"
    rf"(?i:{_SPELLED.replace(' ', '|')})"
)
_LABEL = re.compile(
    rf"""(?P<named>(?P<division>(?i:{"|".join(map(re.escape, DIVISIONS))}))
            (?:\s{{1,3}}|(?<=§))[“"]?(?P<number>{NUMBER})[”"]?)(?:[.:]?(?:\s|$)|[–—])
       | (?P<decimal>(?:\d{{1,3}}|[A-Z])(?:\.\d{{1,3}}){{1,5}})\.?(?:\s|$)
       | (?P<item>(?P<open>\()?(?P<count>\d{{1,3}}|[ivx]{{2,7}}|[IVX]{{2,7}}|[A-Za-z]|aa|bb|cc)
            (?(open)\)|[.)]))(?:\s|$|(?<=\))(?=[A-Z(“"]))
       | (?P<bare>\d{{1,2}})\s""",
    re.VERBOSE,
)


@dataclass(frozen=True, slots=True)
class Label:
    text: str  # as people refer to it
    style: str  # shared by the labels of one sequence
    number: tuple[int, ...]
    rank: Rank

    def follows(self, other: "Label") -> bool:
        """Whether this comes next after `other`, or next but one, as when a clause is struck."""
        same = self.style == other.style and self.number[:-1] == other.number[:-1]
        return same and 0 < self.number[-1] - other.number[-1] <= 2

    def extends(self, other: "Label") -> bool:
        """Whether this is to `other` as 3.5.3 is to 3.5."""
        length = len(other.number)
        return len(self.number) > length and self.number[:length] == other.number


def read_label(line: str) -> tuple[list[Label], str]:
    """The readings of the label that opens a line, if any, and the rest. "(i)" has two."""
    match = _LABEL.match(line)
    if match is None:
        return [], line
    rest = line[match.end() :].lstrip(" \t\xa0-–—:")
    if match["named"]:
        return [_named(match["named"], match["division"].lower(), match["number"])], rest
    if match["item"]:
        return _items(match["item"], match["count"]), rest
    number = numbers(text := match["decimal"] or match["bare"])
    style = f"decimal {len(number)}" if match["decimal"] else "bare"
    return [Label(text, style, number, Rank.NUMBERED)], rest


def numbers(text: str) -> tuple[int, ...]:
    """One spelling for "IV", "four" and "4". A letter counts from 1001, to stay apart from them."""
    parts = re.findall(r"\d{1,9}|[a-z]+", text.lower())
    return tuple(int(p) if p.isdecimal() else _VALUES.get(p) or 1000 + _letter(p) for p in parts)


def _named(text: str, division: str, number: str) -> Label:
    rank, parts, text = DIVISIONS[division], numbers(number), " ".join(text.split())
    if rank == Rank.ATTACHMENT:
        filed = division == "exhibit" and re.fullmatch(r"\d+\.\d+|10|99", number)
        rank = Rank.FILED_EXHIBIT if filed else rank
        return Label(text, rank.name, parts, rank)
    if "." in number and division != "item":
        return Label(text, f"decimal {len(parts)}", parts, Rank.NUMBERED)
    return Label(text, division, parts, rank)


def _items(text: str, count: str) -> list[Label]:
    def reading(first: str, number: int) -> Label:
        style = text.replace(count, first.upper() if count.isupper() else first)
        return Label(text.rstrip("."), style, (number,), Rank.ITEM)

    if count.isdecimal():
        return [reading("1", int(count))]
    letters = [reading("a", _letter(count.lower()))] if len(set(count)) == 1 else []
    romans = [reading("i", _ROMAN[count.lower()])] if count.lower() in _ROMAN else []
    return romans + letters


def _letter(letters: str) -> int:
    return ord(letters[0]) - ord("a") + 1 + 26 * (len(letters) - 1)

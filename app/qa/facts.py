"""Whether the figures, dates and names in a reply are those of its source."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from fovea.ingest.search.terms import terms

FIGURE = r"\d+(?:[.,]\d+)*"
_FIGURE = re.compile(FIGURE)
_STATED = re.compile(
    rf"(?<![^\W_])(?<!\d[.,])(?P<figure>{FIGURE})(?P<scale> ?(thousand|[mb]illion|trillion))?"
)
_ITEM_NUMBER = re.compile(r"(?:^|[:;,.] |\n| and |\()\(?(\d{1,2})[.)] ")
_SPACED = re.compile(r"(?<=\d)[ \xa0\u202f'’](?=\d{3}\b)")
_MONTH = r"(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?"
_DAY = r"(\d{1,2})(?:st|nd|rd|th)?"
_DATE = re.compile(rf"\b(?:{_MONTH}\s{_DAY}|{_DAY}\s(?:day\s)?(?:of\s)?{_MONTH})\b", re.IGNORECASE)
_NAME = re.compile(r"(?:^(?=\w+\W*$)|(?<=[a-z,] ))[A-Z][a-z]{2,}\b")
_SCALES = {"thousand": 3, "million": 6, "billion": 9}  # by the power of ten
_NO_NAMES = {"Yes", "None", "Section", "Article", "Table", "Figure", "Page", "Clause"}
_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
fifteen sixteen seventeen eighteen nineteen""".split()  # noqa: SIM905
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_SPELT = re.compile(
    rf"\b(?:({'|'.join(_TENS)})(?:[- ]({'|'.join(_UNITS[1:10])}))?|({'|'.join(_UNITS)}))\b"
)


@dataclass(frozen=True, slots=True)
class Facts:
    """What a source states. Figures must be in the text that was read; names, in the documents."""

    figures: frozenset[str]
    dates: frozenset[tuple[str, int]]  # a month and a day
    words: frozenset[str]
    mentions: Callable[[str], bool]  # whether the documents have a word anywhere

    @classmethod
    def of(cls, text: str, mentions: Callable[[str], bool] = lambda word: False) -> "Facts":
        written = {*_FIGURE.findall(text), *_FIGURE.findall(_SPACED.sub("", text))}
        parts = {part for each in written for part in each.split(",") if len(part) != 3}
        figures = {*map(_bare, written | parts), *map(str, spelt(text))}
        dates = {date for _, date in _dates(text)}
        return cls(frozenset(figures), frozenset(dates), frozenset(terms(text)), mentions)

    def has(self, figure: str) -> bool:
        return _bare(figure) in self.figures

    def first_unsupported(self, text: str) -> int | None:
        """Where `text` first states something that the source does not."""
        numbering = {item.start(1) for item in _ITEM_NUMBER.finditer(text)}
        numbering = numbering if len(numbering) > 1 or text.startswith("1. ") else set()
        places = [
            stated.start()
            for stated in _STATED.finditer(text)
            if stated.start() not in numbering and not self._states(stated)
        ]
        months = {month for month, _ in self.dates}
        places += [at for at, date in _dates(text) if date[0] in months and date not in self.dates]
        places += [name.start() for name in _NAME.finditer(text) if not self._names(name[0])]
        return min(places, default=None)

    def _states(self, stated: re.Match[str]) -> bool:
        """As it is written, or at another scale: 31,862 as "31.9 billion" or "31,862,000,000"."""
        if self.has(stated["figure"]):
            return True
        if (said := value(stated["figure"])) is None:
            return False
        if not stated["scale"]:
            named = (shift for word, shift in _SCALES.items() if word in self.words)
            return any(self.has(f"{said.scaleb(-shift):f}") for shift in named if said >= 10**shift)
        half = Decimal(5).scaleb(int(said.as_tuple().exponent) - 1)
        known = filter(None, map(value, self.figures))
        return any(abs(each.scaleb(-shift) - said) <= half for each in known for shift in (3, 6, 9))

    def _names(self, word: str) -> bool:
        return word in _NO_NAMES or self.words.issuperset(terms(word)) or self.mentions(word)


def value(figure: str) -> Decimal | None:
    """Of a figure as English writes it. A clause's number such as 3.5.3 has none."""
    plain = re.fullmatch(r"(\d{1,3}(,\d{3}){1,6}|\d{1,21})(\.\d{1,9})?", figure)
    return Decimal(figure.replace(",", "")) if plain else None


def _bare(figure: str) -> str:
    known = value(figure)
    return figure if known is None else f"{known.normalize():f}"


def spelt(text: str) -> Iterator[int]:
    """The numbers under a hundred that are written in words."""
    for tens, ones, unit in _SPELT.findall(text.lower()):
        yield (20 + 10 * _TENS.index(tens) if tens else 0) + _UNITS.index(ones or unit or "zero")


def _dates(text: str) -> Iterator[tuple[int, tuple[str, int]]]:
    for date in _DATE.finditer(text):
        yield date.start(), ((date[1] or date[4]).lower(), int(date[2] or date[3]))

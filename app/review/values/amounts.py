"""The one number, sum of money or length of time that an answer gives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

import regex
from number_parser import parse_number
from price_parser import Price
from price_parser._currencies import CURRENCY_CODES

from fovea.review.values.dates import without_dates
from fovea.review.values.types import Context, Value, only

_SMALL = (
    "(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    "|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty)"
)
_LARGE = "(?:hundred|thousand|million|billion)"
_SPELT = regex.compile(
    rf"(?i)(?<!\b(?:no|any|each|which|the) (?=one\b(?!-)))\b(?:{_SMALL}|a(?= {_LARGE}))"
    rf"(?:[ -](?:{_SMALL}|{_LARGE}(?: and(?= {_SMALL}))?)\b)*\b"
)
_POWERS = {"thousand": 3, "k": 3, "lakh": 5, "million": 6, "mn": 6, "mm": 6, "m": 6, "mio": 6}
_POWERS |= {"crore": 7, "billion": 9, "bn": 9, "b": 9, "trillion": 12}
_UNITS = {"€": "EUR", "euro": "EUR", "£": "GBP", "pound": "GBP", "sterling": "GBP", "US$": "USD"}
_UNITS |= {"dollar": "$", "₹": "INR", "rupee": "INR", "yen": "JPY", "yuan": "CNY"}
_SYMBOL = rf"(?:\b[A-Z]{{1,2}})?\p{{Sc}}|(?<!\p{{L}})(?:{'|'.join(CURRENCY_CODES)})(?!\p{{L}})"
_FIGURE = regex.compile(
    rf"(?P<minus>(?<![\w%])[-−](?=\S))?"
    rf"(?:(?P<unit>{_SYMBOL}) ?(?P<minus>[-−])?\(?|(?<![\w.,/]|\p{{L}}-))"
    r"(?P<digits>\d{1,3}(?:[ '’]\d{3})+(?!\d)(?:[.,]\d+)?|\d{1,18}(?:[.,]\d{1,9})*+|\.\d{1,9})\)?"
    r"(?: ?(?P<scale>(?i:thousand|lakh|million|mio|mn|crore|billion|bn|trillion))s?\b"
    r"|(?P<scale>[kKMB]|MM|(?<=\p{Sc}\S+|[A-Z]{3} ?\S+)[mb])\b)?"
    rf"(?: ?(?P<percent>%|per ?cent)|(?(unit)| ?(?:(?P<unit>{_SYMBOL})(?! ?\d)"
    r"|(?:US )?(?P<unit>(?i:euro|pound|sterling|dollar|rupee|yen|yuan))s?\b)))?+"
    r"(?!\d|st\b|nd\b|rd\b|th\b)"
)
_REFERENCE = regex.compile(
    r"(?i)(?:\b(?:sections?|clauses?|articles?|paragraphs?|schedules?|exhibit|annex|appendix|table"
    r"|figure|note|item|page|p\.)|§) ?\d[\d.]*"
)
_INEXACT = regex.compile(r"(?i)\bhalf\b|[¼-¾]|\d/\d|\d ?(?:[-–—]|to|or|and) ?\p{Sc}?\d")
_LOSS = regex.compile(r"(?i)\b(?:loss|deficit|negative|minus)\b")
_DAYS = {"hour": 1 / 24, "day": 1, "week": 7, "month": 365 / 12, "year": 365}
_PERIOD = regex.compile(
    r"(?i)(?P<count>(?<![\d.,])\d{1,6}(?:\.\d+|,\d{3})?"
    r"|(?<!(?:\d|once|twice|times)\W+(?:\w+ )?)\ban?)"
    r"[ -](?:(?P<business>business|working) |calendar |clear |consecutive |full )?"
    rf"(?P<unit>{'|'.join(_DAYS)})s?\b"
)
_WITH_POINT = regex.compile(r"\d,\d{3}(?:\.\d|,\d{3}\b)|[$£]\d+\.\d\d\b")
_WITH_COMMA = regex.compile(r"\d\.\d{3}(?:,\d|\.\d{3}\b)|\d,\d\d? ?(?:€|EUR|%)")


@dataclass(frozen=True, slots=True)
class _Figure:
    amount: Decimal | None  # None if it reads two ways
    unit: str | None
    is_year: bool


def number(text: str, context: Context) -> Value | None:
    return _the_one(list(_figures(text, context)), context)


def money(text: str, context: Context) -> Value | None:
    figures = [each for each in _figures(text, context) if each.unit != "%"]
    if priced := [each for each in figures if each.unit]:
        return _the_one(priced, context)
    return None if _PERIOD.search(_in_digits(text)) else _the_one(figures, context)


def duration(text: str, context: Context) -> Value | None:
    """In days, so that periods sort. A month is a twelfth of 365."""
    text = _in_digits(text)
    if _INEXACT.search(text):
        return None
    periods, asked = _periods(text), _periods(_in_digits(context.question))
    return only([each for each in periods if each not in asked] or periods)


def _periods(text: str) -> list[Value]:
    runs: list[list[regex.Match[str]]] = []  # such as "2 years and 6 months"
    for match in _PERIOD.finditer(text):
        last = runs[-1][-1] if runs else None
        joined = last and text[last.end() : match.start()] in (" ", ", ", " and ")
        if last and joined and _DAYS[match["unit"].lower()] < _DAYS[last["unit"].lower()]:
            runs[-1].append(match)
        else:
            runs.append([match])
    return [_period(run) for run in runs]


def _period(parts: Sequence[regex.Match[str]]) -> Value:
    days, words = 0.0, []
    for part in parts:
        count = 1 if part["count"].isalpha() else float(part["count"].replace(",", ""))
        unit, business = part["unit"].lower(), "business " * bool(part["business"])
        days += count * _DAYS[unit]
        words.append(f"{count:g} {business}{unit}{'s' * (count != 1)}")
    rounded = round(days, 2) if unit == "hour" and days % 1 else round(days)
    return Value(rounded, " ".join(words), f"{business}days")


def _the_one(figures: Sequence[_Figure], context: Context) -> Value | None:
    """A sentence repeats the question's figures, and dates its own."""
    asked = {each.amount for each in _figures(context.question, Context())}
    plain = [each for each in figures if not each.is_year]
    if not plain and regex.search(r"(?i)\b(?:what|which) year|^when\b|^year\b", context.question):
        plain = [each for each in figures if each.amount not in asked]
    given = [each for each in plain if each.amount not in asked] or plain
    amount, units = only(each.amount for each in given), {e.unit for e in given if e.unit}
    if amount is None or len(units) > 1:
        return None
    unit, digits = only(units), f"{amount.normalize():,f}"
    if unit and unit != "%":
        digits = f"{amount:,.2f}" if amount % 1 and round(amount, 2) == amount else digits
        shown = f"{unit}{' ' * unit.isalpha()}{digits}"
    else:
        shown = f"{amount:f}" if given[0].is_year else digits + (unit or "")
    return Value(float(amount) if amount % 1 else int(amount), shown, unit)


def _figures(text: str, context: Context) -> Iterator[_Figure]:
    text = _in_digits(text)
    inexact = [found.span() for found in _INEXACT.finditer(text)]
    for match in _FIGURE.finditer(text):
        before = text[: match.start()]
        unit = "%" if match["percent"] else match["unit"]
        unit = unit and _UNITS.get(unit, _UNITS.get(unit.lower(), unit))
        amount = _amount(match["digits"], unit, bool(match["scale"]), context)
        if amount is not None:
            amount = amount.scaleb(_POWERS[match["scale"].lower()] if match["scale"] else 0)
            amount = -amount if _is_negative(match, before, context) else amount
        if any(start < match.end() + 8 and match.start() < end for start, end in inexact):
            amount = None
        is_year = regex.fullmatch(r"(19|20)\d\d\)?", match[0]) and regex.search(
            r"\w", text.replace(match[0], "")
        )
        yield _Figure(amount, unit, bool(is_year))


def _is_negative(match: regex.Match[str], before: str, context: Context) -> bool:
    """Accounts put a negative amount in brackets. Prose puts an aside in them."""
    opened = "(" in match[0] or regex.search(r"(?:^|\b(?:was|were|is|of) )\($", before)
    lost = regex.search(rf"{_LOSS.pattern}(?: of| was)? $", before)
    return bool(match["minus"] or opened or (lost and not _LOSS.search(context.question)))


def _amount(digits: str, unit: str | None, scaled: bool, context: Context) -> Decimal | None:
    marks = regex.findall("[.,]", digits)
    if regex.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits):
        point = _decimal_mark(marks[0], unit, scaled, context.document())
    elif regex.fullmatch(r"\d{1,3}([.,])(?:\d{2,3}\1)+\d{3}", digits):
        point = "," if marks[0] == "." else "."
    else:  # "4.2.1" is no number.
        point = (marks or ["."])[-1] if not marks or marks.count(marks[-1]) == 1 else None
    if point is None:
        return None
    amount = Price.fromstring("0" + regex.sub("[ '’]", "", digits), decimal_separator=point).amount
    return amount if amount is not None and amount < 10**18 else None


def _decimal_mark(mark: str, unit: str | None, scaled: bool, document: str) -> str | None:
    """For 1.250 or 1,250: as the document's other figures have it, else as in English."""
    styles = [m for m, used in ((".", _WITH_POINT), (",", _WITH_COMMA)) if used.search(document)]
    if styles:
        return only(styles)
    continental = mark == "." and unit not in (None, "%", "$", "USD", "GBP") and not scaled
    return None if continental else "."


def _in_digits(text: str) -> str:
    """Without dates and cross-references, and with "thirty (30)" as 30."""
    text = _REFERENCE.sub("…", without_dates(" ".join(text.split())))
    text = _SPELT.sub(lambda words: _spelt(words[0]), text)
    text = regex.sub(r"\b(\d+) \(\1\)", r"\1", text)
    return regex.sub(r"\b(\d+) \((\d+)\)", r"\1 or \2", text)


def _spelt(words: str) -> str:
    value = parse_number(regex.sub(r"^a |-", " ", words.lower()).strip(), "en")
    return words if value is None else str(value)

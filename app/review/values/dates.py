"""The one date that an answer gives."""

import datetime
import re
from collections.abc import Iterator
from functools import lru_cache

from dateparser import DateDataParser

from fovea.review.values.types import Context, Value, only

_LANGUAGES = ["en", "de", "fr", "es", "it", "pt", "nl", "pl", "sv", "ru", "zh", "ja"]
_DAY, _MONTH = r"\d{1,2}(?:st|nd|rd|th|er|[.º])?", r"[^\W\d_]{3,12}\.?"
_NUMERIC = r"(?P<first>\d{1,2})(?P<mark>[./-])(?P<second>\d{1,2})(?P=mark)(?:\d{4}|\d\d)(?!\d)"
_DATE = re.compile(
    r"(?<![\d.,/])(?:(?P<year>\d{4})(?:[./-]\d{1,2}[./-]\d{1,2}(?!\d)|年\d{1,2}月\d{1,2}日)"
    rf"|{_NUMERIC}"
    rf"|{_DAY}[ -](?:day )?(?:of |de )?{_MONTH},?[ -](?:de |of )?\d{{4}}(?!\d)"
    rf"|(?<![^\W\d_]){_MONTH} (?:the )?{_DAY}(?:, ?| )\d{{4}}(?!\d))",
    re.IGNORECASE,
)
_REFERENCE = re.compile(r"(section|clause|article|paragraph|version|§) ?$", re.IGNORECASE)
# "30 days after 1 May 2030" names a date, but gives another.
_OFFSET = re.compile(
    r"\b((day|week|month|year)s?\W* (after|before|from|following|prior to|of)|anniversary of)"
    r"( the)?( [\w ]{1,24} date,?( of)?)? \(?$",
    re.IGNORECASE,
)


def date(text: str, context: Context) -> Value | None:
    text = " ".join(text.split())
    asked = {day for _, days in _find(context.question) for day in days.values()}
    given = [(match, days) for match, days in _find(text) if asked.isdisjoint(days.values())]
    given = given or list(_find(text))
    if any(_OFFSET.search(text[: match.start()]) for match, _ in given):
        return None
    found = only(_settled(match, days, context) for match, days in given)
    return Value(found.isoformat(), f"{found.day} {found:%b %Y}") if found else None


def without_dates(text: str) -> str:
    for match, _ in reversed(list(_find(text))):
        text = f"{text[: match.start()]}…{text[match.end() :]}"
    return text


def _find(text: str) -> Iterator[tuple[re.Match[str], dict[str, datetime.date]]]:
    """Each date, with what it means in each order of day and month that it allows."""
    for match in _DATE.finditer(text):
        orders = ["YMD"] if match["year"] else ["DMY", "MDY"] if match["mark"] else ["DMY"]
        written = re.sub(r"(?i)\b(day|the) ", "", match[0])
        days = {order: day for order in orders if (day := _parse(written, order))}
        if match["year"] and days and days["YMD"].month != int(re.findall(r"\d+", written)[1]):
            continue  # The parser would swap an impossible month for the day.
        if days and not _REFERENCE.search(text[: match.start()]):
            yield match, days


def _settled(
    match: re.Match[str], days: dict[str, datetime.date], context: Context
) -> datetime.date | None:
    """03/04/2031 is read as the document's other dates of that form are, if they can tell."""
    if day := only(days.values()):
        return day
    alike = re.finditer(rf"(?<![\d./-]){_NUMERIC}", f"{match.string} {context.document()}")
    pairs = [(int(m["first"]), int(m["second"])) for m in alike if _same_form(m, match)]
    order = only(
        "DMY" if a > b else "MDY" for a, b in pairs if 0 < min(a, b) <= 12 < max(a, b) < 32
    )
    return days[order] if order else None


def _same_form(one: re.Match[str], other: re.Match[str]) -> bool:
    """Clause 4.13.10 says nothing about 03.04.2031."""
    return one["mark"] == other["mark"] and one[0][-4:].isdigit() == other[0][-4:].isdigit()


@lru_cache(maxsize=1024)
def _parse(written: str, order: str) -> datetime.date | None:
    parser = DateDataParser(
        languages=_LANGUAGES if re.search(r"[^\W\d]", written) else ["en"],
        use_given_order=True,
        settings={"DATE_ORDER": order, "STRICT_PARSING": True, "PARSERS": ["absolute-time"]},
    )
    found = parser.get_date_data(written).date_obj
    return found.date() if found else None

"""A value as a spreadsheet shows it, by its number format: 0.35 in "0%" is "35%"."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

from openpyxl.styles.numbers import is_date_format, is_timedelta_format
from openpyxl.utils.datetime import from_excel

Moment = datetime | date | time | timedelta

_TOKEN = re.compile(
    r'"[^"]*"?|\\.|[_*].|\[[^\]]*\]|general|am/pm|a/p|e[+-]|y+|m+|d+|h+|s+|.',
    re.IGNORECASE | re.DOTALL,
)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+\.?\d*)\]")
_PLACES = ("0", "#", "?")
# These follow the reader's own region, so ISO 8601 is the only form that is right for all.
_REGIONAL = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm"}
_EXACT = Context(prec=400, rounding=ROUND_HALF_UP)


def shown(value: object, code: str) -> str:
    sections = _sections(_REGIONAL.get(code, code) or "General")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and 0 <= value < 2_958_466 and _is_date(code):
        value = from_excel(value, timedelta=is_timedelta_format(code))
    if isinstance(value, Moment):
        return _moment(value, sections[0] if _is_date(code) else _sections("yyyy-mm-dd hh:mm")[0])
    if isinstance(value, int | float) and abs(value) < 1e300:
        return _number(Decimal(f"{value:.15g}"), sections).strip()
    text = "" if value is None else str(value)
    if text and (sections[3:] or "@" in sections[-1]):
        return "".join(text if token == "@" else _literal(token) for token in sections[-1]).strip()
    return text


_is_date = lru_cache(1024)(is_date_format)


@lru_cache(1024)
def _sections(code: str) -> list[list[str]]:
    """The tokens for positive numbers, negative ones, zero and text, as far as they are given."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _literal(token: str) -> str:
    if token.startswith("[$"):  # a currency, then a locale
        return token[2:-1].partition("-")[0]
    if token[0] in "[_*":  # colours and padding
        return ""
    return token[1:] if token[0] == "\\" else token.strip('"')


def _number(value: Decimal, sections: list[list[str]]) -> str:
    tokens, signed = _section_for(value, sections)
    sign = "-" if signed and value < 0 else ""
    value = abs(value)
    places = [index for index, token in enumerate(tokens) if token in _PLACES]
    if not places:
        plain = f"{value:f}" if not value or 1e-9 < value < 1e15 else f"{value:E}"
        return sign + "".join(
            plain if t.lower() in ("general", "@") else _literal(t) for t in tokens
        )
    start, end = places[0] - (tokens[: places[0]][-1:] == ["."]), places[-1] + 1
    value *= 100 ** tokens.count("%")
    if tokens[end : end + 1] == ["/"]:  # a fixed denominator, as in "# ?/8"
        end += 1 + len(re.split(r"\D", "".join(tokens[end + 1 :]))[0])
    body = tokens[start:end]
    while tokens[end : end + 1] == [","]:  # in thousands
        value, end = value / 1000, end + 1
    digits = _fraction(value, "".join(body)) if "/" in body else _scientific(value, body)
    sign *= any(digit in digits for digit in "123456789")
    return "".join([sign, *map(_literal, tokens[:start]), digits, *map(_literal, tokens[end:])])


def _section_for(value: Decimal, sections: list[list[str]]) -> tuple[list[str], bool]:
    """The section that applies, and whether it leaves the minus sign to us."""
    usual = ["[>0]" if sections[2:] else "[>=0]", "[<0]"]
    for index, tokens in enumerate(sections[:3]):
        stated = next(filter(None, map(_CONDITION.fullmatch, tokens)), None)
        if not stated and (index == 2 or not sections[index + 1 :]):
            own = any(map(_CONDITION.fullmatch, sections[0]))
            return tokens, "-" not in map(_literal, tokens[:3]) if own else index == 0
        condition = stated or _CONDITION.fullmatch(usual[index])
        assert condition
        bound = Decimal(condition[2])
        if ("<" if value < bound else ">" if value > bound else "=") in condition[1]:
            return tokens, not ("<" in condition[1] and bound <= 0)
    return ["General"], True


def _scientific(value: Decimal, body: list[str]) -> str:
    mark = next((index for index, token in enumerate(body) if token.upper() in ("E+", "E-")), None)
    if mark is None:
        return _fixed(value, body)
    step = max(1, len("".join(body[:mark]).partition(".")[0]))
    power = value.adjusted() // step * step if value else 0
    width = len(body) - mark
    return f"{_fixed(value.scaleb(-power), body[:mark])}E{power:+0{width}}"


def _fixed(value: Decimal, body: list[str]) -> str:
    point = body.index(".") if "." in body else len(body)
    before, after = body[:point], [token for token in body[point:] if token in _PLACES]
    rounded = value.quantize(Decimal(1).scaleb(-min(len(after), 30)), context=_EXACT)
    whole, _, decimals = f"{rounded:f}".partition(".")
    whole = whole.lstrip("0").zfill(before.count("0"))
    decimals = decimals.rstrip("0").ljust(after.count("0"), "0")
    if "," in before:
        whole = ",".join(re.findall(r"\d{1,3}", whole[::-1]))[::-1]
    else:  # Digits fill the places from the right, as in "000-0000".
        filled = ""
        for token in reversed(before[1:]):
            filled, whole = (
                (whole[-1:] + filled, whole[:-1])
                if token in _PLACES
                else (_literal(token) + filled, whole)
            )
        whole += filled
    return f"{whole}.{decimals}" if decimals else whole


def _fraction(value: Decimal, pattern: str) -> str:
    above, _, below = pattern.partition("/")
    if below.isdecimal() and int(below):
        denominator = int(below)
        numerator = int((value * denominator).to_integral_value(ROUND_HALF_UP))
    else:
        nearest = Fraction(value).limit_denominator(10 ** max(1, len(below)) - 1)
        numerator, denominator = nearest.as_integer_ratio()
    whole, rest = divmod(numerator, denominator) if " " in above else (0, numerator)
    return f"{whole or ''} {rest}/{denominator}".strip() if rest else str(whole)


def _moment(value: Moment, tokens: list[str]) -> str:
    epoch = datetime(1899, 12, 30)
    if isinstance(value, timedelta):
        value = epoch + value
    elif isinstance(value, time):
        value = datetime.combine(epoch, value)
    elif not isinstance(value, datetime):
        value = datetime.combine(value, time())
    codes = [token.lower() for token in tokens]
    seconds = int((value - epoch).total_seconds())
    hour = (value.hour + 11) % 12 + 1 if {"am/pm", "a/p"} & set(codes) else value.hour
    units = [
        (index, code.lstrip("[")[0])
        for index, code in enumerate(codes)
        if re.match(r"\[?[ymdhs]+\]?$", code)
    ]
    minutes = {
        index
        for at, (index, unit) in enumerate(units)
        if unit == "m"
        and ((at and units[at - 1][1] == "h") or "s" in dict(units[at + 1 : at + 2]).values())
    }
    numbers = {"d": value.day, "m": value.month, "h": hour, "s": value.second}
    names = {"yy": "%y", "y": "%y", "yyy": "%Y", "yyyy": "%Y", "am/pm": "%p", "a/p": "%p"}
    names |= {"mmm": "%b", "mmmm": "%B", "mmmmm": "%b", "ddd": "%a", "dddd": "%A"}
    decimals = iter(f"{value.microsecond:06}")
    parts = []
    for index, (token, code) in enumerate(zip(tokens, codes, strict=True)):
        if code in names:
            parts.append(value.strftime(names[code]))
        elif re.fullmatch(r"\[(?:h+|m+|s+)\]", code):  # time elapsed
            parts.append(f"{seconds // {'h': 3600, 'm': 60, 's': 1}[code[1]]:0{len(code) - 2}}")
        elif code[0] in numbers:
            parts.append(f"{value.minute if index in minutes else numbers[code[0]]:0{len(code)}}")
        else:
            parts.append(next(decimals, "0") if code == "0" else _literal(token))
    return "".join(parts).strip()

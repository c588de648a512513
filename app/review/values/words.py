"""Yes or no, one of several choices, and lists."""

import re
from collections.abc import Sequence

from fovea.review.values.types import Context, Value, only

_YES, _NO = "yes|true|ja|oui|sí|sì|sim|да|是", "no|false|nein|non|não|nee|нет|否"
_OPENING = r"\W*(?:(?:the )?answer(?: is|:)\W*)?"
_ENDING = r"[*\"”']*(?:\s*(?:[.,;:!(—–，。\n]|$)| - )"  # "No later than May" says neither.
_VERDICT = re.compile(rf"{_OPENING}(?:({_YES}){_ENDING}|(yes) (?!and|or)|(?:{_NO}){_ENDING})", re.I)
_DENIED = re.compile(
    r"(\b(not|no|never|neither|nor|non|than|instead of)|n['’]t)( an?| the| be)? $", re.I
)
_BULLET = re.compile(r"^\s*(?:[-*•]|\d{1,2}[.)])\s+|(?:^|\s)\((?:[a-z]|[ivx]{1,4}|\d\d?)\)\s", re.M)
_LEAD_IN = re.compile(r"^[^,;\n]*?(?::\s|\b(?:are|were|is|includes?|between)\b:?\s)")
_COMPANY = r"(?:Inc|Ltd|LLC|LLP|L\.?P|PLC|plc|Co|Corp|N\.A|S\.A|GmbH|Jr|Limited)\b"
_COMMA = re.compile(rf", (?!{_COMPANY}|an? |\d{{4}}\b)(?![^()]{{0,200}}\))")
_AND = re.compile(r" and (?![^()]{0,200}\))")


def yes_or_no(text: str, context: Context) -> Value | None:
    if not (verdict := _VERDICT.match(text)):
        return None
    return Value(True, "Yes") if any(verdict.groups()) else Value(False, "No")


def choice(text: str, choices: Sequence[str]) -> Value | None:
    """The choice that an answer opens with, or else the only one that it affirms."""
    longest = sorted(choices, key=len, reverse=True)  # "non-exclusive" before "exclusive"
    spelt = ("[ -]?".join(map(re.escape, re.split("[ -]", each))) for each in longest)
    named = re.compile(rf"(?<![\w-])(?:{'|'.join(f'({each})' for each in spelt)})(?!\w)", re.I)
    found = [m for m in named.finditer(text) if not _DENIED.search(text[: m.start()])]
    if found and re.fullmatch(_OPENING, text[: found[0].start()], re.I):
        stands_alone = re.match(r"[*\"”']*(?:[.:;]|$)", text[found[0].end() :])
        found = found[:1] if stands_alone else found
    chosen = only(longest[(match.lastindex or 0) - 1] for match in found)
    return Value(chosen, chosen) if chosen else None


def items(text: str, context: Context) -> Value | None:
    body = _BULLET.sub("\n", _LEAD_IN.sub("", text.strip(), count=1))
    parts = [part for part in re.split(r"[;\n]", body) if part.strip()]
    if len(parts) == 1:
        *parts, last = _COMMA.split(parts[0])
        parts += [last] if last.startswith(("and ", "or ")) else _AND.split(last, maxsplit=1)
    bare = (re.sub(r"^(and|or) |,? (and|or)$", "", part.strip(" ,")) for part in parts)
    found = [each if re.search(rf"\b{_COMPANY}\.$", each) else each.rstrip(".") for each in bare]
    found = list(dict.fromkeys(filter(None, found)))
    return Value(found, "; ".join(found)) if found else None

"""Where a document says what its terms and acronyms mean."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from fovea.ingest.records import Element
from fovea.ingest.structure.lines import Line

_QUOTED = r"""[“"‘]\**(?P<term>[^\W_][^“”"‘\n]{0,60}(?:\n[^“”"‘\n]{1,40})?)[”"’]"""
_MEANS = (
    r"(?:(?:shall|will)\s+)?(?:means?|refers?\s+to|includes?|ha(?:s|ve)\s+the\s+(?:\w+\s+)?meaning"
    r"|(?:is|are|be)\s+(?:defined|deemed)|consists?\s+of|denotes?)\b"
)
_STATED = (
    re.compile(rf"{_QUOTED}(?:[^.;()]{{0,70}}?|\s\([^()]{{1,70}}\))\s{_MEANS}"),
    re.compile(rf"\bFor\s(?:the\s)?purposes\s(?:of|hereof)\b[^.;“\"]{{0,90}}{_QUOTED}"),
    re.compile(rf"{_QUOTED}(?:\**\s?[:–—-]|\sis|\sare)\s"),
    re.compile(
        r"\b(?P<term>(?:[A-Z][\w-]{1,24} (?:(?:in|of|for) )?){0,4}[A-Z][\w-]{1,24})"
        r"\**:? (?:shall )?(?:means?|is defined as|refers to)\b"
    ),
)
_IN_PASSING = (
    re.compile(rf"{_QUOTED}(?=[^()]{{0,60}}\))"),
    re.compile(
        rf"(?:referred\s+to\s+(?:\w+\s+){{0,3}}as|called|hereinafter)\s+(?:\w+\s+)?{_QUOTED}"
    ),
)
_POINTER = re.compile(r"\bmeaning\s+(?:given|set|a\w+ed|specified|in)\b|\bdefined\s+in\b")
_ACRONYM = re.compile(r"\((?P<term>[A-Z][A-Za-z&/-]{0,6}[A-Z\d])s?[),;]")
_WORD = re.compile(r"[^\W\d_]+")
_GLOSSARY = re.compile(r"glossary|definitions|acronyms|abbreviations|defined terms", re.IGNORECASE)
_ENTRY = re.compile(
    r"[-•*\d.() ]{0,9}(?P<term>[A-Z]{2,8}(?= [A-Z][a-z])|[^\W\d_][\w&/ -]{1,50}?"
    r"(?=\**(?:$|[:.] | [|–—\[(-]|\t)))"
)
# A semicolon parts the items of one definition, unless the next item defines a term of its own.
_NEXT_ITEM = r"\s+\(\w{1,4}\)\s++(?!\**[“\"‘]|(?:[A-Z][\w-]*+\s){1,5}(?:shall\s)?means?\b)"
_SENTENCE_END = re.compile(
    rf"(?:(?<=[a-z)\d”\"]{{2}})|(?<=\)))(?:\.|;(?!{_NEXT_ITEM}))[”\"]?\s+(?=[A-Z“\"(\d])"
    r"|\n\s*\n(?![a-z(])"
)
_BEFORE, _AFTER = 1200, 2400  # characters from its term in which a definition starts and ends


class Form(IntEnum):
    """How squarely a place defines a term. Lower is better."""

    STATED = 0  # "Term" means …
    ENTRY = 1  # of a glossary
    IN_PASSING = 2  # Acme Ltd (the "Supplier"), World Health Organization (WHO)
    ELSEWHERE = 3  # "Term" has the meaning given in section 9


@dataclass(frozen=True, slots=True)
class Definition:
    term: str
    form: Form
    at: int  # where the term stands
    start: int
    end: int


def find_definitions(
    text: str, lines: Sequence[Line], elements: Sequence[Element]
) -> list[Definition]:
    """In the order of the text."""
    matches = [
        *((Form.STATED, match) for pattern in _STATED for match in pattern.finditer(text)),
        *((Form.IN_PASSING, match) for pattern in _IN_PASSING for match in pattern.finditer(text)),
        *((Form.IN_PASSING, match) for match in _ACRONYM.finditer(text) if _is_spelled_out(match)),
    ]
    found = [_in_sentence(text, form, match) for form, match in matches]
    return sorted([*found, *_entries(text, lines, elements)], key=lambda each: each.at)


def _in_sentence(text: str, form: Form, match: re.Match[str]) -> Definition:
    at, earliest = match.start("term"), max(0, match.start() - _BEFORE)
    before = [stop.end() for stop in _SENTENCE_END.finditer(text, earliest, at)]
    start, end = before[-1] if before else earliest, _end_of_sentence(text, match.end())
    form = Form.ELSEWHERE if _POINTER.search(text, at, min(end, match.end() + 30)) else form
    return Definition(match["term"], form, at, start, end)


def _end_of_sentence(text: str, offset: int) -> int:
    stop = _SENTENCE_END.search(text, offset, offset + _AFTER)
    return stop.start() + len(stop[0].rstrip()) if stop else min(len(text), offset + _AFTER)


def _is_spelled_out(match: re.Match[str]) -> bool:
    """Whether the words before an acronym hold its capitals in order (Schwartz and Hearst)."""
    capitals = [letter.lower() for letter in match["term"] if letter.isupper()]
    words = _WORD.findall(match.string[max(0, match.start() - 120) : match.start()].lower())
    words = words[-2 * len(capitals) - 1 :]
    opening = (index for index, word in enumerate(words) if word[0] == capitals[0])
    letters = iter("".join(words[next(opening, len(words)) :]))
    return all(capital in letters for capital in capitals)


def _entries(text: str, lines: Sequence[Line], elements: Sequence[Element]) -> Iterator[Definition]:
    """The lines of glossaries that open with a term."""
    glossaries = iter(e for e in elements if e.kind != "list" and _GLOSSARY.search(e.title))
    glossary = next(glossaries, None)
    for line in lines:
        while glossary and glossary.end <= line.start:
            glossary = next(glossaries, None)
        if glossary and glossary.start < line.start and (entry := _ENTRY.match(line.text)):
            whole = entry.end() < len(line.text) and (line.is_row or entry["term"].isupper())
            end = line.end if whole else _end_of_sentence(text, line.start + entry.end() + 3)
            yield Definition(entry["term"], Form.ENTRY, line.start, line.start, end)

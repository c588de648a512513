"""People type "JV" or "WIP" where a document only ever writes the words out."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from fovea.ingest.search.terms import content_terms

_ACRONYM = re.compile(r"(?<![\w&.-])(?:[A-Z]&?){1,5}[A-Z](?![\w&-])")
_ASKS_FOR_WORDS = re.compile(r"\b(stands?|short) for\b|\bacronym|\babbreviat", re.IGNORECASE)
_NUMERAL = re.compile("[IVXL]+")
_JOINT = r",?[ -](?:(?:and|for|of|on|the|&)[ -])?"
_OFTEN = 3  # times. Two initials fit some pair of words in any document.


def spelt_out(question: str, texts: Sequence[str]) -> tuple[str, dict[str, str]]:
    """The question in the documents' words, and what each acronym was taken to mean."""
    if question.isupper() or _ASKS_FOR_WORDS.search(question):
        return question, {}
    meanings = {
        acronym: name
        for acronym in _ACRONYM.findall(question)
        if content_terms(acronym.lower()) and not _NUMERAL.fullmatch(acronym)
        if not any(acronym in text for text in texts) and (name := _meaning(acronym, texts))
    }
    return _ACRONYM.sub(lambda found: meanings.get(found[0], found[0]), question), meanings


def _meaning(acronym: str, texts: Sequence[str]) -> str | None:
    names = Counter(name for text in texts for name in _names(acronym, text))
    least = _OFTEN if len(acronym) == 2 else 1
    return next((name for name, count in names.most_common(1) if count >= least), None)


def _names(acronym: str, text: str) -> Iterator[str]:
    """Phrases with these initials that are set as names: in capitals, or as a row's label."""
    first, rest = acronym[0], acronym[1:]
    words = [f"{first}[a-z]+", *("(?:and|&)" if c == "&" else f"(?i:{c})[a-z]+" for c in rest)]
    for found in re.finditer(_JOINT.join(words) + r"\b", text):
        parts = re.split("[ ,-]+", found[0])
        weighty = [part for part in parts if content_terms(part)]
        is_label = text.startswith(" | ", found.end()) or "&" in acronym
        is_name = is_label or all(part.istitle() for part in weighty)
        if is_name and parts[0] in weighty and parts[-1] in weighty:
            yield found[0]

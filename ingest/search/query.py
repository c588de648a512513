"""What a query asks for beyond its terms: exact phrases, and codes however they are written."""

import re

from fovea.ingest.search.terms import plain_words, terms

_QUOTED = re.compile(r'(?<![\w"])["“„]([^"“”„]+)["”“]')
_JOINED_CODE = re.compile(r"\b([^\W\d_]{1,12})(\d{1,12})")
_PARTED_CODE = re.compile(r"\b(?:[^\W\d_]{1,12}[-‐‑–]|[A-Z]{2,6} )\d{1,12}[^\W_]{0,6}\b")


def quoted_phrases(query: str) -> list[str]:
    return [phrase for phrase in _QUOTED.findall(query) if plain_words(phrase).strip()]


def unquoted(query: str) -> str:
    return _QUOTED.sub(r" \1 ", query)


def holds_phrase(text: str, phrase: str) -> bool:
    """Whether a text has the same words in a row, whatever their case and punctuation."""
    return plain_words(phrase) in plain_words(text)


def other_spellings(query: str, language: str) -> list[str]:
    """The terms of "XR-700" for "XR700", and the reverse."""
    parted = (terms(" ".join(code), language)[-1] for code in _JOINED_CODE.findall(query))
    joined = " ".join(re.sub(r"\W", "", code) for code in _PARTED_CODE.findall(query))
    return [*(term for term in parted if "_" in term), *terms(joined, language)]

"""Text becomes index terms, by rules that follow each word's script.

Terms exist only for matching: what the user or the model sees is never normalised. Changing a
rule here needs a migration that indexes stored windows again.
"""

import threading
import unicodedata
from functools import lru_cache

import regex
import Stemmer

from fovea.ingest.function_words import FUNCTION_WORDS

# Scripts without spaces between words (or, in Korean, before particles) are indexed by runs.
_SYLLABIC = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}ー"
_ALPHABETIC = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{M}}]--[{_SYLLABIC}{_ALPHABETIC}]]"
_WORD = rf"{_LETTER}[{_LETTER}\d]*"
_TOKEN = regex.compile(
    rf"""(?P<grouped> \d{{1,3}}(?:,\d\d)*(?:[,'’]\d{{3}})+(?:\.\d+)?(?!\d)
                    | \d{{1,3}}(?:\.\d{{3}}){{2,}}(?!\.?\d) )
       | (?P<number> \d+(?:(?:\.\d+)+|,\d\d?(?!,?\d))? )
       | (?P<word> {_WORD}(?:[-‐]{_WORD})* ) (?:['’](?:s|t|d|m|re|ve|ll)\b)?
       | (?P<syllables> [{_SYLLABIC}]+ )
       | (?P<letters> [[{_ALPHABETIC}]&&[\p{{L}}\p{{M}}]]+ )""",
    regex.VERBOSE | regex.V1,
)
# Set apart before NFKC, which would turn 10² into 102 and 1½ into 11/2.
_RAISED = regex.compile(r"[⁰¹²³⁴-⁹¼-¾⅐-⅞™℠]+")
_INVISIBLE = regex.compile(
    r"[[\p{Cf}\p{Variation_Selector}ـ]--\u200b]|(?<=\d)[\xa0\u2009\u202f](?=\d{3}\b)", regex.V1
)
_OTHER_DIGIT = regex.compile(r"[\d--0-9]", regex.V1)
_OPTIONAL_MARK = regex.compile(r"[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0670]")
_PLAIN_LETTERS = str.maketrans(
    {
        "æ": "ae",
        "œ": "oe",
        "ø": "o",
        "ł": "l",
        "đ": "d",
        "ð": "d",
        "ı": "i",
        "ى": "ي",
        "ی": "ي",
        "ک": "ك",
    }
)
_STEMMERS = {
    "LATIN": "english",
    "CYRILLIC": "russian",
    "ARABIC": "arabic",
    "GREEK": "greek",
    "DEVANAGARI": "hindi",
    "TAMIL": "tamil",
    "ARMENIAN": "armenian",
}
_STEMMING = threading.Lock()  # a stemmer keeps state while it works
_PREFIX = 5
_LONGEST_TERM = 64


def terms(text: str) -> list[str]:
    """The index terms of `text`, in order. A word may give several."""
    found: list[str] = []
    previous = ""
    for token in _TOKEN.finditer(_normalise(text)):
        kind = token.lastgroup or ""
        piece = token[kind]
        own = _token_terms(kind, piece)
        found += own
        # "Schedule A" and "Table 2" are names, which neither half would find.
        if previous and (kind == "number" or (kind == "word" and len(piece) == 1)):
            found.append(f"{previous}_{own[0]}")
        previous = own[0] if kind == "word" and own[0] not in _FUNCTION_TERMS else ""
    return found


def content_terms(text: str) -> list[str]:
    """The terms of `text` without those of function and question words."""
    return [term for term in terms(text) if term not in _FUNCTION_TERMS]


def _normalise(text: str) -> str:
    if text.isascii():
        return text.lower()
    text = _INVISIBLE.sub("", _RAISED.sub(r" \g<0> ", text))
    text = unicodedata.normalize("NFKC", text).casefold().replace("٬", ",").replace("٫", ".")
    return _OTHER_DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0], 0)), text)


def _token_terms(kind: str, token: str) -> tuple[str, ...]:
    if kind == "word":
        return _word_terms(token)
    if kind == "syllables":
        return (*token, *_runs(token, 2)) if len(token) > 1 else (token,)
    if kind == "letters":
        return _runs(token, 3)
    if kind == "grouped":
        separators = "." if token.count(".") > 1 else ",'’"
        token = "".join(character for character in token if character not in separators)
    return (token.replace(",", ".")[:_LONGEST_TERM],)


def _runs(token: str, length: int) -> tuple[str, ...]:
    return tuple(token[i : i + length] for i in range(max(1, len(token) - length + 1)))


@lru_cache(maxsize=100_000)
def _word_terms(word: str) -> tuple[str, ...]:
    parts = word.replace("‐", "-").split("-")
    if len(parts) > 1:
        return (*(term for part in parts for term in _word_terms(part)), _stem("".join(parts)))
    return (_stem(word),)


def _stem(word: str) -> str:
    word = word[:_LONGEST_TERM]
    plain = _without_accents(word) or word
    if plain in _FUNCTION_TERMS:
        return plain
    language = _STEMMERS.get(unicodedata.name(word[0], "").partition(" ")[0])
    if language is None:
        return plain
    with _STEMMING:
        stem: str = _stemmer(language).stemWord(plain)
    return stem or plain


def _without_accents(word: str) -> str:
    # The breve of й stays: it makes another letter, which Russian endings depend on.
    parts = (_OPTIONAL_MARK.sub("", unicodedata.normalize("NFD", part)) for part in word.split("й"))
    return unicodedata.normalize("NFC", "й".join(parts)).translate(_PLAIN_LETTERS)


_stemmer = lru_cache(Stemmer.Stemmer)
_FUNCTION_TERMS = frozenset(_without_accents(word) for word in FUNCTION_WORDS)

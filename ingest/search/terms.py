"""Text becomes index terms, by rules that follow each word's script.

Terms exist only for matching: what the user or the model sees is never normalised. Changing a
rule here needs a migration that indexes stored windows again.
"""

import re
import threading
import unicodedata
from functools import cache, partial
from itertools import chain

import regex
import Stemmer

from fovea.ingest.search.languages import ENGLISH, function_words

# Scripts without spaces between words (or, in Korean, before particles) are indexed by runs.
_SYLLABIC = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}ー"
_ALPHABETIC = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{M}}]--[{_SYLLABIC}{_ALPHABETIC}]]"
_WORD = rf"{_LETTER}[{_LETTER}\d]*"
_TOKEN = regex.compile(
    rf"""(?P<grouped> \d{{1,3}}(?:,\d\d)*(?:[,'’]\d{{3}})+(?:\.\d+)?(?!\d)
                    | \d{{1,3}}(?:\.\d{{3}}){{2,}}(?:,\d\d?)?(?!\.?\d)
                    | \d{{1,3}}\.\d{{3}},\d\d(?![,.]?\d) )
       | (?P<number> \d+(?:(?:\.\d+)+|,\d\d?(?!,?\d))? )
       | (?P<word> {_WORD}(?:[-‐]{_WORD})* ) (?:['’](?:s|t|d|m|re|ve|ll)\b)?
       | (?P<syllables> [{_SYLLABIC}]+ )
       | (?P<letters> [[{_ALPHABETIC}]&&[\p{{L}}\p{{M}}]]+ )""",
    regex.VERBOSE | regex.V1,
)
_PLAIN_WORD = regex.compile(
    rf"[{_SYLLABIC}{_ALPHABETIC}]|(?:{_LETTER}|\d|(?<=\d)[.,](?=\d))+", regex.V1
)
_CAPITALS = re.compile(r"\b[A-Z]{2,}\b")
_CONNECTIVES = "and", "or", "the", "of"  # in capitals for emphasis, and never acronyms
_DOTS_GROUP = regex.compile(r"\.\d{3}[.,]")
_SPACED_NUMBER = re.compile(r"[0-9](?<![\w.,].)\d{0,2}(?: \d{3}){1,5}(?!\d)")
_UNUSUAL = re.compile("[^\0-\x7f§•–—‘’“”]")  # beyond what only needs lower case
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
    "CYRILLIC": "russian",
    "ARABIC": "arabic",
    "GREEK": "greek",
    "DEVANAGARI": "hindi",
    "TAMIL": "tamil",
    "ARMENIAN": "armenian",
}
_STEMMING = threading.Lock()  # a stemmer keeps state while it works
_PUNCTUATION = '.,;:!?()[]"“”'  # which changes no term at either end of a run
_PREFIX = 4
_LONGEST_TERM = 64
_REMEMBERED_RUNS = 100_000

# Its terms; whether it is a label (a number or a single letter); whether a label may follow it.
_Token = tuple[tuple[str, ...], bool, bool]


def terms(text: str, language: str = ENGLISH) -> list[str]:
    """The index terms of `text`. A word may give several.

    `language` is that of words in the Latin script. Terms match only those made with the same.
    """
    found: list[str] = []
    noun, acronyms, text = "", _acronyms(text, language), _normalise(text)
    with _STEMMING:
        runs = list(map(_lexicon(language).__getitem__, text.split()))
    for own, is_label, takes_label in chain.from_iterable(runs):
        found += own
        # "Schedule A" and "Table 2" are names, which neither half would find.
        if is_label and noun:
            found.append(f"{noun}_{own[0]}")
        noun = own[0] if takes_label else ""
    # "1 250 000" may be one number or three cells of a table, so it is indexed as both.
    return found + [number.replace(" ", "") for number in _SPACED_NUMBER.findall(text)] + acronyms


def content_terms(text: str, language: str = ENGLISH) -> list[str]:
    """The terms of `text` without those of function and question words."""
    function_terms = _function_terms(language)
    return [term for term in terms(text, language) if term not in function_terms]


def is_prefix(term: str) -> bool:
    """Whether a term is only the start of a word: enough to rank a match, but not to make one."""
    return term.endswith("*")


def plain_words(text: str) -> str:
    """The words as written but for case and accents, each with a space on either side."""
    return f" {' '.join(_PLAIN_WORD.findall(_without_accents(_normalise(text))))} "


def _acronyms(text: str, language: str) -> list[str]:
    """Terms for "IT" and "WHO", which are not "it" and "who" unless the words beside them shout."""
    found = []
    for match in _CAPITALS.finditer(text):
        if (word := match[0].lower()) in _function_terms(language) and word not in _CONNECTIVES:
            before = text[max(0, match.start() - 40) : match.start()].split(" ")[-2:]
            after = text[match.end() : match.end() + 40].split(" ")[:2]
            beside = " ".join([*before, *after])
            if not _CAPITALS.search(beside) or any(map(str.islower, beside)):
                found.append(f"{word}_")
    return found


def _normalise(text: str) -> str:
    if text.isascii() or not _UNUSUAL.search(text):
        return text.lower()
    text = _INVISIBLE.sub("", _RAISED.sub(r" \g<0> ", text))
    text = unicodedata.normalize("NFKC", text).casefold().replace("٬", ",").replace("٫", ".")
    return _OTHER_DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0], 0)), text)


class _Lexicon(dict[str, tuple[_Token, ...]]):
    """The tokens of each run, worked out once. A lookup costs far less than `lru_cache`'s."""

    __slots__ = ("_function_terms", "_language")

    def __init__(self, language: str) -> None:
        self._language = language
        self._function_terms = _function_terms(language)

    def __missing__(self, run: str) -> tuple[_Token, ...]:
        if len(run) > _LONGEST_TERM:
            return self._tokens(run)
        if run.isascii() and run.isalpha():  # most runs, which need no pattern
            tokens: tuple[_Token, ...] = (self._word(run, self._stems(run, self._language)),)
        elif (bare := run.strip(_PUNCTUATION)) != run:
            tokens = self[bare]
        else:
            tokens = self._tokens(run)
        if len(self) >= _REMEMBERED_RUNS:
            self.clear()
        self[run] = tokens
        return tokens

    def _tokens(self, run: str) -> tuple[_Token, ...]:
        """The words and numbers in a run of text without spaces."""
        tokens = []
        for match in _TOKEN.finditer(run):
            if word := match["word"]:
                tokens.append(self._word(word, self._word_terms(word)))
            else:
                kind = match.lastgroup or ""
                tokens.append((_other_terms(kind, match[0]), kind == "number", False))
        return tuple(tokens)

    def _word(self, word: str, own: tuple[str, ...]) -> _Token:
        return own, len(word) == 1, own[0] not in self._function_terms

    def _word_terms(self, word: str) -> tuple[str, ...]:
        if "-" in word or "‐" in word:  # "non-compete" is also "non compete" and "noncompete"
            parts = word.replace("‐", "-").split("-")
            spellings = (*parts, "".join(parts))
            return tuple(term for spelling in spellings for term in self._word_terms(spelling))
        plain = word if word.isascii() else _without_accents(word) or word
        script = unicodedata.name(word[0], "").partition(" ")[0]
        stemmer = self._language if script == "LATIN" else _STEMMERS.get(script)
        return self._stems(plain[:_LONGEST_TERM], stemmer)

    def _stems(self, plain: str, stemmer: str | None) -> tuple[str, ...]:
        if stemmer is None or plain in self._function_terms:
            return (plain,)
        stem: str = _stemmer(stemmer).stemWord(plain) or plain
        if stemmer == ENGLISH or len(stem) < _PREFIX:
            return (stem,)
        # Other stemmers leave more forms of a word apart, which its first letters bring together.
        return stem, f"{stem[:_PREFIX]}*"


def _other_terms(kind: str, token: str) -> tuple[str, ...]:
    if kind == "syllables":
        return (*token, *_runs(token, 2)) if len(token) > 1 else (token,)
    if kind == "letters":
        return _runs(token, 3)
    if kind == "grouped":
        separators = "." if _DOTS_GROUP.search(token) else ",'’"
        token = "".join(character for character in token if character not in separators)
    return (token.replace(",", ".")[:_LONGEST_TERM],)


def _runs(token: str, length: int) -> tuple[str, ...]:
    return tuple(token[i : i + length] for i in range(max(1, len(token) - length + 1)))


def _without_accents(word: str) -> str:
    # The breve of й stays: it makes another letter, which Russian endings depend on.
    parts = (_OPTIONAL_MARK.sub("", unicodedata.normalize("NFD", part)) for part in word.split("й"))
    return unicodedata.normalize("NFC", "й".join(parts)).translate(_PLAIN_LETTERS)


@cache
def _function_terms(language: str) -> frozenset[str]:
    return frozenset(_without_accents(word) for word in function_words(language))


_stemmer = cache(partial(Stemmer.Stemmer, maxCacheSize=0))  # its own cache is slower than none
_lexicon = cache(_Lexicon)

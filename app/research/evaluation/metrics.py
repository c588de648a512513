"""How close a reply is to the gold answers, and how sure a difference is."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from fovea.ingest.parsers.content import UNSPACED

_ARTICLE = re.compile(r"\b(a|an|the)\b")
_WORD = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")
_LETTER = re.compile(
    r"\W*(?i:(?:the )?(?:right |correct )?(?:answer|option)(?: is)?\W*)*"
    r"([A-Z])(?:[.):]| is (?:right|correct)|\W*$)"
)
_MOST = 0.6
_RESAMPLES = 10_000


def words(text: str) -> list[str]:
    """SQuAD's normalisation, for any script. Where there are no spaces, a character is a word."""
    kept = (
        character
        for character in text.lower()
        if character not in string.punctuation and unicodedata.category(character)[0] != "P"
    )
    return _WORD.findall(_ARTICLE.sub(" ", "".join(kept)))


def f1(reply: str, answers: Sequence[str]) -> float:
    said = Counter(words(reply))
    golds = (Counter(words(answer)) for answer in answers)
    return max(2 * (said & gold).total() / (said.total() + gold.total() or 1) for gold in golds)


def exact(reply: str, answers: Sequence[str]) -> bool:
    return bool(said := words(reply)) and said in map(words, answers)


def contains(reply: str, answers: Sequence[str]) -> bool:
    """Whether the reply has all of an answer's words in a row."""
    said = f" {' '.join(words(reply))} "
    return any(f" {' '.join(gold)} " in said for gold in map(words, answers) if gold)


def is_right(reply: str, answers: Sequence[str]) -> bool:
    """Whether the reply holds an answer, or most of its words. A wrong yes or no is never right."""
    said = words(reply)
    verdicts = {gold[0] for gold in map(words, answers) if gold in (["yes"], ["no"])}
    if verdicts and said[:1] in (["yes"], ["no"]):
        return said[0] in verdicts
    golds = [Counter(words(answer)) for answer in answers if words(answer) not in (["yes"], ["no"])]
    return any((Counter(said) & gold).total() > _MOST * gold.total() for gold in golds)


def chosen(reply: str, options: Sequence[str]) -> int | None:
    """The option that a reply names by its letter, or else the one that it resembles most."""
    letter = _LETTER.match(reply)
    if letter and (index := string.ascii_uppercase.index(letter[1])) < len(options):
        return index
    scores = [f1(reply, [option]) for option in options]
    return scores.index(max(scores)) if scores.count(max(scores)) == 1 else None


def bootstrap(differences: Sequence[float]) -> tuple[float, float]:
    """The 95% percentile interval of the mean of paired differences."""
    values, counts = np.unique(differences, return_counts=True)
    size = len(differences)
    # Drawing how often each value comes up is the same as drawing questions, in less memory.
    draws = np.random.default_rng(0).multinomial(size, counts / size, _RESAMPLES)
    low, high = np.percentile(draws @ values / size, [2.5, 97.5])
    return float(low), float(high)

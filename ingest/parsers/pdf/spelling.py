"""Words as they are spelt, not as they were typeset: hyphens, ligatures and loose accents."""

import re
import unicodedata
from bisect import bisect_left
from itertools import pairwise

from fovea.ingest.parsers.pdf.pieces import LINE_END_HYPHEN, OPEN_ADDRESS, RAISED

# Only forms that differ in shape alone. NFKC as a whole would turn 10² into 102.
_SHAPES = re.compile("[\ufb00-\ufdff\ufe70-\ufefc\u2f00-\u2fd5\xa0\u2000-\u200a]+")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ACCENTS = {"¨": "\u0308", "´": "\u0301", "ˆ": "\u0302", "˜": "\u0303", "ˇ": "\u030c"}
_LOOSE_ACCENT = re.compile("¨[aeiouıAEIOU]|´[aeiouıE]|ˆ[aeiouı]|˜[ano]|ˇ[cerszCSZ]")
_NOTE_NUMBER = re.compile(rf"^[{RAISED}]+(?=[A-Z“\[][a-z.A-Z ])", re.MULTILINE)
_LEADER = re.compile(r"\.(?: ?\.){4,}")
_SPACES = re.compile(r"  +(?!\|)")  # An empty cell is two.
_RULE = re.compile("_____+")
_WORD_END = re.compile(r"[\w-]*$")
_WORD_START = re.compile(r"\f*([\w-]*)")
_PUNCTUATION = ".,;:!?()[]\"'“”‘’"
_HYPHENATED_PREFIXES = frozenset({"non", "self", "well", "all", "half", "cross", "quasi", "anti"})
_CONJUNCTIONS = frozenset({"and", "or", "und", "oder", "bzw"})


def respell(pages: list[str]) -> list[str]:
    """The pages' texts with typesetting undone. A word may be split from one to the next."""
    parts = "\f".join(map(_plain_characters, pages)).split(LINE_END_HYPHEN)
    if len(parts) > 1:
        words = _Vocabulary(parts)
        parts = [before + words.joint(before, after) for before, after in pairwise(parts)] + [
            parts[-1]
        ]
    return "".join(parts).split("\f")


def _plain_characters(text: str) -> str:
    text = _RULE.sub("____", _LEADER.sub("...", text.replace("\f", " ")))
    if text.isascii():
        return text
    if _SURROGATE.search(text):  # Pairs become one character; lone halves are dropped.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    text = _SHAPES.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    text = _SPACES.sub(" ", text)
    return _LOOSE_ACCENT.sub(_accented, _NOTE_NUMBER.sub(r"\g<0> ", text))


def _accented(found: re.Match[str]) -> str:
    accent, letter = found[0][0], found[0][1].replace("ı", "i")
    return unicodedata.normalize("NFC", letter + _ACCENTS[accent])


class _Vocabulary:
    """The document is its own dictionary, in whatever language it is written."""

    def __init__(self, parts: list[str]) -> None:
        tokens: set[str] = set()
        for index, part in enumerate(parts):  # The halves of split words are no words.
            tokens.update(
                part.lower().split()[bool(index) : -1 if index < len(parts) - 1 else None]
            )
        self._words = {token.strip(_PUNCTUATION) for token in tokens}
        self._sorted = sorted(self._words)
        halves = [_halves(before, after) for before, after in pairwise(parts)]
        split = sum((left + right).lower() in self._words for left, right in halves)
        compound = sum(f"{left}-{right}".lower() in self._words for left, right in halves)
        # Word processors do not split words unless asked to, so their hyphens are all real.
        self._splits_words = 4 * split > compound or compound < 2

    def joint(self, before: str, after: str) -> str:
        """What the hyphen at the end of a line stands for: nothing, or itself."""
        left, right = _halves(before, after)
        if not left or not right or not (left[-1].isalpha() and right[0].isalpha()):
            return "-"
        if left[-1].islower() != right[0].islower():
            return "" if (left + right).lower() in self._words else "-"
        left, right = left.lower(), right.lower()
        if left + right in self._words:
            return ""
        if OPEN_ADDRESS.search(before[-100:]):
            return "-"
        if right in _CONJUNCTIONS:
            return "- "  # pre- and post-war
        return "-" if self._is_compound(left, right) else ""

    def _is_compound(self, left: str, right: str) -> bool:
        if self._starts_a_word(f"{left}-{right[:4]}") or not self._splits_words:
            return True
        if "-" in left and right in self._words:  # state-of-the-art
            return True
        left, right = left.rpartition("-")[2], right.partition("-")[0]
        if left in _HYPHENATED_PREFIXES and len(right) > 3:
            return True
        if self._starts_a_word(left + right[:3]):
            return False
        begins_compounds = len(left) > 3 and self._starts_a_word(left + "-")
        return right in self._words and len(right) > 2 and (left in self._words or begins_compounds)

    def _starts_a_word(self, prefix: str) -> bool:
        index = bisect_left(self._sorted, prefix)
        return index < len(self._sorted) and self._sorted[index].startswith(prefix)


def _halves(before: str, after: str) -> tuple[str, str]:
    left, right = _WORD_END.search(before[-30:]), _WORD_START.match(after)
    return left[0] if left else "", right[1] if right else ""

"""Turning "And in 2020?" into a question that can stand alone."""

import re
from collections.abc import Sequence

from fovea.ingest.search.terms import content_terms

_FRAGMENT = re.compile(
    r"\W*(?:(?:and|but|so|ok|okay),? )?(?:what about|how about|and|but|also) (?P<rest>.*)",
    re.IGNORECASE | re.DOTALL,
)
_OPENS_A_QUESTION = re.compile(
    r"(wh(at|o|om|ose|en|ere|y|ich)|how|is|are|was|were|do|does|did|can|could|may|must|will"
    r"|would|should|shall|has|have)\b",
    re.IGNORECASE,
)
_OPENS_A_CIRCUMSTANCE = re.compile(
    r"(for|in|on|at|by|to|from|with|without|under|after|before|during|if|outside|per)\b", re.I
)
_POINTS_BACK = re.compile(
    r"\b(it(?! (say|mention|state))|its|he|him|his|she|her|they|them|their|those)\b"
    r"|\b(that|this|there|then)\W*$"
)
_EMPTY_IT = re.compile(r"\bit (\w+ ){1,3}(to|for|that|if|when)\b")  # "Is it legal to sublet?"
_THAT_THING = re.compile(
    r"(^|\b(is|was|are|were|do|does|did|can|must|will|of|for|in|to|by|on) )(that|those) \w"
    r"|\b(this|these) (amount|sum|figure|number|date|period|fee|cap|limit|rate|clause)s?\b",
    re.IGNORECASE,
)
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_ANOTHER_YEAR = re.compile(
    r"(?:(?:in|for) )?(?:the )?(?:(year before|(?:previous|prior) year)|year after|next year)", re.I
)
# Words of one kind stand in for one another.
_KINDS = (
    _YEAR,
    re.compile(
        r"\b(?:supplier|customer|buyer|seller|purchaser|vendor|tenant|landlord|less(?:or|ee)"
        r"|licens(?:or|ee)|employ(?:er|ee)|lender|borrower|contractor|client|distributor"
        r"|franchis(?:or|ee)|plaintiff|defendant|claimant|insurer|insured)\b",
        re.IGNORECASE,
    ),
    re.compile(r"(?<=\s)[a-z]?[A-Z][\w-]*(?: [A-Z][\w-]*)*"),  # a name
    re.compile(r"\b\d+(?:\.\d+)*\b"),
)


def in_full(question: str, earlier: Sequence[str]) -> tuple[str, bool]:
    """The question as it would be asked alone, and whether that took an earlier one."""
    topic = ""
    for turn in (*earlier, question):
        whole, follows = _resolved(turn, topic) if topic else (turn, False)
        if not whole.startswith(f"{topic} "):
            topic = whole
    return whole, follows


def _resolved(turn: str, topic: str) -> tuple[str, bool]:
    fragment = _FRAGMENT.fullmatch(turn.rstrip("?.! "))
    rest = fragment["rest"] if fragment else turn
    if not fragment or _OPENS_A_QUESTION.match(rest) or not content_terms(rest):
        return (f"{topic} {turn}", True) if _points_back(rest) else (turn, False)
    if changed := _substituted(topic, rest):
        return changed, True
    if _OPENS_A_CIRCUMSTANCE.match(rest) or _points_back(rest):
        return f"{topic} {turn}", True
    return f"What does the document say about {rest}?", False


def _points_back(turn: str) -> bool:
    subjects = len(content_terms(turn))
    # In a longer question, a pronoun usually stands for something in the question itself.
    pronoun = subjects <= 2 and _POINTS_BACK.search(turn) and not _EMPTY_IT.search(turn)
    return bool(pronoun or (subjects <= 3 and _THAT_THING.search(turn)) or not subjects)


def _substituted(topic: str, fragment: str) -> str | None:
    """The topic with the fragment's words in place of their like, if each has just one."""
    if (relative := _ANOTHER_YEAR.fullmatch(fragment)) and len(_YEAR.findall(topic)) == 1:
        return _YEAR.sub(lambda year: str(int(year[0]) + (-1 if relative[1] else 1)), topic)
    left = f" {fragment}"
    for kind in _KINDS:
        if (new := kind.search(left)) and len(old := list(kind.finditer(topic))) == 1:
            topic = topic[: old[0].start()] + new[0] + topic[old[0].end() :]
            left = left.replace(new[0], "")
    return None if content_terms(left) else topic

"""Telling a refusal from an answer, in whatever words the model puts it."""

import re

from fovea.models.prompts import DECLINE

NOT_FOUND = "The documents do not answer this."
_TEXT = r"(the )?(given |provided )?(text|document|passage|excerpt|context|information)s?"
_TOLD = r"(found|given|mentioned|provided|specified|stated|included|addressed|available)"
_REFUSAL = re.compile(
    rf"^\W*(answer\W*)?(not\W*$|not ({_TOLD}|enough information)\b)"
    rf"|\b{_TEXT}( above| provided| given)? do(es)?( not|n't) (\w+ly )?(give|mention|provide"
    r"|contain|say|specify|state|answer|include|indicate|address|define|list|discuss)"
    rf"|\bnot (\w+ly )?{_TOLD} (anywhere )?(in|by|within) {_TEXT}"
    r"|^\W*(unfortunately, )?(there is no (\w+ )?(information|mention)"
    r"|I (don't|do not|cannot|can't) (know|have|find|answer))"
    r"|(?-i:\bNOT FOUND\b)",
    re.IGNORECASE,
)
_GOES_ON = re.compile(r"\b(but|however|although|though|instead)\b\W*(?P<rest>.*)", re.I | re.DOTALL)
_ONLY_DESCRIBES = re.compile(
    r"((it|the \w+) (does|only|mentions|discusses|focuses)|there (is|are) no)\b", re.IGNORECASE
)


def refuses(text: str) -> bool:
    """Not so "Not specified in the main text, but Schedule 2 sets 30 days"."""
    if text.rstrip(' ."”*').endswith(DECLINE):
        return True
    if not (refusal := _opening_refusal(text)):
        return False
    more = _GOES_ON.search(text, refusal.end())
    return not (more and more["rest"]) or bool(_ONLY_DESCRIBES.match(more["rest"]))


def hedges(text: str) -> bool:
    """Whether a reply says somewhere that the passages lack the answer, whatever else it says."""
    return bool(_REFUSAL.search(text))


def may_refuse(text: str) -> bool:
    """Whether a reply that opens so could yet be a refusal."""
    bare = re.sub(r"^\W*(answer\W*)?", "", text.lower())
    undecided = any(word.startswith(bare) for word in ("answer", "not "))
    return undecided or bare.startswith("not ") or bool(_opening_refusal(text))


def _opening_refusal(text: str) -> re.Match[str] | None:
    return _REFUSAL.search(text.partition(". ")[0])

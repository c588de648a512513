"""Stop strings, matched on text so that it makes no difference where tokens begin and end."""

from collections.abc import Sequence


def before_stop(text: str, stops: Sequence[str]) -> str:
    """`text` up to the first stop string in it."""
    return text[: min((text.index(stop) for stop in stops if stop in text), default=len(text))]


def safe_to_show(text: str, stops: Sequence[str]) -> str:
    """Unfinished `text`, less an ending that may be half a character or start a stop string."""
    text = text.rstrip("\ufffd")
    longest = max(map(len, stops), default=0)
    for start in range(max(0, len(text) - longest), len(text)):
        if any(stop.startswith(text[start:]) for stop in stops):
            return text[:start]
    return text

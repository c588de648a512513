"""A document's windows, in one model's tokens."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from fovea.models.runtime.chat import ChatFormat

_AT_ONCE = 256  # The tokenizer's own records of a million tokens would take half a gigabyte.
_LONGEST_WORD = 30


@dataclass(frozen=True, slots=True)
class Window:
    lead_in: Sequence[int]  # read for context, and then dropped
    tokens: Sequence[int]


def tokenise(chat: ChatFormat, text: str, starts: Sequence[int], lead_in: int) -> list[Window]:
    """The windows that begin at `starts`, each behind up to `lead_in` bytes of `text`."""
    # Tokenizers attach a space to the word after it, so a cut goes before the space.
    cuts = [start - (start > 1 and text[start - 1] == " ") for start in starts]
    spans = list(pairwise([*cuts, len(text)]))
    windows = []
    for first in range(0, len(spans), _AT_ONCE):
        batch = spans[first : first + _AT_ONCE]
        lead_ins = chat.encode_all([_before(text, start, lead_in) for start, _ in batch])
        strides = chat.encode_all([text[start:end] or " " for start, end in batch])
        pairs = zip(lead_ins, strides, strict=True)
        windows += [Window(array("i", before), array("i", tokens)) for before, tokens in pairs]
    return windows


def _before(text: str, start: int, size: int) -> str:
    """The whole words in the `size` bytes before `start`."""
    data = text[max(0, start - size) : start].encode()
    tail = data[max(0, len(data) - size) :].decode(errors="ignore")
    return tail if len(tail) == start else tail[max(0, tail.find(" ", 0, _LONGEST_WORD)) :]

"""A document's windows, in one model's tokens."""

from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from fovea.models.runtime.chat import ChatFormat

_AT_ONCE = 256  # The tokenizer's own records of a million tokens would take half a gigabyte.
_LONGEST_WORD = 30


@dataclass(frozen=True, slots=True)
class Window:
    lead_in: Sequence[int]  # read for context, and then dropped
    tokens: Sequence[int]
    repeated: int = 0  # how many of the first tokens repeat the headings that it stands under

    @property
    def own(self) -> Sequence[int]:
        """The tokens of its own stretch of the text."""
        return self.tokens[self.repeated :] if self.repeated else self.tokens


def tokenise(
    chat: ChatFormat,
    text: str,
    starts: Sequence[int],
    lead_in: int,
    headings: Callable[[int], str] = lambda start: "",
) -> list[Window]:
    """The windows that begin at `starts`, each behind up to `lead_in` bytes of `text`.

    Each opens with the `headings` above its start. A table's rows mean little without theirs.
    """
    # Tokenizers attach a space to the word after it, so a cut goes before the space.
    cuts = [start - (start > 1 and text[start - 1] == " ") for start in starts]
    spans = list(pairwise([*cuts, len(text)]))
    windows = []
    for first in range(0, len(spans), _AT_ONCE):
        batch = spans[first : first + _AT_ONCE]
        lead_ins = chat.encode_all([_before(text, start, lead_in) for start, _ in batch])
        strides = chat.encode_all([text[start:end] or " " for start, end in batch])
        above = map(headings, starts[first : first + _AT_ONCE])
        openings = chat.encode_all([each and f"\n\n{each}\n" for each in above])
        windows += [
            Window(array("i", before), array("i", opening + tokens), len(opening))
            for before, opening, tokens in zip(lead_ins, openings, strides, strict=True)
        ]
    return windows


def _before(text: str, start: int, size: int) -> str:
    """The whole words in the `size` bytes before `start`."""
    data = text[max(0, start - size) : start].encode()
    tail = data[max(0, len(data) - size) :].decode(errors="ignore")
    return tail if len(tail) == start else tail[max(0, tail.find(" ", 0, _LONGEST_WORD)) :]

"""From text to the examples that beacons are trained on."""

import random
from collections.abc import Iterator, Sequence

from fovea.models import prompts
from fovea.models.runtime.chat import ChatFormat
from fovea.models.training.streams import Example
from fovea.research.training.corpus import Entry
from fovea.research.training.recipe import BeaconRecipe


def examples(
    entries: Sequence[Entry], chat: ChatFormat, recipe: BeaconRecipe, rng: random.Random
) -> Iterator[Example]:
    """Text that does not outlast a window is passed over, as nothing of it is ever condensed."""
    window = recipe.window_tokens
    for entry in entries:
        tokens = chat.encode(entry.text)
        evidence = [range(*(len(chat.encode(entry.text[:at])) for at in s)) for s in entry.evidence]
        if entry.question:
            if len(tokens) >= window:
                asked = prompts.ask(entry.question, "", trained=False, decline=False)
                question, answer = chat.encode(asked) + chat.closing, chat.encode(entry.answer)
                yield Example(tokens, question, [*answer, chat.end_of_turn], _within(evidence, 0))
            continue
        for start in range(0, len(tokens) - window - 1, recipe.length):
            piece = tokens[start : start + recipe.length]
            condensed = len(piece) // window * window
            recited = piece[rng.randrange(max(1, condensed - recipe.recite)) :][: recipe.recite]
            # The first window predicts one token more, and no beacon has a part in that.
            context, rest = piece[: window + 1], piece[window + 1 :]
            yield Example(context, (), rest + recited, _within(evidence, start))


def _within(spans: Sequence[range], start: int) -> tuple[range, ...]:
    """Counted from `start`, and a token wider, since a span may begin inside one."""
    return tuple(range(span.start - start - 1, span.stop - start) for span in spans)

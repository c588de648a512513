"""Text to tokens, through the model's own chat template, with users' text kept as text."""

import json
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from tokenizers import Tokenizer

_HOLE = "<<fovea>>"
_PLAIN_TEMPLATE = ("", "\nAnswer:", "\n\n", "\nAnswer:")  # for models without a chat template
# A template that printed today's date would invalidate all stored memory every night.
_LLAMA_DATE = "26 Jul 2024"
_STOPPED_CLOCK = "{%- macro strftime_now(pattern) -%}08 July 2025{%- endmacro -%}"


class ChatFormat:
    """A conversation is: opening, user's text, closing, reply, between, user's text, closing..."""

    def __init__(self, tokenizer: Any, end_tokens: Iterable[int] = ()) -> None:
        layout = json.loads(tokenizer.backend_tokenizer.to_str(), object_hook=_without_prefix)
        layout |= {"truncation": None, "padding": None}
        self._full = Tokenizer.from_str(json.dumps(layout))
        # Without its added tokens, a tokenizer cannot turn any text into a chat marker.
        self._plain = Tokenizer.from_str(json.dumps(layout | {"added_tokens": []}))
        parts: list[list[int]] = [
            self._full.encode(part, add_special_tokens=False).ids for part in _template(tokenizer)
        ]
        self.opening, self.past_closing, self.between, self.closing = parts
        markers = self._full.get_added_tokens_decoder()
        turn_end = [t for t in self.between[:1] if t in markers and markers[t].special]
        self.end_tokens = frozenset({*end_tokens, *turn_end, tokenizer.eos_token_id} - {None})
        self.end_of_turn: int = turn_end[0] if turn_end else min(self.end_tokens, default=0)
        # Behind another token, since some tokenizers drop the space that opens a text.
        anchor = self.encode("a")
        skip = len(self.decode(anchor))
        self._piece = cache(lambda token: self._full.decode([*anchor, token])[skip:])

    def encode(self, text: str) -> list[int]:
        return self.encode_all([text])[0]

    def encode_all(self, texts: Sequence[str]) -> list[list[int]]:
        encodings = self._plain.encode_batch_fast(texts, add_special_tokens=False)
        return [encoding.ids for encoding in encodings]

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._full.decode(tokens, skip_special_tokens=True))

    def pieces(self, tokens: Iterable[int]) -> list[str]:
        """The text of each token."""
        return [self._piece(token) for token in tokens]


def _without_prefix(step: dict[str, Any]) -> dict[str, Any]:
    """SentencePiece puts a space before every text, but ours are pieces of one prompt."""
    if step.get("type") == "Metaspace":
        return step | {"prepend_scheme": "never"}
    return {"type": "Sequence", "normalizers": []} if step.get("type") == "Prepend" else step


def _template(tokenizer: Any) -> Sequence[str]:
    """The fixed text around three turns: user, assistant, user."""
    if not tokenizer.chat_template:
        return ((tokenizer.bos_token or ""), *_PLAIN_TEMPLATE[1:])
    rendered: str = tokenizer.apply_chat_template(
        [{"role": role, "content": _HOLE} for role in ("user", "assistant", "user")],
        chat_template=_STOPPED_CLOCK + tokenizer.get_chat_template(),
        tokenize=False,
        add_generation_prompt=True,
        enable_thinking=False,
        date_string=_LLAMA_DATE,
    )
    if rendered.rstrip().endswith("<think>"):  # Some templates open one whatever they are told.
        rendered = rendered.rstrip() + "\n\n</think>\n\n"
    return rendered.split(_HOLE)

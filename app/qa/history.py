"""A conversation's earlier turns, as the model keeps them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from fovea.models import prompts

if TYPE_CHECKING:
    from fovea.models.architectures.kv import KV
    from fovea.models.memory.sink import SinkCache
    from fovea.models.runtime.chat import ChatFormat
    from fovea.models.runtime.model import LanguageModel

_SLOTS = 512

Exchange = tuple[str, str]  # a question and its answer


class History:
    """Turns are read apart from any document, so each new question can retrieve afresh."""

    def __init__(self, exchanges: Sequence[Exchange] = ()) -> None:
        self.exchanges = list(exchanges)
        self._cache: SinkCache | None = None
        self._read: list[Exchange] = []

    def kv(self, model: LanguageModel) -> KV:
        """The latest turns, to be placed behind the model's prefix."""
        from fovea.models.memory.sink import SinkCache

        stale = self._read != self.exchanges[: len(self._read)]  # as after a document's removal
        if stale or self._cache is None or self._cache.pinned is not model.prefix:
            self._cache = SinkCache(model.network, model.prefix, _capacity(model.positions))
            self._read = []
        if unread := self.exchanges[len(self._read) :]:
            self._cache.feed(_latest(model.chat, unread, _capacity(model.positions)))
        self._read = list(self.exchanges)
        return self._cache.recent

    def tokens(self, chat: ChatFormat, positions: int) -> list[int]:
        """The same turns, for a prompt that is all text."""
        return _latest(chat, self.exchanges, _capacity(positions))


def _capacity(positions: int) -> int:
    return min(_SLOTS, positions // 8)


def _latest(chat: ChatFormat, exchanges: Sequence[Exchange], limit: int) -> list[int]:
    tokens: list[int] = []
    for question, answer in reversed(exchanges):
        if len(tokens) >= limit:
            break
        asked = chat.encode(prompts.ask(question, "", trained=True, decline=False))
        tokens = [*asked, *chat.past_closing, *chat.encode(answer), *chat.between, *tokens]
    return tokens[-limit:]

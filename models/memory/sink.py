"""An attention-sink cache (StreamingLLM): endless text in constant memory."""

from collections.abc import Sequence

import torch
from torch import Tensor

from fovea.errors import UsageError
from fovea.models.architectures.cache import KVCache
from fovea.models.architectures.kv import KV
from fovea.models.architectures.network import CHUNK, Network


class SinkCache:
    """Pinned first tokens, then the most recent ones.

    Keys are held before rotation, so renumbering after an eviction is exact however often it
    happens.
    """

    def __init__(self, network: Network, pinned: KV, capacity: int) -> None:
        """Keep `pinned` for ever, and at most `capacity` slots behind it."""
        if not 0 < capacity <= network.geometry.positions - len(pinned):
            raise UsageError(
                f"A cache of {len(pinned)} + {capacity:,} slots does not suit a model with "
                f"{network.geometry.positions:,} positions. Choose a size within them."
            )
        self._network, self._capacity = network, capacity
        self.pinned = pinned
        self.recent = pinned[:0]

    @torch.no_grad()
    def feed(self, tokens: Sequence[int]) -> Tensor:
        """Read any number of tokens, and give their hidden states."""
        network, hidden = self._network, []
        # Short chunks, so that the first token of each still sees most of a full cache.
        for rows in network.embed(tokens).split(min(CHUNK, max(1, self._capacity // 4))):
            kept = self.recent[max(0, len(self.recent) + len(rows) - self._capacity) :]
            context = KVCache(network.geometry, [self.pinned, kept], room=len(rows))
            result = network.forward(rows, [context.feed(len(rows))])
            self.recent = KV.join([kept, result.kv])
            hidden.append(result.hidden)
        return torch.cat(hidden)

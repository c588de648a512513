"""One document as a model remembers it: coarse KV for every window, fine KV as a cache."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import torch

from fovea.models.condensers import Condenser
from fovea.models.kv import KV
from fovea.models.model import LanguageModel
from fovea.models.shelf import Tier, shelf_of
from fovea.models.vault import Vault
from fovea.models.windows import Window
from fovea.settings import MAX_RATIO, Settings


class DocumentMemory:
    """Gives any window at any ratio, from disk if it is there and from the model if not."""

    def __init__(
        self,
        model: LanguageModel,
        condenser: Condenser,
        vault: Vault,
        folder: Path,
        windows: Sequence[Window],
    ) -> None:
        """`folder` is the document's own."""
        self._condenser, self._vault, self.windows = condenser, vault, windows
        self._room = model.positions - len(model.prefix)
        self._keys: list[str] = []  # digests of everything that each window's KV depends on
        for window in windows:
            carried = self._keys[-1:] if condenser.recall else None
            tokens = window.lead_in.tobytes(), window.tokens.tobytes()
            self._keys.append(_digest(model.identity, condenser.identity, carried, tokens))
        self.shelf = shelf_of(folder, len(windows), _digest(self._keys))

    def condensed(self, settings: Settings) -> set[int]:
        """The windows whose coarse memory is all stored."""
        ratios = settings.coarse_ratios
        counts = self.shelf.coarse_counts(ratios)
        return {index for index, key in enumerate(self._keys) if counts[key] == len(ratios)}

    def holds(self, index: int, settings: Settings) -> bool:
        """Whether one window is among those that are condensed."""
        key = self._keys[index]
        return all(self.shelf.path("coarse", key, r).exists() for r in settings.coarse_ratios)

    def recall(self, index: int, ratio: int, settings: Settings) -> KV:
        kv = self._vault.get(self.shelf, self._keys[index], ratio)
        return self.condense(index, settings)[ratio] if kv is None else kv

    @torch.no_grad()
    def condense(self, index: int, settings: Settings) -> dict[int, KV]:
        """Read a window, and store it at every ratio that `settings` can ask for."""
        window = self.windows[index]
        tiers: dict[int, Tier] = {settings.low_ratio: "fine", settings.near_ratio: "fine"}
        tiers |= dict.fromkeys(settings.coarse_ratios, "coarse")
        earlier, tokens = self._earlier(index, settings), window.tokens.tolist()
        excess = sum(map(len, earlier)) + len(window.lead_in) + len(tokens) - self._room
        lead_in = window.lead_in[max(0, excess) :].tolist()
        read = self._condenser.condense(earlier, lead_in, tokens, tiers)
        # Rounding here, not at writing, is what makes a miss answer exactly as a hit does.
        stored = {ratio: kv.stored() for ratio, kv in read.items()}
        for ratio, tier in tiers.items():
            self._vault.put(self.shelf, tier, self._keys[index], ratio, stored[ratio])
        return stored

    def _earlier(self, index: int, settings: Settings) -> list[KV]:
        """The state that the condenser carries into a window."""
        first = max(0, index - self._condenser.recall)
        if first < index:
            # In order, so that a gap far back is filled by a loop and not by deep recursion.
            for missing in sorted(set(range(index)) - self.condensed(settings)):
                self.condense(missing, settings)
        return [self.recall(before, MAX_RATIO, settings) for before in range(first, index)]


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]

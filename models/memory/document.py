"""One document as a model remembers it: coarse KV for every window, fine KV as a cache."""

import hashlib
from array import array
from collections import Counter
from collections.abc import Sequence, Set
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import torch

from fovea.errors import LibraryError
from fovea.models.architectures.kv import KV
from fovea.models.memory.codec import Encoded, encode
from fovea.models.memory.condensers import Condenser
from fovea.models.memory.layout import Tier, layout_of
from fovea.models.memory.store import KVStore
from fovea.models.memory.windows import Window
from fovea.models.runtime.model import LanguageModel
from fovea.settings import MAX_RATIO, MemoryOptions


class DocumentMemory:
    """Gives any window at any ratio, from disk if it is there and from the model if not."""

    def __init__(
        self,
        model: LanguageModel,
        condenser: Condenser,
        kv_store: KVStore,
        folder: Path,
        windows: Sequence[Window],
    ) -> None:
        """`folder` is the document's own."""
        self._condenser, self._kv_store, self.windows = condenser, kv_store, windows
        self._room = model.positions - len(model.prefix)
        self._keys: list[str] = []  # digests of everything that each window's KV depends on
        repeats = Counter[str]()  # Files are counted, so identical windows may not share one.
        for window in windows:
            carried = self._keys[-1:] if condenser.recall else None
            tokens = array("i", window.lead_in).tobytes(), array("i", window.tokens).tobytes()
            key = _digest(model.identity, condenser.identity, carried, tokens)
            self._keys.append(_digest(key, repeats[key]) if repeats[key] else key)
            repeats[key] += 1
        self.layout = layout_of(folder, len(windows), _digest(self._keys))
        self._everything = frozenset(range(len(windows)))
        self._whole_at: object = None  # spares listing thousands of files for every question
        with suppress(OSError):  # What cannot be taken over is computed again.
            self.layout.adopt(self._keys)
        self._record_keys()

    def condensed(self, settings: MemoryOptions) -> Set[int]:
        """The windows whose coarse memory is all stored."""
        ratios = settings.coarse_ratios
        state = ratios, self.layout.changed_at()
        if state == self._whole_at:
            return self._everything
        counts = self.layout.coarse_counts(ratios)
        stored = {index for index, key in enumerate(self._keys) if counts[key] == len(ratios)}
        self._whole_at = state if stored == self._everything else None
        return stored

    def is_condensed(self, index: int, settings: MemoryOptions) -> bool:
        """Whether one window is among those that are condensed."""
        key = self._keys[index]
        return all(self.layout.path("coarse", key, r).exists() for r in settings.coarse_ratios)

    def has(self, index: int, ratio: int) -> bool:
        """Whether a window is stored at this ratio, in either tier."""
        return self._kv_store.has(self.layout, self._keys[index], ratio)

    def recall(self, index: int, ratio: int, settings: MemoryOptions) -> KV:
        kv = self._kv_store.get(self.layout, self._keys[index], ratio)
        return self.read(index, ratio, settings) if kv is None else kv

    def read(self, index: int, ratio: int, settings: MemoryOptions) -> KV:
        """Condense a window that a question needs. It is answered even if the disk is full."""
        [encoded], tier = self._condensed([index], settings), _tiers(settings)[ratio]
        with suppress(LibraryError):
            self._store(index, encoded, settings)
        return self._kv_store.hold(self.layout, tier, self._keys[index], ratio, encoded[ratio])

    @property
    def is_sequential(self) -> bool:
        """Whether a window can be read only after the one before."""
        return self._condenser.recall > 0

    def condense(self, indices: Sequence[int], settings: MemoryOptions) -> None:
        """Read windows together, and store them at every ratio that `settings` can ask for."""
        for index, encoded in zip(indices, self._condensed(indices, settings), strict=True):
            self._store(index, encoded, settings)

    @torch.no_grad()
    def _condensed(
        self, indices: Sequence[int], settings: MemoryOptions
    ) -> list[dict[int, Encoded]]:
        tiers, earlier = _tiers(settings), self._earlier(indices[0], settings)
        room = self._room - sum(map(len, earlier))
        windows = [_within(room, self.windows[index]) for index in indices]
        read = self._condenser.condense(windows, tiers, earlier)
        # Rounding here, not at writing, is what makes a miss answer exactly as a hit does.
        return [{ratio: encode(kv, tiers[ratio]) for ratio, kv in each.items()} for each in read]

    def _store(self, index: int, encoded: dict[int, Encoded], settings: MemoryOptions) -> None:
        for ratio, tier in _tiers(settings).items():
            self._kv_store.put(self.layout, tier, self._keys[index], ratio, encoded[ratio])
        self._record_keys()

    def _record_keys(self) -> None:
        with suppress(OSError):
            if self.layout.is_unrecorded():
                self.layout.record(self._keys)

    def _earlier(self, index: int, settings: MemoryOptions) -> list[KV]:
        """The state that the condenser carries into a window."""
        first = max(0, index - self._condenser.recall)
        if first < index:
            # In order, so that a gap far back is filled by a loop and not by deep recursion.
            for missing in sorted(set(range(index)) - self.condensed(settings)):
                self.condense([missing], settings)
        return [self.recall(before, MAX_RATIO, settings) for before in range(first, index)]


def _tiers(settings: MemoryOptions) -> dict[int, Tier]:
    """Every ratio that `settings` can ask for, and where it is kept."""
    fine: dict[int, Tier] = {settings.low_ratio: "fine", settings.near_ratio: "fine"}
    return fine | dict.fromkeys(settings.coarse_ratios, "coarse")


def _within(room: int, window: Window) -> Window:
    """The window, with as much of its lead-in as the model's positions allow."""
    excess = len(window.lead_in) + len(window.tokens) - room
    return replace(window, lead_in=window.lead_in[max(0, excess) :])


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]

"""Where stored memory lies on disk. Counting and measuring it needs no torch."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fovea.errors import LibraryError

Tier = Literal["coarse", "fine"]
SUFFIX = ".safetensors"
_SLACK = 0.9  # Evicting to below the cap spares a scan on the very next write.


@dataclass(frozen=True, slots=True)
class KVLayout:
    """One document's memory under one recipe: TIER/WINDOW-RATIO.safetensors."""

    folder: Path

    def path(self, tier: Tier, window: str, ratio: int) -> Path:
        return self.folder / tier / f"{window}-{ratio}{SUFFIX}"

    def changed_at(self) -> int | None:
        """When a coarse file last came or went."""
        with suppress(FileNotFoundError):
            return (self.folder / "coarse").stat().st_mtime_ns
        return None

    def coarse_counts(self, ratios: tuple[int, ...] | None = None) -> Counter[str]:
        """For each window, how many of `ratios` (by default, of any) are in the coarse tier."""
        try:
            names = os.listdir(self.folder / "coarse")  # noqa: PTH208 (paths are 10 times slower)
        except FileNotFoundError:
            return Counter()
        endings = tuple(f"-{ratio}{SUFFIX}" for ratio in ratios) if ratios else SUFFIX
        return Counter(name.partition("-")[0] for name in names if name.endswith(endings))


def layout_of(document: Path, windows: int, recipe: str) -> KVLayout:
    return KVLayout(document / "memory" / f"{windows}-{recipe}")


def count_condensed(document: Path, windows: int) -> int:
    """The windows on the shelf that was filled last, in a document's folder."""
    tiers = list(document.glob(f"memory/{windows}-*/coarse"))
    if not tiers:
        return 0
    return len(
        KVLayout(max(tiers, key=lambda tier: tier.stat().st_mtime_ns).parent).coarse_counts()
    )


class Quota:
    """Keeps a library's memory under a size, by dropping the fine KV unused for longest."""

    def __init__(self, library: Path, limit: int) -> None:
        self._library, self._limit = library, limit
        self._used: int | None = None  # an estimate between scans: other processes write too

    def admit(self, size: int, tier: Tier) -> bool:
        """Make room for a file. A fine one may be turned away; a coarse one must fit."""
        if self._used is None or self._used + size > self._limit:
            self._used = self._evict(size)
        if self._used + size <= self._limit:
            self._used += size
            return True
        if tier == "fine":
            return False
        raise LibraryError(
            f"Condensed memory has filled its {self._limit / 1e9:g} GB. "
            "Raise --disk-gb, remove a document, or run `fovea doctor --clear-memory`."
        )

    def _evict(self, size: int) -> int:
        files = sorted(self._files(), key=lambda file: file[1].st_mtime_ns)
        used = sum(stat.st_size for _, stat in files)
        if used + size > self._limit:
            for path, stat in files:
                if path.parent.name == "fine" and used + size > self._limit * _SLACK:
                    path.unlink(missing_ok=True)
                    used -= stat.st_size
        return used

    def _files(self) -> Iterator[tuple[Path, os.stat_result]]:
        for folder, _, names in os.walk(self._library):
            for path in (Path(folder, name) for name in names if name.endswith(SUFFIX)):
                with suppress(FileNotFoundError):
                    yield path, path.stat()

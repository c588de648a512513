"""Where stored memory lies on disk. Counting, capping and moving it need no torch."""

import os
import re
import shutil
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fovea.errors import LibraryError
from fovea.paths import DOCUMENT_ID, entries, subfolders

Tier = Literal["coarse", "fine"]
SUFFIX = ".safetensors"
_KV_FILE = re.compile(rf"[0-9a-f]{{24}}-[\w-]+{re.escape(SUFFIX)}")
_UNFINISHED = re.compile(r"\w+\.partial|\.tmp\w+")  # safetensors makes the second kind
_LAYOUT = re.compile(r"\d+-\w+")
_TIER = re.compile("coarse|fine")
_INHERITED = "_inherited"  # ends the name of a layout that came from an earlier version
_MARGIN, _MARGIN_SHARE = 10**9, 0.05  # left free on the disk: bytes, or a share if that is less
_SLACK = 0.1  # Evicting this much more than is needed spares a scan on the very next write.
_SCANNED_PER_WRITE = 10  # files, on average, when there is nothing left to evict


@dataclass(frozen=True, slots=True)
class KVLayout:
    """One document's memory under one recipe: TIER/WINDOW-RATIO.safetensors."""

    folder: Path

    @property
    def windows(self) -> int:
        return int(self.folder.name.partition("-")[0])

    def path(self, tier: Tier, window: str, ratio: int) -> Path:
        return self.folder / tier / f"{window}-{ratio}{SUFFIX}"

    def make(self, *tiers: str) -> None:
        """Never the document's own folder: once that is removed, its memory must not return."""
        for folder in (self.folder.parent, self.folder, *(self.folder / tier for tier in tiers)):
            folder.mkdir(mode=0o700, exist_ok=True)

    def files(self, named: re.Pattern[str] = _KV_FILE) -> Iterator[tuple[str, os.DirEntry[str]]]:
        """Each KV file, with its tier. Links, and files that Fovea did not name, are left out."""
        for tier in subfolders(self.folder, _TIER):
            for entry in entries(tier, named):
                if entry.is_file(follow_symlinks=False):
                    yield tier.name, entry

    def unfinished(self) -> list[Path]:
        return [Path(entry) for _, entry in self.files(_UNFINISHED)]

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

    def keys(self) -> list[str]:
        """The key of each window, in order, if they were recorded."""
        with suppress(OSError, ValueError):
            return (self.folder / "keys").read_text("ascii").split("\n")
        return []

    def is_unrecorded(self) -> bool:
        return self.folder.exists() and not (self.folder / "keys").exists()

    def record(self, keys: Sequence[str]) -> None:
        """Note which files are which window's, so that an edit can tell without the model."""
        self.make("coarse")
        partial = self.folder / "coarse" / f"{uuid.uuid4().hex}.partial"
        try:
            partial.touch(mode=0o600)
            partial.write_text("\n".join(keys), "ascii")
            partial.replace(self.folder / "keys")
        finally:
            partial.unlink(missing_ok=True)

    def adopt(self, keys: Sequence[str]) -> None:
        """Take over what an earlier version of the document left under this recipe."""
        for other in layouts_in(self.folder.parents[1]):
            inherited = other.folder.name.endswith(_INHERITED)
            # One that is empty was left by a takeover that was cut off.
            if inherited and (self.share(other, set(keys)) or not any(other.files())):
                shutil.rmtree(other.folder)

    def share(self, other: "KVLayout", keys: Set[str]) -> bool:
        """Link to another layout's files of these windows, and tell whether it had any."""
        wanted = [(tier, e) for tier, e in other.files() if e.name.partition("-")[0] in keys]
        if wanted:
            self.make(*{tier for tier, _ in wanted})
        for tier, entry in wanted:
            with suppress(FileExistsError, FileNotFoundError):  # another process is at work
                os.link(entry, self.folder / tier / entry.name)
        return bool(wanted)


def layout_of(document: Path, windows: int, recipe: str) -> KVLayout:
    return KVLayout(document / "memory" / f"{windows}-{recipe}")


def layouts_in(document: Path) -> list[KVLayout]:
    """The layouts in a document's folder. None lies behind a link."""
    if document.is_symlink():
        return []
    return [KVLayout(folder) for folder in subfolders(document / "memory", _LAYOUT)]


def all_layouts(library: Path) -> Iterator[KVLayout]:
    for document in subfolders(library / "documents", DOCUMENT_ID):
        yield from layouts_in(document)


def count_condensed(document: Path, windows: int) -> int:
    """The windows in the layout that was filled last, in a document's folder."""
    tiers = list(document.glob(f"memory/{windows}-*/coarse"))
    layouts = [KVLayout(tier.parent) for tier in tiers]
    latest = max(layouts, key=lambda layout: layout.changed_at() or 0, default=None)
    return len(latest.coarse_counts()) if latest else 0


def inherit(old: Path, new: Path, origins: Sequence[int | None]) -> None:
    """Give an edited document's folder the memory of the windows that did not change.

    `origins` holds, for each new window, the old one that it equals. The memory of text that was
    deleted stays behind, to be erased with the old folder.
    """
    for layout in layouts_in(old):
        keys = dict(enumerate(layout.keys()))
        kept = ["" if origin is None else keys.get(origin, "") for origin in origins]
        recipe = layout.folder.name.partition("-")[2].removesuffix(_INHERITED)
        heir = layout_of(new, len(origins), recipe + _INHERITED)
        with suppress(OSError):  # What cannot be carried over is computed again.
            if heir.share(layout, set(kept)):
                heir.record(kept)


class Quota:
    """Keeps memory under its cap and off the last of the disk, by dropping the oldest fine KV."""

    def __init__(self, library: Path, limit: int) -> None:
        self._library, self._limit = library, limit
        self._used: int | None = None  # an estimate between scans: other processes write too
        self._pause = 0  # writes for which the fine cache stays closed

    def admit(self, size: int, tier: Tier) -> bool:
        """Make room for a file. A fine one may be turned away; a coarse one must fit."""
        paused, self._pause = self._pause > 0, max(0, self._pause - 1)
        if paused and tier == "fine":
            return False
        disk = shutil.disk_usage(self._library)
        margin = min(_MARGIN, disk.total * _MARGIN_SHARE)
        crowded = disk.free - size < margin
        if self._used is None or self._used + size > self._limit or (crowded and not paused):
            lacking = size + margin * (1 + _SLACK) - disk.free if crowded else 0
            self._used = self._evict(size, lacking)
        fits = self._used + size <= self._limit
        if tier == "fine" and (self._pause or not fits):
            return False
        if not fits:
            raise LibraryError(
                f"Condensed memory has filled its {self._limit / 1e9:g} GB. "
                "Raise --disk-gb, remove a document, or run `fovea doctor --clear-memory`."
            )
        self._used += size
        return True

    def give_way(self) -> bool:
        """Empty the fine cache because the disk is full, and tell whether it held anything."""
        self._used = None
        return drop_fine(self._library)

    def _evict(self, size: int, lacking: float) -> int:
        """Free `lacking` bytes, and room under the cap for `size`. Return the bytes still used."""
        fine: list[tuple[int, int, str]] = []
        used = count = 0
        for layout in all_layouts(self._library):
            for tier, entry in layout.files():
                with suppress(FileNotFoundError):
                    status = entry.stat()
                    used, count = used + status.st_size, count + 1
                    if tier == "fine":
                        fine.append((status.st_mtime_ns, status.st_size, entry.path))
        if used + size > self._limit:
            lacking = max(lacking, used + size - self._limit * (1 - _SLACK))
        for _, freed, path in sorted(fine):
            if lacking <= 0:
                break
            Path(path).unlink(missing_ok=True)
            used, lacking = used - freed, lacking - freed
        self._pause = 1 + count // _SCANNED_PER_WRITE if lacking > 0 else 0
        return used


def drop_fine(library: Path) -> bool:
    """Empty a library's fine cache, and tell whether it held anything."""
    dropped = False
    for layout in all_layouts(library):
        for entry in (entry for tier, entry in layout.files() if tier == "fine"):
            with suppress(OSError):
                Path(entry).unlink()
                dropped = True
    return dropped

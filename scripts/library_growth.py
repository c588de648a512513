"""Print how a library's bookkeeping grows with its documents, and what one edit costs.

Usage: python scripts/library_growth.py [DOCUMENTS ...]    (default: 200 2000)

No model runs. Each document has two windows, and each window the four files of real memory, filled
with zeros. Times are the CPU's.
"""

import argparse
import random
import string
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import torch

import fovea
from fovea.doctor import examine
from fovea.ingest.store.store import Store
from fovea.models.architectures.kv import KV
from fovea.models.memory import store as kv_store
from fovea.models.memory.codec import encode
from fovea.models.memory.layout import Quota, Tier, layout_of
from fovea.progress import ignore_progress
from fovea.web.background import Background

FILES: dict[int, Tier] = {1: "fine", 2: "fine", 64: "coarse", 128: "coarse"}
PARAGRAPHS_IN_300_PAGES, EDITS = 1_800, 5

rng = random.Random(0)
WORDS = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 8))) for _ in range(5000)]


def paragraph() -> str:
    sentences = (rng.choices(WORDS, k=rng.randint(8, 30)) for _ in range(rng.randint(2, 7)))
    return " ".join(" ".join(words).capitalize() + "." for words in sentences) + "\n\n"


def milliseconds(action: Callable[[], object]) -> float:
    started = time.process_time()
    action()
    return 1000 * (time.process_time() - started)


def add_with_memory(store: Store, path: Path) -> float:
    path.write_text("".join(paragraph() for _ in range(9))[:2200])
    cost = milliseconds(lambda: store.add(path))
    document, zeros = store.find(str(path)), torch.zeros(2, 2, 4, 8, dtype=torch.bfloat16)
    layout = layout_of(store.folder_of(document), document.windows, "recipe")
    layout.make("coarse", "fine")
    for window in range(document.windows):
        for ratio, tier in FILES.items():
            path = layout.path(tier, f"{window:024x}", ratio)
            kv_store.write(path, encode(KV(zeros, zeros.clone()), tier))
    return cost


def bookkeeping(library: fovea.Library) -> dict[str, float]:
    background, quota = Background(library), Quota(library.folder, 10**10)

    def choose_each() -> None:
        while document := background._next():
            background.finished[document] = None

    return {
        "Choosing each in turn to condense": milliseconds(choose_each),
        "The cap's first write": milliseconds(lambda: quota.admit(1, "coarse")),
        "Its next 1,000": milliseconds(lambda: [quota.admit(1, "fine") for _ in range(1000)]),
        "doctor": milliseconds(
            lambda: examine(library.folder, library.settings, False, ignore_progress)
        ),
    }


class Counting:
    """Stands in for the keeper of memory, to hear which windows an edit leaves without any."""

    def inherit(self, old: Path, new: Path, origins: Sequence[int | None]) -> None:
        print(f"A paragraph inserted: {origins.count(None)} of {len(origins)} windows are new")

    def drop_fine(self, library: Path) -> bool:
        return False


def edit(folder: Path) -> None:
    store, path = Store(folder / "edited", memory=Counting()), folder / "book.txt"
    paragraphs = [paragraph() for _ in range(PARAGRAPHS_IN_300_PAGES)]
    for _ in range(1 + EDITS):
        path.write_text("".join(paragraphs))
        store.add(path)
        paragraphs.insert(rng.randrange(len(paragraphs)), paragraph())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", metavar="DOCUMENTS", type=int, nargs="*", default=[200, 2000])
    with tempfile.TemporaryDirectory() as scratch:
        folder, costs = Path(scratch), list[float]()
        library, store = fovea.Library(folder / "library"), Store(folder / "library")
        library.folder.mkdir()
        bookkeeping(library)  # pays for imports
        for size in sorted(parser.parse_args().sizes):
            costs += [add_with_memory(store, folder / f"{n}.txt") for n in range(len(costs), size)]
            rows = {"Adding one more": sum(costs[-20:]) / 20} | bookkeeping(library)
            for label, cost in rows.items():
                print(f"{size:,} documents: {label}: {cost:,.0f} ms", flush=True)
        edit(folder)


if __name__ == "__main__":
    main()

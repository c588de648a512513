"""How much sooner a review finishes than asking one by one, and how its memory grows with rows."""

import random
import tempfile
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from fovea.library import Library
from fovea.research.bench.material import contract, shrink
from fovea.research.bench.processes import Worker


def measure(
    questions: int = 50,
    *,
    sample: int = 5,
    tokens: int = 10_000,
    rows: int = 10_000,
    clock: Callable[[], float] = time.perf_counter,
    **settings: Any,
) -> dict[str, float]:
    """`rag` is timed on `sample` of the questions, and scaled. Keywords are those of `Settings`.

    Memory is measured on a tiny model with random weights, so that the rows are all that can grow.
    """
    text, possible = contract(tokens)
    random.Random(0).shuffle(possible)
    asked = list(islice(cycle(possible), questions))
    with tempfile.TemporaryDirectory() as scratch, Library(scratch, **settings) as library:
        folder = Path(scratch)
        (folder / "contract.txt").write_text(text, encoding="utf-8")
        document = library.add(folder / "contract.txt", condense=False)
        # This pays for loading and for the first pass, and stores nothing.
        size = library.ask(asked[0], document, mode="rag").memory.document_tokens

        def timed(work: Callable[[], object]) -> float:
            started = clock()
            work()
            return clock() - started

        few = asked[:sample]
        rag = timed(lambda: [library.ask(each, document, mode="rag") for each in few])
        rag *= questions / len(few)
        condensing = timed(lambda: library.condense(document))
        batch = timed(lambda: library.review(asked, document, output=folder / "review.jsonl"))
        shrink(library.load(), folder / "tiny")
        library.close()
        small, large = _peaks(folder, (max(1, rows // 10), rows))
    return {
        f"{questions} questions one by one in rag mode, scaled from {len(few)} (s)": rag,
        f"{questions} questions as a review (s)": batch,
        f"Condensing their document of {size:,} tokens (s)": condensing,
        "Review against rag (times as fast)": rag / batch,
        "Review against rag, with condensing (times as fast)": rag / (batch + condensing),
        f"Review of {max(1, rows // 10):,} rows, peak memory (MB)": small,
        f"Review of {rows:,} rows, peak memory (MB)": large,
        "Peak memory with ten times the rows (ratio)": large / small,
    }


def _peaks(folder: Path, sizes: tuple[int, ...]) -> list[float]:
    """The most MB that a new process holds during a review of each size in turn."""
    peaks = []
    with Worker() as worker:
        for rows in sizes:
            worker.run(_review, folder, rows)
            peaks.append(worker.peak / 1e6)
    return peaks


def _review(folder: Path, rows: int) -> None:
    text, questions = contract(700)
    (folder / "short.txt").write_text(text, encoding="utf-8")
    asked = (f"{number}. {each}" for number, each in zip(range(rows), cycle(questions)))
    settings = {"device": "cpu", "dtype": "float32", "max_tokens": 2, "top_k": 1}
    with Library(folder / "rows", model=folder / "tiny", **settings) as library:
        library.review(asked, folder / "short.txt", output=folder / f"{rows}.xlsx")

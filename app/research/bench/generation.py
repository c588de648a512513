"""What batching gains, and what the sink cache loses."""

import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from fovea.answers import Answer, Timing
from fovea.library import Library
from fovea.research.bench.material import FREE_TEXT, ONE_LOOK, QUESTIONS, agreement
from fovea.research.bench.speed_report import decoding
from fovea.research.evaluation import long_text
from fovea.research.evaluation.workspace import Workspace, add_text
from fovea.settings import Settings


def measure_batch(settings: Settings) -> dict[str, float]:
    """On the shipped answers, which drafts speed up, and on free text, which they do not."""
    kinds: dict[str, dict[str, Any]] = {"answers": {}, "sampled text": FREE_TEXT}
    rows: dict[str, float] = {}
    count = len(QUESTIONS)
    with tempfile.TemporaryDirectory() as folder, Library(folder, **asdict(settings)) as library:
        library.condense(add_text(library, "agreement.txt", agreement(2000)))
        library.ask_many(QUESTIONS, max_tokens=2, **ONE_LOOK)  # Makes their windows resident.
        for kind, options in kinds.items():
            ask = partial(library.ask, **options)
            alone, alone_s = _clients(ask, 1)
            _, together_s = _clients(ask, count)
            together = [answer.timing for answer in library.ask_many(QUESTIONS, **options)]
            span = max(t.total_s for t in together) - min(t.first_token_s for t in together)
            rate = sum(timing.new_tokens - 1 for timing in together) / span
            rows |= {
                f"{kind.capitalize()}, one by one (answers/s)": count / alone_s,
                f"{kind.capitalize()}, {count} clients (times as many)": alone_s / together_s,
                f"Decoding {kind} one by one (tokens/s)": decoding(alone),
                f"Decoding {kind}, {count} together (times as fast)": rate / decoding(alone),
            }
    return rows


def _clients(ask: Callable[[str], Answer], count: int) -> tuple[list[Timing], float]:
    """The questions shared among threads: each answer's timing, and the seconds for them all."""
    started = time.perf_counter()
    with ThreadPoolExecutor(count) as clients:
        timings = [answer.timing for answer in clients.map(ask, QUESTIONS)]
    return timings, time.perf_counter() - started


def measure_sink(settings: Settings, book: Path, length: int = 32_768) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder, Workspace(Path(folder)) as workspace:
        report = long_text.evaluate(workspace, book, settings, ["reread", "sink"], [length])
    label = f"Perplexity at {length:,} tokens, sink cache against re-reading (ratio)"
    return {label: report["sink_over_reread"]}

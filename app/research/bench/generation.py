"""What batching gains, and what the sink cache loses."""

import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fovea.library import Library
from fovea.research.bench.material import QUESTIONS, agreement
from fovea.research.bench.speed_report import decoding
from fovea.research.evaluation import long_text
from fovea.research.evaluation.workspace import Workspace, add_text
from fovea.settings import Settings

_TOKENS = 24


def measure_batch(settings: Settings) -> dict[str, float]:
    """On the shipped answers, which drafts speed up, and on free text, which they do not."""
    kinds: dict[str, dict[str, Any]] = {
        "answers": {},
        "sampled text": {"temperature": 3.0, "seed": 0, "max_tokens": _TOKENS},
    }
    rows = {}
    with tempfile.TemporaryDirectory() as folder, Library(folder, **asdict(settings)) as library:
        library.condense(add_text(library, "agreement.txt", agreement(2000)))
        for kind, options in kinds.items():
            alone = decoding([library.ask(each, **options).timing for each in QUESTIONS])
            timings = [answer.timing for answer in library.ask_many(QUESTIONS, **options)]
            seconds = max(t.total_s for t in timings) - min(t.first_token_s for t in timings)
            together = sum(timing.new_tokens - 1 for timing in timings) / seconds
            rows[f"Decoding {kind} one by one (tokens/s)"] = alone
            rows[f"Decoding {kind}, {len(QUESTIONS)} together (times as fast)"] = together / alone
    return rows


def measure_sink(settings: Settings, book: Path, length: int = 32_768) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder, Workspace(Path(folder)) as workspace:
        report = long_text.evaluate(workspace, book, settings, ["reread", "sink"], [length])
    label = f"Perplexity at {length:,} tokens, sink cache against re-reading (ratio)"
    return {label: report["sink_over_reread"]}

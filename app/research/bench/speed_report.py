"""The race against the peers, as a table, as ratios and as a plot."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, ScalarFormatter

from fovea.answers import Timing
from fovea.research.bench.speed import (
    COLD,
    FREE,
    LLAMA_RAG,
    OUR_RAG,
    OURS,
    TORCH_CACHED,
    TORCH_FULL,
    TORCH_RAG,
    Results,
)
from fovea.research.evaluation.plots import save
from fovea.research.evaluation.tables import table

_PANELS = {"First token, s": "first_token_s", "Whole answer, s": "total_s"}


def timings_table(results: Results) -> str:
    """Medians, with the least and the most."""

    def spread(timings: Sequence[Timing], name: str) -> str:
        values = [getattr(timing, name) for timing in timings]
        extremes = f" ({min(values):.2f}–{max(values):.2f})" * (len(values) > 1)
        return f"{median(values):.2f}{extremes}"

    def rates(timings: Sequence[Timing]) -> str:
        each = [rate for timing in timings if not math.isnan(rate := decoding([timing]))]
        extremes = f" ({min(each):.0f}–{max(each):.0f})" if len(each) > 1 else ""
        return f"{decoding(timings):.1f}{extremes}"

    rows = [
        [
            f"{race.tokens:,}",
            system,
            *(spread(timings, n) for n in _PANELS.values()),
            rates(timings),
        ]
        for race in results.races
        for system, timings in race.timings.items()
    ]
    return table(["Tokens", "System", *_PANELS, "Decoding, tokens/s"], rows)


def ratios(results: Results) -> dict[str, float]:
    """Over all lengths together, except where a row names one."""
    return dict(_rows(results))


def decoding(timings: Sequence[Timing]) -> float:
    """Tokens a second, after the first of each answer."""
    tokens = sum(timing.new_tokens - 1 for timing in timings)
    return tokens / sum(t.total_s - t.first_token_s for t in timings) if tokens else math.nan


def plot(results: Results, path: Path) -> None:
    figure = Figure((11, 4), layout="constrained")
    figure.suptitle(results.model, parse_math=False)
    for axes, (title, name) in zip(figure.subplots(1, 2), _PANELS.items(), strict=True):
        for system in [system for system in results.races[0].timings if system != FREE]:
            races = [race for race in results.races if system in race.timings]
            medians = [median(getattr(t, name) for t in race.timings[system]) for race in races]
            width = 3 if system == OURS else 1.2
            axes.plot([race.tokens for race in races], medians, "o-", lw=width, label=system)
        axes.set(title=title, xlabel="Document, tokens", yscale="log")
        axes.yaxis.set_major_formatter(ScalarFormatter())
        axes.yaxis.set_minor_locator(NullLocator())
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    save(figure, path)


def _rows(results: Results) -> Iterator[tuple[str, float]]:
    races = results.races
    pooled = {s: [t for race in races for t in race.timings.get(s, ())] for s in races[0].timings}
    first = {system: median(t.first_token_s for t in each) for system, each in pooled.items()}
    whole = {system: median(t.total_s for t in each) for system, each in pooled.items()}
    rivals = [
        system for system in (OUR_RAG, TORCH_RAG, TORCH_CACHED, LLAMA_RAG) if system in pooled
    ]
    for rival in rivals:
        yield f"First token, against {rival} (times as soon)", first[rival] / first[OURS]
    yield f"First token, cold, against {OUR_RAG} (times as long)", first[COLD] / first[OUR_RAG]
    for race in [race for race in races if TORCH_FULL in race.timings][-1:]:
        full, ours = (median(t.first_token_s for t in race.timings[s]) for s in (TORCH_FULL, OURS))
        yield (
            f"First token, against reading all {race.tokens:,} tokens (times as soon)",
            full / ours,
        )
    for rival in rivals:
        yield f"Whole answer, against {rival} (times as soon)", whole[rival] / whole[OURS]
    for rival in rivals[1:]:
        for own in (OURS, FREE):
            ratio = decoding(pooled[own]) / decoding(pooled[rival])
            yield f"Decoding by {own}, against {rival} (times as fast)", ratio
    tokens = sum(race.tokens for race in races)
    rate = tokens / sum(race.condensing_s for race in races)
    yield "Condensing (tokens/s)", rate
    if results.prefilled:
        plain = results.prefilled / results.prefill_s
        yield (
            "Condensing, against transformers' prefill of its windows (times as fast)",
            rate / plain,
        )
    saved = min(whole[rival] for rival in rivals[1:] if rival != TORCH_CACHED) - whole[OURS]
    for race in races:
        repaid = race.condensing_s / saved if saved > 0 else math.inf
        yield f"Questions that repay condensing {race.tokens:,} tokens, against a peer", repaid
    for tier in races[0].disk_bytes:
        size = sum(race.disk_bytes[tier] for race in races)
        yield f"Disk per token, {tier} tier (KB)", size / tokens / 1e3
    for program, peak in results.peak_bytes.items():
        yield f"Peak memory, {program} (GiB)", peak / 2**30

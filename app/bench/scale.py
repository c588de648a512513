"""Cold starts, and what a document's length costs once its memory is stored."""

import tempfile
from collections.abc import Sequence
from dataclasses import asdict, fields
from pathlib import Path
from statistics import median

from fovea.bench.material import QUESTIONS, agreement, shrink
from fovea.bench.processes import Worker, run_fovea
from fovea.evaluation.workspace import add_text
from fovea.library import Library
from fovea.settings import Settings

_REPEATS = 5


def measure_start(settings: Settings, pdf: Path | None, tokens: int = 10**6) -> dict[str, float]:
    """Commands in new processes, each on an empty library."""
    chosen = [s.name for s in fields(settings) if getattr(settings, s.name) != s.default]
    flags = [f"--{name.replace('_', '-')}={getattr(settings, name)}" for name in chosen]
    rows = {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "long.txt").write_text(agreement(tokens), encoding="utf-8")
        files = {f"about {tokens:,} tokens": folder / "long.txt"} | ({pdf.name: pdf} if pdf else {})
        for name, path in files.items():
            indexed = ["--library", folder / f"indexed-{path.name}"]
            rows[f"Searchable: {name} (s)"] = run_fovea("add", path, "--no-condense", *indexed)[0]
            asked = ["--library", folder / f"asked-{path.name}", *flags]
            seconds, peak = run_fovea("ask", QUESTIONS[0], path, *asked)
            rows[f"Indexed and answered: {name} (s)"] = seconds
            rows[f"Indexed and answered: {name}, peak memory (GiB)"] = peak / 2**30
        for command in (["--help"], ["list", *indexed], ["search", "term", *indexed]):
            times = [run_fovea(*command)[0] for _ in range(_REPEATS)]
            rows[f"fovea {command[0]} (s)"] = median(times)
    return rows


def measure_length(
    settings: Settings, lengths: Sequence[int] = (10**4, 10**5, 10**6)
) -> dict[str, float]:
    """On a tiny model with the real tokenizer, so that only what grows with length shows."""
    from fovea.evaluation.provenance import model_name

    rows = {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shrink(model_name(settings), folder / "tiny")
        tiny = asdict(settings) | {"model": folder / "tiny", "max_tokens": 1, "reader": "none"}
        for length in lengths:
            with Library(folder / str(length), **tiny) as library:
                library.condense(add_text(library, "long.txt", agreement(length)))
            with Worker() as worker:
                tokens, slots, seconds = worker.run(_ask_all, folder / str(length), tiny)
                name = f"Tiny model, {tokens:,} tokens stored"
                rows[f"{name}: first token (ms)"] = 1000 * seconds
                rows[f"{name}: peak memory (MB)"] = worker.peak / 1e6
                rows[f"{name}: KV in use, against full (times as small)"] = tokens / slots
    return rows


def _ask_all(folder: Path, settings: dict[str, object]) -> tuple[int, int, float]:
    with Library(folder, **settings) as library:
        answers = [library.ask(question) for question in QUESTIONS]
    memory = answers[-1].memory
    return memory.document_tokens, memory.slots, median(a.timing.first_token_s for a in answers)

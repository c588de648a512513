"""Cold starts."""

import tempfile
from dataclasses import fields
from pathlib import Path
from statistics import median

from fovea.research.bench.material import QUESTIONS, agreement
from fovea.research.bench.processes import run_fovea
from fovea.settings import Settings

_REPEATS = 5


def measure(settings: Settings, pdf: Path | None, tokens: int = 10**6) -> dict[str, float]:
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

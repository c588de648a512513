"""fovea bench."""

import tempfile
from contextlib import nullcontext
from dataclasses import asdict
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

import fovea
from fovea.cli.console import say, warn
from fovea.cli.options import numbers, with_library
from fovea.errors import UsageError
from fovea.settings import ModelOptions, Settings

Topic = StrEnum("Topic", "speed condensers start length batch sink indexing review web")


def _file(about: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(exists=True, dir_okay=False, help=about)
    return option


@with_library(ModelOptions)
def bench(
    library: "fovea.Library",
    topics: Annotated[
        list[Topic] | None,
        typer.Argument(metavar="[TOPIC]...", help=f"Of {', '.join(Topic)}. Default: speed."),
    ] = None,
    lengths: Annotated[str, typer.Option(help="For speed: tokens per document.")] = "2k,4k,7400",
    rounds: Annotated[int, typer.Option(min=1, help="For speed: questions per length.")] = 3,
    gguf: Annotated[Path | None, _file("For speed: the same model, to run llama.cpp too.")] = None,
    plot: Annotated[Path | None, typer.Option(help="For speed: where to draw a PNG.")] = None,
    pdf: Annotated[Path | None, _file("For start and indexing: a file of your own.")] = None,
    book: Annotated[Path | None, _file("For sink: a text of over 32,768 tokens.")] = None,
    shape: Annotated[
        str | None,
        typer.Option(help="Use random weights: small, medium, large, 4b or a config.json."),
    ] = None,
) -> None:
    """Measure speed and memory on this machine. Close other programs first."""
    sizes = numbers("--lengths", lengths, 1000, 10**6)
    if gguf and not find_spec("llama_cpp"):
        raise UsageError("--gguf needs llama.cpp. Run `pip install llama-cpp-python`.")
    if Topic.sink in (topics or ()) and not book:
        raise UsageError("The sink benchmark needs a long text. Give one with --book.")
    if shape and gguf:
        raise UsageError("--gguf holds a real model, and --shape a random one. Give only one.")
    from fovea.research.bench.material import usual_settings
    from fovea.research.bench.shapes import random_model

    model = random_model(shape, library.settings) if shape else nullcontext(usual_settings(library))
    with model as settings:
        for topic in topics or [Topic.speed]:
            warn(f"Measuring {topic}. This can take several minutes.")
            if topic == Topic.speed:
                _show(topic, _speed(settings, sizes, rounds, gguf, plot))
            else:
                _show(topic, _measure(topic, settings, pdf, book))


def _show(topic: str, rows: dict[str, float]) -> None:
    from fovea.research.evaluation.tables import table

    cells = [[name, f"{x:,.{0 if x >= 100 else 1 if x >= 10 else 2}f}"] for name, x in rows.items()]
    say(table([topic.capitalize(), "Result"], cells), end="\n\n")


def _speed(
    settings: Settings, lengths: list[int], rounds: int, gguf: Path | None, plot: Path | None
) -> dict[str, float]:
    from fovea.research.bench import speed, speed_report

    results = speed.measure(settings, sorted(set(lengths)), rounds, gguf)
    say(f"{results.model}, {results.precision}\n\n{speed_report.timings_table(results)}\n")
    plot = plot or Path(tempfile.mkdtemp(prefix="fovea-"), "speed.png")
    speed_report.plot(results, plot)
    warn(f"The plot is in {plot}.")
    return speed_report.ratios(results)


def _measure(
    topic: str, settings: Settings, pdf: Path | None, book: Path | None
) -> dict[str, float]:
    from fovea.research.bench import condensers, generation, indexing, length, review, start, web

    measures = {
        "condensers": lambda: condensers.measure(settings),
        "start": lambda: start.measure(settings, pdf),
        "length": lambda: length.measure(settings),
        "batch": lambda: generation.measure_batch(settings),
        "sink": lambda: generation.measure_sink(settings, book or Path()),
        "indexing": lambda: indexing.measure(pdf),
        "review": lambda: review.measure(**asdict(settings)),
        "web": lambda: web.measure(settings.model, settings.device),
    }
    return measures[topic]()

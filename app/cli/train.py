"""fovea train."""

from pathlib import Path
from typing import Annotated

import typer

import fovea
from fovea.cli.console import progress_line, warn
from fovea.cli.options import with_library
from fovea.errors import UsageError


@with_library("Model", "Memory", "Retrieval")
def train(
    library: "fovea.Library",
    data: Annotated[
        list[Path], typer.Argument(metavar="DATA...", help="Question sets, as `eval` reads them.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="A new .safetensors file.")],
    steps: Annotated[int, typer.Option(min=1, help="Optimiser steps.")] = 500,
    batch_size: Annotated[int, typer.Option(min=1, help="Questions in a step.")] = 8,
    learning_rate: Annotated[float, typer.Option(min=0, help="The peak rate.")] = 0.003,
    rank: Annotated[int, typer.Option(min=1, help="Of the low-rank updates.")] = 16,
    documents: Annotated[
        int | None, typer.Option(min=1, help="Train on only this many documents of each set.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Fixes the lessons and their order.")] = 0,
) -> None:
    """Train a reader adapter for a model, afresh or from --reader FILE. Run it again to resume."""
    if output.exists() and not output.with_suffix(".training").is_dir():
        raise UsageError(f"{output} exists already. Choose another output.")
    from fovea.evaluation.datasets import read_questions

    sets = [read_questions(path) for path in data]
    from fovea.training.reader import Recipe, train_reader

    recipe = Recipe(steps, batch_size, learning_rate, rank, documents, seed)
    with progress_line() as progress:
        train_reader(library, sets, output, recipe, progress)
    warn(f"Saved. To use it: --reader {output}")

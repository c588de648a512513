"""fovea train."""

import os
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Literal

import typer

import fovea
from fovea.cli.console import progress_line, warn
from fovea.cli.options import with_fields, with_library
from fovea.errors import UsageError
from fovea.research.evaluation.datasets import is_question_set, read_questions
from fovea.research.training.recipe import BeaconRecipe, Recipe
from fovea.settings import (
    MemoryOptions,
    ModelOptions,
    RetrievalOptions,
    Settings,
)


@with_library(ModelOptions, MemoryOptions, RetrievalOptions, personal=False)
@with_fields(recipe=Recipe, method=BeaconRecipe)
def train(
    library: "fovea.Library",
    data: Annotated[
        list[Path],
        typer.Argument(metavar="DATA...", help="Question sets, documents, folders or JSON Lines."),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="A new .safetensors file.")],
    learn: Annotated[
        Literal["reader", "beacons"] | None,
        typer.Option(help="Default: a reader from question sets, and beacons from other data."),
    ] = None,
    validation: Annotated[
        list[Path] | None, typer.Option(metavar="DATA", help="What to evaluate beacons on.")
    ] = None,
    *,
    recipe: Recipe,
    method: BeaconRecipe,
) -> None:
    """Train a reader adapter or beacons for a model. Run it again to resume.

    Training starts afresh, or from --reader FILE or --beacons FILE. The flags from --projections
    to --eval-examples are for beacons.
    """
    _check_output(output)
    learn = learn or ("reader" if any(map(is_question_set, data)) else "beacons")
    if learn == "reader":
        if validation or method != BeaconRecipe() or not recipe.rank:
            raise UsageError("Some of these flags are for beacons only. Add --learn beacons.")
        saved = _reader(library, data, output, recipe)
    else:
        _refuse_unused(library.settings)
        saved = _beacons(library, data, validation or [], output, recipe, method)
    if saved:
        warn(f"Saved. To use it: --{learn} {output}")


def _check_output(output: Path) -> None:
    # Unlike pathlib's, these never raise.
    exists, is_folder = os.path.lexists, os.path.isdir
    if output.suffix != ".safetensors" or is_folder(output) or not is_folder(output.parent):
        raise UsageError(f"{output} cannot be written. Name a .safetensors file in a folder.")
    if exists(output) and not exists(output.with_suffix(".training") / "checkpoint.pt"):
        raise UsageError(f"{output} exists already. Choose another output.")


def _refuse_unused(settings: Settings) -> None:
    """--window and --stride, above all, are easily taken for their namesakes."""
    for each in fields(settings):
        unused = each not in fields(ModelOptions) and each.name not in ("top_k", "condenser")
        if (unused or each.name == "reader") and getattr(settings, each.name) != each.default:
            raise UsageError(
                f"--{each.name.replace('_', '-')} has no part in training beacons. Leave it out; "
                "--window-tokens, --strides and --ratios shape their examples."
            )


def _reader(library: "fovea.Library", data: list[Path], output: Path, recipe: Recipe) -> bool:
    sets = [read_questions(path) for path in data]
    from fovea.research.training.reader import train_reader

    with progress_line() as progress:
        return train_reader(library, sets, output, recipe, progress)


def _beacons(
    library: "fovea.Library",
    data: list[Path],
    validation: list[Path],
    output: Path,
    recipe: Recipe,
    method: BeaconRecipe,
) -> bool:
    from fovea.research.training.corpus import read_corpus

    corpus = read_corpus(data, validation, recipe.documents, library.folder, warn)
    from fovea.research.training.beacons import train_beacons

    with progress_line() as progress:
        return train_beacons(library.settings, corpus, output, recipe, method, progress)

"""fovea eval."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import fovea
from fovea.cli.console import progress_line, say, say_json
from fovea.cli.options import ALL, JsonFlag, with_library
from fovea.errors import UsageError
from fovea.evaluation.datasets import read_questions
from fovea.evaluation.sample import Sample
from fovea.evaluation.systems import NAMES, System, parse_systems

_BASELINES = ("rag", "retrieved-only")


def _count(about: str, least: int = 1) -> Any:
    return typer.Option(min=least, metavar="N", help=about)


@with_library(*ALL)
def eval_(
    library: "fovea.Library",
    sets: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[SET]...", help="Folders of questions, or SQuAD's JSON files."),
    ] = None,
    systems: Annotated[
        list[str] | None,
        typer.Option(
            "--systems",
            "--system",
            help=f"Of {','.join(NAMES)} (the default), or variants such as fovea+top-k=5.",
        ),
    ] = None,
    against: Annotated[
        list[str] | None, typer.Option(help="Systems to compare with. Default: rag,retrieved-only.")
    ] = None,
    split: Annotated[
        Literal["train", "validation", "test", "all"], typer.Option(help="Which documents.")
    ] = "test",
    documents: Annotated[int | None, _count("Use only this many of the split's documents.")] = None,
    limit: Annotated[int | None, _count("Answerable questions. Default: all.")] = None,
    foreign: Annotated[int, _count("Questions about another document.", 0)] = 0,
    unanswerable: Annotated[int, _count("Questions that the set marks as unanswerable.", 0)] = 0,
    full_limit: Annotated[int, _count("Most questions of each kind for full.")] = 20,
    sample_seed: Annotated[int, typer.Option(help="Chooses the sample.")] = 0,
    batch_size: Annotated[int, _count("Questions decoded together.")] = 4,
    condense: Annotated[bool, typer.Option(help="Finish condensing before asking.")] = True,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="DIR",
            help="Keeps results, plots and memory. Default: evaluation/ in the library.",
        ),
    ] = None,
    redo: Annotated[bool, typer.Option("--redo", help="Ignore the results that are kept.")] = False,
    json: JsonFlag = False,
) -> None:
    """Measure answers on question sets, passkey retrieval, or perplexity on a long text."""
    if not sets:
        raise UsageError("Give question sets.")
    base = library.settings
    chosen = parse_systems(systems or NAMES, base)
    baselines = _baselines(parse_systems(against or (), base), chosen)
    sample = Sample(split, documents, limit, foreign, unanswerable, sample_seed)
    question_sets = [read_questions(path) for path in sets]
    for each in question_sets:
        sample.draw(each)  # So that a fault in the last set does not wait for the first to finish.

    from fovea.evaluation import questions, tables
    from fovea.evaluation.predictions import Predictor
    from fovea.evaluation.workspace import Workspace

    folder = (output or library.folder / "evaluation").expanduser()
    reports = []
    with progress_line() as progress, Workspace(folder, progress, redo=redo) as workspace:
        predictor = Predictor(workspace, workspace.journal("predictions"), batch_size, condense)
        for each in question_sets:
            reports.append(
                questions.evaluate(predictor, each, sample, base, chosen, baselines, full_limit)
            )
            if not json:
                say(tables.question_tables(reports[-1]) + "\n")
    if json:
        say_json({"sets": reports})


def _baselines(asked: Sequence[System], systems: Sequence[System]) -> list[str]:
    names = [system.name for system in systems]
    for system in asked:
        if system.name not in names:
            raise UsageError(f"{system.name} is not being evaluated. Add it to --systems.")
    return [system.name for system in asked] or [name for name in _BASELINES if name in names]

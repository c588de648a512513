"""fovea eval."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import fovea
from fovea.cli.console import progress_line, say, say_json, warn
from fovea.cli.options import ALL, JsonFlag, numbers, with_library
from fovea.errors import UsageError
from fovea.paths import expanded
from fovea.research.evaluation.datasets import QuestionSet, read_questions
from fovea.research.evaluation.journal import Record
from fovea.research.evaluation.sample import Sample
from fovea.research.evaluation.systems import NAMES, USUAL, System, parse_systems
from fovea.settings import Settings

if TYPE_CHECKING:
    from fovea.research.evaluation.workspace import Workspace

_BASELINES = ("rag", "text", "retrieved-only")
_LONGEST = 100_000_000


def _count(about: str, least: int = 1) -> Any:
    return typer.Option(min=least, metavar="N", help=about)


@with_library(*ALL, personal=False, mode="fovea")  # Each system has its own mode.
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
            help=f"Of {','.join(NAMES)}, or variants such as fovea+top-k=5. Default: all but text.",
        ),
    ] = None,
    against: Annotated[
        list[str] | None,
        typer.Option(help=f"Systems to compare with. Default: {','.join(_BASELINES)}."),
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
    gap: Annotated[
        bool, typer.Option("--gap", help="Compare condensers by loss, on --limit of the passages.")
    ] = False,
    passkey: Annotated[
        bool, typer.Option("--passkey", help="Find a hidden number, by length and depth.")
    ] = False,
    depths: Annotated[
        str | None, typer.Option(help="Of the passkey, in percent. Default: 0,25,50,75,100.")
    ] = None,
    decoys: Annotated[
        bool, typer.Option("--decoys", help="Put the question's words in the passkey's filler.")
    ] = False,
    lengths: Annotated[
        str | None, typer.Option(help="Of the passkey's or long text's tests, such as 4k,64k,1m.")
    ] = None,
    book: Annotated[
        Path | None,
        typer.Option("--long-text", metavar="BOOK", help="Plot perplexity against length."),
    ] = None,
    methods: Annotated[
        list[str] | None,
        typer.Option(help="Of full,sliding,sink,reread and the condensers. Default: all."),
    ] = None,
    cache_size: Annotated[
        int | None, _count("Recent tokens kept of a long text. Default: 1024.")
    ] = None,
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
    """Measure answers or condensers on question sets, passkey retrieval, or perplexity."""
    if bool(sets) + passkey + bool(book) != 1:
        raise UsageError("Give one of these: question sets, --passkey or --long-text BOOK.")
    if gap and not sets:
        raise UsageError("--gap reads the documents of question sets. Give at least one.")
    base, sizes = library.defaults, numbers("--lengths", lengths, 1, _LONGEST)
    places = numbers("--depths", depths, 0, 100)
    chosen = parse_systems(systems or (["fovea"] if passkey else USUAL), base)
    baselines = _baselines(parse_systems(against or (), base), chosen)
    sample = Sample(split, documents, limit, foreign, unanswerable, sample_seed)
    question_sets = [read_questions(path) for path in sets or ()]
    for each in () if gap else question_sets:
        sample.draw(each)  # So that a fault in the last set does not wait for the first to finish.

    from fovea.research.evaluation import questions, tables
    from fovea.research.evaluation.predictions import Predictor
    from fovea.research.evaluation.workspace import Workspace

    folder = expanded(output or library.folder / "evaluation")
    with progress_line() as progress, Workspace(folder, progress, redo=redo) as workspace:
        if passkey:
            report, text = _passkey(workspace, chosen, sizes, places, sample_seed, decoys)
        elif book:
            report, text = _long_text(workspace, book, base, methods or (), sizes, cache_size)
        elif gap:
            report, text = _gap(workspace, question_sets, sample, base)
        else:
            predictor = Predictor(workspace, workspace.journal("predictions"), batch_size, condense)
            reports = [
                questions.evaluate(predictor, each, sample, base, chosen, baselines, full_limit)
                for each in question_sets
            ]
            report, text = {"sets": reports}, "\n\n".join(map(tables.question_tables, reports))
    if json:
        say_json(report)
    else:
        say(text)
    if "plot" in report:
        warn(f"The plot is in {report['plot']}.")


def _passkey(
    workspace: "Workspace",
    systems: Sequence[System],
    lengths: Sequence[int],
    depths: Sequence[int],
    seed: int,
    decoys: bool,
) -> tuple[Record, str]:
    from fovea.research.evaluation import passkey, plots, tables

    grid = lengths or passkey.LENGTHS, depths or passkey.DEPTHS
    reports = [passkey.evaluate(workspace, system, *grid, seed, decoys) for system in systems]
    plots.plot_passkey(reports, plot := workspace.folder / "passkey.png")
    return {"passkey": reports, "plot": str(plot)}, "\n\n".join(map(tables.passkey_table, reports))


def _gap(
    workspace: "Workspace", sets: Sequence[QuestionSet], sample: Sample, settings: Settings
) -> tuple[Record, str]:
    from fovea.research.evaluation import gap, plots, tables

    report = gap.evaluate(workspace, sets, sample, settings)
    plots.plot_gap(report, plot := workspace.folder / "gap.png")
    return {"gap": report, "plot": str(plot)}, tables.gap_tables(report)


def _long_text(
    workspace: "Workspace",
    book: Path,
    settings: Settings,
    methods: Sequence[str],
    lengths: Sequence[int],
    cache: int | None,
) -> tuple[Record, str]:
    from fovea.research.evaluation import long_text, plots, tables

    chosen = long_text.parse_methods(methods)
    report = long_text.evaluate(workspace, book, settings, chosen, lengths, cache)
    plots.plot_long_text(report, plot := workspace.folder / "long-text.png")
    return {"long_text": report, "plot": str(plot)}, tables.long_text_tables(report)


def _baselines(asked: Sequence[System], systems: Sequence[System]) -> list[str]:
    names = [system.name for system in systems]
    for system in asked:
        if system.name not in names:
            raise UsageError(f"{system.name} is not being evaluated. Add it to --systems.")
    return [system.name for system in asked] or [name for name in _BASELINES if name in names]

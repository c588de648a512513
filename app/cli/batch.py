"""fovea batch."""

from pathlib import Path
from typing import Annotated

import typer

import fovea
from fovea.cli.console import say, warn
from fovea.cli.options import ALL, DocumentsArgument, PasswordOption, SchedulerOption, with_library
from fovea.cli.reviews import QUESTIONS_HELP, BatchSizeOption, source_of, watching
from fovea.errors import UsageError
from fovea.review import BATCH_SIZE


@with_library(*ALL)
def batch(
    library: "fovea.Library",
    questions: Annotated[str, typer.Argument(metavar="QUESTIONS", help=QUESTIONS_HELP)],
    documents: DocumentsArgument = None,
    *,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="OUT", help=".xlsx, .html, .csv or .jsonl."),
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="The review's name in the library. Default: that of OUT.")
    ] = None,
    each: Annotated[bool, typer.Option("--each", help="Ask every document by itself.")] = False,
    batch_size: BatchSizeOption = BATCH_SIZE,
    condense: Annotated[bool, typer.Option(help="Condense first, where that is quick.")] = True,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace OUT even if it is someone else's work.")
    ] = False,
    password: PasswordOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Answer a list of questions into a table, and save it as a review. Run it again to resume."""
    if output is None and name is None:
        raise UsageError("Say where the table goes: -o review.xlsx, --name NAME, or both.")
    with watching(
        "The same command", "--no-condense reads only what the questions need."
    ) as progress:
        review = library.review(
            source_of(questions),
            documents,
            name=name,
            output=output,
            each=each,
            batch_size=batch_size,
            condense=condense,
            overwrite=overwrite,
            password=password,
            scheduler=scheduler,
            progress=progress,
            warn=warn,
        )
    say(f"{output or review.name}: {review.summary}")
    warn(f"Saved in the library as {review.name!r}. Check it on the Review tab of `fovea serve`.")
    raise typer.Exit(not review.ok)

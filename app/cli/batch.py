"""fovea batch."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import fovea
from fovea.cli.console import progress_line, say, warn
from fovea.cli.options import ALL, DocumentsArgument, PasswordOption, SchedulerOption, with_library
from fovea.review import ANSWERING, BATCH_SIZE

_QUESTIONS = "One to a line, or CSV, TSV, XLSX or JSON Lines with a 'question' field. - is stdin."


@with_library(*ALL)
def batch(
    library: "fovea.Library",
    questions: Annotated[str, typer.Argument(metavar="QUESTIONS", help=_QUESTIONS)],
    documents: DocumentsArgument = None,
    *,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="OUT", help=".xlsx, .html, .csv or .jsonl.")
    ],
    each: Annotated[bool, typer.Option("--each", help="Ask every document by itself.")] = False,
    batch_size: Annotated[
        int, typer.Option(min=1, help="Questions to decode at once.")
    ] = BATCH_SIZE,
    condense: Annotated[bool, typer.Option(help="Finish condensing before answering.")] = True,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace OUT even if it is someone else's work.")
    ] = False,
    password: PasswordOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Answer a list of questions into a table. Run it again to resume."""
    try:
        # Two lines, so that condensing the next document does not reset the estimate for the rows.
        with progress_line() as rows, progress_line() as other:
            review = library.review(
                sys.stdin.buffer if questions == "-" else questions,
                documents,
                output=output,
                each=each,
                batch_size=batch_size,
                condense=condense,
                overwrite=overwrite,
                password=password,
                scheduler=scheduler,
                progress=lambda step: (rows if step.task == ANSWERING else other)(step),
                warn=warn,
            )
    except KeyboardInterrupt:
        warn("Stopped. The same command finishes the rest.")
        raise
    say(f"{output}: {review.summary}")
    raise typer.Exit(not review.ok)

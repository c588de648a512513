"""`fovea doctor`."""

from dataclasses import asdict
from typing import Annotated

import typer

import fovea
from fovea import config
from fovea.cli.console import progress_line, say, say_json
from fovea.cli.options import JsonFlag, PasswordOption, with_library
from fovea.settings import ModelOptions


@with_library(ModelOptions)
def doctor(
    library: "fovea.Library",
    clear_memory: Annotated[
        bool,
        typer.Option("--clear-memory", help="Delete all KV memory. It is rebuilt when needed."),
    ] = False,
    reread: Annotated[
        bool, typer.Option("--reread", help="Read again the documents that an older Fovea read.")
    ] = False,
    password: PasswordOption = None,
    json: JsonFlag = False,
) -> None:
    """Check and repair the library, and show the device, models, defaults and disk use."""
    from fovea.doctor import examine

    with progress_line() as progress:
        report = examine(
            library.folder,
            library.settings,
            clear_memory,
            progress,
            reread=reread,
            password=password,
            configuration=list(config.lines()),
        )
    if json:
        say_json(asdict(report))
    else:
        say("\n".join(report.lines()))
    if not all(finding.repaired for finding in report.findings):
        raise typer.Exit(1)

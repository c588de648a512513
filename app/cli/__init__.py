"""The command line. Each module translates one group of commands to the public API."""

import errno
import os
import sys
from contextlib import suppress
from typing import Annotated

import typer

from fovea.cli import (
    ask,
    batch,
    bench,
    chat,
    console,
    contents,
    doctor,
    documents,
    evaluate,
    mcp,
    resident,
    reviews,
    serve,
    train,
    use,
)
from fovea.cli.help import GroupedCommand
from fovea.errors import FoveaError, UsageError

app = typer.Typer(
    help="Ask long documents on your own machine and get a quote and page to check.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    ask.ask,
    ask.summarize,
    batch.batch,
    chat.chat,
    documents.add,
    contents.search,
    contents.text,
    contents.outline,
    documents.list_,
    documents.remove,
    use.use,
    serve.serve,
    mcp.mcp,
    resident.resident,
    doctor.doctor,
    evaluate.eval_,
    train.train,
    bench.bench,
):
    app.command(command.__name__.rstrip("_"), cls=GroupedCommand)(command)
app.add_typer(reviews.app, name="reviews")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        console.say(f"fovea {version('fovea')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    console.set_up()
    try:
        app(prog_name="fovea")
    except FoveaError as error:
        console.warn(f"Error: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        with suppress(OSError):
            sys.stdout.close()  # or Python would try to write the rest, and fail, as it exits
        console.warn(
            f"Error: {error.filename or 'The output'} could not be written: {error.strerror}. "
            "Free some space, or send it somewhere else."
        )
        sys.exit(1)

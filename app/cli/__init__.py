"""The command line. Each module translates one group of commands to the public API."""

import os
import sys

import typer

from fovea.cli import ask, batch, bench, chat, doctor, documents, evaluate, reviews, serve, train
from fovea.cli.console import warn
from fovea.errors import FoveaError, UsageError

app = typer.Typer(
    help="Ask long documents on your own machine and get a quote and page to check.",
    no_args_is_help=True,
    add_completion=False,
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
    documents.search,
    documents.text,
    documents.list_,
    documents.remove,
    serve.serve,
    doctor.doctor,
    evaluate.eval_,
    train.train,
    bench.bench,
):
    app.command(command.__name__.rstrip("_"))(command)
app.add_typer(reviews.app, name="reviews")


def main() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        app(prog_name="fovea")
    except FoveaError as error:
        warn(f"Error: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)

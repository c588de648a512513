"""Commands that manage the library."""

import getpass
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import fovea
from fovea.cli.console import progress_line, say, say_json, warn
from fovea.cli.options import (
    JsonFlag,
    PasswordOption,
    SchedulerOption,
    names,
    with_library,
)
from fovea.errors import DocumentError, PasswordError
from fovea.ingest.records import Document, Outcome
from fovea.progress import OnProgress, Progress
from fovea.settings import MemoryOptions, ModelOptions

_NAMED_FOR_A_REASON = 3
_OPTIONAL = (
    "Questions work without it, and start sooner with it. Ctrl-C stops it and keeps what is done; "
    "--no-condense skips it."
)


@with_library(ModelOptions, MemoryOptions, also=["rerank"], shares_model=True)
def add(
    library: "fovea.Library",
    paths: Annotated[list[Path], typer.Argument(metavar="PATH", readable=False)],
    condense: Annotated[bool, typer.Option(help="Build the model's memory too.")] = True,
    prune: Annotated[bool, typer.Option(help="Remove what has gone from these folders.")] = False,
    password: PasswordOption = None,
    scheduler: SchedulerOption = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Name every file that is passed over.")
    ] = False,
) -> None:
    """Add files and folders, or bring them up to date."""
    outcomes, skipped = [], defaultdict[str, list[Path]](list)
    sync = partial(
        library.sync,
        load=condense and scheduler is None,
        on_skip=lambda path, reason: skipped[reason].append(path),
    )
    for outcome in _unlocking(sync, paths, prune, password):
        _report(outcome)
        outcomes.append(outcome)
    for reason, passed in skipped.items():
        _report_skipped(reason, passed, len(passed) if verbose else _NAMED_FOR_A_REASON)
    if not outcomes and not prune:
        raise DocumentError(
            f"There is no PDF or other document in {' or '.join(map(str, paths))}. "
            "To add a file with another extension, name it."
        )
    # A later file of this run may have replaced an earlier one's document.
    seen = {outcome.document.id for outcome in outcomes if outcome.document}
    stored = [document for document in library.documents() if document.id in seen]
    if condense and stored:
        with progress_line(_OPTIONAL) as progress:
            if scheduler is None and len(stored) > 1:
                progress = _as_one_task(library, stored, progress)
            library.condense(stored, scheduler=scheduler, progress=progress)
    if failed := sum(outcome.status == "failed" for outcome in outcomes):
        if len(outcomes) > 1:
            warn(f"{failed:,} of {len(outcomes):,} files could not be added.")
        raise typer.Exit(1)


@with_library()
def list_(library: "fovea.Library", json: JsonFlag = False) -> None:
    """List the documents."""
    rows = [asdict(d) | {"condensed": library.condensed(d)} for d in library.documents()]
    if json:
        say_json(rows)
    elif rows:
        # The name goes last, since its width on screen is hard to know.
        line = "{id:<16}  {pages:>6}  {windows:>7}  {condensed:>9}  {name}"
        say(line.format_map({key: key for key in rows[0]}))
        for row in rows:
            say(line.format_map(row))
    else:
        warn("The library is empty. Add a file with `fovea add`.")


@with_library()
def remove(
    library: "fovea.Library",
    documents: Annotated[list[str], typer.Argument(metavar="DOC", autocompletion=names)],
) -> None:
    """Erase documents, with their memory and their quotes in saved conversations."""
    from fovea.serving.resident.client import dismiss

    answers = library.remove(*documents)
    dismiss(library.folder)  # A resident process has their text in its memory.
    for document in dict.fromkeys(documents):
        say(f"removed: {document}")
    if answers:
        warn(f"Saved answers erased too: {answers:,}.")


def _as_one_task(
    library: "fovea.Library", documents: Sequence[Document], progress: OnProgress
) -> OnProgress:
    """Joins the condensing of each document, so that the time that is stated is for them all."""
    waiting = {f"Condensing {d.name}": d.windows - library.condensed(d) for d in documents}
    done, later, last = 0, sum(waiting.values()), Progress("", 0, 0)

    def count(step: Progress) -> None:
        nonlocal done, later, last
        if step.task.startswith("Condensing"):
            done += step.done - last.done if last.done < last.total else 0
            later, last = later - waiting.pop(step.task, 0), step
            step = Progress("Condensing the documents", done, done + step.total - step.done + later)
        progress(step)

    return count


def _unlocking(
    sync: Callable[..., Iterator[Outcome]], paths: Sequence[Path], prune: bool, password: str | None
) -> Iterator[Outcome]:
    """What became of each file. On a terminal, locked ones come last and ask for a password."""
    locked = []
    with progress_line() as progress:
        for outcome in sync(paths, prune=prune, password=password, progress=progress):
            if isinstance(outcome.error, PasswordError) and sys.stdin and sys.stdin.isatty():
                locked.append(outcome)
            else:
                yield outcome
        for outcome in locked:
            while isinstance(outcome.error, PasswordError) and (typed := _ask_password(outcome)):
                [outcome] = sync([outcome.path], password=typed, progress=progress)
            yield outcome


def _ask_password(locked: Outcome) -> str:
    warn(str(locked.error))
    try:
        return getpass.getpass("Password, or Enter to skip: ")
    except EOFError:
        return ""


def _report(outcome: Outcome) -> None:
    document = outcome.document
    if document is None:
        warn(f"Error: {outcome.error}")
        return
    origin = "" if outcome.path.name == document.name else f" <- {outcome.path}"
    say(f"{outcome.status}: {document.name}{origin}")
    if outcome.status in ("added", "updated"):
        warn_of(document)


def _report_skipped(reason: str, paths: Sequence[Path], most: int) -> None:
    rest = f" and {len(paths) - most:,} more (--verbose names them)" if len(paths) > most else ""
    warn(f"Passed over ({reason}): {', '.join(map(str, paths[:most]))}{rest}")


def warn_of(document: Document) -> None:
    for warning in document.warnings:
        warn(f"Warning: {document.name}: {warning}")

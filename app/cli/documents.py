"""Commands that manage and search the library."""

import getpass
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import fovea
from fovea.cli.console import progress_line, say, say_json, warn
from fovea.cli.options import (
    DocumentsArgument,
    JsonFlag,
    PasswordOption,
    SchedulerOption,
    with_library,
)
from fovea.errors import DocumentError, PasswordError, UsageError
from fovea.ingest.records import Document, Outcome
from fovea.settings import (
    MemoryOptions,
    ModelOptions,
)


@with_library(ModelOptions, MemoryOptions)
def add(
    library: "fovea.Library",
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", readable=False)],
    condense: Annotated[bool, typer.Option(help="Build the model's memory too.")] = True,
    prune: Annotated[bool, typer.Option(help="Remove what has gone from these folders.")] = False,
    password: PasswordOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Add files and folders, or bring them up to date."""
    outcomes = []
    for outcome in _sync(library, paths, prune, condense and scheduler is None, password):
        _report(outcome)
        outcomes.append(outcome)
    if not outcomes and not prune:
        raise DocumentError(
            f"There is no PDF, DOCX, EPUB, HTML, Markdown or text file in "
            f"{' or '.join(map(str, paths))}. To add a file with another extension, name it."
        )
    # A later file of this run may have replaced an earlier one's document.
    seen = {outcome.document.id for outcome in outcomes if outcome.document}
    stored = [document for document in library.documents() if document.id in seen]
    if condense and stored:
        with progress_line() as progress:
            library.condense(stored, scheduler=scheduler, progress=progress)
    if failed := sum(outcome.status == "failed" for outcome in outcomes):
        if len(outcomes) > 1:
            warn(f"{failed:,} of {len(outcomes):,} files could not be added.")
        raise typer.Exit(1)


@with_library()
def search(
    library: "fovea.Library",
    query: Annotated[str, typer.Argument(metavar="QUERY")],
    documents: DocumentsArgument = None,
    top_k: Annotated[int, typer.Option(min=0, help="Windows to show.")] = 5,
    password: PasswordOption = None,
    json: JsonFlag = False,
) -> None:
    """Find passages by keyword. No model is loaded."""
    if not query.strip():
        raise UsageError("The query is empty. Give some words to look for.")
    scope = [_open(library, document, password) for document in documents or ()]
    passages = library.search(query, scope, top_k=top_k)
    if json:
        say_json([asdict(passage) for passage in passages])
        return
    for p in passages:
        citation = fovea.Citation(p.document, p.page, p.page_label, p.text, p.start, p.end)
        say(f"{citation.place}\n{p.text.strip()}\n")
    if not passages:
        warn("No passage matches.")


@with_library()
def text(
    library: "fovea.Library",
    document: Annotated[str, typer.Argument(metavar="DOC")],
    password: PasswordOption = None,
    json: JsonFlag = False,
) -> None:
    """Print a document's stored text."""
    found = _open(library, document, password)
    if json:
        pages = [asdict(page) for page in library.pages(found)]
        say_json({"document": found.name, "text": library.text(found), "pages": pages})
    else:
        say(library.text(found))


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
    library: "fovea.Library", documents: Annotated[list[str], typer.Argument(metavar="DOC...")]
) -> None:
    """Erase documents, with their memory and their quotes in saved conversations."""
    answers = library.remove(*documents)
    for document in dict.fromkeys(documents):
        say(f"removed: {document}")
    if answers:
        warn(f"Saved answers erased too: {answers:,}.")


def _sync(
    library: "fovea.Library", paths: Sequence[Path], prune: bool, load: bool, password: str | None
) -> Iterator[Outcome]:
    """What became of each file. On a terminal, locked ones come last and ask for a password."""
    locked = []
    with progress_line() as progress:
        sync = partial(library.sync, load=load, progress=progress)
        for outcome in sync(paths, prune=prune, password=password):
            if isinstance(outcome.error, PasswordError) and sys.stdin and sys.stdin.isatty():
                locked.append(outcome)
            else:
                yield outcome
        for outcome in locked:
            while isinstance(outcome.error, PasswordError) and (typed := _ask_password(outcome)):
                [outcome] = sync([outcome.path], password=typed)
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
        _warn_of(document)


def _open(library: "fovea.Library", reference: str, password: str | None) -> Document:
    """A stored document, or a file, which is indexed. Whatever it lacks is pointed out."""
    if os.path.isfile(reference):  # noqa: PTH113 (never raises)
        with progress_line() as progress:
            document = library.add(reference, condense=False, password=password, progress=progress)
    else:
        document = library.document(reference)
    _warn_of(document)
    return document


def _warn_of(document: Document) -> None:
    for warning in document.warnings:
        warn(f"Warning: {document.name}: {warning}")

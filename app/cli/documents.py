"""Commands that manage and search the library."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import fovea
from fovea.cli.console import progress_line, say, say_json, warn
from fovea.cli.options import DocumentsArgument, JsonFlag, PasswordOption, with_library


@with_library("Model", "Memory")
def add(
    library: "fovea.Library",
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", readable=False)],
    condense: Annotated[bool, typer.Option(help="Build the model's memory too.")] = True,
    prune: Annotated[bool, typer.Option(help="Remove what has gone from these folders.")] = False,
    password: PasswordOption = None,
) -> None:
    """Add files and folders, or bring them up to date."""
    if condense and any(path.exists() for path in paths):
        library.load()  # First, so that a model that fails leaves the library as it was.
    stored, failed = [], False
    with progress_line() as progress:
        for outcome in library.sync(paths, prune=prune, password=password, progress=progress):
            if outcome.document is None:
                warn(f"Error: {outcome.error}")
                failed = True
                continue
            say(f"{outcome.status}: {outcome.document.name}")
            if outcome.status != "removed":
                stored.append(outcome.document)
                for warning in outcome.document.warnings:
                    warn(warning)
        if condense and stored:
            library.condense(stored, progress=progress)
    raise typer.Exit(failed)


@with_library()
def search(
    library: "fovea.Library",
    query: Annotated[str, typer.Argument(metavar="QUERY")],
    documents: DocumentsArgument = None,
    top_k: Annotated[int, typer.Option(help="Windows to show.")] = 5,
    json: JsonFlag = False,
) -> None:
    """Find passages by keyword. No model is loaded."""
    passages = library.search(query, documents, top_k=top_k)
    if json:
        say_json([asdict(passage) for passage in passages])
        return
    for passage in passages:
        say(f"{passage.document}, p. {passage.page_label}\n{passage.text.strip()}\n")


@with_library()
def text(
    library: "fovea.Library",
    document: Annotated[str, typer.Argument(metavar="DOC")],
    json: JsonFlag = False,
) -> None:
    """Print a document's stored text."""
    found = library.document(document)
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
        return
    for row in rows:
        say("{id}  {name}  {pages} pages, {condensed}/{windows} windows condensed".format(**row))


@with_library()
def remove(
    library: "fovea.Library", documents: Annotated[list[str], typer.Argument(metavar="DOC...")]
) -> None:
    """Erase documents, with their memory and their quotes in saved conversations."""
    for document in documents:
        library.remove(document)
        say(f"removed: {document}")

"""Commands that show what is in documents. None loads a model."""

import os
import textwrap
from dataclasses import asdict, replace
from typing import Annotated

import typer

import fovea
from fovea.cli.console import progress_line, say, say_json, warn
from fovea.cli.documents import warn_of
from fovea.cli.options import (
    DocumentArgument,
    DocumentsArgument,
    JsonFlag,
    PasswordOption,
    with_library,
)
from fovea.errors import UsageError
from fovea.ingest.records import Document, Element
from fovea.pages import choose_pages, page_place
from fovea.paths import expanded

_OPENING = 60  # characters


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
        above = f"{p.context}\n[…]\n" if p.context else ""
        say(f"{citation.place}\n{above}{p.text.strip()}\n")
    if not passages:
        warn("No passage matches.")


@with_library()
def text(
    library: "fovea.Library",
    document: DocumentArgument,
    page: Annotated[
        str | None,
        typer.Option(metavar="N", help="Only this page of the file, or a range such as 3-5."),
    ] = None,
    password: PasswordOption = None,
    json: JsonFlag = False,
) -> None:
    """Print a document's stored text."""
    found = _open(library, document, password)
    pages, start, end = library.pages(found), 0, None
    if page is not None:
        pages = choose_pages(pages, page, found.name)
        start, end = pages[0].start, pages[-1].end
    shown = library.text(found, start, end)
    if json:
        # Offsets index the text that is shown.
        rows = [asdict(replace(p, start=p.start - start, end=p.end - start)) for p in pages]
        say_json({"document": found.name, "text": shown, "start": start, "pages": rows})
    else:
        say(shown)


@with_library()
def outline(
    library: "fovea.Library",
    document: DocumentArgument,
    password: PasswordOption = None,
    json: JsonFlag = False,
) -> None:
    """Show a document's headings, clauses, lists, tables and figures."""
    found = _open(library, document, password)
    elements = library.outline(found)
    if json:
        say_json([asdict(element) for element in elements])
        return
    pages, whole = library.pages(found), library.text(found)
    for element in elements:
        indent, place = "  " * (element.level - 1), page_place(pages[element.page - 1])
        say(f"{indent}{_name(element, whole)}  {place}")
    if not elements:
        warn(f"No headings, clauses, lists, tables or figures were found in {found.name}.")


def _name(element: Element, text: str) -> str:
    """Its title, or for want of one its first words."""
    if element.title:
        return " ".join(f"{element.label} {element.title}".split())
    kind = "" if element.label else f"[{element.kind}] "
    opening = text[element.start : min(element.end, element.start + 2 * _OPENING)]
    return kind + textwrap.shorten(opening, _OPENING, placeholder=" ...")


def _open(library: "fovea.Library", reference: str, password: str | None) -> Document:
    """A stored document, or a file, which is indexed. Whatever it lacks is pointed out."""
    if os.path.isfile(expanded(reference)):  # noqa: PTH113 (never raises)
        with progress_line() as progress:
            document = library.add(reference, condense=False, password=password, progress=progress)
    else:
        document = library.document(reference)
    warn_of(document)
    return document

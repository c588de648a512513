"""fovea chat."""

import io
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated

import typer

import fovea
from fovea.cli.ask import show
from fovea.cli.console import progress_line, say, warn
from fovea.cli.options import ALL, DocumentsArgument, with_library
from fovea.errors import UsageError


@with_library(*ALL)
def chat(
    library: "fovea.Library",
    documents: DocumentsArgument = None,
    resume: Annotated[str | None, typer.Option(metavar="ID", help="Go on with one.")] = None,
    list_: Annotated[bool, typer.Option("--list", help="List saved conversations.")] = False,
    export: Annotated[str | None, typer.Option(metavar="ID", help="Print as Markdown.")] = None,
    delete: Annotated[str | None, typer.Option(metavar="ID", help="Erase one.")] = None,
) -> None:
    """Ask question after question, with follow-ups. The conversation is saved."""
    if sum(map(bool, (documents, resume, list_, export, delete))) > 1:
        raise UsageError("Give only one of DOC, --resume, --list, --export and --delete.")
    if list_:
        for saved in library.conversations():
            say(f"{saved.id}  {saved.updated.astimezone():%Y-%m-%d %H:%M}  {saved.title}")
    elif export:
        say(library.resume(export).to_markdown(), end="")
    elif delete:
        library.resume(delete).delete()
    else:
        conversation = library.resume(resume) if resume else library.chat(documents)
        library.load()  # Now, because an import that Ctrl-C has cut short cannot be taken up again.
        _converse(conversation)


def _converse(conversation: "fovea.Conversation") -> None:
    for question in _questions():
        try:
            with progress_line() as progress:
                show(conversation.stream(question, progress=progress))
        except KeyboardInterrupt:
            warn("\nStopped.")
        except UsageError as error:
            warn(f"Error: {error}")
        say()
    if conversation.id:
        warn(f"Saved. To go on: fovea chat --resume {conversation.id}")


def _questions() -> Iterator[str]:
    interactive = sys.stdin.isatty()
    if interactive:
        warn("Ctrl-C stops an answer; Ctrl-D or /exit leaves.")
        with suppress(ImportError):
            import readline  # noqa: F401 (importing it gives input() line editing)
    elif isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="surrogateescape")
    with suppress(EOFError, KeyboardInterrupt):
        while (line := input("> " * interactive).strip()) != "/exit":
            if line:
                yield line

"""fovea ask and fovea summarize."""

from collections.abc import Iterable
from typing import Annotated

import typer

import fovea
from fovea.answers import SUMMARY, Answer, Citation, Event, final
from fovea.cli.console import progress_line, say, say_json, warn
from fovea.cli.options import ALL, DocumentsArgument, JsonFlag, PasswordOption, with_library


@with_library(*ALL)
def ask(
    library: "fovea.Library",
    question: Annotated[str, typer.Argument(metavar="QUESTION")],
    documents: DocumentsArgument = None,
    password: PasswordOption = None,
    json: JsonFlag = False,
) -> None:
    """Answer a question, with a quote and its page."""
    with progress_line() as progress:
        show(library.stream(question, documents, password=password, progress=progress), json)


@with_library(*ALL)
def summarize(
    library: "fovea.Library",
    documents: DocumentsArgument = None,
    password: PasswordOption = None,
    json: JsonFlag = False,
) -> None:
    """Summarise documents part by part, from the first page to the last."""
    with progress_line() as progress:
        events = library.stream(
            SUMMARY, documents, password=password, progress=progress, mode="fovea"
        )
        show(events, json)


def show(events: Iterable[Event], json: bool = False) -> None:
    """Print an answer as it is written, then its evidence."""
    if json:
        answer = final(events)
        say_json(answer.to_json())
    else:
        answer = final(map(_echo, events))
        say()
        _show_evidence(answer)
    if answer.finish_reason == "length":
        warn("The answer reached its length limit. Raise --max-tokens for more.")
    for note in answer.notes:
        warn(note)


def _echo(event: Event) -> Event:
    if isinstance(event, str):
        say(event, end="")
    return event


def _show_evidence(answer: Answer) -> None:
    for citation in answer.citations:
        _show_quote(citation)
    if answer.nearest:
        say("\nNearest passages, which may not bear on it:")
    for citation in answer.nearest:
        _show_quote(citation)
    if len(answer.alternatives) > 1:
        say("\nBest answers, with their scores:")
        for alternative in answer.alternatives:
            say(f"{alternative.score:8.3f}  {alternative.text}")
    if answer.logprobs:
        say("\nLog-probabilities:")
        for each in answer.logprobs:
            say(f"{each.logprob:8.3f}  {each.token!r}")


def _show_quote(citation: Citation) -> None:
    say(f'\n  "{" ".join(citation.quote.split())}"\n  {citation.place}')

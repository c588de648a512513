"""fovea ask and fovea summarize."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

import fovea
from fovea.answers import SUMMARY, Answer, Citation, Event, Retrieved, final
from fovea.cli.console import draft, progress_line, say, say_json, warn
from fovea.cli.options import ALL, DocumentsArgument, JsonFlag, PasswordOption, with_library
from fovea.wording import GUESS, NEAREST, UNSURE, certainty, warnings

_PASSAGES_FOR_A_GUESS = 2


@with_library(*ALL, shares_model=True)
def ask(
    library: "fovea.Library",
    question: Annotated[str, typer.Argument(metavar="QUESTION")],
    documents: DocumentsArgument = None,
    password: PasswordOption = None,
    image: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Answer from this picture.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Answer a question, with a quote and its page."""
    if image:
        show([library.ask_image(question, image, documents, password=password)], json)
        return
    with progress_line() as progress:
        show(library.stream(question, documents, password=password, progress=progress), json)


@with_library(*ALL, shares_model=True)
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
    """Print an answer and its evidence. Until its confidence is known, its text is only a draft."""
    seen = list(events if json else _drafted(events))
    answer = final(seen)
    if json:
        say_json(answer.to_json())
    else:
        if answer.certainty == "unsure":
            _show_guess(answer, seen)
        else:
            say(answer.text)
            _show_quotes("", answer.citations)
            _show_quotes(f"\n{NEAREST}", answer.nearest)
        if words := certainty(answer):
            say(f"\n{words}")
        _show_scores(answer)
    for warning in warnings(answer):
        warn(warning)
    if answer.finish_reason == "length":
        warn("Raise --max-tokens for a longer answer.")


def _drafted(events: Iterable[Event]) -> Iterator[Event]:
    with draft() as write:
        for event in events:
            if isinstance(event, str) and event:
                write(event)
            yield event


def _show_guess(answer: Answer, events: Sequence[Event]) -> None:
    retrieved = [
        Citation(p.document, p.page, p.page_label, p.text, p.start, p.end)
        for event in events
        if isinstance(event, Retrieved)
        for p in event.passages
    ]
    passages = [*answer.citations, *answer.nearest] or retrieved[:_PASSAGES_FOR_A_GUESS]
    _show_quotes(UNSURE, passages)
    say("\n" * bool(passages) + f"{GUESS} {answer.text}")


def _show_quotes(heading: str, citations: Sequence[Citation]) -> None:
    if heading and citations:
        say(heading)
    for citation in citations:
        # A list's items and a table's rows keep their lines.
        lines = (" ".join(line.split()) for line in citation.quote.splitlines() if line.strip())
        say('\n  "{}"\n  {}'.format("\n   ".join(lines), citation.place))


def _show_scores(answer: Answer) -> None:
    if len(answer.alternatives) > 1:
        say("\nBest answers, with their scores:")
        for alternative in answer.alternatives:
            say(f"{alternative.score:8.3f}  {alternative.text}")
    if answer.logprobs:
        say("\nLog-probabilities:")
        for each in answer.logprobs:
            say(f"{each.logprob:8.3f}  {each.token!r}")

"""fovea reviews: the reviews that a library keeps, and its lists of questions."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import fovea
from fovea.cli.console import progress_line, say, say_json, warn
from fovea.cli.help import GroupedCommand
from fovea.cli.options import JsonFlag, PasswordOption, SchedulerOption, with_library
from fovea.errors import UsageError
from fovea.progress import OnProgress
from fovea.review import ANSWERING, BATCH_SIZE
from fovea.settings import ModelOptions
from fovea.wording import certainty

if TYPE_CHECKING:
    from fovea.review.questions import Questions

app = typer.Typer(help="Reopen, extend, check and export saved reviews.", no_args_is_help=True)
_command = partial(app.command, cls=GroupedCommand)

QUESTIONS_HELP = "A list's name, such as lease, or a file: text, CSV, XLSX or JSON. - is stdin."
BatchSizeOption = Annotated[int, typer.Option(min=1, help="Questions to decode at once.")]
_Name = Annotated[str, typer.Argument(metavar="NAME", help="A review's name or id.")]
_Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace one that exists.")]
_Documents = Annotated[list[str] | None, typer.Argument(metavar="[DOC]...")]


@_command("list")
@with_library()
def list_(library: "fovea.Library", *, json: JsonFlag = False) -> None:
    """The saved reviews, the last one changed first."""
    found = [saved.snapshot().to_json() for saved in library.reviews.list()]
    if json:
        say_json(found)
        return
    for each in found:
        say(f"{each['name']}  ({each['updated'][:10]})  {each['summary']}")
    if not found:
        warn("There are no reviews yet. Start one with `fovea batch`.")


@_command()
@with_library()
def show(
    library: "fovea.Library",
    name: _Name,
    *,
    doubtful: Annotated[bool, typer.Option("--doubtful", help="Only the cells to check.")] = False,
    json: JsonFlag = False,
) -> None:
    """Print a review's cells, with their quotes."""
    review = library.reviews.open(name).rows()
    wanted = [at for at, entry in enumerate(review.entries) if entry.doubt or not doubtful]
    if json:
        say_json([review[at].to_json() for at in wanted])
        return
    for at in wanted:
        _print(review[at])
    say(f"{review.name}: {review.summary}")


@_command()
@with_library(ModelOptions)
def add(
    library: "fovea.Library",
    name: _Name,
    documents: _Documents = None,
    *,
    questions: Annotated[str | None, typer.Option(metavar="LIST", help=QUESTIONS_HELP)] = None,
    question: Annotated[str | None, typer.Option("--question", "-q", help="One question.")] = None,
    type: Annotated[str, typer.Option(help="That question's type, such as date.")] = "text",
    password: PasswordOption = None,
) -> None:
    """Add documents or questions, and ask only the new cells."""
    if not (documents or questions or question):
        raise UsageError("There is nothing to add. Give documents, --question or --questions.")
    saved = library.reviews.open(name)
    with watching("`fovea reviews run`") as progress:
        if question:
            saved.add([{"question": question, "type": type}])
        source = questions and source_of(questions)
        saved.add(source, documents, password=password, progress=progress, warn=warn)
        review = saved.run(progress=progress, warn=warn)
    _report(review)


@_command()
@with_library()
def remove(
    library: "fovea.Library",
    name: _Name,
    documents: _Documents = None,
    *,
    question: Annotated[
        list[str] | None, typer.Option("--question", "-q", help="A question's id or text.")
    ] = None,
) -> None:
    """Take documents or questions out of a review, with their cells and checks."""
    if not (documents or question):
        raise UsageError("Give documents or --question. `fovea reviews delete` erases it all.")
    saved = library.reviews.open(name)
    saved.remove(question or (), documents or ())
    say(f"{saved.name}: {saved.snapshot().review.summary}")


@_command()
@with_library(ModelOptions)
def run(
    library: "fovea.Library",
    name: _Name,
    *,
    again: Annotated[
        Literal["doubtful", "all"] | None,
        typer.Option(help="Also ask these cells again, such as with --model large."),
    ] = None,
    batch_size: BatchSizeOption = BATCH_SIZE,
    scheduler: SchedulerOption = None,
) -> None:
    """Ask the cells that are new or have failed. Checks and notes are kept."""
    with watching("The same command") as progress:
        review = library.reviews.open(name).run(
            again=again, batch_size=batch_size, scheduler=scheduler, progress=progress, warn=warn
        )
    _report(review)


@_command()
@with_library()
def check(
    library: "fovea.Library",
    name: _Name,
    document: Annotated[str, typer.Argument(metavar="DOC")],
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="Its id or text.")],
    *,
    confirm: Annotated[bool, typer.Option("--confirm", help="The cell is right.")] = False,
    value: Annotated[
        str | None, typer.Option(help="The right value. '' says that there is none.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Go back to the model's answer.")] = False,
    note: Annotated[str | None, typer.Option(help="Your note. '' removes it.")] = None,
) -> None:
    """Show one cell, and confirm, correct or annotate it."""
    if confirm + (value is not None) + undo > 1:
        raise UsageError("Choose one of --confirm, --value and --undo.")
    saved = library.reviews.open(name)
    row = saved.row(document, question)
    if confirm:
        row = saved.confirm(row, note)
    elif value is not None:
        row = saved.correct(row, value, note)
    elif undo:
        row = saved.uncheck(row, note)
    elif note is not None:
        row = saved.note(row, note)
    _print(row)


@_command()
@with_library()
def export(
    library: "fovea.Library",
    name: _Name,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="OUT", help=".xlsx, .html, .csv or .jsonl.")
    ],
    *,
    overwrite: _Overwrite = False,
) -> None:
    """Write a review to a file, finished or not."""
    review = library.reviews.open(name).rows()
    review.save(output, overwrite=overwrite)
    say(f"{output}: {review.summary}")


@_command()
@with_library()
def rename(
    library: "fovea.Library", name: _Name, new: Annotated[str, typer.Argument(metavar="NEW")]
) -> None:
    """Give a review another name."""
    library.reviews.open(name).rename(new)


@_command()
@with_library()
def delete(library: "fovea.Library", name: _Name) -> None:
    """Erase a review, with its checks and notes. Its documents stay."""
    saved = library.reviews.open(name)
    called = saved.name
    saved.delete()
    say(f"Deleted the review {called}.")


@_command()
@with_library()
def lists(
    library: "fovea.Library",
    name: Annotated[str | None, typer.Argument(metavar="[LIST]", help="One to print.")] = None,
    *,
    save: Annotated[
        str | None, typer.Option(metavar="FILE", help="Save these questions as LIST.")
    ] = None,
    delete: Annotated[bool, typer.Option("--delete", help="Delete LIST.")] = False,
    overwrite: _Overwrite = False,
    json: JsonFlag = False,
) -> None:
    """Show the ready-made lists of questions, and save your own."""
    known = library.reviews.lists
    if name is None and (save or delete):
        raise UsageError("Give the list's name, as in: fovea reviews lists NAME --save FILE.")
    if name and save:
        known.save(name, source_of(save), overwrite=overwrite, warn=warn)
        say(f"Saved {name}: {len(known[name]):,} questions.")
    elif name and delete:
        known.delete(name)
    elif json:
        say_json(known[name] if name else dict(known))
    elif name:
        say("id\tquestion\ttype\tdocument")
        for row in known[name]:
            say(f"{row['id']}\t{row['question']}\t{row['type']}\t{row['document'] or ''}")
    else:
        for each, rows in known.items():
            say(f"{each}: {len(rows):,} questions")


def source_of(questions: str) -> "Questions":
    return sys.stdin.buffer if questions == "-" else questions


@contextmanager
def watching(finisher: str, skipping: str = "") -> Iterator[OnProgress]:
    """Two lines, so that reading the next document does not reset the estimate for the cells."""
    try:
        with progress_line() as cells, progress_line(skipping) as other:
            yield lambda step: (cells if step.task == ANSWERING else other)(step)
    except KeyboardInterrupt:
        warn(f"Stopped. {finisher} finishes the rest.")
        raise


def _report(review: "fovea.Review") -> None:
    say(f"{review.name}: {review.summary}")
    raise typer.Exit(not review.ok)


def _print(row: "fovea.ReviewRow") -> None:
    answer, check = row.answer, row.check
    lines = [answer.text if answer else f"Error: {row.error}" if row.error else "Not asked yet."]
    if answer:
        lines += [f'"{each.quote}" ({each.place})' for each in answer.citations]
        lines += [f'Nearest: "{each.quote}" ({each.place})' for each in answer.nearest]
        lines += filter(None, [certainty(answer)])
    if check and check.verdict:
        lines.append(f"{check.verdict.capitalize()}: {check.text or 'there is no answer'}")
    if row.type != "text" and row.value is not None:
        lines.append(f"Value: {row.value} {row.unit or ''}".rstrip())
    lines += [warning for warning in row.warnings if warning != row.doubt]
    lines += [f"To check: {row.doubt}"] if row.doubt else []
    lines += [f"Note: {check.note}"] if check and check.note else []
    say("\n  ".join([f"{row.document or 'All documents'} | {row.id} | {row.question}", *lines]))
    say()

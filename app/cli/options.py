"""Arguments that several commands share. Flags are made from `Settings`, so none can drift."""

import functools
import inspect
import re
from collections.abc import Callable
from dataclasses import Field, fields
from pathlib import Path
from typing import Annotated, Any

import typer

import fovea
from fovea.errors import UsageError
from fovea.settings import PER_QUESTION, ModelOptions

Command = Callable[..., None]
ALL = ModelOptions, *PER_QUESTION
_LARGEST = 10**9
_FACTORS = {"": 1, "k": 1_000, "m": 1_000_000}

DocumentsArgument = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[DOC]...", help="Names or ids, or files to add. Default: the whole library."
    ),
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]
PasswordOption = Annotated[
    str | None, typer.Option(help="Opens locked PDF files. It is never stored.")
]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run the model on this Dask cluster.")
]
_LibraryOption = Annotated[
    Path | None, typer.Option("--library", metavar="DIR", help="Folder. Default: FOVEA_LIBRARY.")
]


def with_library(*groups: type[Any], **fixed: Any) -> Callable[[Command], Command]:
    """Give a command --library and the flags of `groups`, and pass it the opened library first.

    Settings that are `fixed` get no flag.
    """
    settings = [each for group in groups for each in fields(group) if each.name not in fixed]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(folder: Path | None, **given: Any) -> None:
            chosen = {setting.name: given.pop(setting.name) for setting in settings}
            with fovea.Library(folder, **chosen, **fixed) as library:
                command(library, **given)

        _, *own = inspect.signature(command).parameters.values()
        added = [_parameter("folder", _LibraryOption, None), *map(_flag, settings)]
        return _signed(run, [*own, *added])

    return decorate


def with_fields(**kinds: type[Any]) -> Callable[[Command], Command]:
    """Give a command a flag for each field of these dataclasses, and pass it their instances."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(*first: Any, **given: Any) -> None:
            for name, kind in kinds.items():
                chosen = {each.name: _parsed(each, given.pop(each.name)) for each in fields(kind)}
                given[name] = kind(**chosen)
            command(*first, **given)

        own = [p for p in inspect.signature(command).parameters.values() if p.name not in kinds]
        return _signed(run, [*own, *(_flag(f) for kind in kinds.values() for f in fields(kind))])

    return decorate


def numbers(flag: str, written: str | None, low: int, high: int) -> list[int]:
    """Such as "500,4k,1m"."""
    found = []
    for word in written.split(",") if written else ():
        match = re.fullmatch(r"([0-9]{1,9})([km]?)", word.strip().lower())
        if not match or not low <= (number := int(match[1]) * _FACTORS[match[2]]) <= high:
            raise UsageError(
                f"{flag} has {word!r}. Give whole numbers from {low} to {high:,}, "
                "with commas between."
            )
        found.append(number)
    return found


def _flag(setting: Field[Any]) -> inspect.Parameter:
    least = setting.metadata.get("least")
    most = None if least is None else _LARGEST
    option = typer.Option(help=setting.metadata["about"], min=least, max=most)
    if setting.name == "stop":  # Repeatable, since its texts may hold commas.
        return _parameter(setting.name, Annotated[list[str] | None, option], None)
    if isinstance(setting.default, tuple):
        return _parameter(setting.name, Annotated[str, option], ",".join(map(str, setting.default)))
    return _parameter(setting.name, Annotated[setting.type, option], setting.default)


def _parsed(setting: Field[Any], given: Any) -> Any:
    if setting.type == tuple[int, ...]:
        return tuple(numbers(f"--{setting.name.replace('_', '-')}", given, 0, _FACTORS["m"]))
    return tuple(re.findall(r"[^,\s]+", given)) if setting.type == tuple[str, ...] else given


def _signed(command: Command, parameters: list[inspect.Parameter]) -> Command:
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command


def _parameter(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, annotation=annotation, default=default)

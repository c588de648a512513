"""Arguments that several commands share. Flags are made from `Settings`, so none can drift."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import Field, fields
from pathlib import Path
from typing import Annotated, Any

import typer

import fovea
from fovea.settings import Group, Settings

Command = Callable[..., None]
ALL: tuple[Group, ...] = ("Model", "Memory", "Retrieval", "Generation")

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


def with_library(*groups: Group, **fixed: Any) -> Callable[[Command], Command]:
    """Give a command --library and the flags of `groups`, and pass it the opened library first.

    Settings that are `fixed` get no flag.
    """
    offered = (setting for setting in fields(Settings) if setting.name not in fixed)
    settings = [setting for setting in offered if setting.metadata["group"] in groups]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(folder: Path | None, **given: Any) -> None:
            chosen = {setting.name: given.pop(setting.name) for setting in settings}
            with fovea.Library(folder, **chosen, **fixed) as library:
                command(library, **given)

        _, *own = inspect.signature(command).parameters.values()
        added = [_parameter("folder", _LibraryOption, None), *map(_flag, settings)]
        run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in (*own, *added)}
        return run

    return decorate


def _flag(setting: Field[Any]) -> inspect.Parameter:
    option = typer.Option(help=setting.metadata["about"])
    if setting.default == ():  # Repeatable, as --stop is.
        return _parameter(setting.name, Annotated[list[str] | None, option], None)
    return _parameter(setting.name, Annotated[setting.type, option], setting.default)


def _parameter(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, annotation=annotation, default=default)

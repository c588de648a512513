"""Arguments that several commands share. Flags are made from `Settings`, so none can drift."""

import functools
import glob
import inspect
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import Field, fields
from pathlib import Path
from typing import Annotated, Any

import typer

import fovea
from fovea import config
from fovea.cli.help import heading
from fovea.config import ResidentOptions
from fovea.errors import FoveaError, UsageError
from fovea.settings import PER_QUESTION, ModelOptions

Command = Callable[..., None]
ALL = ModelOptions, *PER_QUESTION
_LARGEST = 10**9
_FACTORS = {"": 1, "k": 1_000, "m": 1_000_000}
_COMMON = {"model", "top_k", "instructions", "max_tokens"}  # Help shows these first.


def names(context: typer.Context, incomplete: str) -> list[str]:
    """Documents, for the shell to complete. When there are none, it offers files."""
    if not incomplete or glob.glob(f"{glob.escape(incomplete)}*"):  # noqa: PTH207
        return []
    with suppress(FoveaError):
        folder = context.params.get("folder") or config.defaults().get("library")
        return [document.name for document in fovea.Library(folder).documents()]
    return []


DocumentArgument = Annotated[
    str, typer.Argument(metavar="DOC", help="A name or id, or a file to add.", autocompletion=names)
]
DocumentsArgument = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="DOC",
        help="Names or ids, or files to add. Default: the whole library.",
        autocompletion=names,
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
_ResidentFlag = Annotated[
    bool | None,
    typer.Option(
        help="Keep the model loaded for the next command. Default: yes.",
        rich_help_panel=heading(ModelOptions),
    ),
]


def with_library(
    *groups: type[Any],
    also: Collection[str] = (),
    shares_model: bool = False,
    personal: bool = True,
    **fixed: Any,
) -> Callable[[Command], Command]:
    """Give a command --library and the flags of `groups`, and pass it the opened library first.

    The library is told only what the user chose, so that its defaults can follow the model.
    Settings named in `also` get a flag, and those that are `fixed` get none. A command that
    `shares_model` leaves the model to a resident process. One that is not `personal`, such as a
    measurement, takes only its library and model from the configuration file.
    """
    headings = {
        each: heading(group)
        for group in ALL
        for each in fields(group)
        if (group in groups or each.name in also) and each.name not in fixed
    }
    configured = [each.name for each in headings if personal or each in fields(ModelOptions)]
    added = [_parameter("folder", _LibraryOption, None)]
    added += [_flag(each, None if each.name in _COMMON else headings[each]) for each in headings]
    if shares_model:
        added.append(_parameter("resident", _ResidentFlag, None))

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(context: typer.Context, folder: Path | None, **given: Any) -> None:
            defaults = config.defaults()
            flags = {each.name: _parsed(each, given.pop(each.name)) for each in headings}
            chosen = {name: defaults[name] for name in configured if name in defaults} | fixed
            chosen |= {name: value for name, value in flags.items() if _typed(context, name)}
            if (resident := given.pop("resident", None)) is not None:
                defaults["resident"] = resident
            folder, options = folder or defaults.get("library"), ResidentOptions.among(defaults)
            if options.resident and shares_model:
                from fovea.cli.remote import RemoteLibrary

                library: fovea.Library = RemoteLibrary(folder, options.keep_alive, **chosen)
            else:
                library = fovea.Library(folder, **chosen)
                if options.resident and ModelOptions in groups:
                    from fovea.serving.resident.client import dismiss

                    dismiss()  # to make room for this command's own model
            with library:
                command(library, **given)

        _, *own = inspect.signature(command).parameters.values()
        return _signed(run, [*own, *added, _parameter("context", typer.Context, None)])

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


def _typed(context: typer.Context, name: str) -> bool:
    source = context.get_parameter_source(name)
    return source is not None and source.name != "DEFAULT"


def _flag(setting: Field[Any], section: str | None = None) -> inspect.Parameter:
    least = setting.metadata.get("least")
    most = None if least is None else _LARGEST
    option = typer.Option(
        help=setting.metadata["about"], min=least, max=most, rich_help_panel=section
    )
    if setting.name == "stop":  # Repeatable, since its texts may hold commas.
        option.metavar = "TEXT"
        return _parameter(setting.name, Annotated[list[str] | None, option], None)
    if isinstance(setting.default, tuple):
        return _parameter(setting.name, Annotated[str, option], ",".join(map(str, setting.default)))
    return _parameter(setting.name, Annotated[setting.type, option], setting.default)


def _parsed(setting: Field[Any], given: Any) -> Any:
    if setting.type == tuple[int, ...]:
        return tuple(numbers(f"--{setting.name.replace('_', '-')}", given, 0, _FACTORS["m"]))
    joined = setting.type == tuple[str, ...] and isinstance(given, str)
    return tuple(re.findall(r"[^,\s]+", given)) if joined else given


def _signed(command: Command, parameters: list[inspect.Parameter]) -> Command:
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command


def _parameter(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, annotation=annotation, default=default)

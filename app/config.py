"""The user's own defaults for the command line, from a TOML file whose keys are the flags."""

import difflib
import json
import os
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Self, Union, get_args, get_origin

import platformdirs

from fovea.errors import UsageError
from fovea.paths import expanded
from fovea.settings import Settings

_SWITCH = {"1": True, "true": True, "yes": True, "on": True}
_SWITCH |= {"0": False, "false": False, "no": False, "off": False}
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}


@dataclass(frozen=True, kw_only=True)
class ResidentOptions:
    """Whether the model outlives a command, and for how long."""

    resident: bool = True
    keep_alive: float = 600.0  # seconds

    def __post_init__(self) -> None:
        if not self.keep_alive > 0:
            raise UsageError(f"keep_alive must be above 0 seconds, not {self.keep_alive}.")

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> Self:
        return cls(**{each.name: values[each.name] for each in fields(cls) if each.name in values})


_FIELDS = {each.name: each for each in (*fields(Settings), *fields(ResidentOptions))}
_TYPES: dict[str, Any] = {"library": str} | {name: each.type for name, each in _FIELDS.items()}


def location() -> Path:
    if named := os.environ.get("FOVEA_CONFIG"):
        return expanded(named).absolute()
    return platformdirs.user_config_path("fovea", appauthor=False) / "config.toml"


def defaults() -> dict[str, Any]:
    """The file's values, less those that the environment overrides."""
    values = read()
    for name in ("library", "model"):  # `Library` reads these variables itself.
        if os.environ.get(f"FOVEA_{name.upper()}"):
            values.pop(name, None)
    if switch := os.environ.get("FOVEA_RESIDENT", "").strip().lower():
        if switch not in _SWITCH:
            raise UsageError(f"FOVEA_RESIDENT is {switch!r}. Set it to 0 or 1.")
        values["resident"] = _SWITCH[switch]
    return values


def lines() -> Iterator[str]:
    """For `doctor`: where the file is, and what it sets."""
    yield f"{location()}{'' if location().exists() else ' (not created)'}"
    in_force = defaults()
    for name, value in read().items():
        overridden = "" if in_force.get(name) == value else f" (FOVEA_{name.upper()} overrides it)"
        yield f"{name} = {json.dumps(value, ensure_ascii=False)}{overridden}"


def read() -> dict[str, Any]:
    """What the file sets, checked. There need be no file."""
    path = location()
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        values = dict(_entry(key, value, path.parent) for key, value in written.items())
        Settings(**{e.name: values[e.name] for e in fields(Settings) if e.name in values})
        ResidentOptions.among(values)
        return values
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        fault = f"{error.strerror}. Make it a file that you may read."
    except UnicodeDecodeError:
        fault = "It is not UTF-8. Save it again in that encoding."
    except tomllib.TOMLDecodeError as error:
        fault = f"{error}. Write lines such as top-k = 5 and library = 'C:\\Matters'."
    except UsageError as error:
        fault = str(error)
    raise UsageError(f"The configuration file {path} cannot be used. {fault}")


def _entry(key: str, value: Any, folder: Path) -> tuple[str, Any]:
    name = key.replace("-", "_")
    if name not in _TYPES:
        near = difflib.get_close_matches(name, _TYPES, n=1)
        advice = f"Did you mean {near[0]}?" if near else "`fovea ask --help` lists them."
        raise UsageError(f"There is no option {key!r}. {advice}")
    _check_type(key, value, _TYPES[name])
    # A path starts from the file's folder, so that it means the same wherever a command is typed.
    if name == "library":
        return name, str(folder / expanded(value))
    if _FIELDS[name].metadata.get("weights") and value:
        path = folder / expanded(value)
        return name, str(path) if value.startswith(".") or os.path.exists(path) else value  # noqa: PTH110
    return name, float(value) if float in (_TYPES[name], *get_args(_TYPES[name])) else value


def _check_type(key: str, value: Any, annotation: Any) -> None:
    origin = get_origin(annotation)
    if origin is tuple:
        for each in value if isinstance(value, list) else [value]:
            _check_type(key, each, get_args(annotation)[0])
    elif origin in (Union, UnionType):  # with None, which TOML cannot spell
        _check_type(key, value, get_args(annotation)[0])
    elif origin is Literal:
        _check_type(key, value, str)
    elif type(value) is not annotation and (annotation, type(value)) != (float, int):
        raise UsageError(f"{key} must be {_KINDS[annotation]}, not {value!r}.")

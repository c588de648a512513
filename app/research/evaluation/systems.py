"""The ways of answering that are compared, written as `name+setting=value`."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Any, get_args

from fovea.errors import UsageError
from fovea.settings import Settings

_PRESETS: dict[str, dict[str, Any]] = {
    "none": {"mode": "rag", "rerank": False, "top_k": 0, "decline": False},
    "rag": {"mode": "rag", "rerank": False, "second_look": 0},
    "full": {"mode": "full", "rerank": False},
    "text": {"mode": "text"},
    "retrieved-only": {"mode": "fovea", "background": False},
    "fovea": {"mode": "fovea"},
}
NAMES = tuple(_PRESETS)
USUAL = tuple(name for name in NAMES if name != "text")
_NEXT_SYSTEM = re.compile(rf",\s*(?=(?:{'|'.join(NAMES)})(?:[+,]|$))")
_NEXT_SETTING = re.compile(r"\+(?=[\w-]+=)")


@dataclass(frozen=True, slots=True)
class System:
    name: str
    settings: Settings

    @property
    def reads(self) -> bool:
        """Whether the model sees any of the document."""
        return self.settings.mode != "rag" or self.settings.top_k > 0

    @property
    def condenses(self) -> bool:
        return self.settings.mode == "fovea" and self.settings.background


def parse_systems(written: Iterable[str], base: Settings) -> list[System]:
    """Each text names one system, or several with commas between."""
    names = dict.fromkeys(name for text in written for name in _NEXT_SYSTEM.split(text.strip()))
    return [_system(name, base) for name in names]


def _system(name: str, base: Settings) -> System:
    preset, *changes = _NEXT_SETTING.split(name)
    if preset not in _PRESETS:
        raise UsageError(
            f"There is no system {preset!r}. Choose from {', '.join(NAMES)}, "
            "or write a variant such as fovea+top-k=5."
        )
    return System(name, replace(base, **_PRESETS[preset] | dict(map(_setting, changes))))


def _setting(change: str) -> tuple[str, Any]:
    written, _, text = change.partition("=")
    name, kinds = written.replace("-", "_"), {s.name: s.type for s in fields(Settings)}
    if name not in kinds:
        raise UsageError(f"There is no setting {written!r}. Choose from: {', '.join(kinds)}.")
    if str in (kinds[name], *get_args(kinds[name])):
        return name, text
    try:
        value = json.loads(text.lower())
    except ValueError:
        value = text
    if (kinds[name] is bool) != isinstance(value, bool):
        raise UsageError(f"{written} cannot be {text!r}. Only switches take true or false.")
    return name, value

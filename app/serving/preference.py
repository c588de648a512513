"""The model that a library answers with when none is named. Reading it needs no torch."""

import json
import os
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fovea.errors import LibraryError
from fovea.models import catalog
from fovea.models.memory.layout import all_layouts
from fovea.settings import GPU_MODEL, ModelOptions

_FILE = "fovea-model.json"


class Preference:
    """The user's choice, or else the model that the library's memory was first made with."""

    def __init__(self, library: Path) -> None:
        self._library, self._path = library, library / _FILE

    @property
    def chosen(self) -> str | None:
        return self._read().get("chosen")

    def choose(self, options: ModelOptions) -> None:
        try:
            self._write(chosen=_name(options))
        except OSError as error:
            raise LibraryError(
                f"The choice cannot be saved in {self._library} ({error.strerror}). "
                "Make room or allow writing there, or give --model each time."
            ) from error

    def default(self, best: str) -> str:
        """`best` is the one that suits this machine."""
        first = self._read().get("first")
        if first and not (Path(first).is_absolute() and not Path(first).exists()):
            return first
        if first is None and any(all_layouts(self._library)):  # from before there was a record
            return best if best == GPU_MODEL else catalog.SMALL.name
        return best

    def note(self, loaded: ModelOptions, best: str) -> None:
        """Record the first model to load, unless there is memory of an earlier one."""
        if "first" not in self._read():
            if any(all_layouts(self._library)):
                loaded = replace(loaded, model=self.default(best))
            with suppress(OSError):  # A library that cannot be written can still be asked.
                self._write(first=_name(loaded))

    def _read(self) -> dict[str, str]:
        with suppress(OSError, ValueError, AttributeError):
            record = json.loads(self._path.read_bytes())
            return {key: name for key, name in record.items() if isinstance(name, str)}
        return {}

    def _write(self, **change: str) -> None:
        self._library.mkdir(mode=0o700, parents=True, exist_ok=True)
        handle, partial = tempfile.mkstemp(".partial", _FILE, self._library)
        try:
            with os.fdopen(handle, "w", encoding="ascii") as file:
                json.dump(self._read() | change, file)
            Path(partial).replace(self._path)
        finally:
            Path(partial).unlink(missing_ok=True)


def _name(options: ModelOptions) -> str:
    return str(options.local_weights.get("model") or options.model)

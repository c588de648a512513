"""Results on disk, a line each, so that an interrupted evaluation loses nothing."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from fovea.errors import LibraryError

Record = dict[str, Any]


def digest(*parts: object) -> str:
    """A key that changes with any of `parts`, and is the same on every machine."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


class Journal:
    """A JSON Lines file that only grows. Of lines with the same key, the last counts."""

    def __init__(self, path: Path, *, redo: bool = False) -> None:
        self._path = path
        self._records: dict[str, Record] = {}
        self._append("")  # A file that cannot be written should fail before the work, not after.
        data = path.read_bytes()
        if data and not data.endswith(b"\n"):
            self._append("\n")
        for line in [] if redo else data.splitlines():
            with suppress(ValueError, LookupError, TypeError):  # A torn line's work is done again.
                record = json.loads(line)
                self._records[record["key"]] = record

    def __contains__(self, key: str) -> bool:
        return key in self._records

    def __getitem__(self, key: str) -> Record:
        return self._records[key]

    def __setitem__(self, key: str, record: Record) -> None:
        self._records[key] = record
        self._append(json.dumps({"key": key, **record}, ensure_ascii=False) + "\n")

    def _append(self, text: str) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("ab") as file:
                file.write(text.encode(errors="replace"))
        except OSError as error:
            raise LibraryError(
                f"{self._path} cannot be written ({error.strerror}). Choose another --output."
            ) from error

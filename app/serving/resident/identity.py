"""What must be the same in two processes for one to answer in the other's place."""

import hashlib
import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import fields
from pathlib import Path

from fovea.settings import ModelOptions

_VARIABLES = re.compile(
    r"FOVEA_(?!(LIBRARY|MODEL|CONFIG|RESIDENT|TOKEN)$).*"  # These are in the options, or unused.
    r"|(HF|OPENAI|PYTORCH)_.*|.*_VISIBLE_DEVICES|OMP_NUM_THREADS|.*_(PROXY|proxy)"
)


def identity(library: Path, options: ModelOptions) -> str:
    """Changes with the library, the model's options and files, the code and the environment."""
    parts = (
        library,
        [getattr(options, each.name) for each in fields(ModelOptions)],
        list(_stamps(options.local_weights.values(), "*")),
        sys.prefix,
        list(_stamps(_packages(), "**/*")),  # with the shipped weights
        Path(sysconfig.get_path("purelib")).stat().st_mtime_ns,  # Installing anything moves it.
        sorted(_environment().items()),
    )
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def working_folder(options: ModelOptions) -> Path:
    """Where a host must run. It stays out of the user's folder if it can, lest that be busy."""
    named = [getattr(options, name) for name in options.local_weights]
    named += [value for name, value in _environment().items() if name.endswith(("HOME", "CACHE"))]
    relative = any(not Path(path).is_absolute() for path in named)
    return Path.cwd() if relative else Path(Path(sys.prefix).anchor)


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if _VARIABLES.fullmatch(name)}


def _packages() -> list[Path]:
    """Fovea's folder, and in a checkout the two that stand beside it."""
    package = Path(__file__).parents[2]
    beside = ("ingest", "models") if package.name != "fovea" else ()
    return [package, *(package.parent / name for name in beside)]


def _stamps(paths: Iterable[Path], pattern: str) -> Iterator[tuple[str, int, int]]:
    for path in paths:
        for file in sorted(path.glob(pattern)) if path.is_dir() else [path]:
            if file.parent.name != "__pycache__" and file.is_file():
                status = file.stat()
                yield str(file), status.st_size, status.st_mtime_ns

"""Paths as people type them."""

import os
from pathlib import Path


def expanded(path: str | os.PathLike[str]) -> Path:
    """With `~` for a home folder. Unlike pathlib, it accepts a name such as `~$draft.docx`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111

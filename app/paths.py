"""Paths as people type them, and listings that never follow a link."""

import os
import re
from pathlib import Path

ID_LENGTH = 16  # hexadecimal digits of a document's SHA-256, which also name its folder
DOCUMENT_ID = re.compile(f"[0-9a-f]{{{ID_LENGTH}}}")


def expanded(path: str | os.PathLike[str]) -> Path:
    """With `~` for a home folder. Unlike pathlib, it accepts a name such as `~$draft.docx`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def entries(folder: Path, named: re.Pattern[str]) -> list[os.DirEntry[str]]:
    """What a folder holds under such names. One that is missing, or is a link, holds nothing."""
    try:
        if folder.is_symlink():
            return []
        with os.scandir(folder) as listing:
            return [entry for entry in listing if named.fullmatch(entry.name)]
    except (FileNotFoundError, NotADirectoryError):
        return []


def subfolders(folder: Path, named: re.Pattern[str]) -> list[Path]:
    return [Path(entry) for entry in entries(folder, named) if entry.is_dir(follow_symlinks=False)]

"""Finding a model's files, and downloading them once. Needs no torch."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from huggingface_hub.errors import (
    GatedRepoError,
    HFValidationError,
    LocalEntryNotFoundError,
    RepositoryNotFoundError,
    RevisionNotFoundError,
)

from fovea.errors import ModelError
from fovea.models import catalog
from fovea.paths import expanded

_FILES: dict[str, Any] = {
    "allow_patterns": ["*.json", "*.jinja", "*.txt", "*.model", "model*.safetensors"],
    "ignore_patterns": ["*/*"],
}

_log = logging.getLogger("fovea")


def fetch(name: str) -> Path:
    """The model's folder. A cached model is used as it is, without touching the network."""
    name = catalog.resolve(name)
    folder = expanded(name)
    if folder.is_dir():
        return folder
    if folder.is_absolute() or name.startswith("."):
        raise ModelError(f"There is no model folder {name}. Check the path given to --model.")
    try:
        return cached(name) or _download(name)
    except Exception as error:  # The hub client and its HTTP stack share no base class.
        raise ModelError(_advice(name, error)) from error


def cached(name: str) -> Path | None:
    """The folder of a hub model whose download has finished.

    An unpinned revision that is already here serves too, since memory was made with it.
    """
    name = catalog.resolve(name)
    for revision in _revisions(name):
        with suppress(LocalEntryNotFoundError, HFValidationError):
            found = snapshot_download(name, revision=revision, local_files_only=True, **_FILES)
            if _is_whole(Path(found)):
                return Path(found)
    return None


def first_line(error: BaseException) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:200].rstrip(".")


def _revisions(name: str) -> list[str]:
    model = catalog.recommended(name)
    return [model.revision, "main"] if model else ["main"]


def _download(name: str) -> Path:
    revision = _revisions(name)[0]
    try:
        return _download_at(name, revision)
    except RevisionNotFoundError:
        if revision == "main":
            raise
    _log.warning(f"The hub lacks the revision of {name} that Fovea was tested with; using main.")
    return _download_at(name, "main")


def _download_at(name: str, revision: str) -> Path:
    if model := catalog.recommended(name):
        size = model.download_bytes
    else:
        files = snapshot_download(name, revision=revision, dry_run=True, **_FILES)
        size = sum(file.file_size or 0 for file in files if file.will_download)
    amount = f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
    _log.warning(f"Downloading {name} ({amount}). This happens once.")
    return Path(snapshot_download(name, revision=revision, **_FILES))


def _is_whole(folder: Path) -> bool:
    shards = sorted(folder.glob("model*.safetensors"))
    # Shards are named like model-00001-of-00003.
    expected = shards[0].stem.rpartition("-of-")[2] if shards else "1"
    whole = len(shards) == (int(expected) if expected.isdecimal() else 1)
    return whole and (folder / "tokenizer_config.json").exists()


def _advice(name: str, error: BaseException) -> str:
    if isinstance(error.__cause__, RepositoryNotFoundError):
        error = error.__cause__  # The client wraps what the hub said.
    if isinstance(error, GatedRepoError):
        return (
            f"{name} is gated. Accept its licence at https://huggingface.co/{name}, "
            "then run `hf auth login` or set HF_TOKEN to a token of that account."
        )
    if isinstance(error, RepositoryNotFoundError | HFValidationError):
        return (
            f"There is no model {name}. Use small, medium, large, a folder or a hub name "
            "such as owner/model. A private model needs `hf auth login` or HF_TOKEN."
        )
    return (
        f"The model {name} is not on this machine and could not be downloaded "
        f"({first_line(error)}). Check its name, the network and the free disk space, "
        "or give --model a folder."
    )

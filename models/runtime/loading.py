"""From a hub name or folder to a model that is ready to answer."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import constants, snapshot_download
from huggingface_hub.errors import LocalEntryNotFoundError

from fovea.errors import FoveaError, ModelError
from fovea.models.architectures.network import ARCHITECTURES, Network
from fovea.models.runtime import devices
from fovea.models.runtime.chat import ChatFormat
from fovea.models.runtime.checkpoint import Checkpoint, unread_network
from fovea.models.runtime.model import LanguageModel, PlainModel
from fovea.models.runtime.peft import apply_peft
from fovea.paths import expanded
from fovea.settings import CPU_MODEL, ModelOptions

_FILES = ["*.json", "*.jinja", "*.txt", "*.model", "model*.safetensors"]


def load(settings: ModelOptions) -> LanguageModel | PlainModel:
    device = devices.choose_device(settings.device)
    name = devices.choose_model(settings.model, device)
    int8 = devices.choose_int8(settings.dtype, device, name)
    dtype = devices.choose_dtype(settings.dtype, device)
    folder = fetch(name)
    with explained(name):
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        if getattr(config, "quantization_config", None):
            raise ModelError(f"{name} is quantised. Use the model that it was made from.")
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        chat, version = ChatFormat(tokenizer, _end_tokens(folder, config)), revision(folder)
        ours, soft_prompt = config.model_type in ARCHITECTURES, None
        if int8 and ours and not settings.adapter and (checkpoint := Checkpoint(folder)).files:
            _placement(name, config, torch.int8, device)
            network = unread_network(config, checkpoint)
            return LanguageModel.build(name, version, network, chat, None, int8, _cache(folder))
        model = _weights(name, folder, dtype, _placement(name, config, dtype, device))
        if settings.adapter:
            adapter = expanded(settings.adapter)
            with explained(f"The adapter {adapter}"):
                model, soft_prompt = apply_peft(model, adapter)
            version += revision(adapter)
        if not ours:
            return PlainModel(name, model, chat, soft_prompt)
        return LanguageModel.build(name, version, Network(model), chat, soft_prompt, int8)


def load_condensable(settings: ModelOptions) -> LanguageModel:
    model = load(settings)
    if not isinstance(model, LanguageModel):
        raise ModelError(f"The cache of {model.name} cannot be condensed. Choose another model.")
    return model


def fetch(name: str) -> Path:
    """The model's folder. A cached model is used as it is, without touching the network."""
    folder = expanded(name)
    if folder.is_dir():
        return folder
    if folder.is_absolute() or name.startswith("."):
        raise ModelError(f"There is no model folder {name}. Check the path given to --model.")
    try:
        return cached(name) or Path(
            snapshot_download(name, allow_patterns=_FILES, ignore_patterns=["*/*"])
        )
    except Exception as error:  # The hub client and its HTTP stack share no base class.
        raise ModelError(
            f"The model {name} is not on this machine and could not be downloaded "
            f"({_first_line(error)}). Check its name and the network, or give --model a folder."
        ) from error


def cached(name: str) -> Path | None:
    """The folder of a hub model whose download has finished."""
    try:
        folder = Path(snapshot_download(name, local_files_only=True, allow_patterns=["*.json"]))
    except LocalEntryNotFoundError:
        return None
    shards = sorted(folder.glob("model*.safetensors"))
    # Shards are named like model-00001-of-00003.
    expected = shards[0].stem.rpartition("-of-")[2] if shards else "1"
    whole = len(shards) == (int(expected) if expected.isdecimal() else 1)
    return folder if whole and (folder / "tokenizer_config.json").exists() else None


def revision(folder: Path) -> str:
    """A hub snapshot's commit, or a fingerprint of a folder's files."""
    if folder.parent.name == "snapshots" and re.fullmatch("[0-9a-f]{40}", folder.name):
        return folder.name
    files = [(path.name, path.stat()) for path in sorted(folder.iterdir()) if path.is_file()]
    listing = [(name, stat.st_size, stat.st_mtime_ns) for name, stat in files]
    return hashlib.sha256(repr(listing).encode()).hexdigest()


def contents(path: Path) -> str:
    """Identifies a file by its bytes, or a folder by its listing. Loading reports a missing one."""
    if path.is_dir():
        return revision(path)
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else path.name


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Keep transformers quiet while it loads `name`, and turn its failures into ours."""
    logging = transformers.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except FoveaError:
        raise
    except Exception as error:  # Damaged files surface as almost any exception.
        raise ModelError(
            f"{name} could not be loaded ({_first_line(error)}). "
            "Check that its files are whole and that it fits in memory, or choose another."
        ) from error
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def _cache(folder: Path) -> Path:
    """Where the int8 conversion of a model is kept, beside the hub's downloads."""
    owner = folder.parents[1] if folder.parent.name == "snapshots" else folder.resolve()
    return Path(constants.HF_ASSETS_CACHE, "fovea", owner.name, "int8")


def _end_tokens(folder: Path, config: Any) -> list[int]:
    if (folder / "generation_config.json").exists():
        config = transformers.GenerationConfig.from_pretrained(folder)
    ends = getattr(config, "eos_token_id", None)
    return ends if isinstance(ends, list) else [] if ends is None else [ends]


def _weights(name: str, folder: Path, dtype: torch.dtype, placement: dict[str, Any]) -> Any:
    loaded: Any = transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=dtype, trust_remote_code=False, output_loading_info=True, **placement
    )
    model, report = loaded
    if missing := sorted(report["missing_keys"]):
        raise ModelError(f"{name} lacks weights such as {missing[0]}. Download it again.")
    return model.eval().requires_grad_(False)


def _placement(name: str, config: Any, dtype: torch.dtype, device: torch.device) -> dict[str, Any]:
    """Where transformers should put the weights. A model that cannot fit is refused unread."""
    with torch.device("meta"):
        parameters = transformers.AutoModelForCausalLM.from_config(config).num_parameters()
    needed = parameters * dtype.itemsize
    room = devices.room_for(needed, device)
    if needed > (free := sum(room.values())):
        raise ModelError(
            f"{name} needs {needed / 2**30:,.1f} GiB, but {device} has {free / 2**30:,.1f} GiB "
            f"free. Close other programs or choose a smaller model, such as {CPU_MODEL}."
        )
    if len(room) == 1:
        return {"device_map": device}
    return {"device_map": "auto", "max_memory": {card.index: size for card, size in room.items()}}


def _first_line(error: Exception) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:200].rstrip(".")

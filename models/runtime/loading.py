"""From a hub name or folder to a model that is ready to answer."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import constants

from fovea.errors import FoveaError, ModelError
from fovea.models import catalog
from fovea.models.architectures.network import ARCHITECTURES, Network, position_limit
from fovea.models.runtime import devices, notices
from fovea.models.runtime.chat import ChatFormat
from fovea.models.runtime.checkpoint import Checkpoint, unread_network
from fovea.models.runtime.hub import cached, first_line
from fovea.models.runtime.hub import fetch as fetch
from fovea.models.runtime.model import LanguageModel, PlainModel
from fovea.models.runtime.peft import apply_peft
from fovea.paths import expanded
from fovea.settings import ModelOptions


def load(options: ModelOptions) -> LanguageModel | PlainModel:
    device = devices.choose_device(options.device)
    name = devices.choose_model(options.model, device)
    int8 = devices.choose_int8(options.dtype, device, name)
    dtype = devices.choose_dtype("int8" if int8 else options.dtype, device)
    folder = fetch(name)
    notices.say_once(notices.about(name, device, options))
    with explained(name):
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        if getattr(config, "quantization_config", None):
            raise ModelError(f"{name} is quantised. Use the model that it was made from.")
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        chat, version = ChatFormat(tokenizer, _end_tokens(folder, config)), revision(folder)
        ours, soft_prompt = config.model_type in ARCHITECTURES, None
        if int8 and ours and not options.adapter and (checkpoint := Checkpoint(folder)).files:
            _placement(name, config, torch.int8, device)
            network = unread_network(config, checkpoint)
            return LanguageModel.build(name, version, network, chat, None, int8, _cache(folder))
        model = _weights(name, folder, dtype, _placement(name, config, dtype, device))
        if options.adapter:
            adapter = expanded(options.adapter)
            with explained(f"The adapter {adapter}"):
                model, soft_prompt = apply_peft(model, adapter)
            version += revision(adapter)
        if not ours:
            return PlainModel(name, model, chat, soft_prompt)
        return LanguageModel.build(name, version, Network(model), chat, soft_prompt, int8)


def load_condensable(options: ModelOptions) -> LanguageModel:
    model = load(options)
    if not isinstance(model, LanguageModel):
        raise ModelError(f"The cache of {model.name} cannot be condensed. Choose another model.")
    return model


def pretrained(kind: Any, folder: Path, **options: Any) -> Any:
    """Every model's weights are loaded here. `kind` is one of transformers' model classes.

    On CUDA, transformers would otherwise fetch kernels from the hub and run them.
    """
    return kind.from_pretrained(
        folder, trust_remote_code=False, use_kernels=False, local_files_only=True, **options
    )


def default_plan(options: ModelOptions) -> catalog.Defaults:
    """The top-k and budget for this model and device, found without loading or downloading it."""
    device = devices.choose_device(options.device)
    if device.type == "cpu":
        return catalog.Defaults()
    name = devices.choose_model(options.model, device)
    if model := catalog.recommended(name):
        shape = model.shape
    elif folder := expanded(name) if expanded(name).is_dir() else cached(name):
        with explained(name):
            config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
            if config.model_type not in ARCHITECTURES:
                return catalog.Defaults()
            shape = _shape(config)
    else:
        return catalog.Defaults()
    return catalog.defaults_for(shape, devices.machine(device, options.dtype))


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
            f"{name} could not be loaded ({first_line(error)}). "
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
    kind = transformers.AutoModelForCausalLM
    model, report = pretrained(kind, folder, dtype=dtype, output_loading_info=True, **placement)
    if missing := sorted(report["missing_keys"]):
        raise ModelError(f"{name} lacks weights such as {missing[0]}. Download it again.")
    return model.eval().requires_grad_(False)


def _placement(name: str, config: Any, dtype: torch.dtype, device: torch.device) -> dict[str, Any]:
    """Where transformers should put the weights. A model that cannot fit is refused unread."""
    needed = _parameters(config) * dtype.itemsize
    room = devices.room_for(needed, device)
    if needed > (free := sum(room.values())):
        raise ModelError(
            f"{name} needs {needed / 2**30:,.1f} GiB, but {device} has {free / 2**30:,.1f} GiB "
            "free. Close other programs or choose a smaller model, such as --model small."
        )
    if len(room) == 1:
        return {"device_map": device}
    return {"device_map": "auto", "max_memory": {card.index: size for card, size in room.items()}}


def _parameters(config: Any) -> int:
    with torch.device("meta"):
        return int(transformers.AutoModelForCausalLM.from_config(config).num_parameters())


def _shape(config: Any) -> catalog.Shape:
    head_dim = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    kv_values = 2 * config.num_hidden_layers * config.num_key_value_heads * head_dim
    return catalog.Shape(_parameters(config), kv_values, position_limit(config))

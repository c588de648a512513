"""Models of a real shape with random weights, whose speed can be measured with no download."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
import transformers
from huggingface_hub import constants
from tokenizers import ByteLevelBPETokenizer, Tokenizer

from fovea.errors import UsageError
from fovea.models import catalog
from fovea.models.runtime import devices
from fovea.models.runtime.loading import default_plan, explained
from fovea.research.bench.material import agreement
from fovea.research.bench.processes import Worker
from fovea.settings import Settings

_FIELDS = """model_type vocab_size hidden_size intermediate_size num_hidden_layers
num_attention_heads num_key_value_heads head_dim max_position_embeddings""".split()  # noqa: SIM905
SHAPES = {
    "small": ("llama", 49_152, 960, 2560, 32, 15, 5, 64, 8192),
    "medium": ("llama", 49_152, 2048, 8192, 24, 32, 32, 64, 8192),
    "large": ("smollm3", 128_256, 2048, 11_008, 36, 16, 4, 128, 65_536),
    "4b": ("qwen3", 151_936, 2560, 9728, 36, 32, 8, 128, 262_144),
}
_END = "<|end|>"


@contextmanager
def random_model(shape: str, settings: Settings) -> Iterator[Settings]:
    """`settings` for such a model, which lasts as long as the block. It writes nonsense."""
    config, device = configuration(shape), devices.choose_device(settings.device)
    int8 = devices.choose_int8(settings.dtype, device, catalog.LARGE.name)
    with (
        tempfile.TemporaryDirectory() as scratch,
        # So that its int8 conversion goes with it, in this process and in those that it starts.
        patch.object(constants, "HF_ASSETS_CACHE", scratch),
        patch.dict(os.environ, HF_ASSETS_CACHE=scratch),
    ):
        folder = Path(scratch, "random-weights")
        with Worker() as worker:
            worker.run(_save, config, folder)
        settings = replace(settings, model=str(folder), dtype="int8" if int8 else settings.dtype)
        yield settings.override(
            **asdict(default_plan(settings)),
            near_misses=0,
            rerank=False,  # Its encoders are downloads too.
            second_look=0,
            max_tokens=min(settings.max_tokens, 48),
        )


def configuration(shape: str) -> Any:
    if shape in SHAPES:
        fields: dict[str, Any] = dict(zip(_FIELDS, SHAPES[shape], strict=True))
        config = transformers.AutoConfig.for_model(**fields, tie_word_embeddings=True)
    elif Path(shape).is_file():
        with explained(shape):
            config = transformers.AutoConfig.from_pretrained(shape, trust_remote_code=False)
    else:
        raise UsageError(f"--shape takes {', '.join(SHAPES)} or a config.json, not {shape!r}.")
    config.update(dict.fromkeys(("bos_token_id", "eos_token_id", "pad_token_id"), 0))
    return config


def _save(config: Any, folder: Path) -> None:
    torch.manual_seed(0)
    with explained("The model of that shape"):
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
        model.save_pretrained(folder)
        _tokenizer(config.vocab_size).save_pretrained(folder)


def _tokenizer(size: int) -> Any:
    """It cuts the benchmarks' text about as a real one does, and has a word for every other id."""
    learner = ByteLevelBPETokenizer()
    learner.train_from_iterator([agreement(8000)], size, 2, False, [_END])
    layout = json.loads(learner.to_str())
    words = layout["model"]["vocab"]
    words |= {f"Ġword{number}": number for number in range(len(words), size)}
    backend = Tokenizer.from_str(json.dumps(layout))
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, eos_token=_END)

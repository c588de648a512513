"""A network whose projections stay in the model's files until each is used."""

from pathlib import Path
from typing import Any

import torch
import transformers
from accelerate import init_empty_weights
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional as F

from fovea.errors import ModelError
from fovea.models.architectures.linear import Linear, in_blocks
from fovea.models.architectures.network import Network


class Checkpoint:
    """The tensors in a folder's safetensors files."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files = {
            name: path
            for path in sorted(folder.glob("model*.safetensors"))
            for name in safe_open(path, "pt").keys()  # noqa: SIM118
        }

    def __getitem__(self, name: str) -> Tensor:
        """Mapped afresh, so that its pages are given back as soon as it is dropped."""
        if name not in self.files:
            raise ModelError(f"{self.folder} lacks weights such as {name}. Download it again.")
        tensor: Tensor = safe_open(self.files[name], "pt").get_tensor(name)
        return tensor


class _UnreadLinear(Linear):
    def __init__(
        self, checkpoint: Checkpoint, names: list[str], shape: torch.Size, bias: Tensor | None
    ) -> None:
        self._checkpoint, self._names, self.bias = checkpoint, names, bias
        self.outputs, self.inputs = shape

    @property
    def weight(self) -> Tensor:
        parts = [self._checkpoint[name] for name in self._names]
        return torch.cat(parts) if len(parts) > 1 else parts[0]

    def __call__(self, rows: Tensor) -> Tensor:
        product = torch.cat([F.linear(rows, block.float()) for block in in_blocks(self.weight)], -1)
        return product if self.bias is None else product + self.bias


def unread_network(config: Any, checkpoint: Checkpoint) -> Network:
    """It computes in float32, slowly, and holds one projection in memory at a time."""
    with init_empty_weights():
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.float32)
    names = {module: f"{name}.weight" for name, module in model.named_modules()}
    embeddings = names[model.get_input_embeddings()]
    if config.tie_word_embeddings:
        names[model.lm_head] = embeddings
    vectors = {
        name: checkpoint[name].float() for name, p in model.named_parameters() if p.ndim == 1
    }
    model.requires_grad_(False)
    model.load_state_dict(vectors | {embeddings: checkpoint[embeddings]}, strict=False, assign=True)

    def fuse(*parts: nn.Linear) -> Linear:
        empty = Linear.fuse(*parts)
        return _UnreadLinear(checkpoint, [names[p] for p in parts], empty.weight.shape, empty.bias)

    return Network(model, fuse)

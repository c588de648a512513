"""The reader adapter: small trained weights that teach a model to answer from assembled memory.

It acts on question and answer tokens only, so stored memory is the same with or without it.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from fovea.models.adapters.trained import check_fit, fits
from fovea.models.architectures.network import Network, Projection
from fovea.models.catalog import WEIGHTS
from fovea.models.decoding.prompt import Segment
from fovea.models.runtime.loading import explained
from fovea.models.runtime.model import LanguageModel
from fovea.paths import expanded
from fovea.settings import MAX_RATIO, ModelOptions

_ADAPTED: tuple[Projection, ...] = ("qkv", "out")
_OCTAVES = MAX_RATIO.bit_length() - 1
_CUES = 6
_IN_FILES = {"attention_bias": "gaze", "oov_weight": "wariness"}
_FROM_FILES = {key: name for name, key in _IN_FILES.items()}


@dataclass(frozen=True, slots=True)
class ReaderCard:
    """What a reader was trained for."""

    model: str
    fingerprint: float
    rank: int
    decline_bias: float = 0.0  # added to the logit that opens a refusal
    oov_weight: float = 0.0  # added too, times the share of the question that is out of vocabulary


class ReaderAdapter(nn.Module):
    """Low-rank updates to attention, and a bias on its scores from each slot's ratio and cues."""

    def __init__(self, network: Network, card: ReaderCard) -> None:
        super().__init__()
        self.card = card
        self.down, self.up = nn.ParameterDict(), nn.ParameterDict()
        self._pairs: dict[tuple[int, Projection], tuple[Tensor, Tensor]] = {}
        for index, layer in enumerate(network.layers):
            for name in _ADAPTED:
                linear = layer.projections[name]
                down = nn.Parameter(torch.randn(linear.inputs, card.rank) * linear.inputs**-0.5)
                up = nn.Parameter(torch.zeros(card.rank, linear.outputs))
                self.down[f"{index}_{name}"], self.up[f"{index}_{name}"] = down, up
                self._pairs[index, name] = down, up
        geometry = network.geometry
        self.attention_bias = nn.Parameter(
            torch.zeros(geometry.layers, geometry.kv_heads, _OCTAVES + _CUES)
        )
        self.to(geometry.device)

    def adjust(self, layer: int, name: Projection, inputs: Tensor, outputs: Tensor) -> Tensor:
        if name not in _ADAPTED:
            return outputs
        down, up = self._pairs[layer, name]
        return outputs + (inputs.to(down) @ down @ up).to(outputs)

    def bias(self, segments: Sequence[Segment]) -> Tensor:
        """What to add to the attention scores of `segments`: [layers, kv_heads, slots]."""
        traits = torch.zeros(sum(len(segment.kv) for segment in segments), _OCTAVES + _CUES)
        shares = traits.split([len(segment.kv) for segment in segments])
        for segment, share in zip(segments, shares, strict=True):
            # Each doubling adds its own step, so rarely trained ratios resemble their neighbours.
            share[:, : segment.ratio.bit_length() - 1] = 1
            if segment.cues is not None:
                share[:, _OCTAVES:] = torch.from_numpy(segment.cues)
        return self.attention_bias @ traits.to(self.attention_bias).T

    def save(self, path: Path) -> None:
        tensors = {name: tensor.half().cpu() for name, tensor in self.state_dict().items()}
        card = json.dumps(_renamed(asdict(self.card), _IN_FILES))
        save_file(_renamed(tensors, _IN_FILES), path, {"reader": card})


def load_reader(settings: ModelOptions, model: LanguageModel) -> ReaderAdapter | None:
    shipped = settings.reader == "auto"
    path = WEIGHTS / "reader.safetensors" if shipped else expanded(settings.reader)
    if settings.reader == "none" or (shipped and (settings.adapter or not path.exists())):
        return None
    with explained(f"The reader {path}"), safe_open(path, "pt") as file:
        card = ReaderCard(**_renamed(json.loads(file.metadata()["reader"]), _FROM_FILES))
        if shipped and not fits(card.fingerprint, model):
            return None
        check_fit(str(path), "a reader", card.model, card.fingerprint, model)
        with torch.random.fork_rng(devices=[]):
            reader = ReaderAdapter(model.network, card)
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        reader.load_state_dict(_renamed(tensors, _FROM_FILES))
    # A float32 product's last bit depends on the batch, and rounding to int8 would magnify it.
    dtype = torch.float64 if model.precision == "int8" else model.network.geometry.dtype
    return reader.to(dtype).requires_grad_(False)


def _renamed(values: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    return {names.get(key, key): value for key, value in values.items()}

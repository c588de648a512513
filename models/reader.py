"""The reader adapter: small trained weights that teach a model to answer from assembled memory.

It acts on question and answer tokens only, so stored memory is the same with or without it.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from fovea.errors import ModelError
from fovea.models.loading import explained
from fovea.models.model import LanguageModel
from fovea.models.network import Network, Projection
from fovea.settings import MAX_RATIO, Settings

WEIGHTS = Path(__file__).parent / "weights"
_ADAPTED: tuple[Projection, ...] = ("qkv", "out")


@dataclass(frozen=True, slots=True)
class ReaderCard:
    """What a reader was trained for."""

    model: str
    fingerprint: float
    rank: int
    decline_bias: float = 0.0  # added to the logit that opens a refusal


class Reader(nn.Module):
    """Low-rank updates to attention, and a score bias per layer, head and ratio."""

    def __init__(self, network: Network, card: ReaderCard) -> None:
        super().__init__()
        self.card = card
        self.down, self.up = nn.ParameterDict(), nn.ParameterDict()
        for index, layer in enumerate(network.layers):
            for name in _ADAPTED:
                linear = layer.projections[name]
                down = torch.randn(linear.inputs, card.rank) * linear.inputs**-0.5
                self.down[f"{index}_{name}"] = nn.Parameter(down)
                self.up[f"{index}_{name}"] = nn.Parameter(torch.zeros(card.rank, linear.outputs))
        geometry = network.geometry
        octaves = MAX_RATIO.bit_length() - 1
        self.ratio_bias = nn.Parameter(torch.zeros(geometry.layers, geometry.kv_heads, octaves))
        self.to(geometry.device)

    def adjust(self, layer: int, name: Projection, inputs: Tensor, outputs: Tensor) -> Tensor:
        if name not in _ADAPTED:
            return outputs
        down, up = (weights[f"{layer}_{name}"].to(inputs.dtype) for weights in (self.down, self.up))
        return torch.addmm(outputs, inputs @ down, up)

    def bias(self, ratios: Sequence[int], lengths: Sequence[int]) -> Tensor:
        """The bias for runs of slots at these ratios: [layers, kv_heads, slots]."""
        octaves = torch.tensor([ratio.bit_length() - 1 for ratio in ratios])
        per_slot = octaves.repeat_interleave(torch.tensor(lengths)).to(self.ratio_bias.device)
        # Each doubling adds its own step, so rarely trained ratios resemble their neighbours.
        return nn.functional.pad(self.ratio_bias.cumsum(-1), (1, 0)).index_select(2, per_slot)

    def save(self, path: Path) -> None:
        tensors = {name: tensor.half().cpu() for name, tensor in self.state_dict().items()}
        save_file(tensors, path, {"reader": json.dumps(asdict(self.card))})


def fingerprint(network: Network) -> float:
    """Tells models apart by their weights, whatever their name, folder or precision."""
    return float(network.embeddings[:256].bfloat16().cpu().double().abs().sum())


def load_reader(settings: Settings, model: LanguageModel) -> Reader | None:
    shipped = settings.reader == "auto"
    path = WEIGHTS / "reader.safetensors" if shipped else Path(settings.reader)
    if settings.reader == "none" or (shipped and (settings.adapter or not path.exists())):
        return None
    with explained(f"The reader {path}"), safe_open(path, "pt") as file:
        card = ReaderCard(**json.loads(file.metadata()["reader"]))
        if abs(card.fingerprint / fingerprint(model.network) - 1) > 1e-6:
            if shipped:
                return None
            raise ModelError(
                f"{path} was trained for {card.model}, not {model.name}. "
                "Use that model, or train a reader for this one with fovea train."
            )
        with torch.random.fork_rng(devices=[]):
            reader = Reader(model.network, card)
        reader.load_state_dict({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    return reader.to(model.network.geometry.dtype).requires_grad_(False)

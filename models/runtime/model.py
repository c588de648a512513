"""The two kinds of resident model."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from fovea.models import prompts
from fovea.models.architectures.int8 import SAMPLE
from fovea.models.architectures.kv import KV
from fovea.models.architectures.network import Network
from fovea.models.runtime.chat import ChatFormat

_RECURRENT_POSITIONS = 4096  # A recurrent model has no limit, but recalls little beyond this.


@dataclass(frozen=True, slots=True)
class LanguageModel:
    """A model whose cache can be condensed."""

    name: str
    identity: str  # changes with anything that changes its keys and values
    precision: str
    network: Network
    chat: ChatFormat
    prefix: KV  # read before every window and question; the attention sink

    @classmethod
    def build(
        cls,
        name: str,
        version: str,
        network: Network,
        chat: ChatFormat,
        soft_prompt: Tensor | None = None,
        int8: bool = False,
    ) -> "LanguageModel":
        tokens = prefix_tokens(chat)
        # Before any rounding: the sink's activations are unlike those of any other token.
        prefix = network.read(_behind(soft_prompt, network.embed(tokens)))
        if int8:
            sample = chat.encode(SAMPLE) + chat.closing
            network.quantise(sample[-(network.geometry.positions - len(prefix)) :], [prefix])
        else:
            network.pack()
        precision = "int8" if int8 else str(network.geometry.dtype).removeprefix("torch.")
        return cls(name, f"{version} {precision} {tokens}", precision, network, chat, prefix)

    @property
    def positions(self) -> int:
        return self.network.geometry.positions


@dataclass(frozen=True, slots=True)
class PlainModel:
    """Any other causal model, run by transformers. It can only read text."""

    name: str
    module: Any
    chat: ChatFormat
    soft_prompt: Tensor | None

    @property
    def positions(self) -> int:
        limit = getattr(self.module.config, "max_position_embeddings", None)
        return limit or _RECURRENT_POSITIONS

    @property
    def prefix(self) -> Tensor:
        """The embedded rows that come before every prompt."""
        return _behind(self.soft_prompt, self.embed(prefix_tokens(self.chat)))

    def embed(self, tokens: Any) -> Tensor:
        ids = torch.tensor(tokens, dtype=torch.long, device=self.module.device)
        rows: Tensor = self.module.get_input_embeddings()(ids)
        return rows


def prefix_tokens(chat: ChatFormat) -> list[int]:
    return chat.opening + chat.encode(prompts.PREAMBLE)


def _behind(soft_prompt: Tensor | None, rows: Tensor) -> Tensor:
    return rows if soft_prompt is None else torch.cat([soft_prompt.to(rows), rows])

"""The two kinds of resident model."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from fovea.models import prompts
from fovea.models.architectures.kv import KV
from fovea.models.architectures.network import Network
from fovea.models.runtime.chat import ChatFormat
from fovea.models.runtime.conversion import FORMAT, SAMPLE, Converted, convert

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
        cache: Path | None = None,
    ) -> "LanguageModel":
        """A conversion to int8 is kept in the folder `cache`."""
        tokens = prefix_tokens(chat)
        opening = _behind(soft_prompt, network.embed(tokens))
        precision = "int8" if int8 else str(network.geometry.dtype).removeprefix("torch.")
        identity = f"{version} {precision} {tokens}"
        if int8:
            room = network.geometry.positions - len(opening)
            sample = (chat.encode(SAMPLE) + chat.closing)[-room:]
            recipe = hashlib.sha256(f"{FORMAT} {identity} {sample}".encode()).hexdigest()[:16]
            prefix = convert(network, opening, sample, Converted(cache and cache / recipe))
        else:
            prefix = network.read(opening)
            network.pack()
        return cls(name, identity, precision, network, chat, prefix)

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

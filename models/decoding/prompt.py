"""What precedes an answer. Describing it needs no torch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from torch import Tensor

    from fovea.models.architectures.kv import KV


@dataclass(frozen=True, slots=True)
class Segment:
    """A stretch of assembled memory, with what a reader adapter may know about it."""

    kv: KV
    ratio: int = 1
    cues: NDArray[Any] | None = None  # [slots, 6]: how near each slot is to the question's words


@dataclass(frozen=True, slots=True)
class Prompt:
    """Everything that precedes an answer."""

    memory: Sequence[KV]
    tokens: list[int]
    bias: Tensor | None = None  # on the memory's attention scores: [layers, kv_heads, slots]
    source: Sequence[int] = ()  # tokens that the answer is likely to copy from
    first_token_bias: Mapping[int, float] = field(default_factory=dict)

"""Integer matrix products for x86 processors, without the usual damage from outliers.

A few channels of a language model's activations dwarf the rest, and rounding to their scale
erases the others. Three changes of basis, each undone exactly in the weights, level them first:
centring, per-channel smoothing (SmoothQuant, arXiv 2211.10438) and a Hadamard rotation (QuaRot,
arXiv 2404.00456). Every row is then scaled on its own, so it is unaffected by its batch.
"""

import math
import warnings
from functools import cache, cached_property
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from fovea.models.architectures.linear import PackedLinear

_BLOCK = 64
_ROW_LEVELS = 127
_WEIGHT_LEVELS = 63  # AVX2 adds two products in 16 bits, which larger weights would overflow.
_TINY = 1e-20
_AT_ONCE = 2**24  # weights; an output layer in float32 would take gigabytes


def int8_available() -> bool:
    x86 = torch.backends.quantized.engine in ("x86", "fbgemm")
    return x86 and hasattr(torch, "quantize_per_channel")


class Int8Weights(NamedTuple):
    """A projection after rounding, as it is kept on disk."""

    levels: Tensor  # [outputs, inputs], int8
    steps: Tensor  # [outputs]: what one level is worth
    offset: Tensor  # [outputs]: the bias, and what centring took away
    gain: Tensor  # [inputs]: smoothing
    shift: Tensor  # [inputs]: centring

    @classmethod
    def of(cls, weight: Tensor, bias: Tensor | None = None, sample: Tensor | None = None) -> Self:
        """`sample` holds typical input rows."""
        outputs, inputs = weight.shape
        blocks = weight.split(_AT_ONCE // inputs)
        centre, spread = torch.zeros(inputs), torch.ones(inputs)
        if sample is not None:
            centre = sample.mean(dim=0)
            squares = torch.stack([block.float().square().sum(dim=0) for block in blocks])
            reach = (squares.sum(dim=0) / outputs).sqrt()
            spread = (_floored(sample.std(dim=0)) / _floored(reach)).sqrt()
        parts = (_rounded(block.float(), centre, spread) for block in blocks)
        levels, steps, offset = map(torch.cat, zip(*parts, strict=True))
        offset += 0 if bias is None else bias
        return cls(levels, steps, offset, 1 / spread, -centre / spread)


class Int8Linear(PackedLinear):
    def __init__(self, weights: Int8Weights, bias: Tensor | None = None) -> None:
        """`bias` is only a record: `weights` include it."""
        self.outputs, self.inputs = weights.levels.shape
        self.bias = bias
        self._offset, self._gain, self._shift = (vector.clone() for vector in weights[2:])
        self._packed = _pack(weights)

    @property
    def weight(self) -> Tensor:
        return _rotated(self._packed.unpack()[0].dequantize()) * self._gain

    @cached_property
    def transposed(self) -> "Int8Linear":
        return Int8Linear(Int8Weights.of(self.weight.T))

    def _multiply(self, rows: Tensor) -> Tensor:
        level = _rotated(torch.addcmul(self._shift, rows, self._gain))
        peaks = level.abs().amax(dim=-1, keepdim=True).add_(_TINY)
        kernel = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
        product = kernel(level.div_(peaks), 1 / _ROW_LEVELS, _ROW_LEVELS + 1, self._packed)
        return torch.addcmul(self._offset, product, peaks, out=product)


def _rounded(weight: Tensor, centre: Tensor, spread: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The levels, steps and offsets of some rows of a weight."""
    level = _rotated(weight * spread)
    steps = level.abs().amax(dim=1).clamp_min(_TINY) / _WEIGHT_LEVELS
    return level.mul_(1 / steps[:, None]).round_().to(torch.int8), steps, weight @ centre


def _pack(weights: Int8Weights) -> Any:
    zeros = torch.zeros(len(weights.steps), dtype=torch.long)
    with warnings.catch_warnings(action="ignore"):  # Deprecated; see int8_available.
        rounded = torch._make_per_channel_quantized_tensor(weights.levels, weights.steps, zeros, 0)
    return torch.ops.quantized.linear_prepack(rounded, None)


def _floored(sizes: Tensor) -> Tensor:
    """A channel that is quiet in a short sample may not be so elsewhere."""
    return sizes + sizes.median() / 2 + _TINY


def _rotated(rows: Tensor) -> Tensor:
    """The rotation is its own inverse."""
    rotation = _hadamard(math.gcd(rows.shape[-1], _BLOCK))
    return (rows.reshape(-1, len(rotation)) @ rotation).view(rows.shape)


@cache
def _hadamard(size: int) -> Tensor:
    if size == 1:
        return torch.ones(1, 1)
    return torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]) / math.sqrt(2), _hadamard(size // 2))

"""Integer matrix products for x86 processors, without the usual damage from outliers.

A few channels of a language model's activations dwarf the rest, and rounding to their scale
erases the others. Three changes of basis, each undone exactly in the weights, level them first:
centring, per-channel smoothing (SmoothQuant, arXiv 2211.10438) and a Hadamard rotation (QuaRot,
arXiv 2404.00456). Every row is then scaled on its own, so it is unaffected by its batch.
"""

import math
import warnings
from functools import cache
from typing import Any

import torch
from torch import Tensor

from fovea.models.architectures.linear import PackedLinear

# Ordinary prose, from which each projection learns what its input typically looks like.
SAMPLE = (
    "The council met on 14 March 2019 to review the harbour lease. Under Section 7(b), the tenant "
    'must pay $48,500 a year and keep the piers in good repair. "Why was nothing done?" asked '
    "Mrs Okafor, whose boat had sunk in the storm. Measurements suggest that salt water weakens "
    "concrete by about 3% per decade.\n\nQuestion: Who repairs the piers?"
)

_BLOCK = 64
_ROW_LEVELS = 127
_WEIGHT_LEVELS = 63  # AVX2 adds two products in 16 bits, which larger weights would overflow.
_TINY = 1e-20


def int8_available() -> bool:
    x86 = torch.backends.quantized.engine in ("x86", "fbgemm")
    return x86 and hasattr(torch, "quantize_per_channel")


class Int8Linear(PackedLinear):
    def __init__(
        self, weight: Tensor, bias: Tensor | None = None, sample: Tensor | None = None
    ) -> None:
        """`sample` holds typical input rows."""
        self.outputs, self.inputs = weight.shape
        self.bias = bias
        centre, spread = torch.zeros(self.inputs), torch.ones(self.inputs)
        if sample is not None:
            centre = sample.mean(dim=0)
            reach = weight.square().mean(dim=0).sqrt()
            spread = (_floored(sample.std(dim=0)) / _floored(reach)).sqrt()
        self._gain, self._shift = 1 / spread, -centre / spread
        self._offset = weight @ centre + (0 if bias is None else bias)
        self._rotation = _hadamard(math.gcd(self.inputs, _BLOCK))
        self._packed = _pack(_rotated(weight * spread, self._rotation))

    @property
    def weight(self) -> Tensor:
        rounded = self._packed.unpack()[0].dequantize()
        return _rotated(rounded, self._rotation.T) * self._gain

    def _multiply(self, rows: Tensor) -> Tensor:
        level = _rotated(torch.addcmul(self._shift, rows, self._gain), self._rotation)
        peaks = level.abs().amax(dim=-1, keepdim=True).add_(_TINY)
        kernel = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
        product = kernel(level.div_(peaks), 1 / _ROW_LEVELS, _ROW_LEVELS + 1, self._packed)
        return torch.addcmul(self._offset, product, peaks, out=product)


def _pack(weight: Tensor) -> Any:
    steps = weight.abs().amax(dim=1).clamp_min(_TINY) / _WEIGHT_LEVELS
    zeros = torch.zeros(len(weight), dtype=torch.long)
    with warnings.catch_warnings(action="ignore"):  # Deprecated; see int8_available.
        rounded = torch.quantize_per_channel(weight, steps, zeros, 0, torch.qint8)
    return torch.ops.quantized.linear_prepack(rounded, None)


def _floored(sizes: Tensor) -> Tensor:
    """A channel that is quiet in a short sample may not be so elsewhere."""
    return sizes + sizes.median() / 2 + _TINY


def _rotated(rows: Tensor, rotation: Tensor) -> Tensor:
    return (rows.reshape(-1, len(rotation)) @ rotation).view(rows.shape)


@cache
def _hadamard(size: int) -> Tensor:
    if size == 1:
        return torch.ones(1, 1)
    return torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]) / math.sqrt(2), _hadamard(size // 2))

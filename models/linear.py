"""Frozen projections, fused and laid out for the fastest kernel that the device has."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_TYPICAL_ROWS = 32  # oneDNN picks its block layout for this many; any number then works.


def cpu_has_bfloat16() -> bool:
    """Whether the processor multiplies bfloat16 natively. Emulated, it is slower than float32."""
    return torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()


class Linear:
    """Projections of one input, as a single matrix product. Gradients reach only the input."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        self.outputs, self.inputs = weight.shape
        self._bias = bias
        # Left to itself, oneDNN lays the weights out again on every call, which halves decoding.
        packs = weight.is_cpu and torch.backends.mkldnn.is_available()
        if packs and (weight.dtype == torch.float32 or _is_native_bfloat16(weight)):
            weight = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), _TYPICAL_ROWS)
        self._weight = weight

    @classmethod
    def fuse(cls, *parts: nn.Linear) -> "Linear":
        weights = [part.weight.detach() for part in parts]
        biases = [part.bias.detach() for part in parts if part.bias is not None]
        weight = torch.cat(weights) if len(parts) > 1 else weights[0]
        return cls(weight, torch.cat(biases) if biases else None)

    def __call__(self, rows: Tensor) -> Tensor:
        if not self._weight.is_mkldnn:
            return F.linear(rows, self._weight, self._bias)
        product: Tensor
        if rows.requires_grad and torch.is_grad_enabled():
            product = _PackedProduct.apply(rows, self)
        else:
            product = torch.ops.mkldnn._linear_pointwise(
                rows, self._weight, self._bias, "none", [], ""
            )
        return product

    @cached_property
    def transposed(self) -> "Linear":
        return Linear(self._weight.to_dense().T)


def _is_native_bfloat16(weight: Tensor) -> bool:
    return weight.dtype == torch.bfloat16 and cpu_has_bfloat16()


class _PackedProduct(torch.autograd.Function):
    """The packed kernel has no derivative of its own."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, linear: Linear) -> Tensor:
        ctx.linear = linear
        return linear(rows)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.linear.transposed(gradient.contiguous()), None

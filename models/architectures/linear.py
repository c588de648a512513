"""Frozen projections, fused and laid out for the fastest kernel that the device has."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_TYPICAL_ROWS = 32  # oneDNN picks its block layout for this many; any number then works.
_BLOCK = 6_000_000  # weights


def in_blocks(weight: Tensor) -> tuple[Tensor, ...]:
    """Runs of rows whose float32 copies are small enough for the allocator to reuse."""
    return torch.split(weight, _BLOCK // weight.shape[1])


def cpu_has_bfloat16() -> bool:
    """Whether the processor multiplies bfloat16 natively. Emulated, it is slower than float32."""
    return torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()


class Linear:
    """Projections of one input, as a single matrix product."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        self.outputs, self.inputs = weight.shape
        self._weight, self.bias = weight, bias

    @staticmethod
    def fuse(*parts: nn.Linear) -> "Linear":
        weights = [part.weight.detach() for part in parts]
        biases = [part.bias.detach() for part in parts if part.bias is not None]
        weight = torch.cat(weights) if len(parts) > 1 else weights[0]
        return Linear(weight, torch.cat(biases) if biases else None)

    @property
    def weight(self) -> Tensor:
        return self._weight

    def __call__(self, rows: Tensor) -> Tensor:
        return F.linear(rows, self._weight, self.bias)

    def packed(self) -> "Linear":
        """The same product. Left to itself, oneDNN lays the weights out again on every call."""
        weight = self.weight
        native = weight.dtype == torch.float32 or (
            weight.dtype == torch.bfloat16 and cpu_has_bfloat16()
        )
        packs = native and weight.is_cpu and torch.backends.mkldnn.is_available()
        return _OneDnnLinear(weight, self.bias) if packs else self


class PackedLinear(Linear, ABC):
    """Weights in a kernel's own layout. Gradients reach only the input."""

    def __call__(self, rows: Tensor) -> Tensor:
        if rows.requires_grad and torch.is_grad_enabled():
            product: Tensor = _PackedProduct.apply(rows, self)  # type: ignore[no-untyped-call]
            return product
        return self._multiply(rows)

    @abstractmethod
    def _multiply(self, rows: Tensor) -> Tensor: ...

    @property
    @abstractmethod
    def transposed(self) -> Linear: ...


class _OneDnnLinear(PackedLinear):
    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        blocked = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), _TYPICAL_ROWS)
        super().__init__(blocked, bias)

    @property
    def weight(self) -> Tensor:
        return self._weight.to_dense()

    @cached_property
    def transposed(self) -> Linear:
        return _OneDnnLinear(self.weight.T)

    def _multiply(self, rows: Tensor) -> Tensor:
        kernel = torch.ops.mkldnn._linear_pointwise
        product: Tensor = kernel(rows, self._weight, self.bias, "none", [], "")
        return product


class _PackedProduct(torch.autograd.Function):
    """A packed kernel has no derivative of its own."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, linear: PackedLinear) -> Tensor:
        ctx.linear = linear
        return linear(rows)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.linear.transposed(gradient.contiguous()), None

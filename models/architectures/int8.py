"""Integer matrix products for x86 processors, without the usual damage from outliers.

A few channels of a language model's activations dwarf the rest, and rounding to their scale
erases the others. Three changes of basis, each undone exactly in the weights, level them first:
centring, per-channel smoothing (SmoothQuant, arXiv 2211.10438) and a Hadamard rotation (QuaRot,
arXiv 2404.00456). Every row is then scaled on its own, so it is unaffected by its batch.
"""

import math
import platform
import warnings
from functools import cache, cached_property
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional as F

from fovea.models.architectures import native
from fovea.models.architectures.linear import PackedLinear, in_blocks

_ROW_LEVELS = 127
_WEIGHT_LEVELS = 63  # AVX2 adds two products in 16 bits, which larger weights would overflow.
_TINY = 1e-20


def int8_obstacle() -> str | None:
    """Why this machine has no int8 kernel, and the remedy if there is one."""
    # Some releases of torch claim the x86 engine on ARM too, and then fail when it is used.
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return f"Fovea's int8 kernels need an x86 processor, and this one is {platform.machine()}."
    if torch.backends.quantized.engine in ("x86", "fbgemm"):
        return None
    if not torch.cpu._is_avx2_supported():
        return "int8 needs an x86 processor with AVX2."
    return (
        "This build of torch lacks the x86 int8 kernels (FBGEMM). The builds for Linux have them; "
        "on Windows, install Fovea inside WSL."
    )


def int8_available() -> bool:
    return int8_obstacle() is None


class Int8Weights(NamedTuple):
    """A projection after rounding, as it is kept on disk."""

    levels: Tensor  # as `native.interleaved` gives them: bytes in which native.ZERO is zero
    steps: Tensor  # [outputs]: what one level is worth
    offset: Tensor  # [outputs]: the bias, and what centring took away
    norms: Tensor  # [outputs]: the greatest norm of the levels in one of int8.c's 16-bit sums
    gain: Tensor  # [inputs]: smoothing
    shift: Tensor  # [inputs]: centring

    @classmethod
    def of(cls, weight: Tensor, bias: Tensor | None = None, sample: Tensor | None = None) -> Self:
        """`sample` holds typical input rows."""
        outputs, inputs = weight.shape
        blocks = in_blocks(weight)
        centre, spread = torch.zeros(inputs), torch.ones(inputs)
        if sample is not None:
            centre = sample.mean(dim=0)
            squares = torch.stack([block.float().square().sum(dim=0) for block in blocks])
            reach = (squares.sum(dim=0) / outputs).sqrt()
            spread = (_floored(sample.std(dim=0)) / _floored(reach)).sqrt()
        parts = (_rounded(block.float(), centre, spread) for block in blocks)
        levels, steps, offset, norms = map(torch.cat, zip(*parts, strict=True))
        offset += 0 if bias is None else bias
        return cls(native.interleaved(levels), steps, offset, norms, 1 / spread, -centre / spread)


class Int8Linear(PackedLinear):
    def __init__(self, weights: Int8Weights, bias: Tensor | None = None) -> None:
        """`bias` is only a record: `weights` include it."""
        self.outputs, self.inputs = len(weights.steps), len(weights.gain)
        self.bias = bias
        kernel = native.library() if weights.levels.ndim == 4 else None
        self._product = native.Product(kernel, *weights) if kernel else _FbgemmProduct(weights)
        self._steps, self._gain = weights.steps.clone(), weights.gain.clone()

    @property
    def weight(self) -> Tensor:
        return _rotated(self._product.levels * self._steps[:, None]) * self._gain

    @cached_property
    def transposed(self) -> "Int8Linear":
        return Int8Linear(Int8Weights.of(self.weight.T))

    def _multiply(self, rows: Tensor) -> Tensor:
        return self._product(rows)


class _FbgemmProduct:
    """The same product by torch's own kernel, which is slow to copy the weights to its layout."""

    def __init__(self, weights: Int8Weights) -> None:
        levels, steps = native.signed(weights.levels), weights.steps.double()
        zeros = torch.zeros(len(steps), dtype=torch.long)
        with warnings.catch_warnings(action="ignore"):  # Deprecated, with no successor as quick.
            rounded = torch._make_per_channel_quantized_tensor(levels, steps, zeros, 0)
        self._packed = torch.ops.quantized.linear_prepack(rounded, None)
        # Copies, so that the file of weights need not stay mapped.
        vectors = weights.offset, weights.gain, weights.shift
        self._offset, self._gain, self._shift = map(torch.clone, vectors)

    @property
    def levels(self) -> Tensor:
        levels: Tensor = self._packed.unpack()[0].int_repr()
        return levels

    def __call__(self, rows: Tensor) -> Tensor:
        level = _rotated(torch.addcmul(self._shift, rows, self._gain))
        peaks = level.abs().amax(dim=-1, keepdim=True).add_(_TINY)
        kernel = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
        product = kernel(level.div_(peaks), 1 / _ROW_LEVELS, _ROW_LEVELS + 1, self._packed)
        return torch.addcmul(self._offset, product, peaks, out=product)


def _rounded(weight: Tensor, centre: Tensor, spread: Tensor) -> tuple[Tensor, ...]:
    """The levels, steps, offsets and norms of some rows of a weight."""
    level = _rotated(weight * spread)
    steps = level.abs().amax(dim=1).clamp_min(_TINY) / _WEIGHT_LEVELS
    level.mul_(1 / steps[:, None]).round_()
    return (level + native.ZERO).to(torch.uint8), steps, weight @ centre, _norms(level)


def _norms(levels: Tensor) -> Tensor:
    squares = F.pad(levels, (0, -levels.shape[1] % (native.SPAN * native.BLOCK))).square_()
    by_input = squares.view(len(levels), -1, native.SPAN, native.BLOCK).sum(dim=2)
    return (by_input[..., 0::2] + by_input[..., 1::2]).amax(dim=(1, 2)).sqrt()


def _floored(sizes: Tensor) -> Tensor:
    """A channel that is quiet in a short sample may not be so elsewhere."""
    return sizes + sizes.median() / 2 + _TINY


def _rotated(rows: Tensor) -> Tensor:
    """The rotation is its own inverse."""
    rotation = _hadamard(math.gcd(rows.shape[-1], native.BLOCK))
    return (rows.reshape(-1, len(rotation)) @ rotation).view(rows.shape)


@cache
def _hadamard(size: int) -> Tensor:
    if size == 1:
        return torch.ones(1, 1)
    return torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]) / math.sqrt(2), _hadamard(size // 2))

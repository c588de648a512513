"""int8.c, compiled for this processor on first use."""

import ctypes
import hashlib
import os
import subprocess
import uuid
from functools import cache
from pathlib import Path

import torch
from platformdirs import user_cache_path
from torch import Tensor

BLOCK, SPAN, ZERO, _GROUP, _QUAD = 64, 8, 64, 16, 4  # as in int8.c

_SOURCE = Path(__file__).with_name("int8.c")
_FLAGS = "-O3", "-march=native", "-fopenmp", "-fno-math-errno", "-shared", "-fPIC"


class _Weights(ctypes.Structure):
    _fields_ = (("shape", ctypes.c_int64 * 2), ("tensors", ctypes.c_void_p * 6))


@cache
def library() -> ctypes.CDLL | None:
    """None without a C compiler that has OpenMP, or on a processor without AVX2."""
    command = [os.environ.get("CC", "cc"), *_FLAGS]
    try:
        # Its macros name the compiler's version and each feature of the processor.
        macros = subprocess.run([*command, "-dM", "-E", "-xc", os.devnull], capture_output=True)
        key = hashlib.sha256(repr((command, macros.stdout, _SOURCE.read_bytes())).encode())
        path = user_cache_path("fovea", ensure_exists=True) / f"int8-{key.hexdigest()[:16]}.so"
        if not path.exists():
            partial = path.with_name(f"{uuid.uuid4().hex}.partial")
            subprocess.run([*command, _SOURCE, "-o", partial], capture_output=True, check=True)
            partial.replace(path)
        loaded = ctypes.CDLL(str(path))
    except (OSError, subprocess.CalledProcessError):
        return None
    address = ctypes.c_void_p
    loaded.multiply.argtypes = address, address, ctypes.c_int64, address, ctypes.c_int
    return loaded


def interleaved(levels: Tensor) -> Tensor:
    """[outputs, inputs] in the kernel's order, which has four axes, if they make whole tiles."""
    outputs, inputs = levels.shape
    if outputs % BLOCK or inputs % BLOCK:
        return levels
    quads = levels.view(torch.int32).view(outputs // _GROUP, _GROUP, inputs // _QUAD, 1)
    return quads.transpose(1, 2).contiguous().view(torch.uint8)


def signed(levels: Tensor) -> Tensor:
    """[outputs, inputs], from either order."""
    if levels.ndim == 4:
        levels = levels.transpose(1, 2).flatten(2).flatten(0, 1)
    return levels.view(torch.int8) - ZERO


class Product:
    """Reads the weights where they lie, so a mapped file needs no loading and can be shared."""

    def __init__(self, kernel: ctypes.CDLL, levels: Tensor, *vectors: Tensor) -> None:
        """The tensors are those of `Weights` in int8.c, in order."""
        self._multiply = kernel.multiply
        self._outputs, self._inputs = shape = len(levels) * _GROUP, levels.shape[1] * _QUAD
        self._tensors = [tensor.contiguous() for tensor in (levels, *vectors)]
        self._weights = _Weights(shape, tuple(t.data_ptr() for t in self._tensors))

    @property
    def levels(self) -> Tensor:
        return signed(self._tensors[0])

    def __call__(self, rows: Tensor) -> Tensor:
        assert rows.dtype == torch.float32 and rows.is_cpu and rows.shape[-1] == self._inputs
        rows, products = rows.contiguous(), torch.empty(*rows.shape[:-1], self._outputs)
        weights, count = ctypes.addressof(self._weights), rows.numel() // self._inputs
        threads = torch.get_num_threads()
        if not self._multiply(weights, rows.data_ptr(), count, products.data_ptr(), threads):
            raise MemoryError
        return products

"""Where a model runs, and at what precision."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import psutil
import torch

from fovea.errors import ModelError, UsageError
from fovea.models.architectures.int8 import int8_available
from fovea.models.architectures.linear import cpu_has_bfloat16
from fovea.settings import CPU_MODEL, GPU_MODEL, Precision

_GPU_MODEL_NEEDS = 11 * 2**30  # A 12 GB card reports a little less than 12 GiB.
_MEASURED = CPU_MODEL, "HuggingFaceTB/SmolLM2-1.7B-Instruct", "HuggingFaceTB/SmolLM3-3B"
_SHARE_FOR_WEIGHTS = 0.85
_EXHAUSTED = re.compile("out of memory|can't allocate memory")


def choose_device(name: str) -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    if name == "auto":
        name = next(kind for kind, found in present.items() if found)
    kind, _, index = name.partition(":")
    if kind not in present or (":" in name and not index.isdecimal()):
        raise UsageError(f"There is no device {name!r}. Use auto, cpu, mps, cuda or cuda:N.")
    if not present[kind] or (kind == "cuda" and int(index or 0) >= torch.cuda.device_count()):
        raise ModelError(f"This machine has no {name} device that torch can use. Use --device cpu.")
    return torch.device(name)


def choose_dtype(precision: Precision, device: torch.device) -> torch.dtype:
    """The type of activations, and of weights as they are loaded."""
    if precision == "int8":
        return torch.float32
    if precision != "auto":
        dtype: torch.dtype = getattr(torch, precision)
        return dtype
    if device.type == "cpu":
        return torch.bfloat16 if cpu_has_bfloat16() else torch.float32
    native = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native else torch.float16


def choose_int8(precision: Precision, device: torch.device, model: str) -> bool:
    """Unasked, only for the model on which its cost was measured, and only where it is faster."""
    possible = device.type == "cpu" and int8_available()
    if precision == "int8" and not possible:
        raise ModelError("int8 runs only on an x86 processor. Leave --dtype at auto.")
    suits = precision == "auto" and model in _MEASURED and not cpu_has_bfloat16()
    return possible and (suits or precision == "int8")


def choose_model(name: str | None, device: torch.device) -> str:
    if name:
        return name
    # Total, not free, memory: the choice must not change with whatever else is running.
    roomy = device.type == "cuda" and torch.cuda.mem_get_info(device)[1] >= _GPU_MODEL_NEEDS
    return GPU_MODEL if roomy else CPU_MODEL


def free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    return int(psutil.virtual_memory().available)


def room_for(size: int, device: torch.device) -> dict[torch.device, int]:
    """The devices that weights of `size` bytes may use, and how many bytes of each.

    Plain "cuda" spreads over every card if the first is too small.
    """
    if device != torch.device("cuda") or size <= free_bytes(device):
        return {device: free_bytes(device)}
    cards = (torch.device("cuda", index) for index in range(torch.cuda.device_count()))
    return {card: int(free_bytes(card) * _SHARE_FOR_WEIGHTS) for card in cards}


@contextmanager
def out_of_memory() -> Iterator[list[str]]:
    """Ends the block if a device's memory runs out, and leaves the message in the list."""
    messages: list[str] = []
    try:
        yield messages
    except (RuntimeError, MemoryError) as error:
        # Only CUDA has an exception of its own for it.
        if isinstance(error, RuntimeError) and not _EXHAUSTED.search(str(error)):
            raise
        messages.append(str(error))

"""Where a model runs, and at what precision."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import psutil
import torch

from fovea.errors import ModelError, UsageError
from fovea.models import catalog
from fovea.models.architectures.int8 import int8_available, int8_obstacle
from fovea.models.architectures.linear import cpu_has_bfloat16
from fovea.settings import Precision

_SHARE_OF_A_CARD, _SHARE_OF_RAM = 0.9, 0.6  # The rest is for the desktop and other programs.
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
        reason = kind == "cuda" and cuda_obstacle()
        reason = reason or f"This machine has no {name} device that torch can use."
        raise ModelError(f"{reason} Meanwhile, use --device cpu.")
    return torch.device(name)


def cuda_obstacle() -> str | None:
    """Why a machine that has NVIDIA's driver cannot use its card, and the remedy."""
    if torch.cuda.is_available() or not shutil.which("nvidia-smi"):
        return None
    if torch.backends.cuda.is_built():
        return "torch cannot use the NVIDIA card. Check `nvidia-smi`, and update the driver."
    return (
        "This machine has an NVIDIA driver, but its torch was built without CUDA, as pip's default "
        "is on Windows. Run `pip uninstall torch`, and then the command for your card from "
        "https://pytorch.org/get-started/locally/."
    )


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
    """Unasked, only for the recommended models, whose answers were measured in it."""
    if precision == "int8":
        if device.type != "cpu":
            raise ModelError("int8 runs only on an x86 CPU. Use --device cpu, or --dtype auto.")
        if obstacle := int8_obstacle():
            raise ModelError(f"{obstacle} Leave --dtype at auto.")
        return True
    suits = catalog.recommended(model) is not None
    return precision == "auto" and device.type == "cpu" and suits and int8_available()


def choose_model(name: str | None, device: torch.device) -> str:
    """A hub name or folder, for an alias too. With no name, the best for this machine."""
    if name and name != "auto":
        return catalog.resolve(name)
    return catalog.best_for(machine(device))


def machine(device: torch.device, precision: Precision = "auto") -> catalog.Machine:
    if device.type == "cuda":
        memory = torch.cuda.mem_get_info(device)[1] * _SHARE_OF_A_CARD
    elif device.type == "mps":
        memory = torch.mps.recommended_max_memory()
    else:
        memory = psutil.virtual_memory().total * _SHARE_OF_RAM
    int8 = choose_int8(precision, device, catalog.LARGE.name)
    weight_bytes = 1 if int8 else choose_dtype(precision, device).itemsize
    return catalog.Machine(device.type, memory, weight_bytes, _cores())


def _cores() -> int:
    """Physical ones, as far as this process may use them."""
    cores = psutil.cpu_count(logical=False) or 1
    return min(cores, len(os.sched_getaffinity(0))) if sys.platform == "linux" else cores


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

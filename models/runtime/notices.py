"""What a user should hear, once, about getting more from this machine."""

import hashlib
import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress

import torch
from platformdirs import user_cache_path

from fovea.models import catalog
from fovea.models.architectures import native
from fovea.models.architectures.int8 import int8_obstacle
from fovea.models.runtime import devices
from fovea.settings import ModelOptions


def about(name: str, device: torch.device, options: ModelOptions) -> Iterator[str]:
    """Nothing for a model of the user's own, or for a choice that they made."""
    if not (model := catalog.recommended(name)):
        return
    if options.device == "auto" and (obstacle := devices.cuda_obstacle()):
        yield obstacle
    if options.dtype == "auto" and device.type == "cpu" and (obstacle := int8_obstacle()):
        yield f"The model runs without int8, more slowly and in more memory. {obstacle}"
    int8 = devices.choose_int8(options.dtype, device, name)
    if int8 and sys.platform == "linux" and not native.library():
        yield "With a C compiler (gcc) installed, the model would start and read pages sooner."
    machine, large = devices.machine(device, options.dtype), catalog.LARGE
    if model is not large and name == catalog.best_for(machine):
        slower = round(large.shape.parameters / model.shape.parameters)
        short = " This machine may lack the memory for it." * (machine.spare(large.shape) < 0)
        yield (
            f"The {model.alias} model suits this machine. `--model large` is right much more "
            f"often, but it is a download of {large.download_bytes / 1e9:.1f} GB and takes about "
            f"{slower} times as long.{short}"
        )


def say_once(notices: Iterable[str]) -> None:
    """Once for this user, however many commands they run."""
    for notice in notices:
        said = user_cache_path("fovea") / "said" / hashlib.sha256(notice.encode()).hexdigest()[:16]
        if not said.exists():
            logging.getLogger("fovea").warning(notice)
            with suppress(OSError):
                said.mkdir(parents=True)

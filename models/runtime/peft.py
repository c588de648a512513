"""Adapters as PEFT saves them."""

import warnings
from pathlib import Path
from typing import Any

from torch import Tensor

from fovea.errors import ModelError


def apply_peft(model: Any, folder: Path) -> tuple[Any, Tensor | None]:
    """The model with a LoRA merged into it, or the model as it is and a soft prompt's rows."""
    if not (folder / "adapter_config.json").is_file():
        raise ModelError(
            f"{folder} has no adapter_config.json. Give --adapter a folder that PEFT saved."
        )
    import peft

    with warnings.catch_warnings():
        # PEFT only warns of an adapter for another model, and then runs without it.
        warnings.filterwarnings("error", ".*missing adapter keys")
        adapted = peft.PeftModel.from_pretrained(model, folder)
    config = adapted.active_peft_config
    if not config.is_prompt_learning:
        return adapted.merge_and_unload().requires_grad_(False), None
    if config.peft_type not in (peft.PeftType.PROMPT_TUNING, peft.PeftType.P_TUNING):
        raise ModelError(
            f"{folder} holds a {config.peft_type.value} adapter. Use a LoRA or a soft prompt."
        )
    return model, adapted.get_prompt(batch_size=1)[0].detach()

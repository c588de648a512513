"""What every kind of training does around its steps."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import nn

from fovea.errors import ModelError
from fovea.evaluation.plots import plot_training
from fovea.models.devices import choose_device, out_of_memory
from fovea.models.model import LanguageModel, PlainModel
from fovea.models.training.loop import Course, accelerator_for, optimise
from fovea.progress import OnProgress, Progress
from fovea.settings import Settings
from fovea.training.recipe import Recipe

_PLOT_EVERY = 50


def own_device(settings: Settings) -> Settings:
    """Under torchrun, each process takes its own card."""
    rank = os.environ.get("LOCAL_RANK")
    shares_cards = rank is not None and str(choose_device(settings.device)) == "cuda"
    return replace(settings, device=f"cuda:{rank}") if shares_cards else settings


def trainable(model: LanguageModel | PlainModel, recipe: Recipe) -> LanguageModel:
    if not isinstance(model, LanguageModel):
        raise ModelError(f"Nothing can be trained for {model.name}. Use Llama, Mistral or Qwen.")
    model.network.checkpointing = recipe.checkpointing
    return model


def identity_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def run(
    model: LanguageModel,
    module: nn.Module,
    rates: Sequence[dict[str, Any]],
    course: Course,
    output: Path,
    progress: OnProgress,
) -> bool:
    """Take the steps that are left. True in the one process that is to save the result."""
    accelerator, folder = accelerator_for(model.network.geometry), output.with_suffix(".training")
    folder.mkdir(parents=True, exist_ok=True)
    with out_of_memory() as ran_out:
        for log in optimise(accelerator, module, rates, course, folder):
            if accelerator.is_main_process:
                progress(Progress("Training", len(log), course.steps))
                if log and (len(log) % _PLOT_EVERY == 0 or len(log) == course.steps):
                    plot_training(log, folder / "loss.png")
    if ran_out:
        raise ModelError(
            "Training ran out of memory. Add --checkpointing, or lower --length or --batch-size."
        )
    accelerator.end_training()
    return bool(accelerator.is_main_process)

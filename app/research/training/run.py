"""What every kind of training does around its steps."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from torch import nn

from fovea.errors import LibraryError, ModelError, UsageError
from fovea.models.runtime.devices import choose_device, out_of_memory
from fovea.models.runtime.loading import contents
from fovea.models.runtime.model import LanguageModel, PlainModel
from fovea.models.training.loop import Course, accelerator_for, optimise
from fovea.paths import expanded
from fovea.progress import OnProgress, Progress
from fovea.research.evaluation.plots import plot_training
from fovea.research.training.recipe import Recipe
from fovea.settings import Settings

_PLOT_EVERY = 50


def own_device(settings: Settings) -> Settings:
    """Under torchrun, each process takes its own card."""
    rank = os.environ.get("LOCAL_RANK")
    shares_cards = rank is not None and str(choose_device(settings.device)) == "cuda"
    return replace(settings, device=f"cuda:{rank}") if shares_cards else settings


def trainable(model: LanguageModel | PlainModel, recipe: Recipe) -> LanguageModel:
    if not isinstance(model, LanguageModel):
        raise ModelError(f"Nothing can be trained for {model.name}. Use Llama, Mistral or Qwen.")
    if recipe.rank > (width := model.network.embeddings.shape[1]):
        raise UsageError(f"{model.name} is only {width:,} wide. Give a --rank of at most that.")
    model.network.checkpointing = recipe.checkpointing
    return model


def identity_of(recipe: Recipe, start: str, *parts: object) -> str:
    """Changes with whatever changes the result. `start` names the weights to begin from."""
    begun = contents(expanded(start))
    whole = replace(recipe, checkpointing=False), begun, parts
    return hashlib.sha256(repr(whole).encode()).hexdigest()


@contextmanager
def writing(output: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, SafetensorError) as error:
        raise LibraryError(
            f"The results cannot be written beside {output} ({error}). Make room or mend that, "
            "and run the command again; it will resume."
        ) from error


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
    with writing(output), out_of_memory() as ran_out:
        folder.mkdir(exist_ok=True)
        for log in optimise(accelerator, module, rates, course, folder):
            if accelerator.is_main_process:
                progress(Progress("Training", len(log), course.steps))
                if log and (len(log) % _PLOT_EVERY == 0 or len(log) == course.steps):
                    plot_training(log, folder / "loss.png")
    if ran_out:
        raise ModelError(
            "Training ran out of memory. Add --checkpointing, and it will resume; or start again "
            "with a lower --length for beacons, or --batch-size for a reader."
        )
    accelerator.end_training()
    return bool(accelerator.is_main_process)

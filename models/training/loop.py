"""Optimiser steps that a kill can interrupt and a later run takes up exactly."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from fovea.errors import UsageError

_SAVE_EVERY = 10
_WARM_UP = 0.04


def optimise(
    module: nn.Module,
    groups: Sequence[dict[str, Any]],
    loss_at: Callable[[int], Tensor],
    steps: int,
    folder: Path,
    recipe: str,
) -> Iterator[int]:
    """Train, yielding the number of steps done. `loss_at` depends on the step and weights alone.

    `folder` gets a checkpoint and a log of losses. `recipe` identifies the run that may resume it.
    """
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0, fused=True)
    schedule = transformers.get_linear_schedule_with_warmup(optimiser, steps * _WARM_UP, steps)
    parts: dict[str, Any] = {"module": module, "optimiser": optimiser, "schedule": schedule}
    checkpoint, losses = folder / "checkpoint.pt", []
    folder.mkdir(parents=True, exist_ok=True)
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu")
        if saved["recipe"] != recipe:
            raise UsageError(
                f"{folder} holds a run with other data or settings. Delete it, or choose another "
                "output."
            )
        losses = saved["losses"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])
    for step in range(len(losses), steps):
        yield step
        loss = loss_at(step)
        loss.backward()
        nn.utils.clip_grad_norm_(module.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        if len(losses) % _SAVE_EVERY == 0 or len(losses) == steps:
            state = {name: part.state_dict() for name, part in parts.items()}
            torch.save(state | {"recipe": recipe, "losses": losses}, folder / "partial.pt")
            (folder / "partial.pt").replace(checkpoint)
            lines = (json.dumps({"step": n, "loss": x}) + "\n" for n, x in enumerate(losses, 1))
            (folder / "losses.jsonl").write_text("".join(lines))
    yield steps

"""Optimiser steps that any number of processes share, and that a later run takes up exactly."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from accelerate import Accelerator
from torch import Tensor, nn

from fovea.errors import ModelError, UsageError
from fovea.models.architectures.cache import Geometry

_SAVE_EVERY = 10
_WARM_UP = 0.04

Metrics = dict[str, float]


@dataclass(frozen=True, slots=True)
class Course:
    """What to optimise. Nothing in it may depend on more than the step and the weights."""

    identity: str  # of the run that may resume it
    steps: int
    # For a step and one process's share of its batch, the terms that sum to the batch's loss.
    losses: Callable[[int, slice], Iterable[Tensor]]
    evaluate: Callable[[int], Metrics] = lambda done: {}


def accelerator_for(geometry: Geometry) -> Accelerator:
    """Trained weights stay in float32, and are multiplied at the frozen model's precision."""
    kind = geometry.device.type
    half = {torch.bfloat16: "bf16", torch.float16: "fp16" if kind == "cuda" else "no"}
    return Accelerator(cpu=kind == "cpu", mixed_precision=half.get(geometry.dtype, "no"))


def optimise(
    accelerator: Accelerator,
    module: nn.Module,
    groups: Sequence[dict[str, Any]],
    course: Course,
    folder: Path,
) -> Iterator[list[Metrics]]:
    """Train, yielding the metrics of the steps done. `folder` gets them, and a checkpoint."""
    steps = course.steps
    plain = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0, fused=True)
    schedule = transformers.get_linear_schedule_with_warmup(plain, steps * _WARM_UP, steps)
    optimiser = accelerator.prepare_optimizer(plain, device_placement=False)
    parts = {"module": module, "optimiser": optimiser, "schedule": schedule}
    parts |= {"scaler": accelerator.scaler} if accelerator.scaler else {}
    log = _resume(folder, course.identity, parts)
    share = slice(accelerator.process_index, None, accelerator.num_processes)
    for weight in module.parameters():  # Every process sums every gradient, used or not.
        weight.grad = torch.zeros_like(weight)
    for step in range(len(log), steps):
        yield log
        loss = _backward(accelerator, module, course.losses(step, share))
        accelerator.clip_grad_norm_(module.parameters(), 1.0)
        optimiser.step()
        # Weights are saved in 16 bits, and so must fit them.
        is_sound = all(weight.half().isfinite().all() for weight in module.parameters())
        if not is_sound or not math.isfinite(loss):
            raise ModelError(
                f"Training diverged at step {step + 1}. Lower --learning-rate, and choose another "
                "output."
            )
        schedule.step()
        optimiser.zero_grad(set_to_none=False)
        log.append({"step": step + 1, "loss": loss})
        if accelerator.is_main_process:
            log[-1] |= course.evaluate(len(log))
            if len(log) % _SAVE_EVERY == 0 or len(log) == steps:
                _save(folder, course.identity, parts, log)
    yield log


def _backward(accelerator: Accelerator, module: nn.Module, losses: Iterable[Tensor]) -> float:
    """A term at a time, so that only one graph is held. Then the processes add up their shares."""
    total, terms = torch.zeros((), device=accelerator.device), iter(losses)
    while True:
        with accelerator.autocast():
            if (loss := next(terms, None)) is None:
                break
        if loss.requires_grad:
            accelerator.backward(loss)
        total += loss.detach().to(total)
    if accelerator.num_processes > 1:
        for weight in module.parameters():
            weight.grad = accelerator.reduce(weight.grad, "sum")
    return float(accelerator.reduce(total, "sum"))


def _resume(folder: Path, identity: str, parts: dict[str, Any]) -> list[Metrics]:
    if not (checkpoint := folder / "checkpoint.pt").exists():
        return []
    try:
        saved = torch.load(checkpoint, map_location="cpu")
        is_ours = saved["recipe"] == identity
    except Exception as error:  # A damaged file surfaces as almost any exception.
        raise ModelError(f"{checkpoint} is damaged. Delete it to start again.") from error
    if not is_ours:
        raise UsageError(
            f"{folder} holds a run with other data or settings. Delete it, or choose another "
            "output."
        )
    for name, part in parts.items():
        part.load_state_dict(saved[name])
    return list(saved["log"])


def _save(folder: Path, identity: str, parts: dict[str, Any], log: list[Metrics]) -> None:
    state = {name: part.state_dict() for name, part in parts.items()}
    with (folder / "partial.pt").open("wb") as file:
        torch.save(state | {"recipe": identity, "log": log}, file)
    (folder / "partial.pt").replace(folder / "checkpoint.pt")
    (folder / "metrics.jsonl").write_text("".join(json.dumps(line) + "\n" for line in log))

"""Beacons on disk: our own files, and the published checkpoints. No code is ever loaded."""

import json
import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from fovea.errors import ModelError
from fovea.models.adapters.beacon.layout import Layout
from fovea.models.adapters.beacon.options import Scheme
from fovea.models.adapters.beacon.weights import Beacons, Card
from fovea.models.adapters.trained import check_fit, fingerprint
from fovea.models.catalog import WEIGHTS
from fovea.models.runtime.loading import explained, fetch
from fovea.models.runtime.model import LanguageModel
from fovea.paths import expanded

SHIPPED = WEIGHTS / "beacons.safetensors"


def locate(choice: str, model: str) -> Path:
    """The file or checkpoint folder that the `beacons` setting means."""
    if choice != "auto":
        return expanded(choice)
    folder = fetch(model)
    return folder if "beacon_window" in _config(folder) else SHIPPED


def load_beacons(path: Path, model: LanguageModel) -> Beacons:
    if not os.path.exists(path):  # noqa: PTH110 (this never raises)
        raise ModelError(f"There are no beacons at {path}. Check the path given to --beacons.")
    with explained(f"The beacons {path}"), torch.random.fork_rng(devices=[]):
        beacons = _published(path, model) if path.is_dir() else _own(path, model)
    if not all(weight.isfinite().all() for weight in beacons.parameters()):
        raise ModelError(f"{path} has weights that are not numbers. Train or download it again.")
    return beacons.requires_grad_(False)


def save_beacons(beacons: Beacons, model: LanguageModel, path: Path) -> None:
    tensors = {name: tensor.half().cpu() for name, tensor in beacons.state_dict().items()}
    about = {"model": model.name, "fingerprint": fingerprint(model.network)}
    save_file(tensors, path, {"beacons": json.dumps(about | {"card": asdict(beacons.card)})})


def _own(path: Path, model: LanguageModel) -> Beacons:
    with safe_open(path, "pt") as file:
        if "beacons" not in (metadata := file.metadata() or {}):
            raise ModelError(f"{path} holds no beacons. Give a file from fovea train.")
    about = json.loads(metadata["beacons"])
    name = "The beacon condenser" if path == SHIPPED else str(path)
    check_fit(name, "beacons", about["model"], about["fingerprint"], model)
    card = about["card"]
    card |= {"layout": Layout(**card["layout"]), "projections": tuple(card["projections"])}
    beacons = Beacons(model.network, Card(**card), token=0)
    beacons.load_state_dict(load_file(path))
    return beacons


def _published(folder: Path, model: LanguageModel) -> Beacons:
    config = _config(folder) if (folder / "config.json").exists() else {}
    if "beacon_window" not in config:
        raise ModelError(f"{folder} is no Activation Beacon checkpoint. Give one, or a file.")
    if folder.resolve() != fetch(model.name).resolve():
        raise ModelError(f"{folder} holds a model of its own. Give it to --model instead.")
    beacons = Beacons(model.network, _card(config), token=0).to(model.network.geometry.dtype)
    wanted = {_published_name(name): tensor for name, tensor in beacons.state_dict().items()}
    for name, tensor in _beacon_tensors(folder):
        if name in wanted:
            wanted.pop(name).copy_(tensor)
    if wanted:
        raise ModelError(f"{folder} lacks weights such as {min(wanted)}. Download it again.")
    return beacons


def _card(config: dict[str, Any]) -> Card:
    """The variant is told by its keys."""
    if (scheme := config["beacon_attn"]) not in get_args(Scheme):
        raise ValueError(f"there is no scheme {scheme!r}")
    interleaved = config.get("beacon_pos") == "interleave"
    layout = Layout(
        scheme=scheme,
        attend_previous=config.get("beacon_attend_previous", True),  # January 2024 only
        sinks=config.get("beacon_sink_size", 0),
        interleaved=interleaved,
        chained=not interleaved and config.get("beacon_attend_prev", False),
        stacked=True,
    )
    names = [("up", "down") if name == "mlp" else (name,) for name in config["beacon_param"]]
    return Card(layout, tuple(name for each in names for name in each))


def _published_name(ours: str) -> str:
    if ours == "embedding":
        return "model.beacon_embed_tokens.weight"
    _, layer, name, kind = ours.split(".")
    block = "mlp" if name in ("up", "down") else "self_attn"
    return f"model.layers.{layer}.{block}.beacon_{name}_proj.{kind}"


def _beacon_tensors(folder: Path) -> Iterator[tuple[str, torch.Tensor]]:
    for shard in sorted(folder.glob("model*.safetensors")):
        with safe_open(shard, "pt") as file:
            names = file.keys()
            yield from ((name, file.get_tensor(name)) for name in names if "beacon_" in name)


def _config(folder: Path) -> dict[str, Any]:
    with explained(str(folder)):
        config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
    return config

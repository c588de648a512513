"""Everything that a result depends on, found without loading the model."""

from dataclasses import fields
from importlib.metadata import version
from pathlib import Path

from fovea.models import prompts
from fovea.models.adapters.beacon.files import locate
from fovea.models.catalog import WEIGHTS
from fovea.models.memory.condensers import choose_condenser
from fovea.models.runtime import devices
from fovea.models.runtime.loading import contents, fetch, revision
from fovea.models.runtime.reranker import WINDOW_LORA
from fovea.paths import expanded
from fovea.research.evaluation.journal import digest
from fovea.settings import GenerationOptions, Settings

_KEYED_APART = {"model", "device", "dtype", "adapter", "beacons"}
_IGNORED = _KEYED_APART | {"disk_gb", "wait", "logprobs", "n_best"}  # These change no answer.
_READ_AS_TEXT = {"mode", "stride", "top_k", "second_look", "rerank"}  # and how to generate


def model_name(settings: Settings) -> str:
    return devices.choose_model(settings.model, devices.choose_device(settings.device))


def model_key(settings: Settings) -> str:
    name, device = model_name(settings), devices.choose_device(settings.device)
    int8 = devices.choose_int8(settings.dtype, device, name)
    precision = "int8" if int8 else str(devices.choose_dtype(settings.dtype, device))
    return digest(version("fovea"), revision(fetch(name)), precision, _contents(settings.adapter))


def condenser_key(name: str, settings: Settings) -> list[str]:
    return [contents(locate(settings.beacons, model_name(settings)))] if name == "beacon" else []


def answer_key(settings: Settings) -> str:
    """Changes with whatever could change an answer, and for a baseline with nothing else."""
    as_text = settings.mode != "fovea"
    values = {
        setting.name: getattr(settings, setting.name)
        for setting in fields(Settings)
        if setting.name not in _IGNORED
        and (not as_text or setting.name in _READ_AS_TEXT or setting in fields(GenerationOptions))
    }
    wording = [prompts.PREAMBLE, prompts.ask("", "", trained=False, decline=True)]
    if settings.rerank and settings.mode != "rag":
        values["reranker"] = _contents(WINDOW_LORA)
    if not as_text:
        wording.append(prompts.ask("", "", trained=True, decline=True))
        shipped = WEIGHTS / "reader.safetensors"
        if settings.reader != "none":
            values["reader"] = _contents(shipped if settings.reader == "auto" else settings.reader)
        values["condenser"] = condenser = choose_condenser(settings, model_name(settings))
        values["weights"] = condenser_key(condenser, settings)
    return digest(model_key(settings), values, wording)


def _contents(location: Path | str | None) -> str | None:
    return None if location is None else contents(expanded(location))

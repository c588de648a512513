"""Which model, kernels and plan a machine gets, and what its user is told."""

import platform
import shutil
import subprocess
import sys

import pytest
import torch

from fovea.errors import ModelError
from fovea.models import catalog
from fovea.models.catalog import LARGE, MEDIUM, SMALL, Defaults, Machine
from fovea.models.runtime import devices, loading, notices
from fovea.settings import GPU_MODEL, Settings

CPU, GIB = torch.device("cpu"), 2**30


def cpu(gib, cores, weight_bytes=1):
    return Machine("cpu", gib * GIB * 0.6, weight_bytes, cores)


def card(gib):
    return Machine("cuda", (gib - 0.25) * GIB * 0.9, 2, 2)


def mac(gib):
    return Machine("mps", gib * GIB * 2 / 3, 2, 8)


def told(**options):
    return " ".join(notices.about(SMALL.name, CPU, Settings(**options)))


@pytest.mark.parametrize(
    ("machine", "expected"),
    [
        (cpu(16, 4), LARGE.name),
        (cpu(8, 16), LARGE.name),
        (cpu(6, 8), MEDIUM.name),
        (cpu(16, 8, weight_bytes=4), MEDIUM.name),
        (cpu(4, 8), SMALL.name),
        (cpu(64, 1), SMALL.name),
        (mac(8), MEDIUM.name),
        (mac(16), LARGE.name),
        (card(4), SMALL.name),
        (card(8), LARGE.name),
        (card(12), GPU_MODEL),
    ],
)
def test_auto_takes_the_best_model_that_fits_and_stays_usable(machine, expected):
    assert catalog.best_for(machine) == expected


def test_an_alias_names_a_model_unless_a_model_folder_has_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "large").mkdir()
    assert devices.choose_model("large", CPU) == LARGE.name
    (tmp_path / "large" / "config.json").touch()
    assert devices.choose_model("large", CPU) == "large"


def test_models_can_be_listed_without_torch():
    code = "import sys, fovea.models.runtime.hub; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_plan_follows_the_model_and_the_device():
    assert catalog.defaults_for(LARGE.shape, cpu(512, 64)) == Defaults(3, 2000)
    assert catalog.defaults_for(LARGE.shape, card(8)) == Defaults(3, 2000)
    assert catalog.defaults_for(LARGE.shape, card(24)) == Defaults(36, 24_000)
    assert catalog.defaults_for(LARGE.shape, mac(32)) == Defaults(6, 4000)
    assert catalog.defaults_for(SMALL.shape, card(80)).budget < SMALL.shape.positions * 0.6


def test_a_folders_plan_comes_from_its_config(tiny_model, monkeypatch):
    monkeypatch.setattr(devices, "choose_device", torch.device)
    monkeypatch.setattr(devices, "machine", lambda *_: card(24))
    assert loading.default_plan(Settings(model="large", device="cuda")).top_k == 36
    assert loading.default_plan(Settings(model=tiny_model, device="cuda")) == Defaults(3, 2000)


def test_arm_gets_no_x86_kernels_even_if_torch_claims_them(monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    monkeypatch.setattr(torch._C, "_get_qengine", lambda: 4)
    assert torch.backends.quantized.engine == "x86"
    assert not devices.choose_int8("auto", CPU, LARGE.name)
    assert "aarch64" in told()
    with pytest.raises(ModelError, match="this one is aarch64"):
        devices.choose_int8("int8", CPU, LARGE.name)


def test_windows_hears_why_int8_is_missing(monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "AMD64")
    monkeypatch.setattr(torch.cpu, "_is_avx2_supported", lambda: True)
    monkeypatch.setattr(torch._C, "_get_qengine", lambda: 3)  # oneDNN
    assert not devices.choose_int8("auto", CPU, LARGE.name)
    assert "WSL" in told()
    assert "WSL" not in told(dtype="float32")


def test_a_card_that_torch_cannot_use_is_explained(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    monkeypatch.setattr(shutil, "which", lambda name: f"C:/Windows/System32/{name}.exe")
    assert "without CUDA" in told()
    assert "without CUDA" not in told(device="cpu")
    with pytest.raises(ModelError, match=r"pytorch\.org"):
        devices.choose_device("cuda")


def test_a_weak_machine_hears_once_what_a_larger_model_gives(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(devices, "machine", lambda *_: cpu(16, 1))
    monkeypatch.setattr(notices, "user_cache_path", lambda name: tmp_path)
    for _ in range(2):
        notices.say_once(notices.about(SMALL.name, CPU, Settings()))
    assert caplog.text.count("`--model large`") == caplog.text.count("6.2 GB") == 1

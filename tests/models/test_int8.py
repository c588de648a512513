"""The two int8 kernels, and the conversion that is kept on disk."""

from functools import cache
from pathlib import Path

import pytest
import torch
from huggingface_hub import constants

from fovea.errors import ModelError
from fovea.models.architectures import native
from fovea.models.architectures.int8 import Int8Linear, Int8Weights, _hadamard, int8_available
from fovea.models.runtime import loading
from fovea.settings import Settings
from tests import tiny

pytestmark = pytest.mark.skipif(not int8_available(), reason="needs an x86 processor")
needs_compiler = pytest.mark.skipif(not native.library(), reason="needs a C compiler")


@pytest.fixture
def kept(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", tmp_path / "assets")
    return tmp_path / "assets"


def load(folder):
    return loading.load(Settings(model=str(folder), device="cpu", dtype="int8"))


def logits(model):
    return model.network.logits(model.network.hidden(tiny.tokens(20), [model.prefix]))


@pytest.fixture(scope="module", params=["native", "haswell"])
def kernel(request):
    """Also as it is compiled for a processor with only AVX2."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(native, "_FLAGS", (*native._FLAGS, f"-march={request.param}"))
        patch.setattr(native, "library", cache(native.library.__wrapped__))
        assert native.library()
        yield


@needs_compiler
@pytest.mark.parametrize("inputs", [64, 576, 2048])
@pytest.mark.parametrize("count", [0, 1, 2, 5, 7, 130])
def test_both_kernels_give_the_same_product(kernel, monkeypatch, inputs, count):
    torch.manual_seed(0)
    weights = Int8Weights.of(torch.randn(192, inputs), torch.randn(192), torch.randn(9, inputs))
    ours, rows = Int8Linear(weights), torch.randn(count, inputs)
    monkeypatch.setattr(native, "library", lambda: None)
    theirs = Int8Linear(weights)
    # They rotate in another order, so a rare input is rounded the other way.
    assert (ours(rows) - theirs(rows)).norm() <= 5e-4 * theirs(rows).norm()
    assert torch.equal(ours.weight, theirs.weight)


@needs_compiler
@pytest.mark.parametrize("share", [0.1, 0.2, 0.3, 1.0])
def test_sums_that_pass_sixteen_bits_are_exact(kernel, share):
    """Rows that equal the weights, with every level at its extreme or zero."""
    torch.manual_seed(0)
    levels = torch.randn(64, 1024).sign() * (torch.rand(64, 1024) < share)
    weight = (levels.view(-1, 64) @ _hadamard(64)).view(64, 1024)
    product = Int8Linear(Int8Weights.of(weight))(weight)
    torch.testing.assert_close(product, levels @ levels.T, atol=1e-3, rtol=1e-5)


@pytest.mark.parametrize("architecture", ["qwen2", "qwen3", "smollm3"])
def test_converting_from_files_equals_converting_in_memory(tmp_path, kept, architecture):
    folder = tiny.save(tmp_path / "model", architecture)
    in_memory = tiny.language_model(architecture, int8=True)
    torch.testing.assert_close(logits(load(folder)), logits(in_memory))


def test_a_later_start_converts_only_what_is_damaged(tmp_path, kept):
    folder = tiny.save(tmp_path / "model")
    first = logits(load(folder))
    torn, *others = sorted(kept.rglob("*.pt"))
    torn.write_bytes(b"torn")
    stamps = [path.stat().st_mtime_ns for path in others]
    assert torch.equal(logits(load(folder)), first)
    assert [path.stat().st_mtime_ns for path in others] == stamps


def test_changed_weights_are_converted_anew(tmp_path, kept):
    first = logits(load(tiny.save(tmp_path / "model")))
    assert not torch.allclose(logits(load(tiny.save(tmp_path / "model", seed=1))), first)


def test_a_conversion_that_cannot_be_kept_still_answers(tmp_path, kept, caplog):
    kept.write_text("in the way")
    assert logits(load(tiny.save(tmp_path / "model"))).isfinite().all()
    assert caplog.text.count("could not be kept") == 1


def test_missing_weights_are_explained(tmp_path, kept):
    folder = Path(tiny.save(tmp_path / "model"))
    config = folder / "config.json"
    config.write_text(config.read_text().replace('hidden_layers": 2', 'hidden_layers": 3'))
    with pytest.raises(ModelError, match="lacks weights"):
        load(folder)

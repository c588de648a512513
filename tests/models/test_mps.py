"""Each operation that answering uses, against torch's own list of what Apple's MPS supports."""

from importlib import resources

import torch
import yaml
from torch.utils._python_dispatch import TorchDispatchMode

import fovea
from tests import tiny

_CPU_ONLY = {"_scaled_dot_product_flash_attention_for_cpu"}  # MPS is given its own in their place.


class Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.names, self.types = set(), set()

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        result = operation(*arguments, **options or {})
        self.names.add(operation.name().removeprefix("aten::"))
        self.types.add(getattr(result, "dtype", None))
        return result


def on_mps():
    """The operations with a kernel for MPS, or that torch composes from others."""
    listing = resources.files("torchgen") / "packaged/ATen/native/native_functions.yaml"
    entries = yaml.load(listing.read_text("utf-8"), yaml.CSafeLoader)
    entries = {entry["func"].partition("(")[0]: entry for entry in entries}

    def supported(entry):
        entry = entries.get(entry.get("structured_delegate"), entry)
        keys = [key for keys in entry.get("dispatch", ()) for key in keys.split(", ")]
        general = {"CompositeImplicitAutograd", "CompositeExplicitAutograd", "MPS"}
        implicit = not keys and "ufunc_inner_loop" not in entry
        return implicit or any(key.removesuffix("NonFunctional") in general for key in keys)

    return {name for name, entry in entries.items() if supported(entry)}


def test_condensing_and_answering_use_only_what_mps_has(tmp_path):
    (tmp_path / "lease.txt").write_text(tiny.prose(120))
    model = tiny.save(tmp_path / "model", "qwen3")
    options = {"model": model, "device": "cpu", "dtype": "float16", "max_tokens": 3}
    with fovea.Library(tmp_path / "library", **options) as library:
        library.load()
        with Operations() as used:
            library.add(tmp_path / "lease.txt")
            for chosen in ({}, {"condenser": "mean"}, {"beams": 2}, {"mode": "rag"}):
                library.ask("Who shall repair the garden?", **chosen)
    supported = on_mps()
    assert "_scaled_dot_product_flash_attention" not in supported  # The list does exclude.
    assert {"rms_norm", "_scaled_dot_product_attention_math_for_mps"} <= supported
    assert len(used.names) > 30
    assert not used.names - supported - _CPU_ONLY
    assert torch.float64 not in used.types

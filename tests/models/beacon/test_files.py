"""Our own files, and tiny checkpoints in the three published formats."""

import json

import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.testing import assert_close

import fovea
from fovea.errors import ModelError
from fovea.models.adapters.beacon.files import load_beacons, save_beacons
from fovea.models.adapters.beacon.layout import Layout
from fovea.models.adapters.beacon.schedule import Schedule
from fovea.models.adapters.beacon.stream import Stream
from fovea.models.runtime.loading import load
from fovea.settings import Settings
from tests import tiny

COMMON = {"beacon_window": 8, "beacon_ratio": [2, 4], "beacon_ratio_mix": "step-random"}
APRIL = {"beacon_stride": 8, "beacon_attend_prev": True, "beacon_sink_size": 1}
FORMATS = {
    "llama": {
        "beacon_stride": [8],
        "beacon_attend_previous": False,
        "beacon_attn": "segmentation",
        "beacon_param": ["q", "k", "v", "o", "mlp"],
    },
    "mistral": APRIL | {"beacon_attn": "step-expansion", "beacon_param": ["q", "k", "v", "o"]},
    "qwen2": APRIL
    | {"beacon_pos": "interleave", "beacon_attn": "full-coverage", "beacon_param": ["q", "k", "v"]},
}


def publish(folder, architecture, without=None):
    """The base model in one shard, beacons in another, and code that must never run."""
    tiny.save(folder, architecture)
    base, params = load_file(folder / "model.safetensors"), FORMATS[architecture]["beacon_param"]
    own = {"model.beacon_embed_tokens.weight": torch.randn(1, 32)}
    for name, weight in base.items():
        for short in [*params, *["up", "down"] * ("mlp" in params)]:
            if f".{short}_proj." in name:
                own[name.replace(f".{short}_", f".beacon_{short}_")] = torch.randn_like(weight) / 4
    own.pop(without, None)
    shards = {"model-00001-of-00002.safetensors": base, "model-00002-of-00002.safetensors": own}
    for shard, tensors in shards.items():
        save_file(tensors, folder / shard, {"format": "pt"})
    (folder / "model.safetensors").unlink()
    places = {name: shard for shard, tensors in shards.items() for name in tensors}
    index = {"metadata": {}, "weight_map": places}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    (folder / "remote.py").write_text("raise SystemExit('remote code ran')")
    remote = {"auto_map": {"AutoConfig": "remote.Config", "AutoModelForCausalLM": "remote.Model"}}
    config = json.loads((folder / "config.json").read_text()) | COMMON | FORMATS[architecture]
    (folder / "config.json").write_text(json.dumps(config | remote))
    return load(Settings(model=str(folder), device="cpu", dtype="float32")), own


def reference_hidden(architecture, own, tokens, is_beacon, positions, visible):
    """transformers' own forward pass, with hooks that give beacon rows their projections."""
    model = tiny.model(architecture)
    for name, linear in model.named_modules():
        stem = ".beacon_".join(name.rsplit(".", 1))
        if f"{stem}.weight" in own and name.endswith("_proj"):

            def swap(module, inputs, outputs, stem=stem):
                weights = own[f"{stem}.weight"], own.get(f"{stem}.bias")
                theirs = torch.nn.functional.linear(inputs[0], *weights)
                return torch.where(is_beacon[:, None], theirs, outputs)

            linear.register_forward_hook(swap)
    rows = own["model.beacon_embed_tokens.weight"].repeat(len(is_beacon), 1)
    rows[~is_beacon] = model.get_input_embeddings()(torch.tensor(tokens))
    mask = torch.where(visible, 0, -torch.inf)[None, None]
    return model(inputs_embeds=rows[None], position_ids=positions[None], attention_mask=mask)


@torch.no_grad()
@pytest.mark.parametrize(
    ("architecture", "layout"),
    [
        ("llama", Layout("segmentation", attend_previous=False, stacked=True)),
        ("mistral", Layout(sinks=1, chained=True, stacked=True)),
        ("qwen2", Layout("full-coverage", sinks=1, interleaved=True, stacked=True)),
    ],
)
def test_a_published_checkpoint_condenses_as_transformers_would(tmp_path, architecture, layout):
    (model, own), tokens = publish(tmp_path, architecture), tiny.tokens(8)
    beacons = load_beacons(tmp_path, model)
    assert beacons.card.layout == layout
    stream = Stream(model.network, beacons, Schedule(8, (8,), (4,)), model.prefix[:0])
    hidden = stream.feed(tokens)

    positions, visible = torch.arange(10), torch.ones(10, 10).tril().bool()
    is_beacon = positions % 5 == 4 if layout.interleaved else positions >= 8
    if not layout.interleaved:
        positions[8:], visible[8:] = layout.view({4: 2}, 0, 0, 8)
    expected = reference_hidden(architecture, own, tokens, is_beacon, positions, visible)
    close = {"atol": 1e-3, "rtol": 1e-3}
    assert_close(model.network.logits(hidden), expected.logits[0, ~is_beacon], **close)
    values = expected.past_key_values.layers[-1].values[0][:, is_beacon]
    assert_close(stream.memory.values[-1], values, **close)


@pytest.mark.parametrize("architecture", FORMATS)
def test_a_published_checkpoint_answers_from_its_own_beacons(tmp_path, architecture):
    publish(tmp_path / "model", architecture)
    (path := tmp_path / "lease.txt").write_text(tiny.prose(130))
    chosen = {"model": tmp_path / "model", "device": "cpu", "max_tokens": 2, "logprobs": True}
    with fovea.Library(**chosen) as library:
        asked = "Who shall repair the garden?", library.add(path)
        answer = library.ask(*asked)
        assert answer.logprobs == library.ask(*asked, condenser="beacon").logprobs
        assert answer.logprobs != library.ask(*asked, condenser="select").logprobs
    assert {window.ratio for window in answer.memory.windows} == {1, 2, 64}


def test_a_checkpoint_that_lacks_a_beacon_tensor_is_refused(tmp_path):
    model, _ = publish(tmp_path, "qwen2", without="model.layers.1.self_attn.beacon_k_proj.bias")
    with pytest.raises(ModelError, match=r"lacks weights such as .*1\.self_attn\.beacon_k_proj"):
        load_beacons(tmp_path, model)


def test_our_files_load_as_saved_and_only_for_their_model(tmp_path, model, make):
    saved = make(Layout("segmentation", sinks=2), projections=("k",), rank=2, seeded=True, pool=4)
    save_beacons(saved, model, path := tmp_path / "beacons.safetensors")
    loaded = load_beacons(path, model)
    assert loaded.card == saved.card
    assert_close(loaded.state_dict(), saved.state_dict(), atol=2e-3, rtol=0)
    with pytest.raises(ModelError, match="was trained for tiny"):
        load_beacons(path, tiny.language_model(seed=1))


@pytest.mark.parametrize("content", [None, b"", b"nonsense", "tensors", "model", "folder"])
def test_what_is_not_beacons_is_explained(tmp_path, model, content):
    path = tmp_path / "beacons.safetensors"
    if content == "tensors":
        save_file({"x": torch.ones(1)}, path)
    elif content == "model":
        tiny.save(path)
    elif content == "folder":
        path.mkdir()
    elif content is not None:
        path.write_bytes(content)
    with pytest.raises(ModelError, match=r"beacons\.safetensors") as raised:
        load_beacons(path, model)
    assert "Errno" not in str(raised.value)

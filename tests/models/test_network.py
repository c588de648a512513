"""Our forward pass, against transformers' own."""

import pytest
import torch
import transformers
from torch._subclasses.fake_tensor import FakeTensorMode

from fovea.errors import UsageError
from fovea.models.architectures.cache import AttentionInput, KVCache
from fovea.models.architectures.int8 import Int8Linear, Int8Weights, int8_available
from fovea.models.architectures.kv import KV
from fovea.models.architectures.linear import Linear
from fovea.models.architectures.network import Network
from fovea.models.runtime.model import prefix_tokens
from tests import tiny

SCALINGS = {
    "plain": {"rope_type": "default"},
    "linear": {"rope_type": "linear", "factor": 4.0},
    "yarn": {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 1024},
    "llama3": {
        "rope_type": "llama3",
        "factor": 8.0,
        "low_freq_factor": 1.0,
        "high_freq_factor": 4.0,
        "original_max_position_embeddings": 64,
    },
}
needs_int8 = pytest.mark.skipif(not int8_available(), reason="needs an x86 processor")


@torch.no_grad()
def logits_behind(model, memory, tokens, bias=None):
    network = model.network
    context = KVCache(network.geometry, memory, len(tokens), bias)
    hidden = network.forward(network.embed(tokens), [context.feed(len(tokens))]).hidden
    return network.logits(hidden)


def assembled(model, windows):
    """Each window read behind all the text before it, and stored apart."""
    network, memory, lead_in = model.network, [model.prefix], []
    for window in windows:
        memory.append(network.read(network.embed(lead_in + window), [model.prefix])[len(lead_in) :])
        lead_in += window
    return memory


@pytest.mark.parametrize("scaling", SCALINGS)
@pytest.mark.parametrize("architecture", ["llama", "mistral", "qwen2", "qwen3", "smollm3"])
def test_raw_windows_with_full_lead_in_give_transformers_logits(architecture, scaling):
    rope = {"rope_theta": 10_000.0} | SCALINGS[scaling]
    model = tiny.language_model(architecture, rope_parameters=dict(rope))
    windows, question = [tiny.tokens(size, size) for size in (40, 23, 57)], tiny.tokens(9)
    whole = prefix_tokens(model.chat) + [t for window in windows for t in window] + question
    reference = tiny.model(architecture, rope_parameters=dict(rope))

    logits = logits_behind(model, assembled(model, windows), question)

    expected = reference(torch.tensor([whole])).logits[0, -len(question) :]
    torch.testing.assert_close(logits, expected, atol=2e-4, rtol=1e-4)


def test_a_text_longer_than_one_pass_is_read_in_chunks(model, reference):
    text, question = tiny.tokens(1500), tiny.tokens(3, 1)
    logits = logits_behind(model, assembled(model, [text]), question)
    whole = torch.tensor([prefix_tokens(model.chat) + text + question])
    torch.testing.assert_close(logits, reference(whole).logits[0, -3:], atol=1e-3, rtol=1e-3)


def test_a_bias_of_minus_infinity_hides_slots(model):
    memory, question = assembled(model, [tiny.tokens(30)]), tiny.tokens(4, 1)
    scrambled = assembled(model, [tiny.tokens(30, 2)])
    bias = torch.zeros(2, 2, len(model.prefix) + 30)
    bias[..., -30:] = -torch.inf
    hidden = [logits_behind(model, each, question, bias) for each in (memory, scrambled)]
    torch.testing.assert_close(*hidden)
    assert not torch.allclose(hidden[0], logits_behind(model, memory, question))


def test_the_training_pass_equals_the_serving_pass(model):
    network, memory, question = model.network, assembled(model, [tiny.tokens(30)]), tiny.tokens(5)
    bias = torch.randn(2, 2, sum(map(len, memory)))
    feed = KVCache(network.geometry, memory, 5, bias).feed(5)
    trained = network.logits(network.forward(network.embed(question), [feed]).hidden)
    torch.testing.assert_close(trained, logits_behind(model, memory, question, bias))


def test_positions_never_pass_the_limit():
    model = tiny.language_model("mistral", sliding_window=64)
    assert model.positions == 64
    with pytest.raises(UsageError, match="64 positions"):
        logits_behind(model, [model.prefix], tiny.tokens(65 - len(model.prefix)))


def test_every_tensor_follows_the_weights_to_another_device():
    """The meta device computes nothing, but refuses to mix with tensors left on the CPU."""
    model = tiny.language_model(device="meta")
    stored = assembled(tiny.language_model(), [tiny.tokens(20)])[1].halved()
    assert logits_behind(model, [model.prefix, stored], tiny.tokens(4)).is_meta


def test_layers_may_lie_on_different_devices():
    """Fake tensors compute nothing either, but tell numbered devices apart as GPUs do."""
    config = tiny.model().config
    with FakeTensorMode(), torch.no_grad():
        with torch.device("meta:1"):
            source = transformers.LlamaForCausalLM(config)
        with torch.device("meta:2"):
            source.model.layers[1] = transformers.LlamaForCausalLM(config).model.layers[1]
        network = Network(source)
        stored = KV(torch.zeros(2, 2, 5, 8), torch.zeros(2, 2, 5, 8))
        context = KVCache(network.geometry, [stored], 1, torch.zeros(2, 2, 5))
        feed = AttentionInput(
            context, torch.full([1], 5, device="meta:1"), torch.zeros(1, 6, device="meta:1")
        )
        result = network.forward(network.embeddings[:1], [feed])
        assert [layer.device.index for layer in context.keys] == [1, 2]
        assert (
            result.kv.keys.device == network.logits(result.hidden).device == context.keys[0].device
        )


def rounded(*arguments):
    return Int8Linear(Int8Weights.of(*arguments))


def outlying_rows(count):
    rows = torch.randn(count, 128, generator=torch.Generator().manual_seed(count))
    rows[:, 5] = rows[:, 5] * 40 + 300
    return rows


@needs_int8
def test_int8_survives_an_outlier_channel():
    torch.manual_seed(0)
    weight, bias, rows = torch.randn(64, 128), torch.randn(64), outlying_rows(50)
    weight[:, 5] /= 40
    exact = Linear(weight, bias)(rows)
    error = rounded(weight, bias, outlying_rows(60))(rows) - exact
    assert error.norm() < 0.03 * (exact - exact.mean(dim=0)).norm()


@needs_int8
def test_an_int8_row_is_unaffected_by_its_batch():
    linear, rows = rounded(torch.randn(64, 128)), outlying_rows(9)
    rows[1:] *= 1000
    torch.testing.assert_close(linear(rows)[:1], linear(rows[:1]))


@pytest.mark.parametrize("kind", ["float", pytest.param("int8", marks=needs_int8)])
def test_packed_weights_pass_gradients_to_the_input(kind):
    torch.manual_seed(0)
    weight, rows = torch.randn(64, 128), torch.randn(7, 128, requires_grad=True)
    linear = Linear(weight).packed() if kind == "float" else rounded(weight, None, rows.detach())
    linear(rows).sum().backward()
    assert (rows.grad - weight.sum(dim=0)).norm() < 0.03 * rows.grad.norm()


@needs_int8
def test_an_int8_model_stays_close_and_keys_its_own_memory(model):
    rounded, text = tiny.language_model(int8=True), tiny.tokens(40)
    exact, close = (logits_behind(each, [each.prefix], text) for each in (model, rounded))
    assert 0 < (close - exact).norm() < 0.1 * exact.norm()
    assert rounded.identity != model.identity

import random
from dataclasses import replace
from itertools import pairwise

import pytest
import torch
from torch.testing import assert_close

from fovea.models.adapters.beacon.layout import Layout
from fovea.models.adapters.beacon.passes import Stride, append
from fovea.models.adapters.beacon.schedule import Schedule
from fovea.models.adapters.beacon.stream import Stream
from fovea.models.adapters.beacon.weights import PROJECTIONS, Beacons, Card
from fovea.models.memory.condensers.beacon import Beacon
from fovea.models.memory.windows import Window
from fovea.models.training.streams import Example, losses
from tests import tiny

CLOSE = {"atol": 2e-4, "rtol": 2e-4}
MIXED = Schedule(16, (8, 16), (0, 1, 2, 4, 8), "mix-random", "mix-random")
VARIANTS = {
    "expansion": (Layout(), {}),
    "segmentation": (Layout("segmentation", attend_previous=False), {"projections": ("k", "o")}),
    "coverage": (Layout("full-coverage", sinks=2), {"rank": 2}),
    "chained": (Layout(chained=True), {"projections": ("v", "up", "down")}),
    "interleaved": (Layout(interleaved=True, sinks=1), {}),
    "pooled": (Layout(), {"rank": 2, "seeded": True, "pool": 2}),
}


@pytest.fixture(params=VARIANTS)
def beacons(request, make):
    layout, card = VARIANTS[request.param]
    return make(layout, **card)


def open_stream(model, beacons, schedule=MIXED):
    if beacons.card.layout.interleaved:
        schedule = replace(schedule, strides=(schedule.window,))
    return Stream(model.network, beacons, schedule, model.prefix[:0])


@torch.no_grad()
@pytest.mark.parametrize(("length", "ratios"), [(15, (2,)), (16, (2,)), (70, (0,))])
def test_short_or_uncondensed_input_reproduces_the_base_model(
    model, reference, make, length, ratios
):
    tokens = tiny.tokens(length)
    stream = open_stream(model, make(), replace(MIXED, ratios=ratios))
    hidden = torch.cat([stream.feed(tokens[at : at + 5]) for at in range(0, length, 5)])
    assert_close(model.network.logits(hidden), reference(torch.tensor([tokens])).logits[0], **CLOSE)


@torch.no_grad()
@pytest.mark.parametrize("seed", range(3))
def test_feeding_in_pieces_equals_feeding_at_once(model, beacons, seed):
    tokens, schedule = tiny.tokens(90, seed), replace(MIXED, seed=str(seed))
    whole, pieces = open_stream(model, beacons, schedule), open_stream(model, beacons, schedule)
    cuts = [0, *sorted(random.Random(seed).choices(range(90), k=30)), 90]
    hidden = [pieces.feed(tokens[start:end]) for start, end in pairwise(cuts)]
    assert_close(torch.cat(hidden), whole.feed(tokens), **CLOSE)
    assert_close(pieces.memory.keys, whole.memory.keys, **CLOSE)
    assert pieces.history == whole.history != []


def test_training_and_inference_read_alike(model, beacons):
    tokens, schedule = tiny.tokens(48), replace(MIXED, ratios=(2, 4))
    stream = open_stream(model, beacons, schedule)
    trained = torch.cat([stream.feed(tokens[at : at + 6]) for at in range(0, 48, 6)])
    with torch.no_grad():
        assert_close(trained, open_stream(model, beacons, schedule).feed(tokens), **CLOSE)


@torch.no_grad()
def test_a_step_condenses_the_oldest_stride_and_keeps_sinks(model, make):
    stream = open_stream(model, make(Layout(sinks=2)), Schedule(8, (4,), (2,)))
    stream.feed(tokens := tiny.tokens(13))
    assert (len(stream.pinned), len(stream.memory), len(stream.tail)) == (2, 4, 5)
    assert_close(stream.pinned.keys, model.network.read(model.network.embed(tokens[:2])).keys)


@torch.no_grad()
@pytest.mark.parametrize("layout", [Layout(), Layout(chained=True), Layout(interleaved=True)])
def test_any_length_stays_within_the_models_positions(layout):
    model = tiny.language_model(max_position_embeddings=64)
    beacons = Beacons(model.network, Card(layout), token=2)
    stream = Stream(model.network, beacons, Schedule(16, (16,), (2,)), model.prefix[:3])
    assert stream.feed(tiny.tokens(400)).isfinite().all()
    assert 30 < len(stream.memory) < 64 - 16
    assert len(stream.pinned) == 3


@torch.no_grad()
@pytest.mark.parametrize("layout", [Layout(), Layout(chained=True), Layout(interleaved=True)])
def test_adapt_keeps_the_start_of_any_text_that_a_ratio_can_fit(layout):
    model = tiny.language_model(max_position_embeddings=64)
    beacons = Beacons(model.network, Card(layout), token=2)
    for length in range(48, 200, 16):
        schedule = Schedule(16, (16,), (2, 4, 8, 16), ratio_policy="adapt-0")
        (stream := open_stream(model, beacons, schedule)).feed(tiny.tokens(length))
        assert len(stream.memory) == sum(stride // ratio for stride, ratio in stream.history)


@torch.no_grad()
@pytest.mark.parametrize("attends", [False, True])
def test_beacons_see_earlier_memory_only_if_they_attend_to_it(model, make, attends):
    network, beacons, tokens = model.network, make(Layout(attend_previous=attends)), tiny.tokens(8)
    window = network.read(network.embed(tokens))
    strides = [Stride(window[:0], kv, window, tokens, {4: 2}) for kv in (window[:2], window[2:4])]
    one, other = (each[4].values for each in append(network, beacons, strides))
    assert torch.allclose(one, other) != attends


@torch.no_grad()
@pytest.mark.parametrize("layout", [Layout(), Layout(attend_previous=False, interleaved=True)])
def test_a_library_condenses_a_window_as_a_stream_does(model, make, layout):
    beacons, tokens = make(layout), tiny.tokens(16)
    stream = Stream(model.network, beacons, Schedule(8, (8,), (4,)), model.prefix)
    stream.feed(tokens)
    condenser, windows = Beacon(model, beacons, ""), [Window([], tokens[8:])]
    [second] = condenser.condense(windows, [4], [stream.memory[:2]][: condenser.recall])
    assert_close(second[4].keys, stream.memory.keys[:, :, 2:], **CLOSE)
    assert_close(second[4].values, stream.memory.values[:, :, 2:], **CLOSE)


@torch.no_grad()
@pytest.mark.parametrize("rank", [0, 2])
def test_untrained_beacons_are_the_base_model_reading_their_token(rank):
    network = tiny.language_model("qwen2").network  # It has biases.
    beacons, tokens = Beacons(network, Card(projections=PROJECTIONS, rank=rank), 2), tiny.tokens(8)
    kv = network.read(network.embed([*tokens, 2]))
    [own] = append(network, beacons, [Stride(kv[:0], kv[:0], kv[:8], tokens, {8: 1})])
    assert_close((own[8].keys, own[8].values), (kv[8:].keys, kv[8:].values), **CLOSE)


@torch.no_grad()
def test_decoding_condenses_the_answer_but_never_the_question(model, make):
    schedule, beacons, text = Schedule(8, (8,), (4,)), make(), tiny.tokens(18)
    stream = open_stream(model, beacons, schedule)
    stream.feed(text[:14])
    answer = list(stream.generate(text[14:], frozenset(), 20))
    assert [ratio for _, ratio in stream.history] == [4, 0, 0, 4]
    again = open_stream(model, beacons, schedule)
    again.protect(range(14, 18))
    assert model.network.logits(again.feed(text + answer)[17:-1]).argmax(-1).tolist() == answer


@torch.no_grad()
@pytest.mark.parametrize("variant", [name for name in VARIANTS if name != "interleaved"])
def test_several_ratios_in_one_pass_equal_separate_passes(model, make, variant):
    network, tokens, groups = model.network, tiny.tokens(21), {2: 11, 4: 6, 16: 2}
    beacons, kv = (
        make(VARIANTS[variant][0], **VARIANTS[variant][1]),
        network.read(network.embed(tokens)),
    )
    stride = Stride(kv[:1], kv[1:4], kv, tokens, groups)
    [together, _] = append(network, beacons, [stride, replace(stride, memory=kv[:0])])
    for ratio, count in groups.items():
        [alone] = append(network, beacons, [replace(stride, groups={ratio: count})])
        assert len(together[ratio]) == count
        assert_close(together[ratio].keys, alone[ratio].keys, **CLOSE)
        assert_close(together[ratio].values, alone[ratio].values, **CLOSE)


def gradients(model, beacons, schedule, **options):
    beacons.zero_grad()
    example = Example(tiny.tokens(17), (), tiny.tokens(30, seed=1))
    [loss] = losses(model, beacons, example, [schedule], **options)
    loss.backward()
    return {name: w.grad for name, w in beacons.named_parameters() if w.grad is not None}


@pytest.mark.parametrize("distil", [False, True])
def test_only_beacon_weights_get_gradients(model, beacons, distil):
    [loss] = losses(
        model, beacons, Example(tiny.tokens(17), (), tiny.tokens(30)),
        [Schedule(16, (16,), (4,))], distil=distil,
    )  # fmt: skip
    leaves, seen, nodes = set(), set(), [loss.grad_fn]
    while nodes:
        seen.add(node := nodes.pop())
        leaves |= {node.variable} if hasattr(node, "variable") else set()
        nodes += {each for each, _ in node.next_functions if each and each not in seen}
    assert {beacons.embedding, *beacons.layers[0].parameters()} <= leaves <= {*beacons.parameters()}


def test_checkpointing_changes_no_gradient(model, beacons, monkeypatch):
    schedule = Schedule(16, (16,), (4,))
    plain = gradients(model, beacons, schedule)
    monkeypatch.setattr(model.network, "checkpointing", True)
    assert_close(gradients(model, beacons, schedule), plain, **CLOSE)


@pytest.mark.parametrize("policy", ["step-random", "sequence"])
@pytest.mark.parametrize("asked", [0, 14])
def test_an_example_is_never_left_wholly_uncondensed(model, make, policy, asked):
    example = Example(tiny.tokens(40), tiny.tokens(asked), tiny.tokens(4), (range(40),) * asked)
    for seed in range(4):
        schedule = Schedule(16, (16,), (0, 0, 0, 2), ratio_policy=policy, seed=str(seed))
        assert next(losses(model, make(), example, [schedule])).requires_grad


def test_a_slot_that_pools_one_token_has_finite_gradients(model, make):
    found = gradients(model, make(pool=4), Schedule(16, (1,), (1,)))
    assert all(gradient.isfinite().all() for gradient in found.values())


@torch.no_grad()
def test_a_sequence_counts_only_complete_windows_while_decoding(model, make):
    stream = open_stream(model, make(), Schedule(8, (8,), (2, 4, 8), ratio_policy="sequence"))
    for token in tiny.tokens(33):
        stream.feed([token])
    assert [ratio for _, ratio in stream.history] == [2, 4, 8, 8]


@torch.no_grad()
def test_the_loss_is_that_of_the_base_model_over_every_window_if_nothing_is_condensed(model, make):
    example = Example(tiny.tokens(17), (), tiny.tokens(40, seed=1))
    arguments = model, make(), example, [Schedule(16, (8,), (0,))]
    logits = model.network.logits(model.network.hidden(example.inputs, [model.prefix]))[-40:]
    expected = torch.nn.functional.cross_entropy(logits, torch.tensor(example.answer))
    assert_close(next(losses(*arguments)) / 40, expected, **CLOSE)
    assert next(losses(*arguments, distil=True)) == pytest.approx(0, abs=1e-4)

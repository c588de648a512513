"""Passes of fixed shape: what a CUDA graph records, run without recording it."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from fovea.models.decoding import graphs, loop
from fovea.models.decoding.loop import Decoder
from fovea.models.decoding.prompt import Prompt
from fovea.settings import Settings
from tests import tiny
from tests.models.test_decoding import best, prompt_for


class Trace(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        self.calls.append((operation, tree_map_only(torch.Tensor, torch.Tensor.size, arguments)))
        return operation(*arguments, **options or {})


@pytest.fixture
def traces(monkeypatch):
    """The operations of each fixed pass."""
    seen, run = [], graphs._run

    def traced(*arguments):
        with Trace() as trace:
            hidden = run(*arguments)
        seen.append(trace.calls)
        return hidden

    monkeypatch.setattr(graphs, "_run", traced)
    return seen


def with_lanes(model, slots=4096):
    decoder = Decoder(model)
    decoder._run._graphs = graphs.GraphRunner(model.network, None, slots)
    return decoder


def joining(decoder, jobs):
    """Each job's tokens, with one more joining the batch at every step."""
    generations = [
        decoder.start(prompt, Settings(max_tokens=12, **options)) for prompt, options in jobs
    ]
    for step in range(1, 99):
        if running := [each for each in generations[:step] if not each.completions]:
            decoder.step(running)
    return [each.completions[0].tokens for each in generations]


def mixed_jobs(model):
    copied = best(model, prompt_for(model, 2)).tokens
    bias = torch.randn(2, 2, len(model.prefix) + 60).to(model.prefix.keys)
    return [
        (prompt_for(model, 0, bias=bias), {}),
        (prompt_for(model, 1, size=200), {"beams": 3}),
        (prompt_for(model, 2, source=[*copied[:6], 7, *copied[7:]]), {}),
        (prompt_for(model, 3, size=1100), {}),  # wider than a lane
        (Prompt([model.prefix], tiny.tokens(300)), {}),  # longer than a graph
        (prompt_for(model, 4), {"temperature": 1.0, "seed": 1}),
    ]


@pytest.mark.parametrize("slots", [3072, 8192])
def test_lanes_change_no_answer(slots):
    model = tiny.language_model("smollm3")
    jobs = mixed_jobs(model)
    expected, decoder = joining(Decoder(model), jobs), with_lanes(model, slots)
    assert joining(decoder, jobs) == expected
    assert joining(decoder, jobs[::-1]) == expected[::-1]


def test_a_layer_attends_once_for_the_whole_batch(model, traces):
    decoder = with_lanes(model)
    decoder.step([decoder.start(prompt_for(model, seed), Settings()) for seed in range(3)])
    [calls] = traces
    assert sum("attention" in str(operation) for operation, _ in calls) == len(model.network.layers)


def test_answers_share_a_few_passes_that_never_vary_or_wait_for_the_device(model, traces):
    decoder = with_lanes(model)
    for seed in range(3):
        joining(decoder, [(prompt_for(model, seed, size=30 + 100 * seed), {})])
    assert len(traces) > 20
    assert len(set(map(repr, traces))) == 2  # the question, and a token
    assert not [name for name, _ in traces[0] if "scalar_dense" in str(name) or "item" in str(name)]


def test_an_abandoned_or_overflowed_answer_leaves_its_lane_clean(model, traces):
    decoder, prompt = with_lanes(model, slots=1024), prompt_for(model)
    decoder.step([decoder.start(prompt_for(model, size=500), Settings())])
    decoder._run._graphs.lanes.kv.values.fill_(torch.nan)
    assert joining(decoder, [(prompt, {})]) == [best(model, prompt).tokens]
    assert len(traces) > 2


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_graphs_change_no_answer(monkeypatch, caplog):
    model = tiny.language_model(device="cuda")
    recorded = joining(Decoder(model), jobs := mixed_jobs(model))
    monkeypatch.setattr(loop, "slots_for", lambda geometry: 0)
    assert recorded == joining(Decoder(model), jobs)
    assert "without a CUDA graph" not in caplog.text

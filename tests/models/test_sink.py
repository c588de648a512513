import pytest
import torch

from fovea.errors import UsageError
from fovea.models.memory.sink import SinkCache
from fovea.models.runtime.model import prefix_tokens
from tests import tiny

FEEDS = [[1] * 90, [90], [5, 1, 1, 70, 1, 12], [200, 1]]


def feed(cache, tokens, sizes):
    starts = [sum(sizes[:number]) for number in range(len(sizes))]
    return torch.cat([cache.feed(tokens[s : s + n]) for s, n in zip(starts, sizes, strict=True)])


@pytest.mark.parametrize("sizes", FEEDS)
def test_until_it_fills_it_equals_no_limit(model, reference, sizes):
    tokens = tiny.tokens(sum(sizes))
    hidden = feed(SinkCache(model.network, model.prefix, len(tokens)), tokens, sizes)
    expected = reference(torch.tensor([prefix_tokens(model.chat) + tokens])).logits[0]
    logits = model.network.logits(hidden)
    torch.testing.assert_close(logits, expected[-len(tokens) :], atol=2e-4, rtol=1e-4)


@pytest.mark.parametrize("sizes", FEEDS)
def test_renumbered_keys_equal_freshly_rotated_ones(sizes):
    """In a single layer a key depends on its token and position alone, so re-reading is exact."""
    model, reference = (build(num_hidden_layers=1) for build in (tiny.language_model, tiny.model))
    tokens, cache = tiny.tokens(sum(sizes)), SinkCache(model.network, model.prefix, 32)

    hidden = feed(cache, tokens, sizes)

    afresh = reference(torch.tensor([prefix_tokens(model.chat) + tokens[-32:]])).logits[0, -1:]
    torch.testing.assert_close(model.network.logits(hidden[-1:]), afresh, atol=2e-4, rtol=1e-4)
    assert (len(hidden), len(cache.recent)) == (len(tokens), 32)


@pytest.mark.parametrize("capacity", [0, 5000])
def test_an_impossible_size_is_refused(model, capacity):
    with pytest.raises(UsageError, match="4,096 positions"):
        SinkCache(model.network, model.prefix, capacity)

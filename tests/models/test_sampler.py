import random
from itertools import chain, islice

import pytest

from fovea.models.training.sampler import batches


def epochs(strides, size, grouping, order):
    drawn = batches(strides, size, grouping, order, seed=0)
    while True:
        epoch = [next(drawn)]
        while sum(map(len, epoch)) < len(strides):
            epoch.append(next(drawn))
        yield epoch


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("grouping", ["strict", "relaxed"])
@pytest.mark.parametrize("order", ["shuffled", "ascending", "descending"])
def test_each_epoch_has_every_example_once_in_a_new_order(seed, grouping, order):
    rng = random.Random(seed)
    strides, size = rng.choices(range(1, 5), k=rng.randint(30, 60)), rng.randint(1, 5)
    first, second = islice(epochs(strides, size, grouping, order), 2)
    assert sorted(chain(*first)) == sorted(chain(*second)) == list(range(len(strides)))
    assert first != second
    counts = [[strides[index] for index in batch] for batch in first]
    if grouping == "strict":
        assert all(len(set(batch)) == 1 and len(batch) <= size for batch in counts)
    else:
        assert len(first) == -(-len(strides) // size)
        assert sum(len(set(batch)) > 1 for batch in counts) <= 3
    means = [sum(batch) / len(batch) for batch in counts]
    assert (means == sorted(means)) == (order == "ascending")
    assert (means == sorted(means, reverse=True)) == (order == "descending")

import math

from hypothesis import given, settings
from hypothesis import strategies as st

from fovea.models.memory.plan import plan, slots

RATIOS = st.sampled_from([1, 2, 3, 4, 8, 16, 64, 128])
WINDOWS = st.lists(st.tuples(st.integers(1, 600), RATIOS), max_size=40)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(WINDOWS, st.lists(RATIOS, unique=True), st.integers(0, 5000))
def test_a_plan_fits_and_never_favours_a_worse_window(windows, ladder, budget):
    tokens, wanted = [size for size, _ in windows], sorted(ratio for _, ratio in windows)

    ratios = plan(tokens, wanted, ladder, budget)

    coarseness = [ratio or math.inf for ratio in ratios]
    assert sum(map(slots, tokens, ratios)) <= budget
    assert coarseness == sorted(coarseness)
    assert all(ratio in (None, want, *ladder) for ratio, want in zip(ratios, wanted, strict=True))
    if sum(map(slots, tokens, wanted)) <= budget:
        assert ratios == wanted


def test_the_background_gives_way_before_the_retrieved_windows():
    tokens, wanted = [256] * 5, [1, 1, 64, 64, 64]
    assert plan(tokens, wanted, [64, 128], 522) == [1, 1, 64, 64, 128]
    assert plan(tokens, wanted, [64, 128], 514) == [1, 1, 128, None, None]
    assert plan(tokens, wanted, [64, 128], 260) == [1, 64, None, None, None]

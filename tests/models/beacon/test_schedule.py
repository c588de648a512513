import math
from collections import Counter
from dataclasses import replace

import pytest

from fovea.errors import UsageError
from fovea.models.adapters.beacon.layout import Layout
from fovea.models.adapters.beacon.schedule import Schedule, Step

LAYOUT, RATIOS = Layout(), (2, 4, 8, 16, 32, 64, 128)


def choices(schedule, steps=40):
    stride = schedule.strides[0]
    return [schedule.choose(LAYOUT, Step(t, t * stride, 0, 4096, None)) for t in range(steps)]


@pytest.mark.parametrize("column", [0, 1], ids=["strides", "ratios"])
def test_random_policies_draw_once_each_time_or_half_the_time(column):
    def commonest(policy, seed):
        schedule = Schedule(64, (16, 32, 48, 64), (2, 4, 8, 16), policy, policy, seed=str(seed))
        return Counter(choice[column] for choice in choices(schedule, 200)).most_common(1)[0]

    assert {commonest("instance-random", seed)[1] for seed in range(20)} == {200}
    assert len({commonest("instance-random", seed)[0] for seed in range(20)}) == 4
    assert commonest("step-random", 0)[1] < 75
    assert 105 < commonest("mix-random", 0)[1] < 145


def test_only_ratios_that_divide_the_stride_are_drawn():
    drawn = set(choices(Schedule(16, (6, 16), (2, 3, 16)), 100))
    assert drawn == {(6, 2), (6, 3), (16, 2), (16, 16)}


def test_a_sequence_repeats_its_last_ratio():
    schedule = Schedule(8, (8,), (4, 0, 2), ratio_policy="sequence")
    assert [ratio for _, ratio in choices(schedule, 5)] == [4, 0, 2, 2, 2]


@pytest.mark.parametrize(
    ("tokens", "ratio"),
    [(3071, 0), (3072, 2), (6143, 2), (6144, 4), (24_575, 8), (24_576, 16), (10**6, 128)],
)
def test_adapt_takes_the_finest_ratio_with_the_capacity(tokens, ratio):
    schedule = Schedule(1024, (1024,), (0, *RATIOS), ratio_policy="adapt-100")
    assert schedule.choose(LAYOUT, Step(0, 0, tokens - 100, 4096, None)) == (1024, ratio)


def test_adapt_rises_when_more_text_comes_and_never_falls():
    schedule = Schedule(1024, (1024,), RATIOS, ratio_policy="adapt-0")
    step = Step(1, 1024, 2048, 4096 - 256, latest=4)
    assert schedule.choose(LAYOUT, step)[1] == 4
    assert schedule.choose(LAYOUT, replace(step, received=30_000))[1] == 16


def test_retrieval_sharpens_the_very_strides_that_hold_the_question():
    text = [1] * 40
    text[13], text[24], text[39] = 7, 8, 9  # The question pushes the last through.
    schedule = Schedule(12, (4,), (4, 2), ratio_policy="retrieval")
    ratios = [ratio for _, ratio in choices(schedule.retrieving(text, [9, 8, 7, 5]), 10)]
    assert ratios == [4, 4, 4, 2, 4, 4, 2, 4, 4, 2]
    assert replace(schedule, top_k=1).retrieving(text, [8, 7, 8]).focus == (range(24, 28),)
    assert schedule.retrieving(text, [8]).retrieving(text, [7]).focus == (range(12, 16),)
    assert schedule.retrieving(text[:3], [1]).focus == ()


def test_evidence_gets_the_lowest_ratio_under_any_policy():
    schedule = Schedule(128, (128,), RATIOS, focus=(range(250, 260),))
    drawn = [choices(replace(schedule, seed=str(seed)), 4) for seed in range(9)]
    assert {(each[1][1], each[2][1]) for each in drawn} == {(2, 2)}
    assert len({each[3] for each in drawn}) > 2


@pytest.mark.parametrize(
    ("schedule", "message"),
    [
        (Schedule(8, (8,), (16,)), "ratio of 16"),
        (Schedule(8, (8,), (2, 3)), "ratio of 3"),
        (Schedule(8, (8,), (-1,)), "ratio of -1"),
        (Schedule(8, (8, 3), (2,)), "No ratio divides the stride 3"),
        (Schedule(8, (8, 4), (2, 8), ratio_policy="sequence"), "ratio of 8"),
        (Schedule(8, (8,), (2, 128), ratio_policy="retrieval"), "ratio of 128"),
        (Schedule(8, (8,), (2, 4, 8), ratio_policy="retrieval"), "two ratios"),
        (Schedule(8, (9,), (1,)), "do not suit a window of 8"),
        (Schedule(8, (8,), ()), "at least one"),
        (Schedule(8, (8,), (2,), ratio_policy="adapt"), "no ratio policy 'adapt'"),
        (Schedule(8, (8,), (2,), stride_policy="sequence"), "no stride policy"),
        (Schedule(100, (8,), (2,)), "do not fit"),
    ],
)
def test_what_cannot_run_is_refused(schedule, message):
    with pytest.raises(UsageError, match=message):
        schedule.check(LAYOUT, positions=100)


def test_full_coverage_needs_no_divisor_and_interleaving_needs_the_whole_window():
    Schedule(8, (8,), (3,)).check(Layout("full-coverage"), math.inf)
    with pytest.raises(UsageError, match="whole window"):
        Schedule(8, (4,), (2,)).check(Layout(interleaved=True), math.inf)

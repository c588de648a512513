"""A window of 8 and a stride of 4 at ratio 2, behind two slots of memory."""

import pytest

from fovea.models.adapters.beacon.layout import Layout
from fovea.models.architectures.cache import KVCache


def drawn(positions, visible):
    marks = ("".join(str(int(seen)) for seen in row) for row in visible)
    rows = zip(marks, positions.tolist(), strict=True)
    return [f"{row[:2]} {row[2:6]} {row[6:10]} {row[10:]} {position}" for row, position in rows]


@pytest.mark.parametrize("attend_previous", [True, False])
@pytest.mark.parametrize(
    ("flags", "rows"),
    [
        ({"scheme": "segmentation", "stacked": True}, ["1100 0000 10 4", "0011 0000 01 4"]),
        ({"scheme": "segmentation"}, ["1100 0000 10 4", "0011 0000 01 6"]),
        ({"scheme": "step-expansion"}, ["1100 0000 10 4", "1111 0000 01 6"]),
        ({"scheme": "full-coverage"}, ["1111 1111 10 10", "1111 1111 01 10"]),
        ({"chained": True}, ["1100 0000 10 4", "1111 0000 11 7"]),
    ],
)
def test_beacons_see_and_stand_as_in_the_worked_example(flags, rows, attend_previous):
    view = Layout(attend_previous=attend_previous, **flags).view({2: 2}, 0, 2, 8)
    assert drawn(*view) == [f"{'11' if attend_previous else '00'} {row}" for row in rows]


def test_tokens_see_and_stand_as_in_the_worked_example(model):
    network = model.network
    behind = network.read(network.embed(range(6)))
    feed = KVCache(network.geometry, [behind[:2], behind[2:]], room=4).feed(4)
    rows = ["11 1111 1000  6", "11 1111 1100  7", "11 1111 1110  8", "11 1111 1111  9"]
    assert drawn(feed.positions, feed.mask[::2] == 0) == rows


def test_sinks_stay_visible_and_groups_do_not_see_each_other():
    view = Layout(attend_previous=False, chained=True).view({3: 3, 8: 1}, 1, 1, 8)
    assert drawn(*view) == [
        "10 1110 0000 1000 5",
        "10 1111 1100 1100 9",
        "10 1111 1111 1110 12",
        "10 1111 1111 0001 10",
    ]

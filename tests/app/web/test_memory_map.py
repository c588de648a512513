import random

import pytest

from fovea.answers import WindowUse
from fovea.settings import Settings
from fovea.web import memory_map

SETTINGS = Settings(low_ratio=2, middle_ratio=4, high_ratio=64)


def drawn(ratios):
    uses = [WindowUse("book.pdf", index, 0.0, ratio) for index, ratio in enumerate(ratios) if ratio]
    return memory_map.MemoryMap(uses, len(ratios), SETTINGS)


def test_a_short_document_has_a_cell_for_each_window():
    cells = drawn([2, 4, 64, 128, None]).strip()
    assert [cell.tier for cell in cells] == ["sharp", "near", "condensed", "condensed", "out"]
    assert cells[4].title == "Window 5: left out"


def test_a_window_that_was_used_twice_counts_once_at_its_sharpest():
    uses = [WindowUse("book.pdf", 7, 0.0, ratio) for ratio in (64, 2, None)]
    maps = memory_map.by_document(uses, {"book.pdf": 40_000}, SETTINGS)
    assert memory_map.legend(maps.values()) == {"sharp": 1, "out": 39_999}


@pytest.mark.parametrize("seed", range(20))
def test_no_sharp_window_is_lost_among_thousands(seed):
    rng = random.Random(seed)
    ratios = rng.choices([4, 128, None], k=rng.randint(81, 4000))
    ratios[sharp := rng.randrange(len(ratios))] = 2
    cells = drawn(ratios).strip()
    assert len(cells) == memory_map.MAX_CELLS
    assert [cell.opens for cell in cells if cell.tier == "sharp"] == [sharp]
    assert cells[-1].title.partition(":")[0].endswith(f"{len(ratios):,}")


@pytest.mark.parametrize("index", [0, 2000, 3999])
def test_a_close_up_has_the_open_window_and_its_neighbours(index):
    opened = [cell.opens for cell in drawn([64] * 4000).close_up(index)]
    assert index in opened
    assert opened == list(range(opened[0], opened[0] + 25))

"""Condensing, and the two tiers on disk."""

import shutil
from array import array
from dataclasses import replace

import pytest
import torch

from fovea.errors import LibraryError
from fovea.models.adapters.beacon.layout import Layout
from fovea.models.adapters.beacon.weights import Beacons, Card
from fovea.models.memory.condensers import load_condenser
from fovea.models.memory.condensers.beacon import Beacon
from fovea.models.memory.document import DocumentMemory
from fovea.models.memory.layout import Quota
from fovea.models.memory.plan import slots
from fovea.models.memory.store import KVStore
from fovea.models.memory.windows import Window, tokenise
from fovea.settings import Settings
from tests import tiny

SETTINGS = Settings()
WINDOWS = [Window(array("i", tiny.tokens(9, n)), array("i", tiny.tokens(n))) for n in (130, 77, 1)]
CARDS = {
    "appended": Card(),
    "interleaved": Card(Layout(interleaved=True)),
    "pooled": Card(Layout(attend_previous=False), rank=2, seeded=True, pool=4),
}


class Counting:
    """A condenser that counts the windows it reads."""

    def __init__(self, model, identity="select", recall=0):
        self._real, self.identity, self.recall = load_condenser("select", model), identity, recall
        self.reads = 0

    def condense(self, *arguments):
        self.reads += 1
        return self._real.condense(*arguments)


def remember(model, folder, condenser=None, windows=WINDOWS, limit=10**9):
    kv_store = KVStore(Quota(folder, limit), torch.device("cpu"))
    return DocumentMemory(model, condenser or Counting(model), kv_store, folder, windows)


def fill(memory):
    for index in range(len(memory.windows)):
        memory.condense([index], SETTINGS)
    return memory


def same(first, second):
    return torch.equal(first.keys, second.keys) and torch.equal(first.values, second.values)


@pytest.fixture(params=["select", "mean", *CARDS])
def condenser(request, model):
    if request.param not in CARDS:
        return load_condenser(request.param, model)
    return Beacon(model, Beacons(model.network, CARDS[request.param], token=2), request.param)


def test_one_reading_gives_every_ratio(model, condenser):
    tokens = tiny.tokens(130)
    window = Window([5, 6], tokens)
    [together] = condenser.condense([window], [1, 2, 3, 128])
    for ratio, kv in together.items():
        assert len(kv) == slots(130, ratio)
        alone = condenser.condense([window], [ratio])[0][ratio]
        torch.testing.assert_close(kv.keys, alone.keys, atol=1e-4, rtol=1e-4)
    network = model.network
    assert same(together[1], network.read(network.embed([5, 6, *tokens]), [model.prefix])[2:])


def test_windows_read_together_equal_windows_read_alone(condenser):
    windows = [*WINDOWS, Window([], tiny.tokens(1100))]
    for window, together in zip(windows, condenser.condense(windows, [1, 64]), strict=True):
        for ratio, alone in condenser.condense([window], [1, 64])[0].items():
            torch.testing.assert_close(together[ratio].values, alone.values, atol=1e-4, rtol=1e-4)


def test_every_condenser_gives_for_a_miss_what_it_stored(model, condenser, tmp_path):
    memory = fill(remember(model, tmp_path, condenser))
    hit = memory.recall(1, 2, SETTINGS).to("cpu", torch.float32)
    shutil.rmtree(memory.layout.folder / "fine")
    assert same(memory.recall(1, 2, SETTINGS).to("cpu", torch.float32), hit)


def test_each_window_is_read_once_even_across_processes(model, tmp_path):
    fill(remember(model, tmp_path))
    condenser = Counting(model)
    memory = remember(model, tmp_path, condenser)
    assert [len(memory.recall(0, ratio, SETTINGS)) for ratio in (1, 2, 64, 128)] == [130, 65, 3, 2]
    assert memory.condensed(SETTINGS) == {0, 1, 2}
    assert condenser.reads == 0


@pytest.mark.parametrize("recall", [0, 1])
@pytest.mark.parametrize("harm", ["delete", "truncate", "flip", "swap"])
def test_missing_or_damaged_memory_is_rebuilt_exactly(model, tmp_path, harm, recall):
    memory = fill(remember(model, tmp_path, Counting(model, recall=recall)))
    hits = {ratio: memory.recall(1, ratio, SETTINGS) for ratio in (1, 64)}
    hits = {
        ratio: replace(kv, keys=kv.keys.clone(), values=kv.values.clone())
        for ratio, kv in hits.items()
    }
    files = sorted(tmp_path.rglob("*.safetensors"))
    contents = [path.read_bytes() for path in files]
    for number, (path, data) in enumerate(zip(files, contents, strict=True)):
        flipped = data[:-1] + bytes([data[-1] ^ 1])
        harmed = {"truncate": data[:-9], "flip": flipped, "swap": contents[number - 1]}
        path.unlink() if harm == "delete" else path.write_bytes(harmed[harm])

    memory = remember(model, tmp_path, Counting(model, recall=recall))

    assert all(same(kv, memory.recall(1, ratio, SETTINGS)) for ratio, kv in hits.items())


@pytest.mark.parametrize("change", ["model", "condenser", "lead-in", "text"])
def test_memory_made_under_another_key_is_never_used(model, tmp_path, change):
    fill(remember(model, tmp_path))
    other = replace(model, identity="other") if change == "model" else model
    condenser = Counting(model, "other" if change == "condenser" else "select")
    edits = {"lead-in": {"lead_in": array("i", [7])}, "text": {"tokens": array("i", [7])}}
    windows = [replace(WINDOWS[0], **edits.get(change, {})), *WINDOWS[1:]]

    memory = remember(other, tmp_path, condenser, windows)

    assert 0 not in memory.condensed(SETTINGS)
    memory.recall(0, 1, SETTINGS)
    assert condenser.reads == 1


def test_the_disk_cap_evicts_fine_memory_and_keeps_the_coarse(model, tmp_path):
    memory = fill(remember(model, tmp_path, limit=20_000))
    stored = sum(path.stat().st_size for path in tmp_path.rglob("*.safetensors"))
    assert stored < 22_000  # headers aside
    assert memory.condensed(SETTINGS) == {0, 1, 2}
    assert len(memory.recall(0, 1, SETTINGS)) == 130


def test_coarse_memory_past_the_cap_names_the_setting(model, tmp_path):
    with pytest.raises(LibraryError, match="--disk-gb"):
        fill(remember(model, tmp_path, limit=500))


def test_windows_cover_the_text_and_lead_in_from_whole_words(model):
    text = tiny.prose(12) + "日本語"
    starts = [0, text.index(". ", 200) + 2, text.index(". ", 500) + 2]
    windows = tokenise(model.chat, text, starts, lead_in=50)
    assert "".join(model.chat.decode(window.tokens) for window in windows) == text
    assert not windows[0].lead_in
    lead_in = model.chat.decode(windows[1].lead_in)
    assert lead_in.startswith(" ") and text[: starts[1] - 1].endswith(lead_in)

"""Condensing, and the two tiers on disk."""

import errno
import shutil
from array import array
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from fovea.errors import LibraryError
from fovea.models.adapters.beacon.layout import Layout
from fovea.models.adapters.beacon.weights import Beacons, Card
from fovea.models.memory import store as kv_files
from fovea.models.memory.condensers import load_condenser
from fovea.models.memory.condensers.beacon import Beacon
from fovea.models.memory.document import DocumentMemory
from fovea.models.memory.layout import KVLayout, Quota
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
    own = folder / "documents" / ("0" * 16)
    own.mkdir(parents=True, exist_ok=True)
    return DocumentMemory(model, condenser or Counting(model), kv_store, own, windows)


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
    memory = remember(model, tmp_path, condenser)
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


def test_the_cap_counts_and_deletes_only_foveas_own_files(model, tmp_path):
    library, outside = tmp_path / "library", tmp_path / "outside"
    layout = fill(remember(model, library)).layout
    name = f"{'a' * 24}-1.safetensors"
    foreign = [
        library / "runs" / "fine" / "model.safetensors",
        library / "documents" / "mine" / "memory" / "1-a" / "fine" / name,
        layout.folder / "fine" / "model.safetensors",
        outside / "memory" / "1-a" / "fine" / name,
    ]
    for path in foreign:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(bytes(50_000))
    for depth, part in enumerate(["", "memory", "memory/1-a", "memory/1-a/fine"], start=1):
        link = library / "documents" / (str(depth) * 16) / part
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(outside / part)

    assert fill(remember(model, library, limit=20_000)).condensed(SETTINGS) == {0, 1, 2}
    Quota(library, 1).give_way()

    assert all(path.exists() for path in foreign)
    assert list((layout.folder / "fine").iterdir()) == [foreign[2]]


def test_the_fine_cache_keeps_off_the_last_of_the_disk(model, tmp_path, monkeypatch):
    def usage(_):
        used = 10**6 + sum(path.stat().st_size for path in tmp_path.rglob("*.safetensors"))
        return SimpleNamespace(total=1_080_000, free=1_080_000 - used)

    monkeypatch.setattr(shutil, "disk_usage", usage)
    assert fill(remember(model, tmp_path)).condensed(SETTINGS) == {0, 1, 2}
    assert usage(tmp_path).free > 50_000


def test_the_fine_cache_gives_way_on_a_disk_that_something_else_filled(
    model, tmp_path, monkeypatch
):
    memory, save = remember(model, tmp_path), kv_files.save_file
    memory.condense([0], SETTINGS)

    def save_if_there_is_room(*arguments):
        if any(tmp_path.rglob("fine/*.safetensors")):
            raise OSError(errno.ENOSPC, "No space left on device")
        save(*arguments)

    monkeypatch.setattr(kv_files, "save_file", save_if_there_is_room)
    assert fill(memory).condensed(SETTINGS) == {0, 1, 2}


def test_a_nearly_full_cap_is_not_scanned_at_every_write(tmp_path, monkeypatch):
    layout = KVLayout(tmp_path / "documents" / ("0" * 16) / "memory" / "1-a")
    (layout.folder / "coarse").mkdir(parents=True)
    for number in range(500):
        layout.path("coarse", f"{number:024x}", 64).write_bytes(bytes(19))
    scans, files, quota = [], KVLayout.files, Quota(tmp_path, 10_000)
    monkeypatch.setattr(KVLayout, "files", lambda self: scans.append(1) or files(self))
    for _ in range(100):
        assert not quota.admit(1_000, "fine")
        assert quota.admit(1, "coarse")
    assert len(scans) <= 5

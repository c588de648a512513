"""Resident KV, and fine KV at 8 bits."""

import pytest
import torch

from fovea.models.architectures.kv import KV
from fovea.models.memory import pool, store
from fovea.models.memory.codec import decode, encode
from fovea.models.memory.pool import KVPool
from tests import tiny

CPU = torch.device("cpu")


def run(slots=10):
    return KV(torch.randn(2, 2, slots, 8), torch.randn(2, 2, slots, 8))


def test_what_leaves_the_device_comes_back_from_main_memory():
    runs, host = [run() for _ in range(5)], KVPool(CPU, 2 * run().nbytes)
    card = KVPool(CPU, 2 * run().nbytes, host)
    for key in range(3):
        card.put(key, runs[key])
    assert [key in host for key in range(3)] == [True, False, False]
    assert torch.equal(card.get(0).keys, runs[0].keys)
    assert [key in host for key in range(3)] == [False, True, False]
    card.get(2)
    for key in (3, 4):
        card.put(key, runs[key])
    assert [key for key in range(5) if key not in card] == [1]
    card.clear()
    assert not any(key in card for key in range(5))


def test_kv_larger_than_the_pool_is_used_and_not_kept():
    small = KVPool(torch.device("meta"), 10)
    assert small.put(0, run()).keys.is_meta
    assert small.get(0) is None


def test_a_cards_pool_is_sized_by_its_free_memory(monkeypatch):
    free = {"cuda": 11 * run().nbytes, "cpu": 14 * run().nbytes}
    monkeypatch.setattr(pool, "free_bytes", lambda device: free[device.type])
    monkeypatch.setattr(KV, "to", lambda kv, *_: kv)
    card = KVPool.for_device(torch.device("cuda"))
    for key in range(20):
        card.put(key, run())
    assert sum(key in card for key in range(20)) == 3 + 2


def test_a_warm_question_reads_no_file(library, tmp_path, monkeypatch):
    (tmp_path / "lease.txt").write_text(tiny.prose(200))
    library.add(tmp_path / "lease.txt")
    first = library.ask("Who shall repair the garden?")
    monkeypatch.setattr(store, "safe_open", lambda path, _: pytest.fail(f"read {path}"))
    assert library.ask("Who shall repair the garden?").text == first.text


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("slots", [1, 300])
def test_eight_bits_follow_each_channels_own_range(dtype, slots):
    kv = run(slots)
    kv.keys[..., 3] *= 1000
    kv = kv.to(CPU, dtype)
    tensors = encode(kv, "fine")
    assert tensors["keys"].element_size() == 1
    error = (decode(tensors, CPU).keys.float() - kv.keys).abs().amax(dim=2)
    assert (error <= kv.keys.abs().amax(dim=2) / 100).all()


def test_sixteen_bit_files_of_earlier_releases_are_still_read(tmp_path):
    kv = run().to(CPU, torch.float16)
    store.write(tmp_path / "kv", {"keys": kv.keys, "values": kv.values})
    assert torch.equal(decode(store.read(tmp_path / "kv"), CPU).values, kv.values)

"""The benchmarks run and report every row. Their figures are not judged here."""

import math

import pytest

from fovea.research.bench import condensers, generation, length, start
from fovea.settings import Settings
from tests import tiny
from tests.ingest.shelf import run_fovea


@pytest.fixture
def settings(tiny_model):
    return Settings(model=tiny_model, device="cpu", max_tokens=4)


def test_speed_races_the_peers_and_draws_a_plot(tiny_model, tmp_path, monkeypatch, capsys):
    flags = ["--lengths", "1k,2k", "--rounds", "1", "--plot", tmp_path / "speed.png"]
    code, out, _ = run_fovea(["bench", "--model", tiny_model, *flags], monkeypatch, capsys)
    assert code == 0
    for row in ("fine cache cold", "against transformers, RAG", "reading all", "Disk per token"):
        assert row in out
    assert (tmp_path / "speed.png").read_bytes().startswith(b"\x89PNG")


def test_the_other_topics_give_positive_figures(settings, tmp_path, monkeypatch):
    monkeypatch.setattr(start, "_REPEATS", 1)
    (tmp_path / "book.txt").write_text(tiny.prose(300))
    rows = (
        start.measure(settings, None, tokens=500)
        | condensers.measure(settings)
        | length.measure(settings, [500])
        | generation.measure_batch(settings)
        | generation.measure_sink(settings, tmp_path / "book.txt", 2048)
    )
    assert len(rows) == 16
    assert all(0 < value < math.inf for value in rows.values())

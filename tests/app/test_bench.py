"""The benchmarks run and report every row. Their figures are not judged here."""

import math

import pytest

from fovea.errors import UsageError
from fovea.models import catalog
from fovea.models.runtime import loading
from fovea.research.bench import condensers, generation, length, peers, shapes, start
from fovea.settings import Settings
from tests import tiny
from tests.ingest.shelf import run_fovea


@pytest.fixture
def settings(tiny_model):
    return Settings(model=tiny_model, device="cpu", max_tokens=4)


def test_speed_races_the_peers_and_draws_a_plot(tiny_model, tmp_path, monkeypatch, capsys):
    flags = ["--lengths", "1k,2k", "--rounds", "1", "--plot", tmp_path / "speed.png"]
    code, out, _ = run_fovea(
        ["bench", "--shape", f"{tiny_model}/config.json", *flags], monkeypatch, capsys
    )
    assert code == 0
    for row in (
        "fine cache cold",
        "against transformers, RAG",
        "prefix caching",
        "reading all",
        "Disk per token",
    ):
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
    assert len(rows) == 20
    assert all(0 < value < math.inf for value in rows.values())


@pytest.mark.parametrize("model", catalog.RECOMMENDED, ids=lambda model: model.alias)
def test_the_named_shapes_are_those_of_the_recommended_models(model):
    assert loading._shape(shapes.configuration(model.alias)) == model.shape


def test_an_unknown_shape_is_refused():
    with pytest.raises(UsageError, match="large, 4b or a config"):
        shapes.configuration("huge")


def test_the_peer_with_prefix_caching_reads_only_what_is_new(settings):
    text, read = tiny.tokens(50), []
    work = peers.Work(settings.model, settings, [2], [[*text, 5, 6], [*text, 7, 8, 9]])
    embeddings = peers._loaded(work.model, settings).get_input_embeddings()
    with embeddings.register_forward_pre_hook(lambda _, ids: read.append(ids[0].shape[1])):
        peers.with_prefix_caching(work)
    assert [count for count in read if count > 1] == [52, 3]

import os

import pytest

import fovea
from fovea.serving.models import Models


@pytest.fixture(autouse=True)
def _private_home(tmp_path, monkeypatch):
    """No test sees the settings or the library of whoever runs it."""
    for name in [name for name in os.environ if name.startswith("FOVEA_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("FOVEA_LIBRARY", str(tmp_path / "default-library"))
    monkeypatch.setenv("FOVEA_RESIDENT", "0")
    monkeypatch.setenv("FOVEA_CONFIG", str(tmp_path / "config.toml"))


@pytest.fixture(scope="session", autouse=True)
def load_ranker():
    """Tests do without the two real encoders, unless they put this back as `Models.ranker`."""
    real = Models.ranker
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Models, "ranker", lambda self, options: None)
        yield real


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """The folder of a tiny random Llama."""
    from tests import tiny

    return tiny.save(tmp_path_factory.mktemp("tiny-llama"))


@pytest.fixture
def library(tmp_path, tiny_model):
    """An empty library on the tiny model, giving short answers."""
    settings = {"model": tiny_model, "device": "cpu", "dtype": "float32", "max_tokens": 8}
    with fovea.Library(tmp_path / "library", **settings) as opened:
        yield opened

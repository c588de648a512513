import pytest

from fovea.serving.resident import client, registry
from tests.ingest.shelf import run_fovea, write


@pytest.fixture
def fovea(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, in a folder that holds lease.txt."""
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "lease.txt", "The rent is 900 euros.\fThe boiler is serviced in May.")
    return lambda *arguments: run_fovea(arguments, monkeypatch, capsys)


@pytest.fixture
def residents(tmp_path, monkeypatch):
    """Allows resident processes, apart from the user's own, and leaves none behind."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("FOVEA_RESIDENT", "1")
    assert registry.folder().is_relative_to(tmp_path)

    def running():
        return [entry for entry in registry.running() if entry.kind == "resident"]

    yield running
    for entry in running():
        client.stop(entry)

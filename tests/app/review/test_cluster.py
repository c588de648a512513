"""A real scheduler and two worker processes, on loopback."""

import os
import socket
import subprocess
import sys
from collections import Counter
from pathlib import Path

import psutil
import pytest
from distributed import Client, LocalCluster
from typer.testing import CliRunner

import fovea
from fovea.cli import app
from fovea.cluster import dispatch
from fovea.cluster.backlog import Backlog
from fovea.cluster.bundles import Depot
from fovea.cluster.work import Work
from fovea.errors import FoveaError, LibraryError, ModelError
from fovea.review import ANSWERING
from tests.app.review.samples import QUESTIONS, untimed


@pytest.fixture(scope="module")
def shared_cluster():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=0, **loopback) as scheduler,
        Client(scheduler, set_as_default=False) as client,
    ):
        workers = []
        yield client, workers
        for worker in workers:
            worker.kill()
            worker.wait()


@pytest.fixture
def cluster(shared_cluster, tmp_path_factory):
    """A client. Each of the two workers has a folder of its own."""
    client, workers = shared_cluster
    command = [sys.executable, "-m", "dask", "worker", client.scheduler.address, "--no-nanny"]
    command += ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
    command += ["--nthreads", "1", "--memory-limit", "0", "--local-directory", "."]
    for _ in range(2 - len(client.nthreads())):
        workers.append(subprocess.Popen(command, cwd=tmp_path_factory.mktemp("worker")))
    client.wait_for_workers(2, timeout=300)
    return client


@pytest.fixture
def remote(cluster, library, tmp_path, monkeypatch):
    """A second library with the same settings, which fails the test if it loads a model."""
    names = ("model", "device", "dtype", "max_tokens")
    settings = {name: getattr(library.settings, name) for name in names}
    with fovea.Library(tmp_path / "remote", **settings) as opened:
        for name in ("load", "ask_each"):
            monkeypatch.setattr(opened, name, None)
        yield opened
        assert opened._pipeline.models._engine is None


@pytest.fixture
def calls(monkeypatch):
    """The worker, name and first argument of every call."""
    made, submit = [], dispatch._Dispatcher._submit

    def record(self, worker, call):
        made.append((worker, call.func.__name__, call.args[0]))
        return submit(self, worker, call)

    monkeypatch.setattr(dispatch._Dispatcher, "_submit", record)
    return made


def coarse(library):
    paths = library.folder.glob("documents/*/memory/*/coarse/*")
    return {path.relative_to(library.folder) for path in paths}


@pytest.mark.parametrize("options", [{"each": True}, {"temperature": 1.0, "seed": 1}, {"beams": 2}])
def test_results_equal_the_local_run(cluster, library, remote, files, calls, options):
    job = {"questions": QUESTIONS[:4], "documents": files, "batch_size": 2, **options}
    job["rerank"] = False  # The workers would load the real encoders.
    on_cluster = remote.review(**job, scheduler=cluster.scheduler.address)
    assert untimed(on_cluster) == untimed(library.review(**job))
    assert coarse(remote) == coarse(library)
    assert len({worker for worker, name, _ in calls if name == "condense"}) == 2


def test_questions_stay_with_the_worker_that_read_the_document(cluster, remote, files, calls):
    stored = [remote.add(path, condense=False) for path in files]
    for path in files:
        path.unlink()
    assert remote.review(QUESTIONS, stored, each=True, scheduler=cluster.scheduler.address).ok
    sent = Counter(bundle.document.name for _, name, bundle in calls if name == "receive")
    assert sent == {"a.txt": 1, "b.txt": 1, "c.txt": 1}
    for folder in cluster.run(lambda dask_worker: dask_worker.local_directory).values():
        assert not list(Path(folder).glob("fovea/documents/*"))
        assert b"landlord" not in Path(folder, "fovea/library.db").read_bytes()


def test_add_stores_memory_that_the_local_model_uses(cluster, library, files, monkeypatch):
    monkeypatch.setattr(dispatch, "_SPELL_S", 0)
    flags = ["--library", library.folder, "--model", library.settings.model, "--device", "cpu"]
    flags += ["--dtype", "float32", "--scheduler", cluster.scheduler.address]
    result = CliRunner().invoke(app, list(map(str, ["add", *files, *flags])))
    assert result.exit_code == 0, result.exception
    assert all(library.condensed(each) == each.windows > 1 for each in library.documents())
    steps, stored = [], coarse(library)
    library.condense(progress=steps.append)
    assert "condensed so far" not in "".join(library.ask("Rent?", wait=0).notes)
    assert not steps and coarse(library) == stored


def test_a_model_that_the_workers_lack_fails_the_review(cluster, files, tmp_path):
    with fovea.Library(model=tmp_path / "none") as library, pytest.raises(ModelError) as caught:
        library.review(["Rent?"], files, scheduler=cluster.scheduler.address)
    assert str(caught.value).startswith("On the worker tcp://127.0.0.1")


def test_killing_a_worker_loses_nothing(cluster, library, remote, files, calls, monkeypatch):
    monkeypatch.setattr(dispatch, "_SPELL_S", 0)
    pids = cluster.run(os.getpid)
    killed = []

    def kill_one(step):
        if not killed and step.task == ANSWERING and step.done:
            killed.append(next(worker for worker, name, _ in calls if name == "answer"))
            psutil.Process(pids[killed[0]]).kill()

    job = {"questions": QUESTIONS, "documents": files, "each": True, "batch_size": 2}
    job["rerank"] = False
    review = remote.review(**job, scheduler=cluster.scheduler.address, progress=kill_one)
    assert killed[0] not in cluster.nthreads()
    assert untimed(review) == untimed(library.review(**job))


def test_no_scheduler(library, files, monkeypatch):
    monkeypatch.setattr(dispatch, "_CONNECT_S", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(FoveaError, match="no Dask scheduler"):
            library.review(["Rent?"], files, scheduler=f"127.0.0.1:{closed.getsockname()[1]}")


def test_an_idle_worker_helps_with_a_long_queue_once_it_is_condensed(library, files):
    document = library.add(files[0], condense=False)
    backlog = Backlog(Work({(document,): ["x", "y"]}, 1, True, {}))
    condensing = backlog.take(set(), set())
    assert backlog.take(set(), {document}) is None
    backlog.finish(condensing)
    assert backlog.take(set(), {document}).questions == ["x"]
    assert backlog.take(set(), {document}) is None
    assert backlog.take({document}, set()).questions == ["y"]
    assert not backlog


def test_memory_is_stored_only_where_it_belongs(library, files):
    document = library.add(files[0], condense=False)
    with pytest.raises(LibraryError, match="no memory file"):
        Depot(library.folder, 1).add_memory(document, {"memory/../coarse/x.safetensors": b""})

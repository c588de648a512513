"""The model stays loaded between commands, and nothing else about them changes."""

import json
import os
import signal
import socket
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, replace
from pathlib import Path

import psutil
import pytest

from fovea import Library, Settings
from fovea.cli import remote
from fovea.serving.preference import Preference
from fovea.serving.resident import client, registry
from fovea.serving.resident.identity import identity, working_folder
from fovea.serving.resident.protocol import Call
from fovea.settings import ModelOptions
from tests.ingest.shelf import write


@pytest.fixture
def ask(fovea, residents, monkeypatch):
    """Asks a stand-in, and gives the id of the process that answered."""
    monkeypatch.setattr(
        remote, "_COMMAND", (sys.executable, Path(__file__).with_name("stand_in.py"))
    )
    fovea("add", "lease.txt", "--no-condense")
    return lambda *flags: int(fovea("ask", "Who are you?", *flags).out)


def eventually(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def timeless(result):
    return result._replace(out=result.out and json.loads(result.out) | {"timing": None})


def test_results_and_exit_codes_are_the_same_either_way(fovea, residents, tiny_model, tmp_path):
    common = "--model", tiny_model, "--no-rerank", "--max-tokens", 4, "--json"
    write(tmp_path / "later" / "deed.txt", "The garden belongs to the tenant.")
    codes, pids = set(), set()
    for arguments in (
        ["ask", "When is the boiler serviced?", "lease.txt"],
        ["ask", "Whose is the garden?", "later/deed.txt", "--temperature", 0.9, "--seed", 3],
        ["ask", "What is the rent?", "--mode", "rag", "--stop", "a"],
        ["summarize", "lease.txt"],
        ["ask", "What is the rent?", "--condenser", "beacon"],
        ["ask", "What is the rent?", "absent.txt"],
        ["ask", " "],
    ):
        shared = fovea(*arguments, *common)
        alone = fovea(*arguments, *common, "--no-resident", "--library", tmp_path / "twin")
        assert timeless(shared) == timeless(alone)
        codes.add(shared.code)
        pids |= {entry.pid for entry in residents()}
    assert codes == {0, 1, 2} and len(pids) == 1

    write(tmp_path / "note.txt", "The meter is in the hall.")
    command = [sys.executable, "-X", "importtime", "-m", "fovea"]
    for arguments in (["add", "note.txt", *common[:3]], ["ask", "Where is the meter?", *common]):
        run = subprocess.run([*command, *map(str, arguments)], capture_output=True, text=True)
        assert run.returncode == 0 and " torch\n" not in run.stderr
    assert all(row["condensed"] for row in json.loads(fovea("list", "--json").out))
    assert {entry.pid for entry in residents()} == pids


def test_a_server_lends_its_model_but_not_its_defaults(fovea, residents, library, tiny_model):
    flags = "--model", tiny_model, "--device", "cpu", "--dtype", "float32"
    asked = "ask", "What is the rent?", "lease.txt", "--library", library.folder, "--json", *flags
    with remote.lending(library):
        lent = fovea(*asked)
        [shown] = json.loads(fovea("resident", "--stop", "--json").out)
        assert (shown["kind"], shown["pid"], shown["stopped"]) == ("serve", os.getpid(), False)
    assert not registry.entries()
    assert timeless(lent) == timeless(fovea(*asked, "--no-resident"))
    assert json.loads(lent.out)["timing"]["new_tokens"] > library.settings.max_tokens


def test_every_command_says_once_where_passages_go(fovea, residents):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        server = "--endpoint", f"http://127.0.0.1:{deaf.getsockname()[1]}", "--model", "served"
        asked = "ask", "What is the rent?", "lease.txt", "--no-rerank", *server
        first, second, alone = fovea(*asked), fovea(*asked), fovea(*asked, "--no-resident")
    assert first == second == alone and first.err.count("passages are sent to") == 1


def test_it_is_private_and_can_be_shown_and_stopped(fovea, ask, residents):
    pid = ask()
    assert ask("--top-k", 9) == pid != os.getpid()
    [entry] = residents()
    for path in (registry.folder(), Path(entry.address).parent, *registry.folder().glob("*.json")):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0
    replace(entry, secret="a guess").save()
    assert client.place(Call("load"), entry.identity) is None
    entry.save()

    assert f"process {pid}, stand-in" in fovea("resident").out
    assert fovea("resident", "--stop").out.startswith(f"stopped: process {pid}")
    assert is_gone(pid) and not Path(entry.address).parent.exists()
    assert fovea("resident") == (0, "", "No model is being kept loaded.\n")


def test_a_mismatched_or_dead_process_is_replaced(ask, residents):
    first = ask()
    second = ask("--dtype", "float32")
    assert second != first and is_gone(first)
    os.kill(second, signal.SIGKILL)
    eventually(lambda: is_gone(second))
    third = ask("--dtype", "float32")
    assert [entry.pid for entry in registry.entries()] == [third] != [second]


def test_it_is_replaced_once_the_library_has_another_model(ask):
    first = ask()
    Preference(Library().folder).choose(Settings(model="large"))
    assert ask() != first and is_gone(first)


def test_a_frozen_process_is_replaced(ask, monkeypatch):
    os.kill(frozen := ask(), signal.SIGSTOP)
    monkeypatch.setattr(client, "_PATIENCE_S", 0.2)
    client.dismiss()
    eventually(lambda: is_gone(frozen))


def test_identity_follows_every_model_option_and_its_files(tmp_path, monkeypatch):
    weights = write(tmp_path / "model" / "config.json", "{}")
    settings = Settings(model=str(weights.parent))
    seen = [identity(tmp_path, settings), identity(tmp_path / "other", settings)]
    for each in fields(ModelOptions):
        changed = Settings(model=settings.model)
        object.__setattr__(changed, each.name, "changed")
        seen.append(identity(tmp_path, changed))
    write(weights, '{"edited": true}')
    seen.append(identity(tmp_path, settings))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "7")
    seen.append(identity(tmp_path, settings))
    monkeypatch.setattr("fovea.serving.resident.identity._packages", lambda: [tmp_path])
    for name, text in (("code.py", "old"), ("code.py", "newer"), ("reader.safetensors", "new")):
        write(tmp_path / "qa" / name, text)
        seen.append(identity(tmp_path, settings))
    assert len(set(seen)) == len(seen)
    write(tmp_path / "qa" / "__pycache__" / "code.pyc", "")
    assert identity(tmp_path, replace(settings, top_k=9)) == seen[-1]


def test_it_stays_in_the_users_folder_only_for_a_relative_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model").mkdir()
    assert working_folder(Settings(model="model")) == tmp_path
    assert working_folder(Settings(model=str(tmp_path / "model"))) != tmp_path


def test_it_leaves_when_idle(ask, tmp_path, monkeypatch):
    monkeypatch.setenv("FOVEA_CONFIG", str(write(tmp_path / "brief.toml", "keep-alive = 0.01")))
    pid = ask()
    eventually(lambda: is_gone(pid))
    assert not registry.entries()


def test_it_leaves_with_a_removed_document_or_for_another_model(fovea, ask):
    pid = ask()
    fovea("chat", "--list", "--model", "another")
    assert is_gone(pid)
    pid = ask()
    fovea("remove", "lease.txt")
    assert is_gone(pid)


def test_commands_typed_together_share_one_process(ask):
    with ThreadPoolExecutor(3) as pool:
        answers = pool.map(lambda _: remote.RemoteLibrary(None, 60).ask("Who?").text, range(3))
    assert len(set(answers)) == 1


def test_it_does_not_outlive_a_failed_or_abandoned_load(fovea, ask, residents):
    failed = fovea("ask", "Why?", "--model", "broken")
    assert failed == (1, "", "Error: broken could not be loaded.\n")
    eventually(lambda: not residents())
    with remote.RemoteLibrary(None, 60, model="slow")._place(Call("load")) as connection:
        assert connection.recv().text == "Downloading"
        [entry] = residents()
    eventually(lambda: is_gone(entry.pid))


def test_notices_faults_and_cancelling_cross_over(fovea, ask, tmp_path):
    assert fovea("ask", "Notice").err == "Downloading 6 GB, which is 100% of it.\n"
    events = remote.RemoteLibrary(None, 60).stream(f"Ramble {tmp_path / 'cancelled'}")
    assert next(events) == "word "
    events.close()
    eventually((tmp_path / "cancelled").exists)
    with pytest.raises(RuntimeError, match="KeyError: 'a bug'"):
        fovea("ask", "Crash")
    code, out, err = fovea("ask", "Die")
    assert (code, out) == (1, "") and "ended before it had finished" in err


@pytest.mark.parametrize("how", ["flag", "variable", "file", "no cache folder"])
def test_the_command_answers_by_itself(fovea, ask, tmp_path, monkeypatch, how):
    monkeypatch.setattr(Library, "stream", lambda *arguments, **options: sys.exit("by itself"))
    if how == "variable":
        monkeypatch.setenv("FOVEA_RESIDENT", "off")
    elif how == "file":
        monkeypatch.delenv("FOVEA_RESIDENT")
        monkeypatch.setenv("FOVEA_CONFIG", str(write(tmp_path / "off.toml", "resident = false")))
    elif how == "no cache folder":
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "lease.txt"))
    code, _, err = fovea("ask", "Why?", *["--no-resident"] * (how == "flag"))
    assert (code, bool(err), registry.entries()) == ("by itself", how == "no cache folder", [])


def test_bad_input_starts_nothing(fovea, residents):
    codes = [fovea("ask", *given).code for given in (["Why?"], [" "], ["Why?", "a.pdf"])]
    assert codes == [1, 2, 1]
    assert not registry.entries()

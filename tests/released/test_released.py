"""What users wrote and stored with a released version keeps working. These files never change."""

import inspect
import json
import shutil
import subprocess
import sys
from operator import attrgetter
from pathlib import Path

import pytest
import typer

import fovea
from fovea.cli import app

HERE = Path(__file__).parent
pytestmark = pytest.mark.parametrize("release", ["17d9856"])


def surface(release):
    return json.loads((HERE / f"surface-{release}.json").read_text())


def test_every_exported_name_takes_its_arguments_in_their_places(release):
    for name, released in surface(release)["names"].items():
        member = attrgetter(name)(fovea)
        if released:
            now = [p for p in inspect.signature(member).parameters.values() if p.name != "self"]
            placed = [p.name for p in now if p.kind == p.POSITIONAL_OR_KEYWORD]
            assert set(released) <= {p.name for p in now}, name
            assert placed[: len(released)] == released[: len(placed)], name
            added = [p for p in now if p.name not in released and "*" not in str(p)]
            assert all(p.default is not p.empty for p in added), name


def test_every_command_takes_its_flags(release):
    commands = typer.main.get_command(app).commands
    for name, released in surface(release)["flags"].items():
        now = {flag for each in commands[name].params for flag in each.opts + each.secondary_opts}
        assert set(released) <= now, name


def test_a_released_program_runs_on_a_released_library(release, tmp_path):
    shutil.unpack_archive(HERE / f"library-{release}.tar.gz", tmp_path, filter="data")
    command = [sys.executable, HERE / f"program-{release}.py", tmp_path / "library"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.stdout == "The library opens whole, and the program runs.\n", run.stderr

"""Defaults from the configuration file."""

import json
import sys
from dataclasses import fields

import pytest

from fovea import Library, Settings, config
from tests.ingest.shelf import write


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("FOVEA_CONFIG", str(tmp_path / "settings" / "config.toml"))
    return write(config.location(), "")


@pytest.fixture
def opened(fovea, monkeypatch):
    """The library that a command opens."""

    def leave(library):
        raise SystemExit(library)

    monkeypatch.setattr(Library, "__enter__", leave)
    return lambda *arguments: fovea(*arguments).code


def test_a_flag_beats_the_environment_which_beats_the_file(opened, file, tmp_path, monkeypatch):
    write(file, "top-k = 7\nmodel = 'theirs'\nlibrary = 'matters'\nstop = ['a,b']\nlogprobs = true")
    settings = opened("ask", "Why?").settings
    assert (settings.top_k, settings.model, settings.stop) == (7, "theirs", ("a,b",))
    # Even a flag that repeats the built-in default.
    settings = opened("ask", "Why?", "--top-k", Settings().top_k, "--no-logprobs").settings
    assert (settings.top_k, settings.logprobs) == (Settings().top_k, False)
    assert opened("list").folder == tmp_path / "default-library"
    monkeypatch.delenv("FOVEA_LIBRARY")
    assert opened("list").folder == file.parent / "matters"
    assert opened("list", "--library", "here").folder == tmp_path / "here"
    monkeypatch.setenv("FOVEA_MODEL", "mine")
    assert opened("ask", "Why?").settings.model == "mine"
    assert 'model = "theirs" (FOVEA_MODEL overrides it)' in list(config.lines())


def test_the_library_is_told_only_what_the_user_chose(fovea, file, monkeypatch):
    monkeypatch.setattr(Library, "__init__", lambda library, folder, **chosen: sys.exit(chosen))
    assert fovea("ask", "Why?").code == {}
    write(file, "near-misses = 1")
    usual = Settings().top_k
    assert fovea("ask", "Why?", "--top-k", usual).code == {"near_misses": 1, "top_k": usual}
    assert "near_misses" not in fovea("eval", "questions.json").code


def test_use_says_what_would_override_it(fovea, file, monkeypatch):
    monkeypatch.setattr(Library, "use", lambda library, model: f"hub/{model}")
    assert fovea("use", "large") == (0, "This library now answers with hub/large.\n", "")
    write(file, "model = 'small'")
    assert str(file) in fovea("use", "large").err
    monkeypatch.setenv("FOVEA_MODEL", "small")
    assert "FOVEA_MODEL" in fovea("use", "large").err
    assert fovea("use", " ").code == 2


def test_every_setting_can_be_written_in_the_file(file):
    usual = {each.name: each.default for each in fields(Settings) if each.default is not None}
    write(file, "\n".join(f"{name} = {json.dumps(value)}" for name, value in usual.items()))
    assert Settings(**config.read()) == Settings()
    for each in fields(Settings):
        write(file, f"{each.name} = 2020-01-01")
        with pytest.raises(ValueError, match=f"{each.name} must be"):
            config.read()


def test_a_file_as_notepad_saves_it(file):
    (file.parent / "tuned").mkdir()
    file.write_bytes("\ufeffinstructions = 'Réponds.'\r\nadapter = 'tuned'\r\n".encode())
    assert config.read() == {"instructions": "Réponds.", "adapter": str(file.parent / "tuned")}


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (b"topk = 5", "Did you mean top_k?"),
        (b"[ask]\ntop_k = 5", "no option 'ask'"),
        (b"top_k = '5'", "a whole number"),
        (b"top_k = true", "a whole number"),
        (b"top_k = -1", "at least 0"),
        (b"resident = 'no'", "true or false"),
        (b"keep_alive = 0", "above 0"),
        (b"mode = 'fast'", "one of"),
        (b'library = "C:\\Users\\me"', "line 1"),
        ("top_k = 5".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_fault_is_named_with_its_file(fovea, file, written, message):
    file.write_bytes(written)
    code, out, err = fovea("list")
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err and str(file) in err
    assert fovea("ask", "--help").code == 0

"""Keys that follow from the option types."""

from dataclasses import fields, replace

import pytest

from fovea import Settings
from fovea.settings import PER_QUESTION, ModelOptions

OTHER = {"dtype": "int8", "condenser": "mean", "mode": "rag", "stop": ("x",), "top_p": 0.5}
BASE = Settings(beams=2)


def other_value(name):
    value = getattr(BASE, name)
    if name in OTHER or isinstance(value, bool):
        return OTHER.get(name, not value)
    if isinstance(value, str) or name in BASE.values(ModelOptions):
        return "other"
    return 1200 if value is None else value + 1


@pytest.mark.parametrize("name", [each.name for each in fields(Settings) if each.name != "disk_gb"])
def test_every_option_that_can_alter_an_answer_changes_the_fingerprint(name):
    assert replace(BASE, **{name: other_value(name)}).fingerprint() != BASE.fingerprint()


def test_the_disk_cap_does_not():
    assert replace(BASE, disk_gb=1).fingerprint() == BASE.fingerprint()


@pytest.mark.parametrize("name", ["model", "adapter", "reader", "beacons"])
def test_weights_count_by_their_files_and_travel_by_absolute_path(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "weights").write_text("old")
    settings = Settings(**{name: "weights"})
    before = settings.fingerprint()
    (tmp_path / "weights").write_text("retrained")
    assert settings.fingerprint() != before
    assert settings.local_weights == {name: tmp_path / "weights"}


def test_each_option_is_in_one_group():
    names = [each.name for group in (ModelOptions, *PER_QUESTION) for each in fields(group)]
    assert sorted(names) == sorted(each.name for each in fields(Settings))

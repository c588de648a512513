"""Which model a library answers with, and what its questions are given by default."""

import shutil

import pytest

import fovea
from fovea.errors import ModelError
from fovea.models import catalog
from fovea.models.runtime import loading
from fovea.serving.preference import Preference
from tests import tiny

TEXT = "".join(f"Shelf {n} holds {n * 7} jars of honey from the valley. " for n in range(150))


@pytest.fixture
def document(tmp_path):
    (tmp_path / "shelves.txt").write_text(TEXT)
    return tmp_path / "shelves.txt"


@pytest.fixture
def other_model(tmp_path):
    return str(tiny.save(tmp_path / "other"))


def test_a_library_keeps_the_model_that_made_its_memory(library, document, other_model):
    library.add(document)
    assert fovea.Library(library.folder, model=other_model).load() == other_model
    assert fovea.Library(library.folder).load() == library.load()


def test_a_chosen_model_is_used_by_later_runs(library, document, other_model):
    library.add(document)
    library.use(other_model)
    reopened = fovea.Library(library.folder)
    assert reopened.settings.model == reopened.load() == other_model


def test_a_model_that_fails_to_load_is_not_chosen(library, tiny_model):
    library.load()
    with pytest.raises(ModelError):
        library.use("./no-such-model")
    assert fovea.Library(library.folder).load() == library.load() == str(tiny_model)


def test_memory_without_a_record_is_the_small_models(library, document, other_model):
    library.add(document)
    (library.folder / "fovea-model.json").unlink()
    preference = Preference(library.folder)
    assert preference.default(catalog.LARGE.name) == catalog.SMALL.name
    fovea.Library(library.folder, model=other_model).load()
    assert preference.default(catalog.LARGE.name) == catalog.SMALL.name


def test_a_new_library_or_a_vanished_model_takes_the_best(tmp_path, other_model):
    library = fovea.Library(tmp_path / "new", model=other_model)
    assert Preference(library.folder).default("best") == "best"
    library.load()
    shutil.rmtree(other_model)
    assert Preference(library.folder).default("best") == "best"


def test_the_devices_plan_yields_to_what_the_user_gives(library, document, monkeypatch):
    monkeypatch.setattr(loading, "default_plan", lambda options: catalog.Defaults(6, 4000))

    def retrieved(library, **options):
        return len(next(library.stream("How many jars of honey?", document, **options)).passages)

    assert retrieved(library) == 6
    assert retrieved(library, top_k=2) == 2
    assert retrieved(fovea.Library(library.folder, top_k=3, rerank=False)) == 3


@pytest.mark.parametrize(
    ("model", "rereads"), [("small", False), ("medium", True), ("large", True)]
)
def test_a_model_without_a_reader_rereads_unless_told_not_to(tmp_path, model, rereads):
    assert fovea.Library(tmp_path, model=model).defaults.reread == rereads
    assert not fovea.Library(tmp_path, model=model, reread=False).defaults.reread


def test_a_window_inside_a_table_is_read_with_its_headings(library, tmp_path):
    rows = "".join(f"Depot {n} | {n * 3} | {n * 5}\n" for n in range(150))
    (tmp_path / "stock.txt").write_text(f"Table 1: Stock in tonnes\nDepot | 2031 | 2030\n{rows}")
    document = library.add(tmp_path / "stock.txt", condense=False)
    engine = library._pipeline.models.engine
    windows, decode = engine.windows(document, library.settings), engine.model.chat.decode
    assert "Stock in tonnes\nDepot | 2031 | 2030\nDepot " in decode(windows[2].tokens)
    assert "".join(decode(window.own) for window in windows) == library.text(document)

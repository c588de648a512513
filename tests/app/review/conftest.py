import pytest

from tests import tiny


@pytest.fixture
def files(tmp_path):
    """Three documents of a few windows each, in a folder of their own."""
    (tmp_path / "matter").mkdir()
    paths = [tmp_path / "matter" / f"{name}.txt" for name in "abc"]
    for seed, path in enumerate(paths):
        path.write_text(tiny.prose(40, seed))
    return paths


@pytest.fixture
def asked(library, monkeypatch):
    """Each batch that reaches the model, as pairs of a question and its first document."""
    batches, ask_many = [], library.ask_many

    def record(questions, **options):
        batches.append([(each.text, each.documents[0].name) for each in questions])
        return ask_many(questions, **options)

    monkeypatch.setattr(library, "ask_many", record)
    return batches

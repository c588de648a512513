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
    """Each question that the model has answered, with its first document."""
    pairs, ask_each = [], library.ask_each

    def record(questions, **options):
        for index, reply in ask_each(questions, **options):
            pairs.append((questions[index].text, questions[index].documents[0].name))
            yield index, reply

    monkeypatch.setattr(library, "ask_each", record)
    return pairs

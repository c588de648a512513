import json

import pytest

from tests.tiny import prose

FACT = "The {0} lighthouse stands on {1} rock."
PLACES = {"alpha": "granite", "bravo": "basalt", "charlie": "chalk"}


@pytest.fixture
def question_set(tmp_path):
    """Three documents, each with a fact that BM25 finds and a question on which it cannot."""
    folder = tmp_path / "coast"
    (folder / "docs").mkdir(parents=True)
    rows = []
    for seed, (name, rock) in enumerate(PLACES.items()):
        text = prose(100, seed) + FACT.format(name, rock)
        (folder / "docs" / f"{name}.txt").write_text(text)
        span = {"evidence_start": text.index(rock), "evidence_end": text.index(rock) + len(rock)}
        for number, question in enumerate([f"What does the {name} lighthouse stand on?", "Zqx?"]):
            about = {"id": f"{name}-{number}", "document": f"{name}.txt", "question": question}
            rows.append(about | span | {"answers": [rock]})
    (folder / "questions.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder


@pytest.fixture
def run(tmp_path, tiny_model, capsys):
    """Runs `fovea eval` on the tiny model, and gives its JSON or, if asked, its text."""
    from fovea.cli import app

    def run(*arguments, text=False, model=tiny_model):
        common = ["--model", model, "--device", "cpu", "--dtype", "float32", "--max-tokens", "3"]
        flags = [*common, "--output", tmp_path / "out", *["--json"] * (not text), *arguments]
        app(["eval", *map(str, flags)], standalone_mode=False)
        printed = capsys.readouterr().out
        return printed if text else json.loads(printed)

    return run


@pytest.fixture
def lines(tmp_path):
    """Reads one of the journals that `run` writes."""

    def lines(name):
        return list(map(json.loads, (tmp_path / "out" / f"{name}.jsonl").read_bytes().splitlines()))

    return lines

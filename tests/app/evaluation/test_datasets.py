import json
import random

import pytest

from fovea.errors import DocumentError, UsageError
from fovea.research.evaluation.datasets import Item, QuestionSet, read_questions, split_of
from fovea.research.evaluation.sample import Sample

GOOD = {"id": "new", "document": "alpha.txt", "question": "Why?", "answers": ["So."]}


def squad(start=4):
    answers = [{"text": "Melbourne", "answer_start": start}]
    paragraphs = [
        {"context": "A {state}.", "qas": [{"id": "a", "question": "Who?", "answers": []}]},
        {
            "context": "See Melbourne.",
            "qas": [{"id": "b", "question": "Where?", "answers": answers}],
        },
    ]
    return {"data": [{"title": "Victoria_(Australia)", "paragraphs": paragraphs}]}


def test_splits_never_move():
    assert split_of("victoria-australia.txt") == split_of("teacher.txt") == "test"
    assert split_of("warsaw.txt") != "test"


def test_squad_json_becomes_named_documents_with_offsets(tmp_path):
    (path := tmp_path / "dev.json").write_text(json.dumps(squad()))
    questions = read_questions(path)
    assert questions.texts == {"victoria-australia.txt": "A {state}.\n\nSee Melbourne."}
    unanswerable, where = questions.items
    assert unanswerable.answers == ()
    assert (where.answers, where.evidence) == (("Melbourne",), ((16, 25),))


def test_a_fault_in_squad_json_names_the_line_of_its_object(tmp_path):
    text = json.dumps(squad(start=5), indent=1)
    (path := tmp_path / "dev.json").write_text(text)
    line = text.count("\n", 0, text.index('"text"'))
    with pytest.raises(DocumentError, match=f"line {line}: the paragraph does not have"):
        read_questions(path)


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        (b'{"id": ', "not JSON"),
        (b"[]", "JSON object"),
        (b'{"id": "caf\xe9"}', "not UTF-8"),
        ({"question": " "}, '"question" must be text'),
        ({"answers": "So."}, '"answers" must be a list'),
        ({"document": "absent.txt"}, "no docs/absent.txt"),
        ({"id": "alpha-0"}, "has the id"),
        ({"evidence_start": 3}, '"evidence_end" must be'),
        ({"evidence_spans": [[0, 10**6]]}, "evidence must be"),
        ({"options": ["a", "b"], "gold": 2}, '"gold" must count'),
    ],
)
def test_a_malformed_line_is_named(question_set, line, problem):
    with (question_set / "questions.jsonl").open("ab") as file:
        file.write(b"\n" + (line if isinstance(line, bytes) else json.dumps(GOOD | line).encode()))
    with pytest.raises(DocumentError, match=f"questions.jsonl, line 8: .*{problem}"):
        read_questions(question_set)


def test_damage_anywhere_is_read_or_refused_by_line(tmp_path):
    rng, path, refused = random.Random(0), tmp_path / "dev.json", 0
    for _ in range(300):
        text = json.dumps(squad(), indent=1)
        at, noise = rng.randrange(len(text)), rng.choice([*'{}[]",:-7', "", "null", r"\ud800"])
        path.write_text(text[:at] + noise + text[at + rng.randrange(6) :])
        try:
            read_questions(path)
        except DocumentError as error:
            assert ", line " in str(error)
            refused += 1
    assert refused > 100


def test_missing_sets_are_explained(tmp_path):
    with pytest.raises(DocumentError, match="has no docs"):
        read_questions(tmp_path)
    with pytest.raises(DocumentError, match="cannot be read"):
        read_questions(tmp_path / "absent.json")


def many(documents=6):
    names = [f"{number}.txt" for number in range(documents)]
    items = [
        Item(f"{name}{i}", name, "Why?", ("So.",) * (i % 4)) for name in names for i in range(20)
    ]
    return QuestionSet("many", dict.fromkeys(names, "So."), tuple(items))


def test_a_larger_sample_extends_a_smaller_one():
    small, large = (Sample("all", 3, n, n, n).draw(many()) for n in (4, 9))
    assert len(small) == 12 and set(small) < set(large)
    assert len({case.document for case in large}) == 3
    assert small != Sample("all", 3, 4, 4, 4, seed=1).draw(many())


@pytest.mark.parametrize("documents", [1, 3])
def test_foreign_questions_go_to_another_of_the_chosen_documents(documents):
    cases = Sample("all", documents, foreign=30).draw(many())
    own = {case.document for case in cases if case.kind == "answerable"}
    foreign = [case for case in cases if case.kind == "foreign"]
    assert len(foreign) == 30
    assert all(case.document in own - {case.item.document} for case in foreign)


def test_impossible_samples_are_refused():
    with pytest.raises(UsageError, match="two documents"):
        Sample("all", foreign=1).draw(many(1))
    with pytest.raises(UsageError, match="--split all"):
        Sample("validation").draw(QuestionSet("none", {}, ()))

import pytest

from fovea.errors import FoveaError
from fovea.qa.follow_ups import in_full
from fovea.qa.history import History
from tests import tiny

CUSTOMER = "The customer terminates with ninety days of warning."
SUPPLIER = "The supplier terminates with <b>thirty</b> days of warning."


@pytest.fixture
def contract(library, tmp_path):
    path = tmp_path / "contract.txt"
    path.write_text(f"{tiny.prose(50)}{CUSTOMER} {tiny.prose(80, 1)}{SUPPLIER} {tiny.prose(50, 2)}")
    return library.add(path)


def test_a_follow_up_retrieves_with_the_question_before(library, contract):
    chat = library.chat(contract)
    chat.ask("How much warning when the customer terminates?")
    retrieved = next(chat.stream("And for the supplier?"))
    assert any(SUPPLIER in passage.text for passage in retrieved.passages)
    assert not any(SUPPLIER in p.text for p in library.search("And for the supplier?", top_k=3))


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("And for the supplier?", "Who pays? And for the supplier?"),
        ("Why?", "Who pays? Why?"),
        ("When must they do so?", "Who pays? When must they do so?"),
        ("Which law governs?", "Which law governs?"),
        ("What does it say about pets?", "What does it say about pets?"),
        ("Can the tenant sublet its premises?", "Can the tenant sublet its premises?"),
        ("Summarise it", "Summarise it"),
    ],
)
def test_only_a_follow_up_leans_on_the_last_whole_question(question, expected):
    assert in_full(question, ["What is the rent?", "Who pays?", "And in May?"])[0] == expected


def test_earlier_turns_reach_the_model(library, contract):
    def opening(**options):
        return library.ask("Who terminates?", logprobs=True, **options).logprobs[0]

    assert opening(history=[("What is the rent?", "A month")]) != opening()


def test_two_hundred_turns_leave_memory_flat():
    model, history, sizes = tiny.language_model(), History(), []
    for turn in range(200):
        history.exchanges.append((tiny.prose(1, turn), tiny.prose(1 if turn != 150 else 99, -turn)))
        sizes.append(history.kv(model).nbytes)
    assert sizes[0] < sizes[50] and set(sizes[50:]) == {sizes[50]}


def test_a_conversation_is_saved_resumed_exported_and_deleted(library, contract):
    chat = library.chat(contract)
    first = chat.ask("When does the supplier terminate?", decline=False)
    abandoned = chat.stream("What is the rent?")
    next(abandoned), abandoned.close()

    resumed = library.resume(library.conversations()[0].id)
    resumed.ask("And the customer?")

    assert [turn.question for turn in resumed.turns][1:] == ["And the customer?"]
    assert resumed.turns[0].answer.citations == first.citations != ()
    markdown = resumed.to_markdown()
    assert "## When does the supplier terminate?" in markdown and "contract.txt, p. 1" in markdown
    assert "<b>" not in markdown
    resumed.delete()
    assert library.conversations() == []
    with pytest.raises(FoveaError):
        library.resume(chat.id)


def test_removing_a_document_removes_its_quotes(library, contract):
    chat = library.chat()
    assert chat.ask("When does the supplier terminate?", decline=False).citations
    library.remove(contract)
    assert [turn.answer.status for turn in chat.turns] == ["removed"]
    assert "warning" not in chat.to_markdown()


def test_removing_mere_background_keeps_the_answer(library, contract, tmp_path):
    (tmp_path / "zoo.txt").write_text("Zebras graze.")
    chat = library.chat()
    answer = chat.ask(
        "When does the supplier terminate?", documents=[contract, tmp_path / "zoo.txt"]
    )
    library.remove("zoo.txt")
    assert chat.turns[0].answer.text == answer.text
    assert "zoo.txt" not in repr(chat.turns)

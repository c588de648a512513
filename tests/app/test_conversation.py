import pytest

from fovea import Settings
from fovea.errors import FoveaError
from fovea.qa.history import History
from fovea.qa.routing import Request, route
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
    assert SUPPLIER in retrieved.passages[0].text
    assert SUPPLIER not in library.search("And for the supplier?")[0].text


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
    request = Request(question, [], earlier=["What is the rent?", "Who pays?", "And in May?"])
    assert route(request, Settings())[0].question == expected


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


@pytest.mark.parametrize("removed", [False, True])
def test_turns_about_documents_out_of_scope_never_reach_the_model(
    library, contract, tmp_path, removed
):
    (tmp_path / "other.txt").write_text("The supplier terminates with a week of warning.")
    other, question = library.add(tmp_path / "other.txt"), "How does the supplier terminate?"
    chat = library.chat()
    chat.ask("When does the supplier terminate?", documents=contract, decline=False)
    if removed:
        library.remove(contract)
    answer = chat.ask(question, documents=other, logprobs=True)
    assert answer.logprobs == library.ask(question, other, logprobs=True).logprobs


def test_a_question_that_is_asked_again_is_not_shown_its_last_answer(library, contract):
    chat = library.chat(contract)
    first, again = (chat.ask("Who terminates?", logprobs=True, decline=False) for _ in range(2))
    assert again.logprobs == first.logprobs


def test_the_route_is_in_the_json(library, contract):
    history = [("Can the customer terminate?", "Yes")]
    answer = library.ask("And the supplier?", history=history)
    expected = {"kind": "follow_up", "question": "Can the supplier terminate?"}
    assert answer.to_json()["route"] == expected


def test_a_warning_travels_into_the_export(library, contract):
    chat = library.chat(contract)
    chat.ask("Who terminates?", budget=10, decline=False)
    assert "did not fit" in chat.to_markdown()

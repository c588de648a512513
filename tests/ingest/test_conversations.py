import pytest

from fovea.errors import UsageError
from fovea.ingest.store.conversations import Turn
from fovea.ingest.store.store import Store
from tests.ingest.shelf import SECRET, run_sql, traces, write

QUOTING = {"answer": SECRET, "status": "answered", "citations": [{"quote": f"It is {SECRET}."}]}
PLAIN = {"answer": "Pears – 梨.", "status": "answered", "citations": []}
REMOVED = {"answer": "[Removed with its document.]", "status": "removed", "citations": []}


@pytest.fixture
def secret(store, tmp_path):
    return store.add(write(tmp_path / "secret.txt", f"It is {SECRET}."))


def test_chats_are_saved_and_listed_by_last_use(store, secret):
    chats = store.conversations
    first, second = chats.create("First", [secret]), chats.create("Second \udce9", [])
    chats.append(first, "What?", QUOTING, [secret])
    chats.append(first, "And?", PLAIN, [])
    saved = Store(store.folder).conversations.get(first)
    assert (saved.title, saved.documents) == ("First", (secret.id,))
    assert saved.turns == (Turn("What?", QUOTING), Turn("And?", PLAIN))
    assert [(chat.id, chat.turns) for chat in chats.list()] == [(first, ()), (second, ())]


def test_removing_a_document_takes_its_quotes(store, secret, tmp_path):
    other = store.add(write(tmp_path / "other.txt", "Pears."))
    chat = store.conversations.create("Chat", [secret])
    store.conversations.append(chat, "What?", QUOTING, [other, secret])
    store.conversations.append(chat, "And?", PLAIN, [other])
    assert store.remove(secret) == 1
    store.conversations.append(chat, "Late?", QUOTING, [secret])
    saved = store.conversations.get(chat)
    assert saved.turns == (Turn("What?", REMOVED), Turn("And?", PLAIN), Turn("Late?", REMOVED))
    assert saved.documents == (secret.id,)
    assert not traces(store.folder)


def test_questions_lose_only_the_words_that_no_other_document_holds(store, secret, tmp_path):
    twin = store.add(write(tmp_path / "twin.txt", f"Pears are {SECRET}."))
    store.add(write(tmp_path / "other.txt", "Pears."))
    question = f"Which ripe pears are {SECRET}?"
    chat = store.conversations.create(question[:-2], [])
    store.conversations.append(chat, question, QUOTING, [secret])
    store.remove(secret)
    assert store.conversations.get(chat).turns == (Turn(question, REMOVED),)
    store.remove(twin)
    saved = store.conversations.get(chat)
    assert saved.title == saved.turns[0].question == "Which ripe pears are […]"
    assert not traces(store.folder, SECRET[:-1])


def test_a_chat_goes_on_with_an_edited_document(store, secret, tmp_path):
    chat = store.conversations.create("Chat", [secret])
    store.conversations.append(chat, "What?", QUOTING, [secret])
    edited = store.add(write(tmp_path / "secret.txt", "It is public."))
    saved = store.conversations.get(chat)
    assert (saved.documents, saved.turns) == ((edited.id,), (Turn("What?", REMOVED),))


def test_a_deleted_chat_is_erased(store):
    chats = store.conversations
    chat = chats.create(SECRET, [])
    chats.append(chat, SECRET, QUOTING, [])
    chats.delete(chat)
    assert not traces(store.folder)
    for action in (chats.get, chats.delete, lambda id: chats.append(id, "What?", PLAIN, [])):
        with pytest.raises(UsageError, match="no saved chat"):
            action(chat)


def with_windows(count, *names):
    """An answer that saw 100 evenly spread windows of each document."""
    windows = [
        {"document": name, "index": i, "score": 0.0, "ratio": None if i % (count // 100) else 64}
        for name in names
        for i in range(count)
    ]
    return PLAIN | {"memory": {"windows": windows}, "notes": [f"{name} is long." for name in names]}


def test_an_answer_outlives_a_document_that_it_was_not_drawn_from(store, secret, tmp_path):
    other = store.add(write(tmp_path / "other.txt", "Pears."))
    chat = store.conversations.create("Chat", [])
    route = {"route": {"question": f"Is {SECRET} a pear?"}}
    answer = with_windows(100, "secret.txt", "other.txt") | route
    store.conversations.append(chat, f"Is {SECRET} a pear?", answer, [other])
    assert store.remove(secret) == 0
    [turn] = store.conversations.get(chat).turns
    assert turn.answer == with_windows(100, "other.txt") | {"route": {"question": "Is […] a pear?"}}
    assert not traces(store.folder) and not traces(store.folder, "secret.txt")


def test_the_size_of_a_turn_does_not_follow_its_document(store, secret):
    chat = store.conversations.create("Chat", [])
    for count in (100, 50_000):
        store.conversations.append(chat, "What?", with_windows(count, "secret.txt"), [secret])
    [(short,), (long,)] = run_sql(
        store.folder, "SELECT length(answer) + length(windows) FROM turns"
    )
    assert long < short + 20 < 500
    windows = store.conversations.get(chat).turns[1].answer["memory"]["windows"]
    assert [window["index"] for window in windows] == list(range(0, 50_000, 500))

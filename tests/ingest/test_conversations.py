import pytest

from fovea.errors import UsageError
from fovea.ingest.store.conversations import Turn
from fovea.ingest.store.store import Store
from tests.ingest.shelf import SECRET, traces, write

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

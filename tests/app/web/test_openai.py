"""OpenAI's protocol, through the official client."""

import json

import openai
import pytest

from fovea.answers import Answer, Citation, Retrieved
from fovea.errors import UsageError
from tests.app.web.serving import LEASE

RENT = "What rent does the tenant pay?"
SENT = '$90\n\nSources:\n- "The rent" (lease.txt, p. 1)'
GUESSED = (
    'Fovea is unsure of the answer. These passages come closest:\n- "The rent" (lease.txt, p. 1)'
    "\n\nIts best guess: $90"
)


@pytest.fixture
def official(server):
    transport = openai.DefaultHttpxClient(trust_env=False)
    options = {"api_key": "unused", "max_retries": 0, "http_client": transport}
    with openai.OpenAI(base_url=f"{server.url}/v1", **options) as opened:
        yield opened


def user(content):
    return {"role": "user", "content": content}


def content(official, messages, stream=False):
    reply = official.chat.completions.create(model="fovea", messages=messages, stream=stream)
    if stream:
        return "".join(chunk.choices[0].delta.content or "" for chunk in reply)
    return reply.choices[0].message.content


class TestOpenAI:
    def test_models_are_the_library_and_its_documents(self, official, lease):
        assert [model.id for model in official.models.list()] == ["fovea", "lease.txt"]
        assert official.models.retrieve("lease.txt").id == "lease.txt"
        with pytest.raises(openai.NotFoundError, match="gpt-4"):
            official.chat.completions.create(model="gpt-4", messages=[user(RENT)])

    def test_streamed_and_whole_replies_agree(self, official, lease):
        request = {"model": "fovea", "messages": [user(RENT)], "temperature": 0, "top_p": 0.9}
        whole = official.chat.completions.create(**request, max_tokens=3, logprobs=True)
        [choice], answer = whole.choices, whole.fovea
        assert choice.message.content.startswith(answer["answer"])
        assert f'"{answer["citations"][0]["quote"]}" (lease.txt, p. 1)' in choice.message.content
        assert choice.finish_reason == "length"
        assert whole.usage.completion_tokens == len(choice.logprobs.content) == 3

        *chunks, counts = official.chat.completions.create(
            **request, max_completion_tokens=3, stream=True, stream_options={"include_usage": True}
        )
        assert "".join(c.choices[0].delta.content or "" for c in chunks) == choice.message.content
        assert chunks[-1].choices[0].finish_reason == "length"
        assert counts.usage == whole.usage

    def test_messages_become_instructions_history_and_a_question(
        self, official, server, lease, monkeypatch
    ):
        library, calls = server.service.library, []
        stream = library.stream
        monkeypatch.setattr(library, "stream", lambda **kw: calls.append(kw) or stream(**kw))
        official.chat.completions.create(
            model="lease.txt",
            messages=[
                {"role": "system", "content": "Be brief."},
                user(RENT),
                {"role": "assistant", "content": '$900\n\nSources:\n- "…" (lease.txt, p. 1)'},
                user([{"type": "text", "text": "And the roof?"}]),
            ],
        )
        [call] = calls
        assert (call["instructions"], call["question"]) == ("Be brief.", "And the roof?")
        assert call["history"] == [(RENT, "$900")]

    @pytest.mark.parametrize(
        "fields",
        [
            {"n": 2},
            {"response_format": {"type": "json_object"}},
            {"messages": [{"role": "system", "content": "Be brief."}]},
            {"temperature": -1},
        ],
    )
    def test_what_cannot_be_done_is_refused(self, official, lease, fields):
        with pytest.raises(openai.BadRequestError):
            official.chat.completions.create(model="fovea", **{"messages": [user(RENT)]} | fields)

    def test_a_failure_in_a_stream_is_raised(self, official, server, lease, monkeypatch):
        def broken(**arguments):
            yield Retrieved(())
            raise UsageError("Shorten the question or lower max_tokens.")

        monkeypatch.setattr(server.service.library, "stream", broken)
        request = {"model": "fovea", "messages": [user(RENT)]}
        with pytest.raises(openai.APIError, match="lower max_tokens"):
            list(official.chat.completions.create(**request, stream=True))

    @pytest.mark.parametrize(
        "fields",
        [
            {"top_p": 0, "temperature": 0.7},
            {"seed": -1},
            {"seed": 2**64},
            {"stop": ""},
            {"stop": []},
            {"stop": [""]},
            {"max_tokens": -1},
            {"messages": [user(RENT), {"role": "developer", "content": ""}]},
        ],
    )
    def test_what_clients_send_by_habit_changes_nothing(self, official, lease, fields):
        request = {"model": "fovea", "messages": [user(RENT)]}
        plain = official.chat.completions.create(**request)
        assert official.chat.completions.create(**request | fields).choices == plain.choices

    def test_more_tokens_than_the_model_has_room_for_are_clamped(self, official, lease):
        request = {"model": "fovea", "messages": [user(RENT)]}
        end = official.chat.completions.create(**request).fovea["answer"][-2:]
        reply = official.chat.completions.create(**request, max_tokens=1_000_000, stop=end)
        assert reply.fovea["finish_reason"] == "stop"
        assert reply.usage.prompt_tokens > 0

    @pytest.mark.parametrize(
        ("stream", "pieces", "opening"),
        [(False, ["$9", "0"], GUESSED), (True, ["", "$90"], GUESSED), (True, [*"$90"], SENT)],
    )
    def test_doubt_travels_with_the_reply_but_not_into_the_history(
        self, official, server, lease, monkeypatch, stream, pieces, opening
    ):
        quote = Citation("lease.txt", 1, "1", "The rent", 0, 8)
        answer = Answer("$90", "answered", (quote,), notes=("Check it.",), confidence=0.31)
        calls, events = [], [Retrieved(()), *pieces, answer]
        library = server.service.library
        monkeypatch.setattr(library, "stream", lambda **kw: calls.append(kw) or iter(events))
        text = content(official, [user(RENT)], stream)
        notes = "Notes:\n- Unsure: about 3 in 10 such answers are right.\n- Check it."
        assert text == f"{opening}\n\n{notes}"
        content(official, [user(RENT), {"role": "assistant", "content": text}, user("Why?")])
        assert calls[-1]["history"] == [(RENT, "$90")]

    def test_a_title_is_plain_where_no_json_is_wanted(self, official):
        prompt = f"Give only a title.\n<chat_history>\nUSER: {RENT}\n</chat_history>"
        assert content(official, [user(prompt)]) == RENT

    @pytest.mark.parametrize("stream", [False, True])
    @pytest.mark.parametrize(
        "reply", [{"title": RENT}, {"tags": ["Documents"]}, {"follow_ups": []}, {"queries": []}]
    )
    def test_open_webuis_own_prompts_never_reach_the_documents(self, official, reply, stream):
        prompt = (  # The library is empty, so a question would be refused.
            f'### Task:\nDo a chore.\nJSON format: {{ "{next(iter(reply))}": "..." }}\n'
            f'<chat_history>\nUSER: {RENT}\nASSISTANT: "text" {LEASE * 99}\n</chat_history>'
        )
        assert json.loads(content(official, [user(prompt)], stream)) == reply
        with pytest.raises(openai.NotFoundError):
            content(official, [user('### Task:\nWhat is the "title" of the lease?')], stream)

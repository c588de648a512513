"""The routes under /v1, which speak OpenAI's chat protocol. A model's name picks the documents."""

import secrets
import time
from collections.abc import AsyncGenerator, Iterator
from itertools import pairwise
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from fovea.answers import Answer, Event, Retrieved
from fovea.errors import UsageError
from fovea.library import Library
from fovea.web import chores, replies, wording
from fovea.web.service import Service

WHOLE_LIBRARY = "fovea"
_LONGEST = 4096  # tokens in an answer, for all of which memory is set aside
_INSTRUCTING = ("system", "developer")


class Part(BaseModel):
    type: Literal["text"]
    text: str


class Message(BaseModel):
    role: str
    content: list[Part] | str | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(part.text for part in self.content)
        return self.content or ""


class StreamOptions(BaseModel):
    include_usage: bool = False


class ResponseFormat(BaseModel):
    type: Literal["text"]


class Chat(BaseModel):
    """Other fields are ignored, because tools send many by habit."""

    model: str = WHOLE_LIBRARY
    messages: list[Message] = Field(min_length=1)
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    seed: int | None = None
    stop: str | list[str] | None = None
    logprobs: bool | None = None
    # Ignoring other values of these three would give a reply of the wrong shape.
    n: Literal[1] | None = None
    response_format: ResponseFormat | None = None
    tool_choice: Literal["none", "auto"] | None = None

    @property
    def turns(self) -> list[Message]:
        return [each for each in self.messages if each.role not in _INSTRUCTING]

    @property
    def instructions(self) -> str:
        return "\n".join(each.text for each in self.messages if each.role in _INSTRUCTING)

    def arguments(self, library: Library) -> dict[str, Any]:
        """Those of `Library.stream`. A 0, a -1 or an empty value is how clients say "not set"."""
        *earlier, last = (each for each in self.turns if each.role in ("user", "assistant"))
        stop = [self.stop] if isinstance(self.stop, str) else self.stop or ()
        longest = max(self.max_completion_tokens or self.max_tokens or 0, 0)
        chosen = {
            "history": [
                (asked.text, wording.text_of(reply.text))
                for asked, reply in pairwise(earlier)
                if (asked.role, reply.role) == ("user", "assistant")
            ],
            "instructions": self.instructions,
            "max_tokens": longest and _clamped(longest, library),
            "temperature": self.temperature,
            "top_p": self.top_p,
            "stop": [text for text in stop if text],
            "logprobs": self.logprobs,
        }
        given = {name: value for name, value in chosen.items() if value}
        if self.seed is not None and self.seed >= 0:
            given["seed"] = self.seed % 2**63
        if 0 in (self.temperature, self.top_p):
            given |= {"temperature": 0, "top_p": None, "sample_top_k": None}
        return {"question": last.text, **given}


def _clamped(max_tokens: int, library: Library) -> int:
    """Clients ask for a whole context's worth, which would leave no room for the passages."""
    return min(max_tokens, (library.context_length or _LONGEST) // 2, _LONGEST)


class _Completion:
    """An answer in the protocol's words."""

    def __init__(self, chat: Chat) -> None:
        self._counts = chat.stream_options and chat.stream_options.include_usage
        self._pieces: list[str] = []
        self._head = {
            "id": f"chatcmpl-{secrets.token_hex(12)}",
            "created": int(time.time()),
            "model": chat.model,
        }

    def whole(self, answer: Answer) -> dict[str, Any]:
        message = {"role": "assistant", "content": wording.message(answer)}
        return self._head | {
            "object": "chat.completion",
            "choices": [{"index": 0, "message": message, **_ending(answer)}],
            "usage": _usage(answer),
            "fovea": answer.to_json(),
        }

    def chunks(self, event: Event) -> Iterator[dict[str, Any]]:
        """A short answer comes in one piece. That waits to learn whether it is only a guess."""
        if isinstance(event, Retrieved):
            yield self._chunk({"role": "assistant", "content": ""})
        elif isinstance(event, str):
            self._pieces.append(event)
            if len(self._pieces) > 1:
                first = self._pieces[0] if len(self._pieces) == 2 else ""
                yield self._chunk({"content": first + event})
        else:
            is_sent = len(self._pieces) > 1
            if rest := wording.appendix(event) if is_sent else wording.message(event):
                yield self._chunk({"content": rest})
            yield self._chunk({}, **_ending(event)) | {"fovea": event.to_json()}
            if self._counts:
                yield self._chunk({}) | {"choices": [], "usage": _usage(event)}

    def _chunk(self, delta: dict[str, str], **ending: Any) -> dict[str, Any]:
        choice = {"index": 0, "delta": delta, "finish_reason": None, **ending}
        return self._head | {"object": "chat.completion.chunk", "choices": [choice]}


async def _chore(reply: str) -> AsyncGenerator[Event]:
    for event in (Retrieved(()), reply, Answer(reply, "not_found")):  # It claims no evidence.
        yield event


def routes(service: Service) -> APIRouter:
    router, started = APIRouter(prefix="/v1"), int(time.time())

    def model(name: str) -> dict[str, Any]:
        return {"id": name, "object": "model", "created": started, "owned_by": "fovea"}

    @router.get("/models")
    def list_models() -> dict[str, Any]:
        """`fovea` for the whole library, then each document."""
        names = dict.fromkeys([WHOLE_LIBRARY, *(each.name for each in service.documents())])
        return {"object": "list", "data": [model(name) for name in names]}

    @router.get("/models/{name:path}")
    def get_model(name: str) -> dict[str, Any]:
        return model(name if name == WHOLE_LIBRARY else service.find(name).name)

    @router.post("/chat/completions", response_model=None)
    async def complete(chat: Chat, request: Request) -> dict[str, Any] | Response:
        """Answer the last message from the documents."""
        if not chat.turns or chat.turns[-1].role != "user":
            raise UsageError("The last message is not the user's. End with the question.")
        if (reply := chores.reply_to(chat.turns[-1].text, chat.instructions)) is not None:
            events = _chore(reply)
        else:
            events = service.answer(
                [] if chat.model == WHOLE_LIBRARY else [chat.model],
                lambda scope, progress: service.library.stream(
                    documents=scope, progress=progress, **chat.arguments(service.library)
                ),
            )
        if chat.stream:
            return await replies.streamed(events, _Completion(chat).chunks)
        return _Completion(chat).whole(await replies.whole(events, request))

    return router


def _ending(answer: Answer) -> dict[str, Any]:
    tokens: list[dict[str, Any]] = [
        {"token": each.token, "logprob": each.logprob, "bytes": None, "top_logprobs": []}
        for each in answer.logprobs
    ]
    return {
        "finish_reason": "length" if answer.finish_reason == "length" else "stop",
        "logprobs": {"content": tokens} if tokens else None,
    }


def _usage(answer: Answer) -> dict[str, int]:
    read, written = answer.memory.slots, answer.timing.new_tokens
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}

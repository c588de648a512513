"""The routes under /v1, which speak OpenAI's chat protocol. A model's name picks the documents."""

import secrets
import time
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from fovea.answers import Answer, Event, Retrieved
from fovea.errors import UsageError
from fovea.web import replies, wording
from fovea.web.service import Service

WHOLE_LIBRARY = "fovea"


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

    def arguments(self) -> dict[str, Any]:
        """Those of `Library.stream`."""
        *earlier, last = (m for m in self.messages if m.role in ("user", "assistant"))
        system = [m.text for m in self.messages if m.role in ("system", "developer")]
        chosen = {
            "question": last.text,
            "history": [
                (asked.text, wording.without_appendix(reply.text))
                for asked, reply in pairwise(earlier)
                if (asked.role, reply.role) == ("user", "assistant")
            ],
            "instructions": "\n".join(system) or None,
            "max_tokens": self.max_completion_tokens or self.max_tokens,
            "temperature": self.temperature,
            "top_p": None if self.temperature == 0 else self.top_p,
            "seed": self.seed,
            "stop": self.stop,
            "logprobs": self.logprobs,
        }
        return {name: value for name, value in chosen.items() if value is not None}


class _Completion:
    """An answer in the protocol's words."""

    def __init__(self, chat: Chat) -> None:
        self._counts = chat.stream_options and chat.stream_options.include_usage
        self._head = {
            "id": f"chatcmpl-{secrets.token_hex(12)}",
            "created": int(time.time()),
            "model": chat.model,
        }

    def whole(self, answer: Answer) -> dict[str, Any]:
        message = {"role": "assistant", "content": answer.text + wording.appendix(answer)}
        return self._head | {
            "object": "chat.completion",
            "choices": [{"index": 0, "message": message, **_ending(answer)}],
            "usage": _usage(answer),
            "fovea": answer.to_json(),
        }

    def chunks(self, event: Event) -> Iterator[dict[str, Any]]:
        if isinstance(event, Retrieved):
            yield self._chunk({"role": "assistant", "content": ""})
        elif isinstance(event, str):
            yield self._chunk({"content": event})
        else:
            if appendix := wording.appendix(event):
                yield self._chunk({"content": appendix})
            yield self._chunk({}, **_ending(event)) | {"fovea": event.to_json()}
            if self._counts:
                yield self._chunk({}) | {"choices": [], "usage": _usage(event)}

    def _chunk(self, delta: dict[str, str], **ending: Any) -> dict[str, Any]:
        choice = {"index": 0, "delta": delta, "finish_reason": None, **ending}
        return self._head | {"object": "chat.completion.chunk", "choices": [choice]}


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
        turns = [message.role for message in chat.messages if message.role != "system"]
        if turns[-1:] != ["user"]:
            raise UsageError("The last message is not the user's. End with the question.")
        events = service.answer(
            [] if chat.model == WHOLE_LIBRARY else [chat.model],
            lambda scope, progress: service.library.stream(
                documents=scope, progress=progress, **chat.arguments()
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

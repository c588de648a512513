"""An answer's events as an HTTP response, whole or streamed. A client that leaves ends it."""

import json
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable
from contextlib import aclosing
from typing import Any

from starlette.background import BackgroundTask
from starlette.requests import ClientDisconnect, Request
from starlette.responses import StreamingResponse

from fovea.answers import Answer, Event
from fovea.web.failures import error_json


async def whole(events: AsyncGenerator[Event], request: Request) -> Answer:
    async with aclosing(events):
        async for event in events:
            if isinstance(event, Answer):
                return event
            if await request.is_disconnected():
                break
    raise ClientDisconnect


async def streamed(
    events: AsyncGenerator[Event], messages: Callable[[Event], Iterable[dict[str, Any]]]
) -> StreamingResponse:
    """Server-sent events. A failure before the first has its own status; a later one is sent."""
    first = await anext(events)

    def encode(event: Event) -> str:
        return "".join(map(_data, messages(event)))

    async def body() -> AsyncIterator[str]:
        try:
            yield encode(first)
            async for event in events:
                if event != "":
                    yield encode(event)
        except Exception as error:
            yield _data(error_json(error))
        yield "data: [DONE]\n\n"

    async def close() -> None:
        await events.aclose()

    return StreamingResponse(
        body(), media_type="text/event-stream", background=BackgroundTask(close)
    )


def _data(message: dict[str, Any]) -> str:
    return f"data: {json.dumps(message)}\n\n"

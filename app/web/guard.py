"""What every request passes through, Gradio's included."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fovea.ingest.limits import MEGABYTE
from fovea.web.access import Access
from fovea.web.failures import Refusal, error_response

_MAX_BODY = 2 * MEGABYTE  # of anything but an upload
_ENVELOPE = MEGABYTE // 10  # what a form adds to the files in it
_UPLOADS_HELD = 4  # times the size of the largest one

# Gradio needs inline scripts and eval. What the policy ensures is that nothing leaves the page.
_POLICY = (
    "default-src 'self'; script-src 'self' 'unsafe-inline' 'unsafe-eval'; "
    "style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; font-src 'self' data:; "
    "object-src 'none'; base-uri 'self'; form-action 'self'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_API = re.compile(r"/(api|v1)/.+")
_STATIC = re.compile(r"/(assets|static|svelte)/.+")
# Gradio has more routes, some of which fetch addresses or record runs. These are all a page needs.
_ROUTES = re.compile(
    rf"{_API.pattern}|{_STATIC.pattern}|/(config|theme\.css|favicon\.ico|manifest\.json)?"
    r"|/gradio_api/(info|app_id|queue/(join|data)|run/predict|heartbeat/\w+|cancel|reset"
    r"|upload|upload_progress|file=(?P<file>.+))/?",
    re.DOTALL,
)
_SURROGATE = re.compile("[\ud800-\udfff]")
_UPLOAD = re.compile(r"/(api/documents|gradio_api/upload)/?")


class Guard:
    """`folder` holds uploads and downloads. No other file can be named in a request."""

    def __init__(self, app: ASGIApp, access: Access, folder: Path, max_upload: int) -> None:
        self._app, self._access, self._folder = app, access, folder
        self._max_upload = max_upload
        self._arriving = 0  # bytes of the uploads under way

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        request, send = Request(scope, receive), _with_headers(send, scope["path"])
        try:
            self._access.check(request.headers, request.method)
            self._check_route(scope["path"])
            if request.method == "POST" and _UPLOAD.fullmatch(scope["path"]):
                with self._room_for(request):
                    await self._app(scope, receive, send)
            else:
                await self._app(scope, _replay(await self._body(request), receive), send)
        except Refusal as refusal:
            await error_response(refusal, plain=not _API.fullmatch(scope["path"]))(
                scope, receive, send
            )
        except ClientDisconnect:
            pass

    def _check_route(self, path: str) -> None:
        route = _ROUTES.fullmatch(path)
        if route is None:
            raise Refusal(404, "unknown_route", "There is nothing at this address.")
        if route["file"]:
            self._check_file(route["file"])

    def _check_file(self, path: object) -> None:
        """Given an address in place of a path, Gradio would fetch it."""
        if not Path(os.path.normpath(str(path))).is_relative_to(self._folder):
            raise Refusal(403, "foreign_file", "Only uploaded files and results can be named.")

    async def _body(self, request: Request) -> bytes:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > _MAX_BODY:
                raise _too_large("A request", _MAX_BODY, "Send less.")
        if body and request.scope["path"].startswith("/gradio_api/"):
            # The page could not show a refusal, so half of a pasted emoji becomes a broken letter.
            return _SURROGATE.sub("\ufffd", _as_text(body, self._check_object)).encode()
        if (
            body
            and "json" in request.headers.get("content-type", "json")
            and _SURROGATE.search(_as_text(body))
        ):
            raise Refusal(
                400,
                "bad_request",
                "The request has half of a character (a lone surrogate), as when text is cut in "
                "the middle of an emoji. Send whole characters.",
            )
        return bytes(body)

    def _check_object(self, fields: dict[str, Any]) -> dict[str, Any]:
        if "path" in fields:
            self._check_file(fields["path"])
        return fields

    @contextmanager
    def _room_for(self, upload: Request) -> Iterator[None]:
        length = upload.headers.get("content-length", "")
        if not length.isdecimal() or "transfer-encoding" in upload.headers:
            raise Refusal(411, "length_needed", "An upload needs a Content-Length header.")
        if (size := int(length)) > self._max_upload + _ENVELOPE:
            remedy = "Send less at once, or raise FOVEA_MAX_FILE_MB."
            raise _too_large("An upload", self._max_upload, remedy)
        if _size_of(self._folder) + self._arriving + size > _UPLOADS_HELD * self._max_upload:
            raise Refusal(429, "busy", "Too many uploads are waiting. Try again later.")
        self._arriving += size
        try:
            yield
        finally:
            self._arriving -= size


def _as_text(body: bytearray, each_object: Callable[[Any], Any] | None = None) -> str:
    """A JSON body, with its escapes resolved."""
    try:
        return json.dumps(json.loads(body, object_hook=each_object), ensure_ascii=False)
    except (ValueError, RecursionError) as error:
        raise Refusal(400, "bad_request", "The body is not JSON. Send a JSON object.") from error


def _with_headers(send: Send, path: str) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            headers.update(_HEADERS)
            if not _STATIC.fullmatch(path):  # No document's text stays in a browser's cache.
                headers["Cache-Control"] = "no-store"
        await send(message)

    return sending


def _replay(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receiving() -> Message:
        return unread.pop() if unread else await receive()

    return receiving


def _size_of(folder: Path) -> int:
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                size += Path(parent, name).stat().st_size
    return size


def _too_large(what: str, limit: int, remedy: str) -> Refusal:
    return Refusal(413, "too_large", f"{what} may take at most {limit // MEGABYTE:,} MB. {remedy}")

"""One process: the JSON routes, the OpenAI routes and the page, behind one guard."""

import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect

from fovea.errors import FoveaError, UsageError
from fovea.ingest.limits import MEGABYTE, Limits
from fovea.library import Library
from fovea.web import api, completions, reviews
from fovea.web.access import Access
from fovea.web.failures import Refusal, error_response
from fovea.web.guard import Guard
from fovea.web.scratch import Scratch, erase_abandoned
from fovea.web.service import Service

_GRACE_S = 10  # for requests under way when the server is told to stop


class Server(uvicorn.Server):
    """Listens from the moment that it is made, and answers once `run` is called."""

    def __init__(self, library: Library, access: Access, port: int) -> None:
        self._socket = _listen(access.host, port)
        self.url = _url(access.host, self._socket.getsockname()[1])
        self.service = Service(library)
        erase_abandoned()
        self._scratch = Scratch()
        self.uploads = self._scratch.folder
        max_upload = Limits.from_environment().file_mb * MEGABYTE
        app = self._application(max_upload)
        app.add_middleware(
            CORSMiddleware, allow_origins=access.origins, allow_methods=["*"], allow_headers=["*"]
        )
        guard = Guard(app, access, self.uploads, max_upload)
        super().__init__(
            uvicorn.Config(
                guard,
                ws="none",
                log_level="warning",
                access_log=False,
                server_header=False,
                timeout_graceful_shutdown=_GRACE_S,
            )
        )

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        super().run([self._socket])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.service.stopping = True
        self._page.hang_up()
        await super().shutdown(sockets)

    def _application(self, max_upload: int) -> FastAPI:
        os.environ["GRADIO_TEMP_DIR"] = str(self.uploads)
        from fovea.web.page import Page  # Gradio takes seconds, so a busy port is reported first.

        app = FastAPI(
            title="Fovea",
            version=version("fovea"),
            openapi_url="/api/openapi.json",
            docs_url=None,  # These two pages load their scripts from another site.
            redoc_url=None,
            lifespan=self._lifespan,
            exception_handlers=dict.fromkeys(
                (FoveaError, RequestValidationError, HTTPException, ClientDisconnect, Exception),
                _explain,
            ),
        )
        app.include_router(api.routes(self.service, self.uploads))
        app.include_router(completions.routes(self.service))
        app.include_router(reviews.routes(self.service))
        for prefix in ("/api", "/v1"):  # or the page would answer for them
            app.mount(prefix, error_response(_NO_ROUTE))
        self._page = Page(self.service)
        self._page.mount(app, max_upload)
        return app

    @asynccontextmanager
    async def _lifespan(self, app: FastAPI) -> AsyncIterator[None]:
        try:
            self.service.background.start()
            yield
            self.service.background.stop()
        finally:
            self._scratch.erase()


_NO_ROUTE = Refusal(404, "unknown_route", "There is no such route. /api/openapi.json lists them.")


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, ClientDisconnect):
        return Response(status_code=499)
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        if fault["type"] == "json_invalid" or len(fault["loc"]) == 1:
            error = UsageError("The body is not a JSON object. Send one, as application/json.")
        else:
            error = UsageError(f"{fault['loc'][1]}: {fault['msg']}.")
    elif isinstance(error, HTTPException):
        error = Refusal(error.status_code, "bad_request", f"{error.detail.rstrip('.')}.")
    return error_response(error)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "Unknown address"
        raise FoveaError(
            f"Fovea cannot listen on {host}, port {port}: {cause}. Choose another --port or --host."
        ) from error


def _url(host: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

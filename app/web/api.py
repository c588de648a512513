"""The JSON routes under /api."""

import shutil
from collections.abc import Iterator
from dataclasses import asdict, fields
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

from anyio.to_thread import run_sync
from fastapi import APIRouter, Form, Request, Response, UploadFile
from pydantic import BaseModel, Field, create_model

from fovea.answers import Event, Retrieved
from fovea.ingest.parsers import SUFFIXES
from fovea.ingest.records import Document
from fovea.settings import (
    ModelOptions,
    Settings,
)
from fovea.web import replies
from fovea.web.service import Service

_SET_BY_THE_SERVER = {"condenser", "stride", "window", "wait"}


class Search(BaseModel, extra="forbid"):
    query: str
    documents: list[str] = Field([], description="Names or ids. Default: the whole library.")
    top_k: int = Field(5, le=1000)


class _Question(BaseModel, extra="forbid"):
    question: str
    documents: list[str] = Field([], description="Names or ids. Default: the whole library.")
    history: list[tuple[str, str]] = Field([], description="Earlier questions and answers.")
    pinned: list[tuple[str, int]] = Field([], description="Document names and windows.")
    stream: bool = False


_OPTIONS: dict[str, Any] = {
    setting.name: (setting.type, Field(setting.default, description=setting.metadata["about"]))
    for setting in fields(Settings)
    if setting not in fields(ModelOptions) and setting.name not in _SET_BY_THE_SERVER
}
if TYPE_CHECKING:
    Ask = _Question
else:
    Ask = create_model("Ask", __base__=_Question, **_OPTIONS)


def routes(service: Service, uploads: Path) -> APIRouter:
    router, library = APIRouter(prefix="/api"), service.library

    def described(document: Document) -> dict[str, Any]:
        return asdict(document) | {"condensed": library.condensed(document)}

    @router.get("/status")
    async def status() -> dict[str, Any]:
        """Whether the model is loaded, and how busy it is."""
        background, meter = service.background, service.background.meter
        return {
            "state": background.state,
            "model": background.model,
            "error": background.model_error,
            "questions": service.questions,
            "condensing": meter and meter.name,
        }

    @router.get("/documents")
    def list_documents() -> list[dict[str, Any]]:
        return [described(document) for document in service.documents()]

    @router.post("/documents", status_code=201)
    def add_document(file: UploadFile, password: Annotated[str, Form()] = "") -> dict[str, Any]:
        """Index a file. It can be asked at once, and is condensed in the background."""
        name = file.filename or "Untitled"
        suffix = Path(name).suffix.lower()
        with TemporaryDirectory(dir=uploads) as folder:
            copy = Path(folder, "upload").with_suffix(suffix if suffix in SUFFIXES else ".bin")
            with copy.open("wb") as target:
                shutil.copyfileobj(file.file, target)
            return described(service.add(copy, name, password))

    @router.delete("/documents/{reference:path}")
    async def remove_document(reference: str) -> dict[str, Any]:
        """Erase a document, its memory, and the saved answers that drew on it."""
        document = await run_sync(service.find, reference)
        return {"removed": document.name, "answers_erased": await service.remove(document)}

    @router.post("/search")
    def search(body: Search) -> list[dict[str, Any]]:
        """The windows that match best. This needs no model."""
        scope = service.scope(body.documents) if body.documents else None
        return [asdict(each) for each in library.search(body.query, scope, top_k=body.top_k)]

    @router.post("/ask", response_model=None)
    async def ask(body: Ask, request: Request) -> dict[str, Any] | Response:
        """An answer with its quotes and pages."""
        options = body.model_dump(include={"history", "pinned", *_OPTIONS}, exclude_unset=True)
        events = service.answer(
            body.documents,
            lambda scope, progress: library.stream(
                body.question, scope, progress=progress, **options
            ),
        )
        if body.stream:
            return await replies.streamed(events, _messages)
        return (await replies.whole(events, request)).to_json()

    @router.get("/conversations/{id}/markdown", response_class=Response)
    def export_conversation(id: str) -> Response:
        """A saved conversation with its quotes, as a file."""
        markdown = library.resume(id).to_markdown()
        download = {"Content-Disposition": f'attachment; filename="fovea-{id}.md"'}
        return Response(markdown, media_type="text/markdown", headers=download)

    return router


def _messages(event: Event) -> Iterator[dict[str, Any]]:
    if isinstance(event, Retrieved):
        yield {"type": "passages", "passages": [asdict(passage) for passage in event.passages]}
    elif isinstance(event, str):
        yield {"type": "text", "text": event}
    else:
        yield {"type": "answer", **event.to_json()}

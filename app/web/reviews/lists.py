"""The routes under /api/question-lists, and questions as a client may give them."""

from dataclasses import replace
from io import BytesIO
from typing import Any

from anyio.to_thread import run_sync
from fastapi import APIRouter, Request
from pydantic import BaseModel

from fovea.errors import UnknownDocumentError
from fovea.review.lists import READY_MADE
from fovea.review.questions import read_questions
from fovea.review.questions.rows import Row
from fovea.review.scopes import called
from fovea.web.service import Service

Items = list[str | dict[str, Any]]


class NewList(BaseModel, extra="forbid"):
    questions: Items
    overwrite: bool = False


def rows_of(service: Service, questions: str | Items) -> list[Row]:
    """A list's name, or its items. A client's words are never taken as a path."""
    lists = service.library.reviews.lists
    rows = read_questions(lists[questions] if isinstance(questions, str) else questions)
    stored = service.documents()
    by_name, by_id = {each.name: each for each in stored}, {each.id: each for each in stored}

    def with_stored_document(row: Row) -> Row:
        if document := by_id.get(row.reference) or called(row.reference, by_name):
            return replace(row, document=document)
        raise UnknownDocumentError(
            f"The library has no document {row.reference!r}, which question {row.id} names. "
            "Add the file, or mend its name."
        )

    return [with_stored_document(row) if row.document else row for row in rows]


def routes(service: Service) -> APIRouter:
    router, lists = APIRouter(prefix="/question-lists"), service.library.reviews.lists

    def described(name: str) -> dict[str, Any]:
        questions, name = lists[name], lists.name_of(name) or name
        return {"name": name, "ready_made": name in READY_MADE, "questions": questions}

    @router.get("")
    def list_question_lists() -> list[dict[str, Any]]:
        """The ready-made lists, and then your own."""
        return [described(name) for name in lists]

    @router.post("/read")
    async def read_question_list(request: Request, name: str = "The list") -> dict[str, Any]:
        """The questions in a file, sent as application/octet-stream. Nothing is kept."""
        warnings: list[str] = []
        rows = await run_sync(read_questions, BytesIO(await request.body()), warnings.append, name)
        return {"questions": [row.to_json() for row in rows], "warnings": warnings}

    @router.put("/{name:path}")
    def save_question_list(name: str, body: NewList) -> dict[str, Any]:
        lists.save(name, rows_of(service, body.questions), overwrite=body.overwrite)
        return described(name)

    @router.delete("/{name:path}")
    def delete_question_list(name: str) -> dict[str, Any]:
        lists.delete(name)
        return {"deleted": name}

    return router

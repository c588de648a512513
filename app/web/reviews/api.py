"""The routes under /api/reviews."""

from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from fovea.errors import UsageError
from fovea.review.exports import writer_for
from fovea.review.saved import Again, SavedReview
from fovea.web import model_menu
from fovea.web.reviews.lists import Items, rows_of
from fovea.web.reviews.runs import Order, Runs
from fovea.web.service import Service

_SUMMARIES = 256  # kept, since each is counted from all of a review's cells
_MEDIA_TYPES = {
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "csv": "text/csv",
    "html": "text/html",
    "jsonl": "application/jsonl",
}


class NewReview(BaseModel, extra="forbid"):
    name: str | None = Field(None, description="Default: the list's name and the day.")
    questions: str | Items = Field(description="A list's name, or strings and objects.")
    documents: list[str] = Field([], description="Names or ids. Default: the whole library.")
    each: bool = Field(True, description="Ask every document by itself.")
    run: bool = True


class Addition(BaseModel, extra="forbid"):
    questions: str | Items = []
    documents: list[str] = []
    run: bool = True


class Removal(BaseModel, extra="forbid"):
    questions: list[str | int] = Field([], description="Their ids or texts.")
    documents: list[str] = Field([], description="Their names in the review.")


class Renaming(BaseModel, extra="forbid"):
    name: str


class Run(BaseModel, extra="forbid"):
    again: Again | None = Field(default=None, description="Cells to ask beside the unanswered.")
    model: str | None = Field(default=None, description="small, medium or large, for this run.")


class Checking(BaseModel, extra="forbid"):
    check: Literal["confirmed", "corrected"] | None = Field(None, description="null undoes one.")
    value: bool | int | float | str | list[str] | None = Field(None, description="If corrected.")
    note: str | None = None


def routes(service: Service, runs: Runs) -> APIRouter:
    router, reviews = APIRouter(prefix="/reviews"), service.library.reviews

    @lru_cache(_SUMMARIES)
    def summary(id: str, revision: int) -> dict[str, Any]:
        return reviews.open(id).snapshot().to_json()

    def described(review: SavedReview) -> dict[str, Any]:
        run = runs.state(review.id)  # first, so that "idle" comes with the last of the cells
        return summary(review.id, review.revision) | {"run": run}

    @router.get("")
    def list_reviews() -> list[dict[str, Any]]:
        """The last one changed first."""
        return [described(review) for review in reviews.list()]

    @router.post("", status_code=201)
    def create_review(body: NewReview) -> dict[str, Any]:
        """Save a review, and start to fill it in the background."""
        rows, documents = rows_of(service, body.questions), service.scope(body.documents)
        review = reviews.create(body.name, rows, documents, each=body.each)
        if body.run:
            runs.start(review, Order())
        return described(review)

    @router.get("/{id}")
    def get_review(id: str) -> dict[str, Any]:
        """By id or name."""
        return described(reviews.open(id))

    @router.patch("/{id}")
    def rename_review(id: str, body: Renaming) -> dict[str, Any]:
        (review := reviews.open(id)).rename(body.name)
        return described(review)

    @router.delete("/{id}")
    def delete_review(id: str) -> dict[str, Any]:
        """Erase a review, with its checks and notes. Its documents stay."""
        name = (review := reviews.open(id)).name
        runs.stop(review.id)
        review.delete()
        summary.cache_clear()
        return {"deleted": name}

    @router.post("/{id}/add")
    def add_to_review(id: str, body: Addition) -> dict[str, Any]:
        """Add questions or documents. Only the new cells are asked."""
        if not (body.questions or body.documents):
            raise UsageError("There is nothing to add. Give questions or documents.")
        review = reviews.open(id)
        rows = rows_of(service, body.questions) if body.questions else None
        review.add(rows, service.scope(body.documents) if body.documents else None)
        if body.run:
            runs.start(review, Order())
        return described(review)

    @router.post("/{id}/remove")
    def remove_from_review(id: str, body: Removal) -> dict[str, Any]:
        """Take out questions or documents, with their cells and checks."""
        (review := reviews.open(id)).remove(body.questions, body.documents)
        return described(review)

    @router.post("/{id}/run", status_code=202)
    def run_review(id: str, body: Run | None = None) -> dict[str, Any]:
        """Ask the cells that are new or have failed, in the background."""
        review, body = reviews.open(id), body or Run()
        model = body.model and model_menu.choose(body.model, service.library.settings).name
        runs.start(review, Order(body.again, None if model == service.background.model else model))
        return runs.state(review.id)

    @router.post("/{id}/stop")
    def stop_review(id: str) -> dict[str, Any]:
        runs.stop(id := reviews.open(id).id)
        return runs.state(id)

    @router.get("/{id}/cells")
    def list_cells(id: str, doubtful: bool = False) -> list[dict[str, Any]]:
        """The rows of the JSON Lines export."""
        review = reviews.open(id).rows()
        wanted = (at for at, entry in enumerate(review.entries) if entry.doubt or not doubtful)
        return [review[at].to_json() for at in wanted]

    @router.get("/{id}/cells/{cell}")
    def get_cell(id: str, cell: str) -> dict[str, Any]:
        return reviews.open(id).cell(cell).to_json()

    @router.patch("/{id}/cells/{cell}")
    def check_cell(id: str, cell: str, body: Checking) -> dict[str, Any]:
        """Confirm, correct or annotate a cell. What is left out stays as it is."""
        review, given = reviews.open(id), body.model_fields_set
        if ("value" in given) != (body.check == "corrected"):
            raise UsageError('A value goes with "check": "corrected". null says there is none.')
        if body.check == "confirmed":
            return review.confirm(cell, body.note).to_json()
        if body.check == "corrected":
            return review.correct(cell, body.value, body.note).to_json()
        if "check" in given:
            return review.uncheck(cell, body.note).to_json()
        if body.note is None:
            raise UsageError("There is nothing to change. Give a check or a note.")
        return review.note(cell, body.note).to_json()

    @router.get("/{id}/export/{format}", response_class=Response)
    def export_review(id: str, format: Literal["xlsx", "csv", "html", "jsonl"]) -> Response:
        """The review as a file, finished or not."""
        review, file = reviews.open(id).rows(), BytesIO()
        writer_for(Path(f"review.{format}"))(review, file)
        name = quote(f"{review.name}.{format}", safe="")
        download = {"Content-Disposition": f"attachment; filename*=UTF-8''{name}"}
        return Response(file.getvalue(), media_type=_MEDIA_TYPES[format], headers=download)

    return router

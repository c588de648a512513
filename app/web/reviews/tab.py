"""What only the Review tab fetches: its scripts, a review's grid, and a cell's panel."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from fastapi import APIRouter
from starlette.responses import FileResponse, HTMLResponse

from fovea.review.entries import Entry
from fovea.review.exports.grid import axes_of
from fovea.review.saved import SavedReview
from fovea.review.table import row_of
from fovea.web import model_menu
from fovea.web.failures import Refusal
from fovea.web.rendering import render
from fovea.web.reviews.runs import Runs
from fovea.web.service import Service

_SCRIPTS = Path(__file__).parents[1] / "static" / "review"


def routes(service: Service, runs: Runs) -> APIRouter:
    router, library = APIRouter(prefix="/review-tab", include_in_schema=False), service.library
    scripts = {path.name: path for path in _SCRIPTS.glob("*.js")}

    @router.get("/{name}")
    def script(name: str) -> FileResponse:
        if name not in scripts:
            raise Refusal(404, "unknown_route", "There is no such script.")
        return FileResponse(scripts[name], media_type="text/javascript")

    @router.get("/{id}/grid")
    def grid(id: str, since: int = -1) -> dict[str, Any]:
        """The cells that have changed since a revision; everything, if the grid's shape has."""
        review = library.reviews.open(id)
        run = runs.state(review.id)  # first, so that "idle" comes with the last of the cells
        larger = model_menu.larger_than(service.background.model or "", library.settings)
        return {"run": run, "larger": [asdict(each) for each in larger], **_news(review, since)}

    @router.get("/{id}/panel/{cell}")
    def panel(id: str, cell: str) -> HTMLResponse:
        entry = library.reviews.open(id).entry(cell)
        return HTMLResponse(render("review/panel.html", entry=entry, row=row_of(entry)))

    return router


def _news(review: SavedReview, since: int) -> dict[str, Any]:
    if changes := review.changes(since):
        revision, entries = changes
        return {"revision": revision, "cells": [_in_brief(entry) for entry in entries]}
    now = review.snapshot()
    axes, entries = axes_of(now.review), now.review.entries
    ids: list[dict[str, None]] = [{} for _ in axes.questions]
    for entry, (_, question) in zip(entries, axes.places, strict=True):
        ids[question][str(entry.cell.row.id)] = None
    return {
        "revision": now.revision,
        "shape": {
            "name": now.review.name,
            "each": now.plan.each,
            "held": [id for scope in now.plan.scopes for id in scope.ids],
            "documents": axes.documents,
            "questions": [
                {"text": text, "type": type, "ids": list(its_ids)}
                for (text, type), its_ids in zip(axes.questions, ids, strict=True)
            ],
            "places": axes.places,
        },
        "cells": [_in_brief(entry) for entry in entries],
    }


def _in_brief(entry: Entry) -> dict[str, Any]:
    """Without the fields that are empty."""
    standing = entry.standing
    value = standing and standing.value
    fields = {
        "key": entry.cell.key,
        "status": entry.status,
        "text": value.shown if value else standing and standing.text,
        "value": value.plain if value and entry.cell.row.type.name != "text" else None,
        "doubt": entry.doubt,
        "check": entry.verdict,
        "note": entry.check and entry.check.note,
    }
    return {name: field for name, field in fields.items() if field not in (None, "")}

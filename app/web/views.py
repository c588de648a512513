"""The panes of the page, as HTML. The templates escape every value, so text stays text."""

import base64
import time
from collections.abc import Callable, Iterable
from typing import Any, Literal

import jinja2

from fovea.answers import Citation
from fovea.conversation import Turn
from fovea.errors import DocumentError, FoveaError, PasswordError, UsageError
from fovea.ingest.search.terms import content_terms
from fovea.ingest.search.windows import sentences
from fovea.web import memory_map
from fovea.web.failures import reworded, sentence
from fovea.web.service import Service
from fovea.web.session import OpenWindow, Place, SessionState

Pane = Literal[
    "status",
    "notices",
    "locked",
    "shelf",
    "history",
    "welcome",
    "transcript",
    "draft",
    "pins",
    "viewer",
]
SAMPLE = "supply-agreement.pdf"

_LISTED = 100  # documents or conversations
_CARDS = 6  # passages above an answer
_EXCERPT = 200  # characters of each
_CONTEXT = 900  # characters on each side of a quote


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _duration(seconds: float) -> str:
    if seconds < 55:
        return f"{max(1, round(seconds))} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def _excerpt(passage: str, question: str) -> str:
    """A passage's text, from the sentence that shares most words with the question."""
    asked = set(content_terms(question))
    shared = {
        span.start: len(asked.intersection(content_terms(passage[span.start : span.end])))
        for span in sentences(passage)
    }
    return passage[max(shared, key=shared.__getitem__, default=0) :][:_EXCERPT]


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("fovea.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= {
    "counted": counted,
    "duration": _duration,
    "excerpt": _excerpt,
    "reworded": reworded,
}
_TEMPLATES.globals |= {"maps": memory_map, "LISTED": _LISTED, "CARDS": _CARDS, "SAMPLE": SAMPLE}


class Views:
    def __init__(self, service: Service) -> None:
        self._service, self._library = service, service.library
        self._contents: dict[Pane, Callable[[SessionState], dict[str, Any]]] = {
            "notices": self._notices,
            "shelf": self._shelf,
            "history": lambda session: {"conversations": self._library.conversations()},
            "welcome": lambda session: {"names": [each.name for each in service.documents()]},
            "transcript": lambda session: {"turns": self._turns(session)},
            "viewer": self._viewer,
        }

    def draw(self, session: SessionState, panes: Iterable[Pane]) -> dict[Pane, str]:
        return {pane: self._draw(session, pane) for pane in panes}

    def _draw(self, session: SessionState, pane: Pane) -> str:
        try:
            contents = self._contents[pane](session) if pane in self._contents else {}
        except FoveaError as error:
            session.tell(sentence(error), failed=True)
            return ""
        return _TEMPLATES.get_template(f"{pane}.html").render(
            session=session, service=self._service, settings=self._library.settings, **contents
        )

    def _notices(self, session: SessionState) -> dict[str, Any]:
        return {"notices": [each for each in session.notices if each.until > time.monotonic()]}

    def _shelf(self, session: SessionState) -> dict[str, Any]:
        documents, wanted = self._library.documents(), session.filter.strip().casefold()
        return {
            "documents": documents,
            "matching": [each for each in documents if wanted in each.name.casefold()],
            "ticked": sum(each.id not in session.unticked for each in documents),
        }

    def _turns(self, session: SessionState) -> list[Turn]:
        try:
            return self._library.resume(session.conversation).turns if session.conversation else []
        except UsageError:  # Someone else has deleted it.
            return []

    def _viewer(self, session: SessionState) -> dict[str, Any]:
        if isinstance(session.viewing, Place):
            return {"place": self._place(session.viewing)}
        if isinstance(session.viewing, OpenWindow):
            return {"window": self._window(session, session.viewing)}
        return {}

    def _place(self, place: Place) -> dict[str, Any]:
        library, document = self._library, place.document
        page = library.pages(document)[min(max(place.page, 1), document.pages) - 1]
        start, end = max(place.start, page.start), min(place.end, page.end)
        quote = library.text(document, start, end) if start < end else ""
        shown: dict[str, Any] = {
            "citation": Citation(document.name, page.page, page.label, quote, start, end),
            "pages": document.pages,
            "is_pdf": document.format == "pdf",
        }
        if document.format == "pdf":
            try:
                picture = base64.b64encode(library.page_image(document, page.page, quote)).decode()
                depth = (start - page.start) / (page.end - page.start) if quote else 0
                return shown | {"picture": picture, "depth": depth}
            except PasswordError:
                shown["note"] = (
                    "This PDF is locked and Fovea keeps no password, so here is its text."
                )
            except (DocumentError, UsageError):
                shown["note"] = "This page cannot be drawn, so here is its text."
        start, end = (start, end) if quote else (page.start, page.start)
        before = library.text(document, max(page.start, start - _CONTEXT), start)
        after = library.text(document, end, min(page.end, end + _CONTEXT))
        return shown | {
            "before": "… " + before.partition(" ")[2] if len(before) == _CONTEXT else before,
            "after": after.rpartition(" ")[0] + " …" if len(after) == _CONTEXT else after,
        }

    def _window(self, session: SessionState, opened: OpenWindow) -> dict[str, Any]:
        turns = [] if opened.turn is None else self._turns(session)[opened.turn :][:1]
        uses = [
            w for t in turns for w in t.answer.memory.windows if w.document == opened.document.name
        ]
        return {
            "opened": opened,
            "passage": self._library.passage(opened.document, opened.index),
            "use": next((use for use in uses if use.index == opened.index), None),
            "cells": memory_map.close_up(uses, opened.index, self._library.settings),
        }

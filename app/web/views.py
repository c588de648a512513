"""The panes of the page, as HTML. Each has a template of its name."""

import time
from collections.abc import Callable, Iterable
from typing import Any, Literal

from fovea.conversation import Turn
from fovea.errors import FoveaError, UsageError
from fovea.web import memory_map, viewer
from fovea.web.failures import sentence
from fovea.web.rendering import render
from fovea.web.service import Service
from fovea.web.session import OpenWindow, SessionState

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
LIVE: tuple[Pane, ...] = ("status", "notices", "locked", "shelf", "history", "welcome", "pins")


class Views:
    def __init__(self, service: Service) -> None:
        self._service, self._library = service, service.library
        self._contents: dict[Pane, Callable[[SessionState], dict[str, Any]]] = {
            "notices": self._notices,
            "shelf": self._shelf,
            "history": lambda session: {"conversations": self._library.conversations()},
            "welcome": lambda session: {"names": [each.name for each in service.documents()]},
            "transcript": self._transcript,
            "viewer": self._viewer,
        }

    def draw(self, session: SessionState, panes: Iterable[Pane]) -> dict[Pane, str]:
        viewing = session.viewing
        drawn = {pane: self._draw(session, pane) for pane in dict.fromkeys(panes)}
        if session.viewing != viewing:  # A page that is slow to draw must not cover a later one.
            drawn.pop("viewer", None)
        return drawn

    def _draw(self, session: SessionState, pane: Pane) -> str:
        try:
            contents = self._contents[pane](session) if pane in self._contents else {}
        except FoveaError as error:
            session.tell(sentence(error), failed=True)
            return ""
        shared = {"session": session, "service": self._service, "settings": self._library.settings}
        return render(f"{pane}.html", **shared, **contents)

    def _notices(self, session: SessionState) -> dict[str, Any]:
        return {"notices": [each for each in session.notices if each.until > time.monotonic()]}

    def _shelf(self, session: SessionState) -> dict[str, Any]:
        documents, wanted = self._library.documents(), session.filter.strip().casefold()
        return {
            "documents": documents,
            "matching": [each for each in documents if wanted in each.name.casefold()],
            "ticked": sum(each.id not in session.unticked for each in documents),
        }

    def _transcript(self, session: SessionState) -> dict[str, Any]:
        counts = {document.name: document.windows for document in self._library.documents()}
        turns = self._turns(session)
        figures = {
            cited: viewer.figure(self._library, cited.document, cited.start)
            for turn in turns
            for cited in turn.answer.citations
            if turn.answer.route.kind == "figure" and cited.document in counts
        }
        return {"turns": turns, "counts": counts, "figures": figures}

    def _turns(self, session: SessionState) -> list[Turn]:
        try:
            return self._library.resume(session.conversation).turns if session.conversation else []
        except UsageError:  # Someone else has deleted it.
            return []

    def _viewer(self, session: SessionState) -> dict[str, Any]:
        match session.viewing:
            case viewer.Place(document) as place:
                return {
                    "document": document,
                    "sheet": viewer.sheet(self._library, place),
                    "outline": viewer.outline(self._library, document),
                }
            case OpenWindow() as opened:
                return self._window(session, opened)
        return {}

    def _window(self, session: SessionState, opened: OpenWindow) -> dict[str, Any]:
        document = opened.document
        turns = [] if opened.turn is None else self._turns(session)[opened.turn :][:1]
        uses = [use for turn in turns for use in turn.answer.memory.windows]
        maps = memory_map.by_document(
            uses, {document.name: document.windows}, self._library.settings
        )
        return {
            "opened": opened,
            "passage": self._library.passage(document, opened.index),
            "map": maps.get(document.name),
        }

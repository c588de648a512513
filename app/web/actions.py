"""What a click or an upload does to a visit and to the library."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from importlib import resources
from pathlib import Path

from anyio.to_thread import run_sync

from fovea.errors import PasswordError
from fovea.web.failures import reworded, sentence
from fovea.web.meter import Meter
from fovea.web.service import Service
from fovea.web.views import SAMPLE, Pane, counted
from fovea.web.visit import OpenWindow, Place, Visit

Click = Mapping[str, str]  # the data attributes of the button, `action` among them

_CONVERSATION: tuple[Pane, ...] = ("transcript", "draft", "pins", "viewer")


class Actions:
    def __init__(self, service: Service) -> None:
        self._service, self._library = service, service.library

    async def click(self, visit: Visit, click: Click) -> tuple[Pane, ...]:
        """Gives the panes that have changed, beside those that are redrawn all the time."""
        try:
            if click["action"] == "remove":
                return await self._remove(visit, click["document"])
            return await run_sync(self._click, visit, click)
        except Exception as error:
            visit.tell(sentence(error), failed=True)
            return ()

    def upload(self, visit: Visit, paths: Iterable[Path], password: str | None = None) -> None:
        """Index uploaded copies and delete them. A locked one waits for its password."""
        meters = {path: Meter(path.name) for path in paths}
        visit.reading += meters.values()
        for path, meter in meters.items():
            try:
                self._add(visit, path, password, meter)
            except PasswordError as error:
                visit.locked = list(dict.fromkeys([path, *visit.locked]))
                if password:
                    visit.tell(sentence(error), failed=True)
                continue
            except Exception as error:
                visit.tell(sentence(error), failed=True)
            finally:
                visit.reading.remove(meter)
            _discard(path)

    def unlock(self, visit: Visit, password: str) -> None:
        if visit.locked:
            visit.notices = []
            self.upload(visit, [visit.locked.pop(0)], password)

    def _add(self, visit: Visit, path: Path, password: str | None, meter: Meter) -> None:
        known = self._service.documents()
        document = self._service.add(path, path.name, password, meter.update)
        visit.unticked.discard(document.id)
        if document in known:
            alias = "" if document.name == path.name else f", as {document.name}"
            visit.tell(f"{path.name} is in the library already{alias}.")
        for warning in document.warnings:
            visit.tell(f"{document.name}: {reworded(warning)}")

    async def _remove(self, visit: Visit, reference: str) -> tuple[Pane, ...]:
        document = await run_sync(self._service.find, reference)
        erased = await self._service.remove(document)
        visit.pinned = [pin for pin in visit.pinned if pin[0] != document.name]
        visit.viewing = visit.saved = None
        if visit.draft and visit.draft.ending:
            visit.draft = None
        answers = f", and {counted(erased, 'saved answer')} that drew on it" if erased else ""
        visit.tell(f"Deleted {document.name}{answers}.")
        return _CONVERSATION

    def _click(self, visit: Visit, click: Click) -> tuple[Pane, ...]:
        match click:
            case {"action": "tick", "document": id}:
                visit.unticked ^= {id}
            case {"action": "tick-all"}:
                visit.unticked = set()
            case {"action": "tick-none"}:
                visit.unticked = {document.id for document in self._service.documents()}
            case {"action": "sample"}:
                with resources.as_file(resources.files("fovea.assets") / SAMPLE) as path:
                    self._add(visit, path, None, Meter(SAMPLE))
            case {"action": "skip-locked"} if visit.locked:
                _discard(visit.locked.pop(0))
            case {"action": "dismiss"}:
                visit.notices = []
            case {"action": "stop"} if visit.draft:
                visit.draft.ending = visit.draft.ending or "Stopped. This answer is not saved."
                return ("draft",)
            case {"action": "new"}:
                visit.switch_to(None)
                return _CONVERSATION
            case {"action": "resume", "conversation": id}:
                self._resume(visit, id)
                return _CONVERSATION
            case {"action": "forget", "conversation": id}:
                self._library.resume(id).delete()
                if visit.conversation == id:
                    visit.switch_to(None)
                return _CONVERSATION
            case {"action": "pin", "document": name, "index": index}:
                pin = name, int(index)
                others = [each for each in visit.pinned if each != pin]
                visit.pinned = others if pin in visit.pinned else [*others, pin]
                return ("pins", "viewer")
            case {"action": "cite" | "turn-page" | "window" | "close"}:
                visit.viewing = self._viewed(visit, click)
                return ("viewer",)
        return ()

    def _viewed(self, visit: Visit, click: Click) -> Place | OpenWindow | None:
        match click:
            case {"action": "cite", "document": name, "page": page, "start": start, "end": end}:
                return Place(self._service.find(name), int(page), int(start), int(end))
            case {"action": "turn-page", "page": page} if isinstance(visit.viewing, Place):
                return replace(visit.viewing, page=int(page))
            case {"action": "window", "document": name, "index": index, "turn": turn}:
                return OpenWindow(self._service.find(name), int(index), int(turn) if turn else None)
        return None

    def _resume(self, visit: Visit, id: str) -> None:
        """Go back to a conversation, and to the documents that it was about."""
        for saved in self._library.conversations():
            if saved.id == id:
                visit.switch_to(id)
                everything = {document.id for document in self._service.documents()}
                visit.unticked = everything - set(saved.documents or everything)


def _discard(upload: Path) -> None:
    upload.unlink(missing_ok=True)
    with suppress(OSError):  # Its folder is shared by uploads of the same content.
        upload.parent.rmdir()

"""What a click or an upload does to a session and to the library."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from importlib import resources
from pathlib import Path

from anyio.to_thread import run_sync

from fovea.errors import FoveaError, PasswordError
from fovea.web.failures import reworded, sentence
from fovea.web.meter import Meter
from fovea.web.rendering import SAMPLE, counted
from fovea.web.service import Service
from fovea.web.session import OpenWindow, SessionState
from fovea.web.viewer import Place, heading_at
from fovea.web.views import Pane

Click = Mapping[str, str]  # the data attributes of the button, `action` among them

_CONVERSATION: tuple[Pane, ...] = ("transcript", "draft", "pins", "viewer")


class Actions:
    def __init__(self, service: Service) -> None:
        self._service, self._library = service, service.library

    async def click(self, session: SessionState, click: Click) -> tuple[Pane, ...]:
        """Gives the panes that have changed, beside those that are redrawn all the time."""
        try:
            if click["action"] == "remove":
                return await self._remove(session, click["document"])
            if click["action"] == "use":
                await self._service.use(click["model"])
                return ("transcript",)
            return await run_sync(self._click, session, click)
        except Exception as error:
            session.tell(sentence(error), failed=True)
            return ()

    def catch_up(self, session: SessionState) -> tuple[Pane, ...]:
        """Follow what any page or program has changed. Gives the panes that this outdates."""
        try:
            documents, conversations = self._library.documents(), self._library.conversations()
        except FoveaError:
            return ()  # Drawing the shelf tells the user why.
        updated = {each.id: each.updated for each in conversations}.get(session.conversation or "")
        gone, is_stale = session.known.difference(documents), updated != session.updated
        session.known, session.updated = frozenset(documents), updated
        if not gone:
            return ("transcript",) if is_stale else ()
        names = {document.name for document in gone}
        session.pinned = [pin for pin in session.pinned if pin[0] not in names]
        session.unticked &= {document.id for document in documents}
        session.saved = None
        if session.viewing and session.viewing.document in gone:
            session.viewing = None
        if session.draft and session.draft.ending:
            session.draft = None
        return _CONVERSATION

    def upload(
        self, session: SessionState, paths: Iterable[Path], password: str | None = None
    ) -> None:
        """Index uploaded copies and delete them. A locked one waits for its password."""
        meters = {path: Meter(path.name) for path in paths}
        session.reading += meters.values()
        for path, meter in meters.items():
            try:
                self._add(session, path, password, meter)
            except PasswordError as error:
                session.locked = list(dict.fromkeys([path, *session.locked]))
                if password:
                    session.tell(sentence(error), failed=True)
                continue
            except Exception as error:
                session.tell(sentence(error), failed=True)
            finally:
                session.reading.remove(meter)
            _discard(path)

    def unlock(self, session: SessionState, password: str) -> None:
        if session.locked:
            session.notices = []
            self.upload(session, [session.locked.pop(0)], password)

    def _add(self, session: SessionState, path: Path, password: str | None, meter: Meter) -> None:
        known = self._service.documents()
        document = self._service.add(path, path.name, password, meter.update)
        session.unticked.discard(document.id)
        if document in known:
            alias = "" if document.name == path.name else f", as {document.name}"
            session.tell(f"{path.name} is in the library already{alias}.")
        for warning in document.warnings:
            session.tell(f"{document.name}: {reworded(warning)}")

    async def _remove(self, session: SessionState, reference: str) -> tuple[Pane, ...]:
        document = await run_sync(self._service.find, reference)
        erased = await self._service.remove(document)
        answers = f", and {counted(erased, 'saved answer')} that drew on it" if erased else ""
        session.tell(f"Deleted {document.name}{answers}.")
        return ()

    def _click(self, session: SessionState, click: Click) -> tuple[Pane, ...]:
        match click:
            case {"action": "tick", "document": id}:
                session.unticked ^= {id}
            case {"action": "tick-all"}:
                session.unticked = set()
            case {"action": "tick-none"}:
                session.unticked = {document.id for document in self._service.documents()}
            case {"action": "sample"}:
                with resources.as_file(resources.files("fovea.assets") / SAMPLE) as path:
                    self._add(session, path, None, Meter(SAMPLE))
            case {"action": "skip-locked"} if session.locked:
                _discard(session.locked.pop(0))
            case {"action": "dismiss"}:
                session.notices = []
            case {"action": "stop"} if session.draft:
                session.draft.stop()
                return ("draft",)
            case {"action": "new"}:
                session.switch_to(None)
                return _CONVERSATION
            case {"action": "resume", "conversation": id}:
                self._resume(session, id)
                return _CONVERSATION
            case {"action": "watch", "draft": id}:
                for draft in [each for each in session.writing if each.id == id]:
                    session.switch_to(draft.conversation)
                    session.draft, session.unticked = draft, set(draft.unticked)
                return _CONVERSATION
            case {"action": "forget", "conversation": id}:
                for draft in [each for each in session.writing if each.conversation == id]:
                    draft.stop()
                self._library.resume(id).delete()
                if session.conversation == id:
                    session.switch_to(None)
                return _CONVERSATION
            case {"action": "pin", "document": name, "index": index}:
                pin = name, int(index)
                others = [each for each in session.pinned if each != pin]
                session.pinned = others if pin in session.pinned else [*others, pin]
                return ("pins", "viewer")
            case {"action": "cite" | "jump" | "turn-page" | "window" | "close"}:
                session.viewing = self._viewed(session, click)
                return ("viewer",)
        return ()

    def _viewed(self, session: SessionState, click: Click) -> Place | OpenWindow | None:
        match click:
            case {"action": "cite", "document": name, "page": page, "start": start, "end": end}:
                return Place(self._service.find(name), int(page), int(start), int(end))
            case {"action": "turn-page", "page": page} if isinstance(session.viewing, Place):
                return replace(session.viewing, page=int(page), part=int(click.get("part", 0)))
            case {"action": "jump", "document": name, "page": page, "start": start}:
                return heading_at(self._library, self._service.find(name), int(page), int(start))
            case {"action": "window", "document": name, "index": index, "turn": turn}:
                return OpenWindow(self._service.find(name), int(index), int(turn) if turn else None)
        return None

    def _resume(self, session: SessionState, id: str) -> None:
        """Go back to a conversation, and to the documents that it was last about."""
        for saved in self._library.conversations():
            if saved.id == id:
                session.switch_to(id)
                everything = {document.id for document in self._service.documents()}
                session.unticked = everything - set(saved.documents or everything)


def _discard(upload: Path) -> None:
    upload.unlink(missing_ok=True)
    with suppress(OSError):  # Its folder is shared by uploads of the same content.
        upload.parent.rmdir()

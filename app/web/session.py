"""What one open page remembers. Everything that it shows is drawn from this and the library."""

import math
import secrets
import time
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from fovea.ingest.records import Document, Passage
from fovea.web.meter import Meter
from fovea.web.viewer import Place

_NOTICE_S = 8
_NOTICES = 20


@dataclass(eq=False, slots=True)
class Draft:
    """An answer as it is written, and as it stays if it is stopped or fails."""

    question: str
    conversation: str | None  # None if it begins one
    unticked: frozenset[str]  # as they were when it was asked
    pinned: tuple[tuple[str, int], ...]
    model: str | None = None  # to switch to, until that is done
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    passages: tuple[Passage, ...] | None = None  # None until they are found
    text: str = ""
    ending: str | None = None  # why it will not be finished
    failed: bool = False

    def stop(self) -> None:
        self.ending = self.ending or "Stopped. This answer is not saved."


@dataclass(frozen=True, slots=True)
class OpenWindow:
    """A window, and the turn whose memory map it was opened from."""

    document: Document
    index: int
    turn: int | None


@dataclass(frozen=True, slots=True)
class Notice:
    text: str
    failed: bool
    until: float


@dataclass(slots=True)
class SessionState:
    conversation: str | None = None
    draft: Draft | None = None  # the one in view
    writing: list[Draft] = field(default_factory=list)  # in any conversation
    saved: Draft | None = None  # the last finished one; a conversation keeps no passages
    unticked: set[str] = field(default_factory=set)  # ids, so that a new document is ticked
    filter: str = ""
    pinned: list[tuple[str, int]] = field(default_factory=list)
    viewing: Place | OpenWindow | None = None
    reading: list[Meter] = field(default_factory=list)  # uploads that are not indexed yet
    locked: list[Path] = field(default_factory=list)  # uploads that wait for a password
    notices: list[Notice] = field(default_factory=list)
    known: frozenset[Document] = frozenset()  # the library when the page last looked
    updated: datetime | None = None  # and the time of its conversation's last turn

    def tell(self, text: str, *, failed: bool = False) -> None:
        """News fades. A failure stays until it is dismissed."""
        until = math.inf if failed else time.monotonic() + _NOTICE_S
        others = [notice for notice in self.notices if notice.text != text]
        self.notices = [*others, Notice(text, failed, until)][-_NOTICES:]

    def begin(self, question: str, model: str | None = None) -> Draft | None:
        """A new question stops the one in view, unless it is that one sent twice."""
        current = self.draft
        if not question or (current and not current.ending and current.question == question):
            return None
        if current:
            current.stop()
        self.draft = Draft(
            question, self.conversation, frozenset(self.unticked), tuple(self.pinned), model
        )
        self.writing.append(self.draft)
        return self.draft

    def switch_to(self, conversation: str | None) -> None:
        """An answer that is being written goes on, and is in view again on return."""
        self.conversation, self.pinned = conversation, []
        self.saved = self.viewing = None
        own = (each for each in self.writing if conversation and each.conversation == conversation)
        self.draft = next((each for each in own if not each.ending), None)

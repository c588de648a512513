"""What one open page remembers. Everything that it shows is drawn from this and the library."""

import math
import time
from dataclasses import dataclass, field
from pathlib import Path

from fovea.ingest.records import Document, Passage
from fovea.web.meter import Meter

_NOTICE_S = 8
_NOTICES = 20


@dataclass(eq=False, slots=True)
class Draft:
    """An answer as it is written, and as it stays if it is stopped or fails."""

    question: str
    passages: tuple[Passage, ...] | None = None  # None until they are found
    text: str = ""
    ending: str | None = None  # why it will not be finished
    failed: bool = False


@dataclass(frozen=True, slots=True)
class Place:
    """A span of a document, to be shown on or near this page."""

    document: Document
    page: int
    start: int
    end: int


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
    draft: Draft | None = None
    saved: Draft | None = None  # the last finished one; a conversation keeps no passages
    unticked: set[str] = field(default_factory=set)  # ids, so that a new document is ticked
    filter: str = ""
    pinned: list[tuple[str, int]] = field(default_factory=list)
    viewing: Place | OpenWindow | None = None
    reading: list[Meter] = field(default_factory=list)  # uploads that are not indexed yet
    locked: list[Path] = field(default_factory=list)  # uploads that wait for a password
    notices: list[Notice] = field(default_factory=list)

    def tell(self, text: str, *, failed: bool = False) -> None:
        """News fades. A failure stays until it is dismissed."""
        until = math.inf if failed else time.monotonic() + _NOTICE_S
        others = [notice for notice in self.notices if notice.text != text]
        self.notices = [*others, Notice(text, failed, until)][-_NOTICES:]

    def switch_to(self, conversation: str | None) -> None:
        self.conversation, self.pinned = conversation, []
        self.draft = self.saved = self.viewing = None

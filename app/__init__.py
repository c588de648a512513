"""Ask long documents on your own machine and get a quote and page to check."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fovea.answers import Answer, Citation, Question, Retrieved
from fovea.errors import FoveaError
from fovea.ingest.records import Document, Passage
from fovea.progress import Progress
from fovea.settings import Settings

if TYPE_CHECKING:
    from fovea.conversation import Conversation
    from fovea.library import Library
    from fovea.review.results import Review
    from fovea.review.table import ReviewRow

__all__ = [
    "Answer",
    "Citation",
    "Conversation",
    "Document",
    "FoveaError",
    "Library",
    "Passage",
    "Progress",
    "Question",
    "Retrieved",
    "Review",
    "ReviewRow",
    "Settings",
]

_LATE = {
    "Conversation": "fovea.conversation",
    "Library": "fovea.library",
    "Review": "fovea.review.results",
    "ReviewRow": "fovea.review.table",
}


def __getattr__(name: str) -> Any:
    """Import the database layer only for those who use it; `fovea --help` does not."""
    if name in _LATE:
        return getattr(import_module(_LATE[name]), name)
    raise AttributeError(f"module 'fovea' has no attribute {name!r}")

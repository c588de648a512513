"""What retrieval asks of the encoders, and the documents that they can read."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from fovea.ingest.records import Document
from fovea.ingest.search.languages import ENGLISH
from fovea.ingest.store.store import Store

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_SAMPLE = 5000  # characters


class Ranker(Protocol):
    embedder: str  # the model's name

    def scores(self, question: str, passages: Sequence[str]) -> list[float]: ...

    def embed_question(self, question: str) -> NDArray[np.float32]: ...

    def embed_passages(self, passages: Sequence[str]) -> NDArray[np.float32]: ...


def is_english(store: Store, document: Document) -> bool:
    """The encoders know no other language."""
    letters = [each for each in store.text(document, 0, _SAMPLE) if each.isalpha()]
    return document.language == ENGLISH and sum(map(str.isascii, letters)) >= 0.9 * len(letters)

"""Embeddings of a document's windows, which find an answer that shares no word with a question.

A window is embedded in thirds, since one sentence is lost in the average of a whole window.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from fovea.ingest.records import Document, Span
from fovea.ingest.search.windows import sentences
from fovea.ingest.store.store import Store
from fovea.ingest.structure import Structure
from fovea.progress import Progress
from fovea.qa.retrieval.ranker import Ranker, is_english

_FILE = "embeddings.npz"
_PIECES = 3
_WINDOWS_AT_ONCE = 8
_LONGEST_CONTEXT = 120  # characters

Vectors = NDArray[np.float16]  # [windows, pieces, dimensions]


class Embeddings:
    """Those of one document, which are kept in its folder and erased with it."""

    def __init__(self, store: Store, document: Document, ranker: Ranker) -> None:
        self._store, self._document, self._ranker = store, document, ranker
        self._path = store.folder_of(document) / _FILE
        identity = ranker.embedder, _PIECES, store.revision(document)
        self._key = hashlib.sha256(ascii(identity).encode()).hexdigest()
        self.vectors = _load(self._path, self._key)  # None until they are made

    def make(self) -> Iterator[Progress]:
        """Embed the windows, a few in each step, unless that has been done."""
        if self.vectors is not None or not is_english(self._store, self._document):
            return
        structure = self._store.structured(self._document)
        windows = self._store.windows(self._document)
        task, made = f"Indexing {self._document.name} by meaning", []
        for done in range(0, len(windows), _WINDOWS_AT_ONCE):
            yield Progress(task, done, len(windows))
            batch = windows[done : done + _WINDOWS_AT_ONCE]
            texts = [piece for window in batch for piece in _pieces(structure, window)]
            made.append(self._ranker.embed_passages(texts).reshape(len(batch), _PIECES, -1))
        self.vectors = np.concatenate(made).astype(np.float16)
        with suppress(OSError):  # On a full or read-only disk, search does without them.
            _save(self._path, self._key, self.vectors)
        yield Progress(task, len(windows), len(windows))


def closeness(
    store: Store, question: str, documents: Iterable[Document], ranker: Ranker
) -> dict[tuple[str, int], float]:
    """For each embedded window, its cosine with the question, in standard deviations."""
    stored = {each.name: Embeddings(store, each, ranker).vectors for each in documents}
    ready = {name: vectors for name, vectors in stored.items() if vectors is not None}
    if not ready:
        return {}
    asked = ranker.embed_question(question)
    cosines = np.concatenate([(vectors @ asked).max(axis=1) for vectors in ready.values()])
    keys = [(name, index) for name, vectors in ready.items() for index in range(len(vectors))]
    standard = (cosines - cosines.mean()) / (cosines.std() or 1)
    return dict(zip(keys, standard.tolist(), strict=True))


def _pieces(structure: Structure, window: Span) -> list[str]:
    text = structure.text[window.start : window.end]
    starts = [0, *(sentence.start for sentence in sentences(text))]
    thirds = (len(text) * n // _PIECES for n in range(1, _PIECES))
    cuts = sorted({0, *(min(starts, key=lambda start: abs(start - third)) for third in thirds)})
    pieces = [
        f"{structure.context(window.start + start, 1)[:_LONGEST_CONTEXT]}\n{text[start:end]}"
        for start, end in zip(cuts, [*cuts[1:], len(text)], strict=True)
    ]
    return pieces + [min(pieces, key=len)] * (_PIECES - len(pieces))


def _load(path: Path, key: str) -> Vectors | None:
    """Nothing if the file is absent, out of date, or damaged, which its checksums show."""
    unusable = OSError, EOFError, ValueError, KeyError, BadZipFile
    with suppress(*unusable), path.open("rb") as file, np.load(file) as stored:
        vectors: Vectors = stored[key]
        return vectors
    return None


def _save(path: Path, key: str, vectors: Vectors) -> None:
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        np.savez(file, allow_pickle=False, **{key: vectors})

"""Embeddings of a document's windows, which find an answer that shares no word with a question.

A window is embedded in thirds, since one sentence is lost in the average of a whole window.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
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


class _Stored(NamedTuple):
    revision: str  # of the document and the model; empty while windows are missing
    digests: list[str]  # of the text behind each row
    vectors: Vectors


class Embeddings:
    """Those of one document, which are kept in its folder and erased with it."""

    def __init__(self, store: Store, document: Document, ranker: Ranker) -> None:
        self._store, self._document, self._ranker = store, document, ranker
        self._path = store.folder_of(document) / _FILE
        self._revision = _digest(ranker.embedder, store.revision(document))
        self._stored = _load(self._path)

    @property
    def vectors(self) -> Vectors | None:
        """None until they are all made."""
        return self._stored.vectors if self._stored.revision == self._revision else None

    def make(self) -> Iterator[Progress]:
        """Embed the windows that are new, a few in each step. What is done survives a stop."""
        if self.vectors is not None or not is_english(self._store, self._document):
            return
        structure = self._store.structured(self._document)
        pieces = [_pieces(structure, window) for window in self._store.windows(self._document)]
        digests = [_digest(self._ranker.embedder, each) for each in pieces]
        known = dict(zip(self._stored.digests, self._stored.vectors, strict=True))
        new = [index for index, digest in enumerate(digests) if digest not in known]
        task = f"Indexing {self._document.name} by meaning"
        try:
            for done in range(0, len(new), _WINDOWS_AT_ONCE):
                yield Progress(task, done, len(new))
                batch = new[done : done + _WINDOWS_AT_ONCE]
                made = self._ranker.embed_passages([text for i in batch for text in pieces[i]])
                rows = made.reshape(len(batch), _PIECES, -1).astype(np.float16)
                known.update(zip((digests[index] for index in batch), rows, strict=True))
        finally:
            kept = [digest for digest in digests if digest in known]
            revision = self._revision if kept == digests else ""
            self._stored = _Stored(revision, kept, np.array([known[digest] for digest in kept]))
            _save(self._path, self._stored)
        yield Progress(task, len(new), len(new))


def inherit(old: Path, new: Path, origins: Sequence[int | None]) -> None:
    """Give an edited document's folder the embeddings of the windows that did not change."""
    stored = _load(old / _FILE)
    if stored.revision:
        kept = [index for index in origins if index is not None and index < len(stored.digests)]
        _save(new / _FILE, _Stored("", [stored.digests[i] for i in kept], stored.vectors[kept]))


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


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def _load(path: Path) -> _Stored:
    """Nothing if the file is absent or damaged, which its checksums show."""
    unusable = OSError, EOFError, ValueError, KeyError, BadZipFile
    with suppress(*unusable), path.open("rb") as file, np.load(file) as arrays:
        return _Stored(str(arrays["revision"]), arrays["digests"].tolist(), arrays["vectors"])
    return _Stored("", [], np.empty(0, np.float16))


def _save(path: Path, stored: _Stored) -> None:
    """On a full or read-only disk, search does without them."""
    flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
    with suppress(OSError), os.fdopen(os.open(path, flags, 0o600), "wb") as file:
        np.savez(file, allow_pickle=False, **stored._asdict())

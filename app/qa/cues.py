"""Where a question's words lie in the retrieved text. The reader learns to attend by these."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from fovea.ingest.search.terms import content_terms
from fovea.ingest.search.windows import sentences

_WORD = re.compile(r"\w+(?:[.,]\d+)*")
_REACH = 6, 24  # in tokens: about a phrase, and about a sentence

Cues = NDArray[np.float32]


def cues(question: str, windows: Sequence[Sequence[str]]) -> list[Cues]:
    """For windows given as the text of each token: [tokens, 6] each, from 0 to 1.

    The columns say whether the token's word is in the question, and how much of the question lies
    within each reach of it, in its sentence, in the sentence before, and in its sentence as
    against the best one. Rare words count for more.
    """
    asked = sorted(set(content_terms(question)))
    found = [_matches(asked, pieces) for pieces in windows]
    by_sentence = [_by_sentence(hits, pieces) for hits, pieces in zip(found, windows, strict=True)]
    held = [row for _, rows in by_sentence for row in rows]
    spread = Counter(term for row in held for term in row.nonzero()[0])
    weights = np.array([math.log1p(len(held) / (spread[t] or 1)) for t in range(len(asked))])
    weights /= weights.sum() or 1
    best = max((row @ weights for row in held), default=0) or 1

    def describe(
        hits: NDArray[np.bool], sentence: NDArray[np.intp], rows: NDArray[np.bool]
    ) -> Cues:
        shares, distances = rows @ weights, _distances(hits)
        near = [np.exp(-distances / reach) @ weights for reach in _REACH]
        own, before = shares[sentence], np.append(0, shares)[sentence]
        columns = [hits.any(axis=1), *near, own, before, (own / best) ** 4]
        return np.stack(columns, axis=1, dtype=np.float32)

    return [describe(hits, *parts) for hits, parts in zip(found, by_sentence, strict=True)]


def by_slot(by_token: Cues, ratio: int) -> Cues:
    """Condensers keep the text's order, so a slot stands roughly for its share of the tokens."""
    return np.maximum.reduceat(by_token, range(0, len(by_token), ratio))


def _matches(asked: Sequence[str], pieces: Sequence[str]) -> NDArray[np.bool]:
    """[tokens, terms]: whether the token is part of a word with that term."""
    columns = {term: column for column, term in enumerate(asked)}
    ends = np.cumsum([len(piece) for piece in pieces])
    hits = np.zeros((len(pieces), len(asked)), dtype=np.bool)
    for word in _WORD.finditer("".join(pieces)):
        for term in columns.keys() & _terms(word[0]):
            first, last = ends.searchsorted([word.start(), word.end() - 1], side="right")
            hits[first : last + 1, columns[term]] = True
    return hits


def _by_sentence(
    hits: NDArray[np.bool], pieces: Sequence[str]
) -> tuple[NDArray[np.intp], NDArray[np.bool]]:
    """Each token's sentence, and [sentences, terms]: whether the sentence has the term."""
    starts = np.array([span.start for span in sentences("".join(pieces))[1:]], dtype=int)
    sentence = starts.searchsorted(list(accumulate(map(len, pieces))), side="left")
    bounds = sentence.searchsorted(np.arange(len(starts) + 2))
    return sentence, np.array([hits[start:end].any(axis=0) for start, end in pairwise(bounds)])


def _distances(hits: NDArray[np.bool]) -> NDArray[np.float64]:
    """[tokens, terms]: how far the nearest token with that term is."""
    places = np.arange(len(hits), dtype=float)[:, None]
    behind = np.maximum.accumulate(np.where(hits, places, -np.inf))
    ahead = np.minimum.accumulate(np.where(hits, places, np.inf)[::-1])[::-1]
    distances: NDArray[np.float64] = np.minimum(places - behind, ahead - places)
    return distances


@lru_cache(maxsize=20_000)
def _terms(word: str) -> frozenset[str]:
    return frozenset(content_terms(word))

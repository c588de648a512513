"""Order windows by their words, their meaning and their place.

Each kind of evidence adds to a window's log-odds of holding the answer.
"""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from fovea.ingest.records import Document, Passage, Span
from fovea.ingest.search.query import holds_phrase, quoted_phrases, unquoted
from fovea.ingest.store.store import Store
from fovea.qa.retrieval.places import (
    Kind,
    Reference,
    named_instruments,
    references,
    without_instruments,
)
from fovea.qa.retrieval.ranker import Ranker, is_english
from fovea.qa.retrieval.rows import RowNames
from fovea.qa.retrieval.synonyms import reworded, synonyms
from fovea.qa.retrieval.windows import Windows

JUDGED = 14  # windows that the cross-encoder reads
_WORDS = 4.0  # for the best BM25 score
_MEANING = 0.8  # for each standard deviation of the cosine
RELEVANCE = 0.4  # for each unit of the cross-encoder's logit
_PHRASE, _INSTRUMENT, _ROW, _CONTENTS = 2.0, 1.5, 3.0, -4.0
_INSIDE: dict[Kind, float] = {"definition": 1.5, "front matter": 1.0}
_INSIDE_NUMBERED = 4.0
_OPENS, _LIKELIEST = 1.5, 1.0  # for a place's first window, and more for that of the first place
_MATCHES = 60  # windows that are candidates by their words
_CLOSEST = 24  # windows that are candidates by their meaning alone
_WINDOWS_OF_A_PLACE, _PLACES = 4, 8  # that are candidates by their place alone
_ASKS_FOR_CONTENTS = re.compile(r"\b(table of contents|index|(which|what) page)\b", re.IGNORECASE)

Key = tuple[str, int]  # a document's name and a window's index


@dataclass(frozen=True, slots=True)
class Place:
    """A part of a document that a question names."""

    document: str
    start: int
    end: int
    kind: Kind


@dataclass(slots=True)
class Candidate:
    passage: Passage
    words: float = 0.0  # its BM25 score, as a share of the best
    meaning: float = 0.0  # standard deviations by which it is closer to the question than most
    prior: float = 0.0  # log-odds, from where it stands
    relevance: float | None = None  # the cross-encoder's logit
    places: dict[str, Place] = field(default_factory=dict)  # by the name of their reference

    @property
    def key(self) -> Key:
        return self.passage.document, self.passage.index

    @property
    def odds(self) -> float:
        judged = RELEVANCE * (self.relevance or 0.0)
        return _WORDS * self.words + _MEANING * self.meaning + self.prior + judged


def rank(
    store: Store,
    question: str,
    windows: Mapping[str, Windows],
    ranker: Ranker | None,
    count: int,
) -> list[Candidate]:
    """The windows that may hold the answer, the likeliest first. Their scores are above 0."""
    from fovea.qa.retrieval.dense import closeness  # late, because it imports numpy

    found = _Candidates(windows)
    documents = [each.document for each in windows.values()]
    subject = without_instruments(question, [each.structure for each in windows.values()])
    for match, share in _matches(store, subject, documents, max(count, _MATCHES)):
        candidate = found.setdefault((match.document, match.index), Candidate(match))
        candidate.words = max(candidate.words, share)
    if not all(is_english(store, each.document) for each in windows.values()):
        ranker = None
    meanings = closeness(store, subject, documents, ranker) if ranker else {}
    for key in sorted(meanings, key=meanings.__getitem__, reverse=True)[:_CLOSEST]:
        found.add(key)
    for each in windows.values():
        _locate(question, each, found)
    for key, candidate in found.items():
        # Without embeddings, words stand in, so that one document is not set back by lacking them.
        candidate.meaning = meanings.get(key, 2 * candidate.words if meanings else 0.0)
    ranked = _by_odds(found.values())
    if ranker:
        ranked = _reranked(subject, windows, ranked, ranker)
    return list(_scored(ranked))


def _matches(
    store: Store, question: str, documents: Sequence[Document], count: int
) -> Iterator[tuple[Passage, float]]:
    """By BM25, as asked and reworded. Each comes with its score as a share of the best."""
    asked = unquoted(question)
    longest = store.limits.question_characters
    queries = [asked, reworded(asked)[:longest]] if synonyms(asked) else [asked]
    for query in queries:
        matches = store.search(query, documents, count)
        yield from ((match, match.score / matches[0].score) for match in matches)


class _Candidates(dict[Key, Candidate]):
    def __init__(self, windows: Mapping[str, Windows]) -> None:
        self._windows = windows

    def add(self, key: Key) -> None:
        if key not in self:
            self[key] = Candidate(self._windows[key[0]].passage(key[1]))


def _locate(question: str, windows: Windows, found: _Candidates) -> None:
    """Add the windows of the places that the question names, and weigh each by where it stands."""
    name, structure = windows.document.name, windows.structure
    named = references(question, structure)
    instruments = named_instruments(question, structure)
    named = [_within(reference, instruments) for reference in named]
    for span in (span for reference in named for span in reference.spans[:_PLACES]):
        for index in windows.over(span)[:_WINDOWS_OF_A_PLACE]:
            found.add((name, index))
    phrases, row_names = quoted_phrases(question), RowNames(question)
    for candidate in (each for each in found.values() if each.passage.document == name):
        span = windows.spans[candidate.passage.index]
        middle = (span.start + span.end) // 2
        candidate.prior += _INSTRUMENT * any(s.start <= middle < s.end for s in instruments)
        candidate.prior += _PHRASE * any(holds_phrase(candidate.passage.text, p) for p in phrases)
        candidate.prior += _ROW * row_names.best_share(candidate.passage.text)
        if not _ASKS_FOR_CONTENTS.search(question):
            candidate.prior += _CONTENTS * structure.share_of_contents(span)
        for reference in named:
            _weigh(candidate, reference)


def _within(reference: Reference, instruments: Sequence[Span]) -> Reference:
    """Each agreement of a file has a section 5. The one that the question names is meant."""
    inside = [s for s in reference.spans if any(i.start <= s.start < i.end for i in instruments)]
    return replace(reference, spans=inside or reference.spans)


def _weigh(candidate: Candidate, reference: Reference) -> None:
    window = candidate.passage
    for order, span in enumerate(reference.spans):
        if span.start < window.end and window.start < span.end:
            place = Place(window.document, span.start, span.end, reference.kind)
            candidate.places[reference.name] = place
            candidate.prior += _INSIDE.get(reference.kind, _INSIDE_NUMBERED)
            if reference.kind == "page":  # A window may only graze it.
                shared = min(span.end, window.end) - max(span.start, window.start)
                candidate.prior += _OPENS * shared / (window.end - window.start)
            elif window.start <= span.start:
                candidate.prior += _OPENS + _LIKELIEST * (order == 0)
            return


def _reranked(
    question: str, windows: Mapping[str, Windows], ranked: Sequence[Candidate], ranker: Ranker
) -> list[Candidate]:
    judged = ranked[:JUDGED]
    texts = [
        windows[name].structure.in_context(windows[name].spans[index])
        for name, index in (each.key for each in judged)
    ]
    for candidate, score in zip(judged, ranker.scores(question, texts), strict=True):
        candidate.relevance = score
    return [*_by_odds(judged), *ranked[JUDGED:]]


def _by_odds(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: -candidate.odds)


def _scored(ranked: Sequence[Candidate]) -> Iterator[Candidate]:
    """A passage's score is 1 for the best, and falls with its odds."""
    odds = math.inf
    for candidate in ranked:
        odds = min(odds, candidate.odds)
        score = math.exp((odds - ranked[0].odds) / _WORDS)
        yield replace(candidate, passage=replace(candidate.passage, score=score))

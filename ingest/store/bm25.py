"""Rank windows with BM25.

Up to a few thousand windows are all scored, from term counts that stay in memory. Among more,
FTS5 first picks candidates by the query's rarer terms.
"""

import json
import math
import sys
from collections.abc import Container, Generator, Iterable, Mapping, Sequence, Set
from itertools import accumulate, islice, pairwise
from sqlite3 import Row

from rank_bm25 import BM25Okapi

from fovea.ingest.records import Page, Passage
from fovea.ingest.search.languages import ENGLISH, detect
from fovea.ingest.search.query import holds_phrase, other_spellings, quoted_phrases
from fovea.ingest.search.terms import content_terms, is_prefix, terms
from fovea.ingest.store.database import Query
from fovea.ingest.store.pages import pages_between

_DOCUMENTS = "SELECT id, checksum, stride, language, windows, terms FROM documents"
_SCORED_WHOLE = 3_000  # windows
_CANDIDATES = 100  # more than were asked for, since commoner terms can still change the order
_PHRASE, _PHRASES = 0.5, 8  # their weight beside single terms, and the most in a query
_POSTINGS = 20_000  # FTS5's time goes with the number of windows that hold the terms it is given


class _Scorer(BM25Okapi):  # type: ignore[misc]
    """Okapi BM25 with Lucene's IDF, which stays positive for a term that most windows hold."""

    def __init__(self, windows: Sequence[Row], only: Set[str] | None = None) -> None:
        """A scorer for one query need count `only` its terms."""
        self._places: list[tuple[str, int]] = [
            (window["document"], window["end"]) for window in windows
        ]
        self._lines = [f" {window['terms']} " for window in windows]
        corpus = [window["terms"].split(" ") for window in windows]
        counted = [list(filter(only.__contains__, each)) for each in corpus] if only else corpus
        super().__init__(counted, k1=1.2, b=0.75)
        self.doc_len = list(map(len, corpus))

    def _calc_idf(self, holders: Mapping[str, int]) -> None:
        self.weigh(holders, self.corpus_size)

    def weigh(self, holders: Mapping[str, int], total: int) -> None:
        """Set each term's weight from how many of `total` windows hold it."""
        self.idf = {term: _idf(count, total) for term, count in holders.items()}
        self._total = total

    def best(self, query: Query, text: str, wanted: Sequence[str], top_k: int) -> list[Passage]:
        weights = {term: self.idf[term] for term in wanted if term in self.idf}
        exact = self.get_scores([term for term in weights if not is_prefix(term)])
        scores = (exact + self.get_scores(list(filter(is_prefix, weights)))) * (exact > 0)
        for first, second in _phrases(text, weights):
            # A phrase earns only as much as it is rarer than its rarer word.
            holders = [i for i, line in enumerate(self._lines) if f" {first} {second} " in line]
            rarity = _idf(len(holders), self._total) - max(weights[first], weights[second])
            scores[holders] += _PHRASE * max(0, rarity)
        order = (i for i in (-scores).argsort(kind="stable") if scores[i] > 0)
        for phrase in quoted_phrases(text):
            order = self._holding(query, phrase, order)
        best = islice(order, min(top_k, len(scores)))
        return [_passage(query, *self._places[int(i)], float(scores[i]), weights) for i in best]

    def _holding(self, query: Query, phrase: str, order: Iterable[int]) -> Generator[int]:
        sql = "SELECT text FROM windows WHERE document = ? AND end = ?"
        return (i for i in order if holds_phrase(query(sql, *self._places[i])[0]["text"], phrase))


class Searcher:
    """Finds passages, and keeps the term counts of the documents that it last searched."""

    def __init__(self) -> None:
        self._last: tuple[list[Row], _Scorer] | None = None

    def search(self, query: Query, text: str, scope: Set[str] | None, top_k: int) -> list[Passage]:
        """The best matches for `text` in the documents with the ids in `scope`, or in all."""
        library = query(_DOCUMENTS)
        documents = [row for row in library if scope is None or row["id"] in scope]
        wanted = _query_terms(text, {row["language"] for row in documents})
        if not wanted:
            return []
        scorer: _Scorer | None
        if sum(row["windows"] for row in documents) <= _SCORED_WHOLE:
            scorer = self._whole(query, documents)
        else:
            within = _ids(documents) if len(documents) < len(library) else None
            # Any window with a phrase's words may be the one that has them in a row.
            reach = _SCORED_WHOLE if quoted_phrases(text) else _CANDIDATES
            scorer = _narrowed(query, wanted, library, within, top_k, reach)
        return scorer.best(query, text, wanted, top_k) if scorer else []

    def absent(self, query: Query, wanted: Set[str], scope: Set[str]) -> Set[str]:
        """The terms that no document in `scope` holds; if it is large, that none at all holds."""
        documents = [row for row in query(_DOCUMENTS) if row["id"] in scope]
        if any(row["language"] != ENGLISH for row in documents):
            return set()  # They are stemmed otherwise.
        if 0 < sum(row["windows"] for row in documents) <= _SCORED_WHOLE:
            known = self._whole(query, documents).idf
            return {term for term in wanted if term not in known}
        return wanted - _holders(query, wanted).keys()

    def _whole(self, query: Query, documents: list[Row]) -> _Scorer:
        last = self._last  # read once, as another thread may replace it
        if last is None or last[0] != documents:
            windows = query(
                "SELECT document, end, terms FROM windows "
                "WHERE document IN (SELECT value FROM json_each(?)) ORDER BY document, end",
                _ids(documents),
            )
            last = self._last = documents, _Scorer(windows)
        return last[1]


def _query_terms(text: str, languages: Set[str]) -> list[str]:
    """The query as each language stems it, without function words unless it has no others."""
    # "War" is a function word in German only, so one language must decide.
    asked_in = next(iter(languages)) if len(languages) == 1 else detect(text)
    grammar = set(terms(text, asked_in)).difference(content_terms(text, asked_in))
    found = {term for language in languages for term in terms(text, language)}
    found.update(term for language in languages for term in other_spellings(text, language))
    dropped = {term for word in grammar for language in languages for term in terms(word, language)}
    return sorted(found - dropped or found)


def _idf(holders: int, total: int) -> float:
    return math.log1p((total - holders + 0.5) / (holders + 0.5))


def _phrases(text: str, wanted: Container[str]) -> list[tuple[str, str]]:
    """Neighbouring English words of a query, such as "notice period"."""
    pairs = dict.fromkeys(pairwise(terms(text)))
    return [pair for pair in pairs if all(t.isascii() and t in wanted for t in pair)][:_PHRASES]


def _narrowed(
    query: Query,
    wanted: Sequence[str],
    library: Sequence[Row],
    within: str | None,
    top_k: int,
    reach: int,
) -> _Scorer | None:
    """A scorer of the likeliest windows, which weighs terms as the whole library does."""
    holders = _holders(query, wanted)
    exact = sorted((term for term in holders if not is_prefix(term)), key=holders.__getitem__)
    if not exact:
        return None
    postings = accumulate(holders[term] for term in exact)
    rare = exact[: max(1, sum(count <= _POSTINGS for count in postings))]
    windows = _candidates(query, rare, within, top_k + reach)
    if len(windows) < top_k and rare != exact:
        windows = _candidates(query, exact, within, top_k + reach)
    if not windows:
        return None
    total = sum(row["windows"] for row in library)
    scorer = _Scorer(windows, holders.keys())
    scorer.weigh(holders, total)
    scorer.avgdl = sum(row["terms"] for row in library) / total
    return scorer


def _holders(query: Query, wanted: Iterable[str]) -> dict[str, int]:
    """For each term that the library has, the number of windows that hold it."""
    sql = "SELECT doc FROM vocabulary WHERE term = ?"
    return {term: row["doc"] for term in wanted for row in query(sql, term)}


def _candidates(query: Query, wanted: Sequence[str], within: str | None, limit: int) -> list[Row]:
    # Terms hold no quotation marks, so quoting them keeps FTS5's syntax out of the user's reach.
    return query(
        """SELECT document, end, terms FROM windows WHERE id IN (
            SELECT rowid FROM windows_fts WHERE windows_fts MATCH ?1 AND (?2 IS NULL OR +rowid IN (
                SELECT id FROM windows WHERE document IN (SELECT value FROM json_each(?2))
            )) ORDER BY bm25(windows_fts) LIMIT ?3
        ) ORDER BY document, end""",
        " OR ".join(f'"{term}"' for term in wanted),
        within,
        min(limit, sys.maxsize),
    )


def _passage(
    query: Query, document: str, end: int, score: float, weights: Mapping[str, float]
) -> Passage:
    [(name, language, index, start, text)] = query(
        "SELECT name, language, number, start, text FROM windows "
        "JOIN documents ON documents.id = document WHERE document = ? AND end = ?",
        document,
        end,
    )

    def weight_on(page: Page) -> float:
        part = text[max(0, page.start - start) : page.end - start]
        return math.fsum(weights[term] for term in weights.keys() & terms(part, language))

    pages = pages_between(query, document, start, end)
    page = max(pages, key=weight_on) if len(pages) > 1 else pages[0]
    return Passage(name, index, page.page, page.label, start, end, score, text)


def _ids(documents: Sequence[Row]) -> str:
    return json.dumps([row["id"] for row in documents])

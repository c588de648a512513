"""Rank windows with BM25.

Documents of up to a few thousand windows are scored whole, from term counts that stay in memory.
In more, FTS5 first picks candidates by the query's rarer terms.
"""

import json
import math
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from sqlite3 import Row

from rank_bm25 import BM25Okapi

from fovea.ingest.database import Query
from fovea.ingest.languages import detect
from fovea.ingest.terms import content_terms, is_prefix, terms

_SCORED_WHOLE = 3_000  # windows
_CANDIDATES = 100  # more than asked for, since commoner terms can still change the order
_POSTINGS = 20_000  # FTS5's time goes with the number of windows that hold the terms it is given


@dataclass(frozen=True, slots=True)
class Hit:
    window: int  # its row's id
    score: float


class _Scorer(BM25Okapi):  # type: ignore[misc]
    """Okapi BM25 with Lucene's IDF, which stays positive for a term that most windows hold."""

    def __init__(self, windows: Sequence[Row]) -> None:
        self.windows: list[int] = [window["id"] for window in windows]
        super().__init__([window["terms"].split(" ") for window in windows], k1=1.2, b=0.75)

    def _calc_idf(self, holders: Mapping[str, int]) -> None:
        self.weigh(holders, self.corpus_size)

    def weigh(self, holders: Mapping[str, int], total: int) -> None:
        """Set each term's weight from how many of `total` windows hold it."""
        self.idf = {t: math.log1p((total - n + 0.5) / (n + 0.5)) for t, n in holders.items()}

    def best(self, wanted: Sequence[str], top_k: int) -> list[Hit]:
        known = [term for term in wanted if term in self.idf]
        exact = self.get_scores([term for term in known if not is_prefix(term)])
        scores = (exact + self.get_scores(list(filter(is_prefix, known)))) * (exact > 0)
        order = (-scores).argsort(kind="stable")[:top_k]
        return [Hit(self.windows[i], float(scores[i])) for i in order if scores[i] > 0]


class Ranker:
    """Ranks windows, and keeps the term counts of the documents that were last searched."""

    def __init__(self) -> None:
        self._last: tuple[object, _Scorer] | None = None

    def rank(self, query: Query, text: str, scope: Sequence[str] | None, top_k: int) -> list[Hit]:
        """The best matches for `text` in the documents with the ids in `scope`, or in all."""
        library = query("SELECT id, language, windows, terms FROM documents")
        ids = None if scope is None else set(scope)
        documents = [row for row in library if ids is None or row["id"] in ids]
        wanted = _query_terms(text, {row["language"] for row in documents})
        if not wanted:
            return []
        chosen = json.dumps([row["id"] for row in documents])
        if sum(row["windows"] for row in documents) <= _SCORED_WHOLE:
            return self._whole(query, chosen).best(wanted, top_k)
        within = None if len(documents) == len(library) else chosen
        return _narrowed(query, wanted, library, within, top_k)

    def _whole(self, query: Query, documents: str) -> _Scorer:
        # Window ids are never reused, so these change whenever another process changes the text.
        firsts = query(
            "SELECT (SELECT id FROM windows WHERE document = value ORDER BY end LIMIT 1) "
            "FROM json_each(?)",
            documents,
        )
        key = (documents, [row[0] for row in firsts])
        last = self._last
        if last is None or last[0] != key:
            windows = query(
                "SELECT id, terms FROM windows "
                "WHERE document IN (SELECT value FROM json_each(?)) ORDER BY id",
                documents,
            )
            last = self._last = key, _Scorer(windows)
        return last[1]


def _query_terms(text: str, languages: Set[str]) -> list[str]:
    """The query as each language stems it, without function words unless it has no others."""
    # "War" is a function word in German only, so one language must decide.
    asked_in = next(iter(languages)) if len(languages) == 1 else detect(text)
    grammar = set(terms(text, asked_in)).difference(content_terms(text, asked_in))
    found = {term for language in languages for term in terms(text, language)}
    dropped = {term for word in grammar for language in languages for term in terms(word, language)}
    return sorted(found - dropped or found)


def _narrowed(
    query: Query, wanted: Sequence[str], library: Sequence[Row], within: str | None, top_k: int
) -> list[Hit]:
    holders = {
        term: row["doc"]
        for term in wanted
        for row in query("SELECT doc FROM vocabulary WHERE term = ?", term)
    }
    exact = {term: count for term, count in holders.items() if not is_prefix(term)}
    if not exact:
        return []
    rare = _rarest(exact)
    windows = _candidates(query, rare, within, top_k + _CANDIDATES)
    if len(windows) < top_k and len(rare) < len(exact):
        windows = _candidates(query, list(exact), within, top_k + _CANDIDATES)
    if not windows:
        return []
    total = sum(row["windows"] for row in library)
    scorer = _Scorer(windows)
    scorer.weigh(holders, total)
    scorer.avgdl = sum(row["terms"] for row in library) / total
    return scorer.best(wanted, top_k)


def _rarest(holders: Mapping[str, int]) -> list[str]:
    """As many of the rarest terms as FTS5 can rank quickly, and at least one."""
    rare: list[str] = []
    postings = 0
    for term in sorted(holders, key=holders.__getitem__):
        postings += holders[term]
        if rare and postings > _POSTINGS:
            break
        rare.append(term)
    return rare


def _candidates(query: Query, wanted: Sequence[str], within: str | None, limit: int) -> list[Row]:
    # Terms hold no quotation marks, so quoting them keeps FTS5's syntax out of the user's reach.
    return query(
        """SELECT id, terms FROM windows WHERE id IN (
            SELECT rowid FROM windows_fts WHERE windows_fts MATCH ?1 AND (?2 IS NULL OR +rowid IN (
                SELECT id FROM windows WHERE document IN (SELECT value FROM json_each(?2))
            )) ORDER BY bm25(windows_fts) LIMIT ?3
        ) ORDER BY id""",
        " OR ".join(f'"{term}"' for term in wanted),
        within,
        min(limit, 2**62),
    )

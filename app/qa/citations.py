"""Finding the sentence that supports an answer. A quote is always a slice of the stored text."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fovea.answers import Citation
from fovea.ingest.records import Document, Passage
from fovea.ingest.search.terms import content_terms
from fovea.ingest.search.windows import sentences
from fovea.ingest.store.store import Store

_MOST = 3


@dataclass(frozen=True, slots=True)
class _Sentence:
    citation: Citation
    terms: frozenset[str]
    lead_up: frozenset[str]  # terms of the sentence before, which a pronoun may stand for
    rank: int  # of its passage


class Quotes:
    """The sentences of the passages that the model saw, best passage first."""

    def __init__(
        self, store: Store, documents: Sequence[Document], passages: Sequence[Passage]
    ) -> None:
        by_name = {document.name: document for document in documents}
        self._sentences: list[_Sentence] = []
        for rank, passage in enumerate(passages):
            lead_up: frozenset[str] = frozenset()
            for citation in _citations(store, by_name[passage.document], passage):
                terms = frozenset(content_terms(citation.quote))
                self._sentences.append(_Sentence(citation, terms, lead_up, rank))
                lead_up = terms
        self._spread = Counter(term for sentence in self._sentences for term in sentence.terms)

    def supporting(self, question: str, answer: str) -> tuple[Citation, ...]:
        """The best sentence for each of the answer's; none if no sentence shares a word."""
        claims = [answer[span.start : span.end] for span in sentences(answer)] or [answer]
        best = [self._ranked(question, claim)[:1] for claim in claims]
        return tuple(dict.fromkeys(citation for found in best for citation in found))[:_MOST]

    def nearest(self, question: str) -> tuple[Citation, ...]:
        return tuple(self._ranked(question, "")[:_MOST])

    def _ranked(self, question: str, claim: str) -> list[Citation]:
        asked = frozenset(content_terms(question))
        said = frozenset(content_terms(claim))
        news = said - asked or said  # A wordy answer repeats the question; the rest is the fact.
        verbatim = _folded(claim).rstrip(".")

        def score(sentence: _Sentence) -> float:
            return (
                2 * self._share(news, sentence.terms)
                + 0.7 * (bool(verbatim) and verbatim in _folded(sentence.citation.quote))
                + 1.5 * self._share(asked, sentence.terms)
                + 0.5 * self._share(asked, sentence.lead_up - sentence.terms)
                - 0.2 * math.log1p(sentence.rank)
            )

        related = [sentence for sentence in self._sentences if sentence.terms & (asked | said)]
        return [sentence.citation for sentence in sorted(related, key=score, reverse=True)]

    def _share(self, wanted: frozenset[str], found: frozenset[str]) -> float:
        """How much of `wanted` is in `found`, rare terms counting for more."""
        weights = {t: math.log1p(len(self._sentences) / (self._spread[t] or 1)) for t in wanted}
        return math.fsum(weights[t] for t in wanted & found) / (math.fsum(weights.values()) or 1)


def _citations(store: Store, document: Document, passage: Passage) -> Iterator[Citation]:
    """A passage's sentences, cut at page breaks so that each lies on the page it cites."""
    start = passage.start
    while start < passage.end:
        page = store.page_at(document, start)
        end = min(passage.end, page.end)
        text = passage.text[start - passage.start : max(start, end) - passage.start]
        for span in sentences(text):
            quote, first = text[span.start : span.end], start + span.start
            yield Citation(document.name, page.page, page.label, quote, first, first + len(quote))
        start = max(end, start + 1)


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())

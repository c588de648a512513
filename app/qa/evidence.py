"""Finding the words that support an answer. A quote is always a slice of the stored text."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import takewhile

from fovea.answers import Citation
from fovea.ingest.records import Element, Passage, Span
from fovea.ingest.search.terms import content_terms, is_prefix
from fovea.ingest.search.windows import sentences
from fovea.ingest.store.store import Store
from fovea.ingest.structure import SECTIONS, name_of
from fovea.qa.facts import Facts
from fovea.qa.retrieval import Retrieval, Scorer
from fovea.qa.tables import CELL, Row, read_row

_LEAD_IN = 200  # characters before a window, which the model has read too
_TABLE_REACH = 20_000  # characters above a row in which its headings are sought
_LONGEST_WHOLE = 2400  # characters of a list or clause that is quoted whole
_LONGEST_TITLE = 7  # words
_NOT_ITS_NAME = re.compile(r"\([^()]*\)|[¹²³⁴-⁹]|^(less|add|plus):", re.IGNORECASE)  # in a label
_COUNTER = re.compile(r"\d+|(?<=\()\w+|^\w(?=[.)])")  # in what opens an item
_RANK = 0.7  # logits that a quote loses for each window ahead of its own
_JUDGED = 10  # quotes that the cross-encoder is shown


@dataclass(frozen=True, slots=True)
class Quote:
    """A sentence, or a table's row."""

    pieces: tuple[Citation, ...]  # one for each page that it lies on
    terms: frozenset[str]
    lead_up: frozenset[str]  # terms of what it may lean on: the sentence before, or its headings
    rank: int  # of its passage
    row: Row | None = None

    @property
    def citation(self) -> Citation:
        """That of its start."""
        return self.pieces[0]

    @property
    def verbatim(self) -> str:
        return " ".join(word for piece in self.pieces for word in piece.quote.split())

    @property
    def text(self) -> str:
        return self.row.in_words() if self.row else self.verbatim

    @property
    def introduces(self) -> bool:
        """Whether it only leads up to what follows."""
        return self.verbatim.endswith(":")

    @property
    def label(self) -> set[str]:
        """The terms of a row's first cell, without units or footnotes. A sentence has none."""
        return set(content_terms(_NOT_ITS_NAME.sub("", self.row.cells[0]))) if self.row else set()


@dataclass(frozen=True, slots=True)
class Match:
    quote: Quote
    score: float
    relevance: float | None  # to the question: the cross-encoder's logit
    support: float  # from 0 to 1: how much of the claim the quote holds


class Evidence:
    """The passages that a reply may rest on. Nothing is worked out until it is asked for."""

    def __init__(
        self, store: Store, retrieval: Retrieval, seen: Sequence[Passage], scorer: Scorer | None
    ) -> None:
        self.retrieval, self._store, self._seen, self._scorer = retrieval, store, seen, scorer
        documents = {document.name: document for document in retrieval.documents}
        self._structure = cache(lambda name: store.structured(documents[name]))
        self._relevance: dict[Quote, float] = {}

    @property
    def matched(self) -> bool:
        """Whether search found any of the question in the documents."""
        return any(passage.score for passage in self._seen)

    @cached_property
    def quotes(self) -> list[Quote]:
        return [each for rank, p in enumerate(self._seen) for each in self._quotes_of(p, rank)]

    @cached_property
    def facts(self) -> Facts:
        return Facts.of(f"{self.retrieval.question}\n{self.sharp_text}", cache(self.mentions))

    @cached_property
    def sharp_text(self) -> str:
        """All that the model read sharply, with the pages' numbers and the tables' headings."""
        texts = self.retrieval.in_context(self._store)
        for passage in self.retrieval.retrieved:
            text = self.text_of(passage.document)
            texts += [text[max(0, passage.start - _LEAD_IN) : passage.end], passage.page_label]
        texts += [" ".join(quote.row.headings) for quote in self.quotes if quote.row]
        return "\n".join(texts)

    def mentions(self, word: str) -> bool:
        wanted = {term for term in content_terms(word) if not is_prefix(term)}
        return not self._store.absent(wanted, self.retrieval.documents)

    def matches(self, question: str, claim: str = "") -> list[Match]:
        """The quotes that share a word with either, those that best hold both first."""
        asked, said = frozenset(content_terms(question)), frozenset(content_terms(claim))
        news = said - asked or said  # A wordy answer repeats the question; the rest is the fact.
        verbatim = _folded(claim).rstrip(".")

        def lexical(quote: Quote) -> float:
            return (
                2 * self._share(news, quote.terms)
                + 0.7 * (bool(verbatim) and verbatim in _folded(quote.verbatim))
                + 1.5 * self._share(asked, quote.terms)
                + (0.5 + bool(quote.row)) * self._share(asked, quote.lead_up - quote.terms)
                - 0.2 * math.log1p(quote.rank)
            )

        related = {quote: lexical(quote) for quote in self.quotes if quote.terms & (asked | said)}
        best = sorted(related, key=related.__getitem__, reverse=True)[:_JUDGED]
        relevance = self._judged(best) if question else {}
        found = (
            Match(
                q,
                related[q] + 0.1 * relevance.get(q, 0),
                relevance.get(q),
                self._share(news, q.terms),
            )
            for q in best
        )
        return sorted(found, key=lambda match: -match.score)

    def most_relevant(self) -> list[Quote]:
        """The sharp windows' quotes, by how well they answer the question in any words."""
        sharp = [q for q in self.quotes if q.rank < self.retrieval.sharp and len(q.terms) > 2]
        sharp = [quote for quote in sharp if not self._section_named_by(quote)]
        if not (relevance := self._judged(sharp)):
            return [match.quote for match in self.matches(self.retrieval.question)]
        return sorted(sharp, key=lambda quote: _RANK * quote.rank - relevance[quote])

    def quote_of(self, citations: Sequence[Citation]) -> Quote | None:
        """That of the first citation."""
        return next((quote for quote in self.quotes if quote.citation in citations[:1]), None)

    def is_in_place(self, quote: Quote) -> bool:
        """Whether it lies in a place that the question names, if it names any."""
        cited, places = quote.citation, self.retrieval.places
        return not places or any(
            place.document == cited.document and place.start < cited.end and cited.start < place.end
            for place in places
        )

    def headed_by(self, quote: Quote) -> tuple[Citation, ...]:
        """The opening of the section of which a quote is only the title."""
        section = self._section_named_by(quote)
        name = quote.citation.document
        return self.opening(name, Span(section.start, section.end)) if section else ()

    def title_at(self, name: str, start: int) -> str:
        """That of the section which starts there."""
        return " ".join(e.title for e in self._structure(name).around(start) if e.start == start)

    def opening(self, name: str, span: Span) -> tuple[Citation, ...]:
        """A span or, if it is too long to quote, its first sentences."""
        if span.end - span.start > _LONGEST_WHOLE:
            text = self.text_of(name)[span.start : span.start + 2 * _LONGEST_WHOLE]
            ends = (each.end for each in sentences(text))
            length = max((end for end in ends if end <= _LONGEST_WHOLE), default=_LONGEST_WHOLE)
            span = Span(span.start, span.start + length)
        return tuple(self.cite(name, span))

    def text_of(self, name: str) -> str:
        return self._structure(name).text

    def citations(self, quote: Quote) -> tuple[Citation, ...]:
        """The quote and, for a table's row, its column headings."""
        cited = quote.citation
        if not quote.row or not (lines := quote.row.heading_lines):
            return quote.pieces
        above = self._lines_above(cited)
        start, end = (
            cited.start - len("\n".join(above[len(above) - count :])) - bool(count)
            for count in (lines.stop, lines.start)
        )
        return *quote.pieces, *self.cite(cited.document, Span(start, end))

    def list_around(self, quote: Quote) -> Span | None:
        """The list that a quote introduces or belongs to, unless it is too long to quote."""
        cited, end = quote.citation, quote.pieces[-1].end
        around = self._structure(cited.document).around(end - 1)
        lists = [each for each in around if each.kind == "list"]
        fitting = [each for each in lists if each.end - each.start <= _LONGEST_WHOLE]
        if fitting and not (quote.introduces and fitting[-1].end <= end):
            return Span(min(cited.start, fitting[-1].start), fitting[-1].end)
        items = _like_lines(self.text_of(cited.document)[end : end + _LONGEST_WHOLE])
        return Span(cited.start, end + items) if quote.introduces and items else None

    def cite(self, name: str, span: Span) -> Iterator[Citation]:
        """A span, cut at page breaks so that each piece lies on the page that it cites."""
        structure, start = self._structure(name), span.start
        while start < span.end:
            page = structure.page_at(start)
            text = structure.text[start : min(span.end, page.end)]
            if quote := text.strip():
                first = start + text.index(quote)
                yield Citation(name, page.page, page.label, quote, first, first + len(quote))
            start += len(text) or 1

    def _quotes_of(self, passage: Passage, rank: int) -> Iterator[Quote]:
        lead_up: frozenset[str] = frozenset()
        text = self.text_of(passage.document)[passage.start : passage.end]
        for unit in _units(text):
            words = text[unit.start : unit.end].strip()
            span = Span(passage.start + unit.start, passage.start + unit.end)
            pieces = tuple(self.cite(passage.document, span))
            row = read_row(words, self._lines_above(pieces[0])) if CELL in words else None
            if row:
                lead_up = frozenset(content_terms(" ".join([row.section, *row.headings])))
            terms = frozenset(content_terms(words))
            yield Quote(pieces, terms, lead_up, rank, row)
            lead_up = terms

    def _section_named_by(self, quote: Quote) -> Element | None:
        cited, words = quote.citation, len(quote.verbatim.split())
        for each in self._structure(cited.document).around(cited.start):
            opens = each.kind in SECTIONS and each.start == cited.start and cited.end < each.end
            if opens and each.title and words <= max(_LONGEST_TITLE, len(name_of(each).split())):
                return each
        return None

    def _lines_above(self, citation: Citation) -> list[str]:
        text = self.text_of(citation.document)
        return text[max(0, citation.start - _TABLE_REACH) : citation.start].split("\n")[:-1]

    def _judged(self, quotes: Sequence[Quote]) -> dict[Quote, float]:
        if self._scorer and (new := [quote for quote in quotes if quote not in self._relevance]):
            scores = self._scorer(self.retrieval.question, [quote.text for quote in new])
            self._relevance.update(zip(new, scores, strict=True))
        return self._relevance

    @cached_property
    def _spread(self) -> Counter[str]:
        return Counter(term for quote in self.quotes for term in quote.terms)

    def _share(self, wanted: frozenset[str], found: frozenset[str]) -> float:
        """How much of `wanted` is in `found`, rare terms counting for more."""
        weights = {t: math.log1p(len(self.quotes) / (self._spread[t] or 1)) for t in wanted}
        return math.fsum(weights[t] for t in wanted & found) / (math.fsum(weights.values()) or 1)


def _units(text: str) -> list[Span]:
    """Sentences, except that a table's row is kept whole."""
    units: list[Span] = []
    for span in sentences(text):
        start, end = text.rfind("\n", 0, span.start) + 1, (text + "\n").index("\n", span.start)
        span = Span(start, end) if CELL in text[start:end] else span
        if span not in units[-1:]:
            units.append(span)
    return units


def _like_lines(text: str) -> int:
    """Where its first line ends, with the next ones that open alike, as a list's items do."""
    lines = list(re.finditer(r"(\S+).*(?=\n)", text + "\n" * (len(text) < _LONGEST_WHOLE)))
    marks = [_COUNTER.sub("#", line[1]) for line in lines]
    count = len(list(takewhile(marks[0].__eq__, marks))) if marks else 0
    return lines[count - 1].end() if count else 0


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())

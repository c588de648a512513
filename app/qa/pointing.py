"""A reader adapter points at an answer more than it writes one. The source gives the words."""

import re
from collections.abc import Collection

from fovea.answers import Citation
from fovea.ingest.search.terms import content_terms
from fovea.qa.completion import VERDICT, Statement, whole_list, with_scale
from fovea.qa.evidence import Evidence, Quote
from fovea.qa.generation import Reply
from fovea.qa.retrieval.synonyms import variants
from fovea.qa.tables import YEAR, amount

_YES_OR_NO = re.compile(
    r"(^\W*|[,.?] )(is|are|was|were|do|does|did|can|could|may|must|will|would|should|shall|has"
    r"|have)\b(?!.*\?.+)",
    re.IGNORECASE,
)
_WANTS_FACT = re.compile(
    r"\b(who|whom|where|how (much|many|long|old|often|far|large|big|soon))\b"
    r"|\bwhen (is|was|were|did|does|will)\b|\bstands? for\b"
    r"|\bwh(at|ich)('s| is| was| were)?\b(?! (happens|does|do|did|if|can|must|may|are)\b)",
    re.IGNORECASE,
)
_WANTS_REASON = re.compile(r"\b(why|reasons?|caused?|dr[io]ve)\b", re.IGNORECASE)
_GIVES_REASON = re.compile(r"\b(because|due|owing|attributable|driven|result|reflect|since)", re.I)
_TWINS_SHARE = 0.6  # of a sentence's words, with one that says nearly the same
_MODALS = frozenset(content_terms("can may must shall should will much"))
_IDLE = frozenset(content_terms("much many spend company fiscal year"))  # in asking for a cell
_OPENING = 300  # characters
_SURE_OF_PHRASE, _SURE_OF_SENTENCE = 0.6, 0.5  # the likelihood of the reply


def looked_up(evidence: Evidence) -> Statement | None:
    """The cell of a question that is mostly a row's label and a column. That needs no model."""
    question = evidence.retrieval.question
    if _WANTS_REASON.search(question) or _YES_OR_NO.search(question):
        return None
    subject = YEAR.sub("", question)
    cells = {q: cell for q in evidence.quotes if q.row and (cell := q.row.cell_for(question))}
    for wording in (subject, *variants(subject)):
        asked = set(content_terms(wording)) - _IDLE
        left = {q: _unexplained(asked, q) for q in cells if set() < q.label - _IDLE <= asked}
        best = min(left, key=left.__getitem__, default=None)
        # A synonym is a guess, so with one the row must account for nearly all.
        if best and left[best] <= (len(asked) / 2 if wording == subject else 1):
            text = with_scale(str(cells[best]), best, may_rewrite=True)
            return Statement(text, evidence.citations(best))
    return None


def _unexplained(asked: set[str], row: Quote) -> float:
    """How many words a row's label leaves over. One that stands above the row counts half."""
    rest = asked - row.label
    return len(rest) - len(rest & row.lead_up) / 2


def pointed_at(statement: Statement, reply: Reply, evidence: Evidence) -> Statement:
    """The first of these that applies.

    1. The opening of the front matter, if that is asked about and the reader is unsure.
    2. A row's figure, from the column asked about.
    3. The twin of the quoted clause, if it fits the question better.
    4. The whole list or section that the quote belongs to.
    5. The reader's phrase alone, if it is sure of a plain fact.
    6. The sentence that the phrase points at and, if in doubt, the most relevant one.
    """
    question, text = evidence.retrieval.question, statement.text or ""
    quote = evidence.quote_of(statement.citations)
    sure = reply.likelihood >= _SURE_OF_PHRASE
    if any(place.kind == "front matter" for place in evidence.retrieval.places):
        if not (quote and sure) and (opening := _opening(evidence)):
            return _quoted(opening, evidence, statement.notes)
    elif quote and not evidence.is_in_place(quote):
        quote = None
    quote = None if VERDICT.fullmatch(text) else quote
    if quote and quote.row and re.search(r"\d", text):
        return Statement(_figure(text, question, quote), statement.citations, statement.notes)
    if quote and (twin := _closer_twin(quote, evidence)):
        return _quoted([twin], evidence, statement.notes)
    if quote and (whole := whole_list(quote, evidence) or evidence.headed_by(quote)):
        return _recited(whole, statement.notes)
    plain = _WANTS_FACT.search(question) and not _YES_OR_NO.search(question)
    if quote and plain and sure:
        return statement
    quotes = [quote] if quote else []
    if quote and _WANTS_REASON.search(question) and not _GIVES_REASON.search(quote.text):
        quotes += evidence.quotes[evidence.quotes.index(quote) + 1 :][:1]
    elif not quote or reply.likelihood < _SURE_OF_SENTENCE:
        quotes += sorted(evidence.most_relevant(), key=evidence.is_in_place, reverse=True)[:1]
    if quotes and quotes[-1].introduces and (whole := whole_list(quotes[-1], evidence)):
        ahead = (piece for each in quotes[:-1] for piece in each.pieces)
        outside = [piece for piece in ahead if all(piece.quote not in w.quote for w in whole)]
        return _recited((*outside, *whole), statement.notes)
    return _quoted(dict.fromkeys(quotes), evidence, statement.notes) if quotes else Statement()


def _closer_twin(quote: Quote, evidence: Evidence) -> Quote | None:
    """Clauses often differ only in the party. A reader may take the one that was not asked for."""
    asked = set(content_terms(evidence.retrieval.question)) - _MODALS
    twins = (
        other
        for other in filter(evidence.is_in_place, evidence.quotes)
        if asked & quote.terms < asked & other.terms
        and len(other.terms & quote.terms) >= _TWINS_SHARE * max(len(other.terms), 8)
    )
    return next(twins, None)


def _opening(evidence: Evidence) -> list[Quote]:
    """The first sentences of the front matter, where its title, date and names stand."""
    quotes = sorted(filter(evidence.is_in_place, evidence.quotes), key=lambda q: q.citation.start)
    return [each for each in quotes if each.citation.start < quotes[0].citation.start + _OPENING]


def _figure(text: str, question: str, quote: Quote) -> str:
    """A reader finds the row more surely than the column."""
    if amount(text) and quote.row and (cell := quote.row.cell_for(question)):
        text = str(cell)
    return with_scale(text, quote, may_rewrite=True)


def _recited(citations: tuple[Citation, ...], notes: tuple[str, ...]) -> Statement:
    return Statement("\n".join(each.quote for each in citations), citations, notes)


def _quoted(quotes: Collection[Quote], evidence: Evidence, notes: tuple[str, ...]) -> Statement:
    citations = dict.fromkeys(each for quote in quotes for each in evidence.citations(quote))
    return Statement("\n\n".join(quote.text for quote in quotes), tuple(citations), notes)

"""Whole answers: all of a list, the sentence behind a yes, a figure's scale, a sum's working."""

import re
from dataclasses import dataclass, replace

from fovea.answers import Citation
from fovea.ingest.search.terms import content_terms
from fovea.ingest.search.windows import sentences
from fovea.qa import calculator
from fovea.qa.evidence import Evidence, Quote
from fovea.qa.facts import FIGURE
from fovea.qa.generation import Reply
from fovea.qa.tables import YEAR, amount

IN_FULL = "\n\nIn full: "
_YES_OR_NO = re.compile(
    r"(^\W*|[,.?] )(is|are|was|were|do|does|did|can|could|may|must|will|would|should|shall|has"
    r"|have)\b(?!.*\?.+)",
    re.IGNORECASE,
)
_WANTS_LIST = re.compile(
    r"\b(list|name (all|the)|wh(at|ich) (are|were)|wh(at|ich) (\w+ )?(?!\w*(ss|is|as|es|us)\b)\w+s"
    r"|wh(at|ich) \w+(ies|ces|ges|ses|les|res|tes)|counts? as|defined?|definition)\b",
    re.IGNORECASE,
)
_WANTS_FACT = re.compile(
    r"\b(who|whom|where|how (much|many|long|old|often|far|large|big|soon))\b"
    r"|\bwhen (is|was|were|did|does|will)\b|\bstands? for\b"
    r"|\bwh(at|ich)('s| is| was| were)?\b(?! (happens|does|do|did|if|can|must|may|are)\b)",
    re.IGNORECASE,
)
_VERDICT = re.compile(r"(yes|no)\W*", re.IGNORECASE)
_SURE_OF_PHRASE, _SURE_OF_SENTENCE = 0.6, 0.5  # the likelihood of a reader's reply
_SCALE_WORD = re.compile(r"thousand|illion|%|\d ?(k|m|bn)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Statement:
    """What can be said, with its quotes. No text means that nothing can."""

    text: str | None = None
    citations: tuple[Citation, ...] = ()
    notes: tuple[str, ...] = ()


def calculated(reply: str, evidence: Evidence) -> Statement | None:
    """The calculation that the reply sets up, that the best row allows, or that it implies."""
    question = evidence.retrieval.question
    if not calculator.may_need_calculation(question):
        return None
    if found := calculator.from_reply(question, reply, evidence.facts):
        return _with_quotes(found, evidence)
    quote = _row_asked_about(reply, evidence)
    if quote and quote.row and (found := calculator.from_row(question, quote.row)):
        return Statement(str(found), evidence.citations(quote))
    found = calculator.behind_result(question, reply, evidence.facts)
    return _with_quotes(found, evidence) if found else None


def _row_asked_about(reply: str, evidence: Evidence) -> Quote | None:
    """Of the matches, the row with the longest label that the question spells out; or the best."""
    question = evidence.retrieval.question
    asked = set(content_terms(re.sub(r"(?i)percent\w*", "", question)))
    quotes = [match.quote for match in evidence.matches(question, reply)]

    def named(quote: Quote) -> int:
        label = set(content_terms(quote.row.cells[0])) if quote.row else set()
        return len(label) * (label <= asked)

    from_prose = not any(quote.row for quote in quotes[:1])
    if from_prose and evidence.facts.first_unsupported(reply) is None:
        return None  # The document has done the sum.
    return max(quotes, key=named, default=None)


def _with_quotes(found: calculator.Calculation, evidence: Evidence) -> Statement:
    best = (evidence.matches(evidence.retrieval.question, each)[:1] for each in found.operands)
    quotes = [match.quote for matches in best for match in matches]
    scale = found.scale or next((quote.row.scale for quote in quotes if quote.row), "")
    cited = (citation for quote in quotes for citation in evidence.citations(quote))
    is_ratio = "/" in found.working and not re.search(r"/ \d\b", found.working)
    found = replace(found, scale="" if is_ratio else scale)
    return Statement(str(found), tuple(dict.fromkeys(cited)))


def completed(
    statement: Statement, reply: Reply, evidence: Evidence, *, may_rewrite: bool
) -> Statement:
    """With what the best quote says and the statement leaves out."""
    question, text = evidence.retrieval.question, statement.text or ""
    quote = next((q for q in evidence.quotes if (q.citation,) == statement.citations[:1]), None)
    if quote and quote.row and re.search(r"\d", text):
        scaled = _with_scale(text, question, quote, may_rewrite, reply.by_reader)
        return replace(statement, text=scaled)
    if quote and (citations := _list_asked_for(quote, evidence)):
        whole = "\n".join(citation.quote for citation in citations)
        if not covers(text, whole):
            text = whole if reply.by_reader else text + IN_FULL + whole
        return replace(statement, text=text, citations=citations)
    if reply.by_reader:
        return _pointed_at(statement, quote, reply, evidence)
    if quote and _VERDICT.fullmatch(text):
        return replace(statement, text=f"{text.rstrip('.')}. {quote.text}")
    return statement


def _list_asked_for(quote: Quote, evidence: Evidence) -> tuple[Citation, ...]:
    """The list around a quote, if the question is about the list more than about that item."""
    if not (span := evidence.list_around(quote)):
        return ()
    question, citations = evidence.retrieval.question, evidence.cite(quote.citation.document, span)
    asked, whole = set(content_terms(question)), tuple(citations)
    opening, colon, _ = whole[0].quote.partition(":")
    fits_opening = colon and len(asked & {*content_terms(opening)}) > len(asked & quote.terms)
    opens = quote.citation.quote.endswith(":")
    return whole if opens or fits_opening or _WANTS_LIST.search(question) else ()


def _pointed_at(
    statement: Statement, quote: Quote | None, reply: Reply, evidence: Evidence
) -> Statement:
    """A reader's phrase stands alone only if it is sure of a plain fact.

    Otherwise the answer is the sentence that it points at and, if in doubt, the most relevant one.
    """
    question = evidence.retrieval.question
    guessed = bool(_VERDICT.fullmatch(statement.text or ""))
    quotes = [quote] if quote and not guessed else []
    plain = _WANTS_FACT.search(question) and not _YES_OR_NO.search(question)
    if quotes and plain and reply.likelihood >= _SURE_OF_PHRASE:
        return statement
    if not quotes or reply.likelihood < _SURE_OF_SENTENCE:
        quotes = list(dict.fromkeys(quotes + evidence.most_relevant()[:1]))
    if not quotes:
        return Statement()
    citations = dict.fromkeys(each for quote in quotes for each in evidence.citations(quote))
    text = "\n\n".join(quote.text for quote in quotes)
    return replace(statement, text=text, citations=tuple(citations))


def _with_scale(text: str, question: str, quote: Quote, may_rewrite: bool, by_reader: bool) -> str:
    assert quote.row
    by_year, years = quote.row.by_year(), YEAR.findall(question)
    if by_reader and amount(text) and len(years) == 1 and int(years[0]) in by_year:
        text = str(by_year[int(years[0])])  # A reader finds the row more surely than the column.
    cells = {figure for cell in quote.row.cells[1:] for figure in re.findall(FIGURE, cell)}
    stated = {figure for figure in re.findall(FIGURE, text) if not YEAR.fullmatch(figure)} & cells
    if not stated or not quote.row.scale or _SCALE_WORD.search(text):
        return text
    if not may_rewrite:
        return f"{text} (Figures are in {quote.row.scale}s.)"
    scale = f" {quote.row.scale}"
    return re.sub(rf"{FIGURE}\)?", lambda f: f[0] + scale * (f[0].rstrip(")") in stated), text)


def covers(text: str, whole: str) -> bool:
    """Whether an answer has a fair part of each item or sentence after the first."""
    said = set(content_terms(text))
    items = (set(content_terms(whole[span.start : span.end])) for span in sentences(whole)[1:])
    return all(len(item & said) * 3 >= len(item) for item in items)

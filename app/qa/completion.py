"""Whole answers: all of a list, the sentence behind a yes, a figure's scale, a sum's working."""

import re
from dataclasses import dataclass, replace

from fovea.answers import Citation
from fovea.ingest.search.terms import content_terms
from fovea.ingest.search.windows import sentences
from fovea.qa import calculator
from fovea.qa.evidence import Evidence, Quote
from fovea.qa.facts import FIGURE
from fovea.qa.tables import YEAR, amount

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
_SCALE_WORD = re.compile(r"thousand|illion|%|\d ?(k|m|bn)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Statement:
    """What can be said, with its quotes. No text means that nothing can."""

    text: str | None = None
    citations: tuple[Citation, ...] = ()
    notes: tuple[str, ...] = ()


def calculated(reply: str, evidence: Evidence) -> Statement | None:
    """The calculation that the reply sets up, or else the one that the best row allows."""
    question = evidence.retrieval.question
    if not calculator.may_need_calculation(question):
        return None
    if found := calculator.from_reply(question, reply, evidence.facts):
        best = (evidence.matches(question, operand)[:1] for operand in found.operands)
        quotes = [match.quote for matches in best for match in matches]
        scale = found.scale or next((quote.row.scale for quote in quotes if quote.row), "")
        cited = (citation for quote in quotes for citation in evidence.citations(quote))
        is_ratio = "/" in found.working and not re.search(r"/ \d\b", found.working)
        found = replace(found, scale="" if is_ratio else scale)
        return Statement(str(found), tuple(dict.fromkeys(cited)))
    for match in evidence.matches(question, reply)[:1]:
        if match.quote.row and (found := calculator.from_row(question, match.quote.row)):
            return Statement(str(found), evidence.citations(match.quote))
    return None


def completed(
    statement: Statement, evidence: Evidence, *, may_rewrite: bool, by_reader: bool
) -> Statement:
    """With what the best quote says and the statement leaves out."""
    question, text = evidence.retrieval.question, statement.text or ""
    quote = next((q for q in evidence.quotes if (q.citation,) == statement.citations[:1]), None)
    if quote is None:
        return statement
    if quote.row:
        return replace(statement, text=_with_scale(text, question, quote, may_rewrite, by_reader))
    opens_list = quote.citation.quote.endswith(":")
    if (opens_list or _WANTS_LIST.search(question)) and (span := evidence.list_around(quote)):
        citations = tuple(evidence.cite(quote.citation.document, span))
        whole = "\n".join(citation.quote for citation in citations)
        if not _covers(text, whole):
            text = whole if by_reader else f"{text}\n\nIn full: {whole}"
        return replace(statement, text=text, citations=citations)
    if by_reader and (_YES_OR_NO.search(question) or not _WANTS_FACT.search(question)):
        return replace(statement, text=quote.text)
    if re.fullmatch(r"(yes|no)\W*", text, re.IGNORECASE):
        return replace(statement, text=f"{text.rstrip('.')}. {quote.text}")
    return statement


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
    return re.sub(
        rf"{FIGURE}\)?", lambda f: f[0] + f" {quote.row.scale}" * (f[0].rstrip(")") in stated), text
    )


def _covers(text: str, whole: str) -> bool:
    """Whether an answer has a fair part of each of a list's items."""
    said = set(content_terms(text))
    items = (set(content_terms(whole[span.start : span.end])) for span in sentences(whole)[1:])
    return all(len(item & said) * 3 >= len(item) for item in items)

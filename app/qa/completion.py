"""Whole answers: all of a list, the sentence behind a yes, a figure's scale, a sum's working."""

import re
from dataclasses import dataclass, replace

from fovea.answers import Citation
from fovea.ingest.search.terms import content_terms
from fovea.ingest.search.windows import sentences
from fovea.qa import calculator
from fovea.qa.evidence import Evidence, Quote
from fovea.qa.facts import FIGURE, value
from fovea.qa.tables import YEAR, Row

IN_FULL = "\n\nIn full: "
VERDICT = re.compile(r"(yes|no)\W*", re.IGNORECASE)
_WANTS_LIST = re.compile(
    r"\b(list|name (all|the)|wh(at|ich) (are|were)|wh(at|ich) (\w+ )?(?!\w*(ss|is|as|es|us)\b)\w+s"
    r"|wh(at|ich) \w+(ies|ces|ges|ses|les|res|tes)|counts? as|defined?|definition)\b",
    re.IGNORECASE,
)
_WANTS_COUNT = re.compile(r"\bhow many (?!dollar|euro|pound|yen|thousand|[mb]illion)", re.I)
_CURRENCY = re.compile("[$€£¥]")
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
        label = quote.label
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


def completed(statement: Statement, evidence: Evidence, *, may_rewrite: bool) -> Statement:
    """With what the best quote says and the statement leaves out."""
    text, quote = statement.text or "", evidence.quote_of(statement.citations)
    if not quote:
        return statement
    if quote.row and re.search(r"\d", text):
        if may_rewrite:
            text = _from_named_column(text, quote, evidence.retrieval.question)
        return replace(statement, text=with_scale(text, quote, may_rewrite=may_rewrite))
    if citations := whole_list(quote, evidence):
        whole = "\n".join(citation.quote for citation in citations)
        text += "" if covers(text, whole) else IN_FULL + whole
        return replace(statement, text=text, citations=citations)
    if VERDICT.fullmatch(text):
        return replace(statement, text=f"{text.rstrip('.')}. {quote.text}")
    return statement


def _from_named_column(text: str, quote: Quote, question: str) -> str:
    """The cell that the question names, if the reply gives another: models miscount columns."""
    assert quote.row
    cell, stated = quote.row.named_cell(question), _stated_cells(text, quote.row)
    names_row = quote.label and quote.label.issubset(content_terms(question))
    if not cell or not names_row or len(stated) != 1 or calculator.names_operation(question):
        return text
    return text if value(stated.pop()) == abs(cell.value) else str(cell)


def counts_money(statement: Statement, evidence: Evidence) -> bool:
    """Whether it answers "how many" with a figure from a row of amounts of money."""
    quote = evidence.quote_of(statement.citations)
    if not quote or not quote.row or not _WANTS_COUNT.search(evidence.retrieval.question):
        return False
    stated = _stated_cells(statement.text or "", quote.row)
    priced = " ".join(filter(_CURRENCY.search, quote.row.cells))
    return bool(stated) and stated.issubset(re.findall(FIGURE, priced))


def _stated_cells(text: str, row: Row) -> set[str]:
    cells = {figure for cell in row.cells[1:] for figure in re.findall(FIGURE, cell)}
    return {figure for figure in re.findall(FIGURE, text) if not YEAR.fullmatch(figure)} & cells


def whole_list(quote: Quote, evidence: Evidence) -> tuple[Citation, ...]:
    """The list around a quote, if the question is about the list more than about that item."""
    if not (span := evidence.list_around(quote)):
        return ()
    question, citations = evidence.retrieval.question, evidence.cite(quote.citation.document, span)
    asked, whole = set(content_terms(question)), tuple(citations)
    opening, colon, _ = whole[0].quote.partition(":")
    fits_opening = colon and len(asked & {*content_terms(opening)}) > len(asked & quote.terms)
    return whole if quote.introduces or fits_opening or _WANTS_LIST.search(question) else ()


def with_scale(text: str, quote: Quote, *, may_rewrite: bool) -> str:
    """A row's figures with the thousands or millions that its table counts in."""
    assert quote.row
    stated = _stated_cells(text, quote.row)
    if not stated or not quote.row.scale or _SCALE_WORD.search(text):
        return text
    if not may_rewrite:
        return f"{text} (Figures are in {quote.row.scale}s.)"
    scale = f" {quote.row.scale}"
    return re.sub(rf"{FIGURE}\)?", lambda f: f[0] + scale * (f[0].rstrip(")") in stated), text)


def covers(text: str, whole: str) -> bool:
    """Whether an answer has a fair part of each item or sentence, bar the opening."""
    said = set(content_terms(text))
    parts = [each for span in sentences(whole) for each in whole[span.start : span.end].split(";")]
    items = (set(content_terms(part)) for part in parts[1:] or parts)
    return all(len(item & said) * 3 >= len(item) for item in items)

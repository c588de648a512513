"""Which row of a table has the most or the least. A model often names the first that it sees."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from fovea.ingest.records import Span
from fovea.ingest.search.terms import content_terms
from fovea.qa.completion import Statement
from fovea.qa.evidence import Evidence, Quote
from fovea.qa.tables import CELL, Amount, Row, amount

_ASKS = re.compile(
    r"\W*(wh(ich|at|o)|in which)\b.*?(?<!\bat )(?<!second[ -])(?<!third[ -])\b"
    r"((?P<most>most(?! recent)|highest|largest|biggest|greatest)|least|fewest|lowest|smallest)\b",
    re.IGNORECASE,
)
_NOT_A_LEVEL = re.compile(
    r"\b(chang|differen|increas|decreas|gr[eo]w|rise|rose|f[ae]ll|drop|declin|except|exclu|other"
    r"|apart|besides|after|between|among|of the\b|or\b|per\b)",
    re.IGNORECASE,
)
_TOTAL = re.compile(r"\b(sub-?)?totals?\b", re.IGNORECASE)
_REACH = 20_000  # characters on each side of a row in which its table is sought


def extreme(reply: str, evidence: Evidence) -> Statement | None:
    """If the reply names a row, the row that really wins among those above the same total."""
    question = evidence.retrieval.question
    if not (asks := _ASKS.match(question)) or _NOT_A_LEVEL.search(question):
        return None
    news = set(content_terms(reply)).difference(content_terms(question))
    quotes = (match.quote for match in evidence.matches(question, reply))
    named = next((quote for quote in quotes if quote.label and quote.label <= news), None)
    if not named or not named.row:
        return None
    rivals = dict(_rivals(named, evidence.text_of(named.citation.document)))
    figures = {span: figure for span, row in rivals.items() if (figure := _figure(row, question))}
    if len(figures) < max(2, len(rivals)) or len({each.percent for each in figures.values()}) > 1:
        return None
    span = (max if asks["most"] else min)(figures, key=lambda span: figures[span].value)
    scale = "" if figures[span].percent else named.row.scale
    said = f"{rivals[span].cells[0]}, with {figures[span]} {scale}".strip()
    text = f"{said}: the {'highest' if asks['most'] else 'lowest'} of {len(rivals)} rows."
    headings = evidence.citations(named)[len(named.pieces) :]
    return Statement(text, (*evidence.cite(named.citation.document, span), *headings))


def _rivals(quote: Quote, text: str) -> Iterator[tuple[Span, Row]]:
    """The unbroken run of like rows around a quote. A total or a subheading breaks it."""
    row, at = quote.row, quote.citation.start
    assert row

    def alike(line: re.Match[str]) -> bool:
        label, *cells = line[0].split(CELL)
        has_figures = len(cells) + 1 == len(row.cells) and any(map(amount, cells))
        is_heading = all(
            cell.strip() in own for cell, own in zip(cells, row.headings[1:], strict=False)
        )
        return has_figures and not is_heading and bool(label.strip()) and not _TOTAL.search(label)

    lines = list(re.compile(".+").finditer(text, max(0, at - _REACH), at + _REACH))
    above = takewhile(alike, reversed([line for line in lines if line.end() <= at]))
    for line in (*above, *takewhile(alike, (line for line in lines if line.end() > at))):
        yield Span(*line.span()), replace(row, cells=tuple(map(str.strip, line[0].split(CELL))))


def _figure(row: Row, question: str) -> Amount | None:
    """That of the column which the question names, or else the row's total if it asks for one."""
    overall = re.sub(r"(?i)\b(overall|altogether|in all)\b", "total", question)
    return row.cell_for(overall)

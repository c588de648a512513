"""Questions that ask only what a place says: a clause, a page, a definition. It answers itself."""

import re

from fovea.ingest.records import Span
from fovea.ingest.search.terms import content_terms
from fovea.qa.completion import Statement
from fovea.qa.evidence import Evidence

_NAME_OR_NUMBER = re.compile(r"(?<!^)\b[A-Z][\w-]*|\(\w{1,4}\)|\b\w*\d[\w.]*|\b[ivx]+\b")
_ONLY_ASKING = frozenset(
    content_terms(
        "say state provide require cover contain concern deal address describe explain mean show "
        "summarise summarize summary quote read give tell set list text content wording please "
        "appendix annex article chapter clause control exhibit item note page paragraph part "
        "requirement rule schedule section slide subsection agreement contract document licence "
        "brief briefly short few sentence word plain english gist main key point provision "
        "author conclude finding result takeaway paper report study"
    )
)
_NUMBERED = re.compile(r"\b(?:section|clause|paragraph|article) (\d+(?:\.\d+)+)", re.IGNORECASE)


def recited(evidence: Evidence) -> Statement | None:
    """The place in its own words, or as much of its opening as is fit for an answer."""
    question, places = evidence.retrieval.question, evidence.retrieval.places
    if len(places) != 1 or (place := places[0]).kind not in ("section", "page", "definition"):
        return None
    span = Span(place.start, place.end)
    asked = set(content_terms(_NAME_OR_NUMBER.sub(" ", question)))
    asked.difference_update(content_terms(evidence.title_at(place.document, place.start)))
    if place.kind != "definition" and not asked <= _ONLY_ASKING:
        return None
    if not (citations := evidence.opening(place.document, span)):
        return None
    rest = evidence.text_of(place.document)[citations[-1].end : span.end]
    said = "\n".join(citation.quote for citation in citations) + " […]" * bool(rest.strip())
    return Statement(said, citations)


def missing_place(evidence: Evidence) -> str | None:
    """Such as "clause 31.2", if the question names it and the documents have no such number."""
    named = _NUMBERED.search(evidence.retrieval.question)
    if not named or evidence.retrieval.located:
        return None
    texts = (evidence.text_of(document.name) for document in evidence.retrieval.documents)
    return None if any(named[1] in text for text in texts) else named[0]

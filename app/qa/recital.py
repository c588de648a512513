"""Questions that ask only what a place says: a clause, a page, a definition. It answers itself."""

import re

from fovea.ingest.records import Span
from fovea.ingest.search.terms import content_terms
from fovea.ingest.search.windows import sentences
from fovea.qa.completion import Statement
from fovea.qa.evidence import Evidence

_LONGEST = 2400  # characters
_NAME_OR_NUMBER = re.compile(r"(?<!^)\b[A-Z][\w-]*|\(\w{1,4}\)|\b\w*\d[\w.]*|\b[ivx]+\b")
_ONLY_ASKING = frozenset(
    content_terms(
        "say state provide require cover contain concern deal address describe explain mean show "
        "summarise summarize summary quote read give tell set list text content wording please "
        "appendix annex article chapter clause control exhibit item note page paragraph part "
        "requirement rule schedule section slide subsection agreement contract document licence"
    )
)
_NUMBERED = re.compile(r"\b(?:section|clause|paragraph|article) (\d+(?:\.\d+)+)", re.IGNORECASE)


def recited(evidence: Evidence) -> Statement | None:
    """The place in its own words, or as much of its opening as is fit for an answer."""
    question, places = evidence.retrieval.question, evidence.retrieval.places
    if len(places) != 1 or (place := places[0]).kind not in ("section", "page", "definition"):
        return None
    asked = content_terms(_NAME_OR_NUMBER.sub(" ", question))
    if place.kind != "definition" and not _ONLY_ASKING.issuperset(asked):
        return None
    text = evidence.text_of(place.document)[place.start : place.end]
    fitting = [span.end for span in sentences(text[: 2 * _LONGEST]) if span.end <= _LONGEST]
    length = len(text) if len(text) <= _LONGEST else max(fitting, default=_LONGEST)
    citations = tuple(evidence.cite(place.document, Span(place.start, place.start + length)))
    said = "\n".join(citation.quote for citation in citations) + " […]" * (length < len(text))
    return Statement(said, citations) if citations else None


def missing_place(evidence: Evidence) -> str | None:
    """Such as "clause 31.2", if the question names it and the documents have no such number."""
    named = _NUMBERED.search(evidence.retrieval.question)
    if not named or evidence.retrieval.located:
        return None
    texts = (evidence.text_of(document.name) for document in evidence.retrieval.documents)
    return None if any(named[1] in text for text in texts) else named[0]

"""Readings for questions about a document as a whole."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from fovea.errors import UsageError
from fovea.ingest.records import Document
from fovea.ingest.search.terms import content_terms
from fovea.ingest.store.store import Store
from fovea.models.prompts import SUMMARISE
from fovea.qa.retrieval import MAX_DOCUMENTS, Retrieval, passage_at
from fovea.settings import Settings

_SECTIONS = 8
_WHOLE = (
    r"((th(is|e|ese)|my) )?(whole |entire )?(document|file|text|paper|book|report|story|article"
    r"|pdf|contract|agreement|publication|novel)s?|this|it|everything"
)
_OVERVIEW = re.compile(
    r"(please |(can|could) you )*("
    rf"what( is|'s| are) ({_WHOLE}) (all )?about"
    rf"|(summari[sz]e|tl;?dr)( ({_WHOLE}))?( for me)?"
    r"|((give|write)( me)? |what( is|'s| are) )?(an? |the )?(short |brief )?"
    rf"(summary|overview|gist|(main|key) (point|idea|topic|theme)s?)( (of|in) ({_WHOLE}))?"
    r")(,? please)?\W*",
    re.IGNORECASE,
)


def asks_for_overview(question: str) -> bool:
    return bool(_OVERVIEW.fullmatch(" ".join(question.split())))


def sections(store: Store, documents: Sequence[Document], settings: Settings) -> list[Retrieval]:
    """Equal parts that cover each document from first page to last."""
    if len(documents) > MAX_DOCUMENTS:
        raise UsageError(
            f"A summary covers at most {MAX_DOCUMENTS} documents, not {len(documents)}. "
            "Name the ones that you want."
        )
    most, sharp = max(1, _SECTIONS // len(documents)), settings.top_k + 1
    return [
        reading
        for document in documents
        for reading in _split(store, document, most, sharp, named=len(documents) > 1)
    ]


def pages_read(store: Store, readings: Sequence[Retrieval]) -> Iterator[str]:
    """For each document that was not read whole, a sentence naming the pages that were."""
    for document in dict.fromkeys(reading.documents[0] for reading in readings):
        read = [p for r in readings for p in r.passages if p.document == document.name]
        if len(read) < document.windows:
            read.sort(key=lambda passage: passage.index)
            places = dict.fromkeys(_place(store, document, p.start, p.end) for p in read)
            yield (
                f"The summary rests on {len(read)} of the {document.windows:,} passages of "
                f"{document.name}: {', '.join(places)}. A higher top-k reads more."
            )


def _split(
    store: Store, document: Document, most: int, sharp: int, named: bool
) -> Iterator[Retrieval]:
    text, spans = store.text(document), store.windows(document)
    vectors = _weighted([Counter(content_terms(text[span.start : span.end])) for span in spans])
    count = min(most, math.ceil(len(spans) / sharp))
    for first, last in pairwise(len(spans) * part // count for part in range(count + 1)):
        chosen = sorted(_most_typical(vectors, range(first, last))[:sharp], reverse=True)
        place = _place(store, document, spans[first].start, spans[last - 1].end)
        label = ", ".join([document.name] * named + [place] * (count > 1))
        # The best passage is placed last, so backwards here is reading order there.
        passages = tuple(passage_at(store, document, index) for index in chosen)
        yield Retrieval(SUMMARISE, (document,), passages, len(passages), label, range(first, last))


def _weighted(counts: Sequence[Counter[str]]) -> list[dict[str, float]]:
    """Unit tf-idf vectors."""
    spread = Counter(term for window in counts for term in window)
    vectors = []
    for window in counts:
        weights = {t: n * math.log(1 + len(counts) / spread[t]) for t, n in window.items()}
        length = math.hypot(*weights.values())
        vectors.append({term: weight / length for term, weight in weights.items()})
    return vectors


def _most_typical(vectors: Sequence[dict[str, float]], section: range) -> list[int]:
    centre: dict[str, float] = {}
    for index in section:
        for term, weight in vectors[index].items():
            centre[term] = centre.get(term, 0) + weight
    return sorted(section, key=lambda i: -sum(w * centre[t] for t, w in vectors[i].items()))


def _place(store: Store, document: Document, start: int, end: int) -> str:
    if document.pages == 1:
        return f"{start / document.characters:.0%}–{end / document.characters:.0%}"
    first, last = (store.page_at(document, offset).label for offset in (start, end - 1))
    return f"p. {first}" if first == last else f"pp. {first}–{last}"

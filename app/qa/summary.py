"""Summaries: each part's own key sentences, which a capable model then puts in fewer words."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from fovea.errors import UsageError
from fovea.ingest.records import Document, Passage, Span
from fovea.ingest.search.terms import content_terms
from fovea.ingest.search.windows import sentences
from fovea.ingest.store.store import Store
from fovea.ingest.structure import SECTIONS, Structure, name_of
from fovea.models.prompts import SUMMARISE
from fovea.qa.retrieval import MAX_DOCUMENTS, Retrieval
from fovea.settings import RetrievalOptions

_PARTS = 8
_WINDOWS_A_PART = 4  # at least, on average
_SENTENCE = range(60, 400)  # characters in one that can stand for a part
_LONGEST_TITLE = 60

Vector = dict[str, float]


def sections(
    store: Store, documents: Sequence[Document], options: RetrievalOptions
) -> list[Retrieval]:
    """Parts that cover each document from first page to last, each with its key sentences."""
    if len(documents) > MAX_DOCUMENTS:
        raise UsageError(
            f"A summary covers at most {MAX_DOCUMENTS} documents, not {len(documents)}. "
            "Name the ones that you want."
        )
    most, count = max(1, _PARTS // len(documents)), options.top_k + 1
    return [
        part
        for document in documents
        for part in _parts(store, document, most, count, named=len(documents) > 1)
    ]


def pages_read(store: Store, parts: Sequence[Retrieval]) -> Iterator[str]:
    """For each document, a sentence that names the pages of its key sentences."""
    for document in dict.fromkeys(part.documents[0] for part in parts):
        read = [p for part in parts for p in part.passages[::-1] if p.document == document.name]
        if document.windows > 1:
            places = dict.fromkeys(_place(store, document, Span(p.start, p.end)) for p in read)
            yield (
                f"The summary rests on {len(read)} key sentences of {document.name}: "
                f"{', '.join(places)}. A higher top-k takes more."
            )


def _parts(
    store: Store, document: Document, most: int, count: int, named: bool
) -> Iterator[Retrieval]:
    structure, starts = store.structured(document), [w.start for w in store.windows(document)]
    text, spans = structure.text, sentences(structure.text)
    vectors = _tf_idf([Counter(content_terms(text[span.start : span.end])) for span in spans])
    parts = _divided(structure, starts, min(most, math.ceil(len(starts) / _WINDOWS_A_PART)))
    for part, title in parts:
        own = {
            s: v for s, v in zip(spans, vectors, strict=True) if part.start <= s.start < part.end
        }
        prose = {span: vector for span, vector in own.items() if _is_prose(text, span)}
        passages = []
        # The best passage is placed last, so backwards here is reading order there.
        for span in sorted(_key_sentences(prose or own, count), key=lambda span: -span.start):
            page, window = store.page_at(document, span.start), bisect_right(starts, span.start) - 1
            place = document.name, window, page.page, page.label, span.start, span.end
            passages.append(Passage(*place, 0.0, text[span.start : span.end]))
        where = _place(store, document, part) if len(parts) > 1 else ""
        label = ", ".join(filter(None, (document.name * named, title, where)))
        windows = range(bisect_right(starts, part.start) - 1, bisect_right(starts, part.end - 1))
        if passages:
            yield Retrieval(SUMMARISE, (document,), tuple(passages), len(passages), label, windows)


def _divided(structure: Structure, starts: Sequence[int], count: int) -> list[tuple[Span, str]]:
    """Nearly equal parts. Each begins at a main heading if one is near, and then has its name."""
    length = len(structure.text)
    headings = [each for each in structure.elements if each.kind in SECTIONS and each.level <= 2]
    titles = {0: ""}
    for part in range(1, count):
        even = starts[len(starts) * part // count]
        near = [each for each in headings if abs(each.start - even) < length / count * 0.45]
        best = min(near, key=lambda each: (each.level, abs(each.start - even)), default=None)
        title = name_of(best) if best else ""
        titles[best.start if best else even] = f"From {title}" * (0 < len(title) <= _LONGEST_TITLE)
    return [(Span(a, b), titles[a]) for a, b in pairwise([*sorted(titles), length])]


def _is_prose(text: str, span: Span) -> bool:
    sentence = text[span.start : span.end]
    wordy = sum(map(str.isalpha, sentence)) > 0.7 * len(sentence)
    whole = not sentence[0].islower() and sentence[-1] in ".。" and not sentence.isupper()
    return len(sentence) in _SENTENCE and wordy and whole and "|" not in sentence


def _tf_idf(counts: Sequence[Counter[str]]) -> list[Vector]:
    """Unit vectors."""
    spread = Counter(term for each in counts for term in each)
    vectors = []
    for each in counts:
        weights = {t: n * math.log(1 + len(counts) / spread[t]) for t, n in each.items()}
        length = math.hypot(*weights.values())
        vectors.append({term: weight / length for term, weight in weights.items()})
    return vectors


def _key_sentences(vectors: dict[Span, Vector], count: int) -> list[Span]:
    """Those nearest to the centroid. A term that is taken then counts for less, as in SumBasic."""
    centroid: Vector = {}
    for vector in vectors.values():
        for term, weight in vector.items():
            centroid[term] = centroid.get(term, 0) + weight
    left, chosen = dict(vectors), list[Span]()
    while left and len(chosen) < count:
        chosen.append(max(left, key=lambda s: sum(w * centroid[t] for t, w in left[s].items())))
        for term in left.pop(chosen[-1]):
            centroid[term] /= 4
    return chosen


def _place(store: Store, document: Document, span: Span) -> str:
    if document.pages == 1:
        return f"{span.start / document.characters:.0%}–{span.end / document.characters:.0%}"
    first, last = (store.page_at(document, offset).label for offset in (span.start, span.end - 1))
    return f"p. {first}" if first == last else f"pp. {first}–{last}"

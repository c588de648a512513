"""What the model should read for a question. No model is needed to decide that."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from fovea.errors import UsageError
from fovea.ingest.records import Document, Passage
from fovea.ingest.store import Store
from fovea.ingest.terms import content_terms
from fovea.settings import Settings

MAX_DOCUMENTS = 12  # in one memory; of more, those with the best matches
_CANDIDATES = 12
_EACH_DOCUMENT = re.compile(
    r"\b(compare|respective(ly)?|(each|every|both|all)( of)?( the| these)?( \w+)? "
    r"(document|file|paper|report|contract|agreement|article|lease|polic(y|ie)|stud(y|ie))s?)\b"
    r"|\b(each|both)( one| of them)?\W*$",
    re.IGNORECASE,
)
_LEANS_ON_LAST = re.compile(
    r"^\W*(and|but|also|what about|how about)\b"
    r"|\b(it|its|he|him|his|she|her|they|them|their|those)\b|\b(that|this|there|then)\W*$",
    re.IGNORECASE,
)

Scorer = Callable[[str, Sequence[str]], Sequence[float]]


@dataclass(frozen=True, slots=True)
class Reading:
    """One prompt's worth of work. Most questions need one; an answer in parts needs several."""

    question: str
    documents: tuple[Document, ...]
    passages: tuple[Passage, ...]  # best first
    sharp: int  # how many of the passages are retrieved; the rest are runners-up
    label: str = ""  # heads its part of the answer
    section: range | None = None  # the windows being summarised

    @property
    def retrieved(self) -> tuple[Passage, ...]:
        return self.passages[: self.sharp]


def retrieve(
    store: Store,
    question: str,
    documents: Sequence[Document],
    settings: Settings,
    pinned: Sequence[tuple[str, int]] = (),
    scorer: Scorer | None = None,
) -> Reading:
    count = max(_CANDIDATES, settings.top_k + settings.near_misses)
    matches = store.search(question, documents, count)
    if scorer and matches:
        scores = scorer(question, [match.text for match in matches])
        rescored = (replace(m, score=score) for m, score in zip(matches, scores, strict=True))
        matches = sorted(rescored, key=lambda match: -match.score)
    pins = [_pinned(store, documents, name, index) for name, index in dict.fromkeys(pinned)]
    passages = {(passage.document, passage.index): passage for passage in (*pins, *matches)}
    if len(documents) > MAX_DOCUMENTS:
        names = {name for name, _ in passages}
        documents = [d for d in documents if d.name in names] or documents[:1]
    sharp = settings.top_k + len(pins)
    # With too few matches, a short document is still read whole.
    for document, index in islice(_unmatched(documents, set(passages)), sharp):
        if len(passages) < sharp:
            passages[document.name, index] = passage_at(store, document, index)
    return Reading(question, tuple(documents), tuple(passages.values()), min(sharp, len(passages)))


def passage_at(store: Store, document: Document, index: int) -> Passage:
    span = store.windows(document)[index]
    page, text = store.page_at(document, span.start), store.text(document, span.start, span.end)
    return Passage(document.name, index, page.page, page.label, span.start, span.end, 0.0, text)


def asks_of_each(question: str, documents: Sequence[Document]) -> bool:
    """Whether every document should answer for itself."""
    return 1 < len(documents) <= MAX_DOCUMENTS and bool(_EACH_DOCUMENT.search(question))


def leans_on_last(question: str) -> bool:
    """Whether a turn makes sense only with the one before, as "And for the supplier?" does."""
    return bool(_LEANS_ON_LAST.search(question)) or not content_terms(question)


def _pinned(store: Store, documents: Sequence[Document], name: str, index: int) -> Passage:
    for document in documents:
        if document.name == name and 0 <= index < document.windows:
            return passage_at(store, document, index)
    raise UsageError(f"Window {index} of {name} is not in the documents asked about. Unpin it.")


def _unmatched(
    documents: Sequence[Document], taken: set[tuple[str, int]]
) -> Iterator[tuple[Document, int]]:
    for document in documents:
        yield from (
            (document, i) for i in range(document.windows) if (document.name, i) not in taken
        )

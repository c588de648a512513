"""What the model should read for a question. The language model has no part in deciding that."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from fovea.errors import UsageError
from fovea.ingest.records import Document, Passage, Span
from fovea.ingest.search.query import unquoted
from fovea.ingest.search.terms import content_terms
from fovea.ingest.store.store import Store
from fovea.progress import Progress
from fovea.qa.retrieval.acronyms import spelt_out
from fovea.qa.retrieval.ranker import Ranker
from fovea.qa.retrieval.ranking import Candidate, Place, rank
from fovea.qa.retrieval.selection import leaders, select
from fovea.qa.retrieval.windows import Windows
from fovea.settings import RetrievalOptions

__all__ = ["MAX_DOCUMENTS", "Place", "Retrieval", "Scorer", "embed", "passage_at", "retrieve"]

MAX_DOCUMENTS = 12  # in one memory; of more, those with the best matches
_ABOUT_THE_TEXT = "document file text publication paper say said mention regarding tell explain"

Scorer = Callable[[str, Sequence[str]], Sequence[float]]


@dataclass(frozen=True, slots=True)
class Retrieval:
    """One prompt's worth of work. Most questions need one; an answer in parts needs several."""

    question: str
    documents: tuple[Document, ...]
    passages: tuple[Passage, ...]  # best first
    sharp: int  # how many of the passages are retrieved; the rest are runners-up
    label: str = ""  # heads its part of the answer
    section: range | None = None  # the windows being summarised
    notes: tuple[str, ...] = ()
    oov_score: float = 0.0  # from 0 to 1: how much of the question the documents never mention
    places: tuple[Place, ...] = ()  # that the question names, the likeliest for each name

    @property
    def retrieved(self) -> tuple[Passage, ...]:
        return self.passages[: self.sharp]

    @property
    def located(self) -> bool:
        """Whether the question names a place that was found."""
        return bool(self.places)

    def in_context(self, store: Store) -> list[str]:
        """Each sharp window, below the headings that it stands under."""
        documents = {document.name: document for document in self.documents}
        return [
            store.structured(documents[each.document]).in_context(Span(each.start, each.end))
            for each in self.retrieved
        ]

    def widened(self, count: int) -> "Retrieval | None":
        """With up to `count` more of the matches sharp. None if there are no more."""
        more = sum(bool(passage.score) for passage in self.passages[self.sharp :][:count])
        return replace(self, sharp=self.sharp + more) if self.sharp and more else None


def retrieve(
    store: Store,
    question: str,
    documents: Sequence[Document],
    options: RetrievalOptions,
    pinned: Sequence[tuple[str, int]] = (),
    ranker: Ranker | None = None,
) -> Retrieval:
    """Pinned windows, then the best, then runners-up. Plain RAG takes BM25's order as it is."""
    count = max(MAX_DOCUMENTS, options.top_k + max(options.near_misses, options.second_look))
    matches = store.search(unquoted(question), documents, count)
    pins = [_pinned(store, documents, name, index) for name, index in dict.fromkeys(pinned)]
    searched, notes = documents, list[str]()
    if len(searched) > MAX_DOCUMENTS:
        documents = _likeliest(searched, [*pins, *matches])
    if len(documents) < len(searched):
        notes.append(
            f"Of {len(searched):,} documents, the model saw the {len(documents)} that match best. "
            "A batch review asks each one."
        )

    if options.mode == "rag":
        ranked = [Candidate(match) for match in matches]
        chosen = ranked[: options.top_k]
    else:
        windows = {document.name: Windows(store, document) for document in documents}
        question, meanings = spelt_out(question, [each.structure.text for each in windows.values()])
        notes += (f'{short} was taken to mean "{name}".' for short, name in meanings.items())
        ranked = rank(store, question, windows, ranker, count)
        chosen = select(ranked, windows, options.top_k)
    found = {(pin.document, pin.index): Candidate(pin) for pin in pins}
    found |= {each.key: each for each in chosen}
    sharp = max(len(found), options.top_k + len(pins))
    found |= {each.key: each for each in ranked[:count]}
    # With too few matches, a short document is still read whole.
    for document, index in islice(_unmatched(documents, set(found)), max(0, sharp - len(found))):
        found[document.name, index] = Candidate(passage_at(store, document, index))

    return Retrieval(
        question,
        tuple(documents),
        tuple(each.passage for each in found.values()),
        min(sharp, len(found)),
        notes=tuple(notes),
        oov_score=_oov_score(store, question, searched),
        places=tuple(leaders(chosen)),
    )


def embed(
    store: Store, documents: Sequence[Document], ranker: Ranker | None, at_most: float | None = None
) -> Iterator[Progress]:
    """Let documents be found by meaning, unless that takes more than `at_most` windows in all."""
    from fovea.qa.retrieval.dense import Embeddings  # late, because it imports numpy

    if ranker and (at_most is None or len(documents) <= MAX_DOCUMENTS):
        stored = {document: Embeddings(store, document, ranker) for document in documents}
        missing = {document: each for document, each in stored.items() if each.vectors is None}
        if at_most is None or sum(document.windows for document in missing) <= at_most:
            for each in missing.values():
                yield from each.make()


def passage_at(store: Store, document: Document, index: int) -> Passage:
    span = store.windows(document)[index]
    page, text = store.page_at(document, span.start), store.text(document, span.start, span.end)
    return Passage(document.name, index, page.page, page.label, span.start, span.end, 0.0, text)


def _oov_score(store: Store, question: str, documents: Sequence[Document]) -> float:
    """Squared, and short of 1 for a short question, since a word or two may be a paraphrase."""
    words = {term for term in content_terms(question) if term.isascii() and term.isalnum()}
    words -= {*content_terms(_ABOUT_THE_TEXT)}
    return (len(store.absent(words, documents)) / (len(words) + 1)) ** 2


def _likeliest(documents: Sequence[Document], passages: Sequence[Passage]) -> Sequence[Document]:
    names = {passage.document for passage in passages}
    return [document for document in documents if document.name in names] or documents[:1]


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

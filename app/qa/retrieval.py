"""What the model should read for a question. No model is needed to decide that."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from fovea.errors import UsageError
from fovea.ingest.records import Document, Passage
from fovea.ingest.search.terms import content_terms
from fovea.ingest.store.store import Store
from fovea.settings import Settings

MAX_DOCUMENTS = 12  # in one memory; of more, those with the best matches
_CANDIDATES = 12
_EACH_DOCUMENT = re.compile(
    r"\b(compare|respective(ly)?|(each|every|both|all)( of)?( the| these)?( \w+)? "
    r"(document|file|paper|report|contract|agreement|article|lease|polic(y|ie)|stud(y|ie))s?)\b"
    r"|\b(each|both)( one| of them)?\W*$|\bdoes each \w+\W*$|^\W*do both\b",
    re.IGNORECASE,
)
_CONTINUES = re.compile(r"\W*(and|but|also|what about|how about)\b", re.IGNORECASE)
_POINTS_BACK = re.compile(
    r"\b(it(?! (say|mention|state))|its|he|him|his|she|her|they|them|their|those)\b"
    r"|\b(that|this|there|then)\W*$"
)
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
) -> Retrieval:
    count = max(_CANDIDATES, settings.top_k + settings.near_misses)
    matches = store.search(question, documents, count)
    if scorer and matches:
        scores = scorer(question, [match.text for match in matches])
        rescored = (replace(m, score=score) for m, score in zip(matches, scores, strict=True))
        matches = sorted(rescored, key=lambda match: -match.score)
    oov_score = _oov_score(store, question, documents)
    pins = [_pinned(store, documents, name, index) for name, index in dict.fromkeys(pinned)]
    passages = {(passage.document, passage.index): passage for passage in (*pins, *matches)}
    notes: tuple[str, ...] = ()
    if (searched := len(documents)) > MAX_DOCUMENTS:
        names = {name for name, _ in passages}
        documents = [d for d in documents if d.name in names] or documents[:1]
        notes = (
            f"Of {searched:,} documents, the model saw the {len(documents)} that match best. "
            "A batch review asks each one.",
        )
    sharp = settings.top_k + len(pins)
    # With too few matches, a short document is still read whole.
    for document, index in islice(_unmatched(documents, set(passages)), sharp):
        if len(passages) < sharp:
            passages[document.name, index] = passage_at(store, document, index)
    found = tuple(passages.values())
    sharp = min(sharp, len(found))
    return Retrieval(question, tuple(documents), found, sharp, notes=notes, oov_score=oov_score)


def _oov_score(store: Store, question: str, documents: Sequence[Document]) -> float:
    """Squared, and short of 1 for a short question, since a word or two may be a paraphrase."""
    words = {term for term in content_terms(question) if term.isascii() and term.isalnum()}
    words -= {*content_terms(_ABOUT_THE_TEXT)}
    return (len(store.absent(words, documents)) / (len(words) + 1)) ** 2


def passage_at(store: Store, document: Document, index: int) -> Passage:
    span = store.windows(document)[index]
    page, text = store.page_at(document, span.start), store.text(document, span.start, span.end)
    return Passage(document.name, index, page.page, page.label, span.start, span.end, 0.0, text)


def asks_of_each(question: str, documents: Sequence[Document]) -> bool:
    """Whether every document should answer for itself."""
    return 1 < len(documents) <= MAX_DOCUMENTS and bool(_EACH_DOCUMENT.search(question))


def narrowed(question: str, documents: Sequence[Document]) -> tuple[str, Sequence[Document]]:
    """Only the files that a question names, and the question without their names.

    Neither the index nor the model knows a file's name.
    """
    named, folded = [], question.casefold()
    for document in sorted(documents, key=lambda document: -len(document.name)):
        if "." in document.name and document.name.casefold() in folded:
            name = rf"(?<![\w.-]){re.escape(document.name)}(?![\w-])"
            question, count = re.subn(name, "the text", question, flags=re.IGNORECASE)
            named += [document] * bool(count)
    return question, [document for document in documents if document in named] or documents


def leans_on_last(question: str) -> bool:
    """Whether a turn makes sense only with the one before, as "And for the supplier?" does."""
    subjects = len(content_terms(question))
    # In a longer question, a pronoun usually stands for something in the question itself.
    points_back = subjects <= 2 and _POINTS_BACK.search(question)
    return bool(_CONTINUES.match(question) or points_back or not subjects)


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

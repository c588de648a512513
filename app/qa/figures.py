"""Questions about figures, which a vision-language model answers from the picture."""

import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from fovea.answers import Answer, Citation, Route, Timing
from fovea.errors import DocumentError, ModelError
from fovea.ingest.records import Document, Element, Passage
from fovea.ingest.search.terms import content_terms
from fovea.ingest.search.windows import sentences
from fovea.ingest.store.files import File
from fovea.ingest.store.store import Store
from fovea.ingest.structure.blocks import CAPTIONS
from fovea.ingest.structure.numbering import NUMBER
from fovea.qa.retrieval import Retrieval
from fovea.serving.models import Models
from fovea.settings import Settings

_WORDS = "|".join(re.escape(word) for word, kind in CAPTIONS.items() if kind == "figure")
_REFERENCE = re.compile(rf"\b(?i:{_WORDS})\s?({NUMBER})[a-h]?\b")
_PICTURE = re.compile(r"\b(chart|graph|plot|diagram|picture|image|photo(graph)?|map)s?\b", re.I)
_CHART_DATA = re.compile(r"Chart\b.*\n\n(?:.* \| .*\n?)+")  # as an Office chart is stored
_CAPTION_SHARE = 0.6  # of a question's terms, for a caption to be its match


@dataclass(frozen=True, slots=True)
class Figure:
    document: Document
    element: Element  # its caption, or the whole page of a document that is a picture

    @property
    def name(self) -> str:
        label, name = self.element.label, self.document.name
        return f"{label} of {name}" if label else name


def figure_at(store: Store, document: Document, offset: int) -> Figure | None:
    if document.format == "image":
        page = store.page_at(document, offset)
        return Figure(document, Element("figure", "", "", 1, page.page, page.start, page.end))
    around = store.structured(document).around(offset)
    return next((Figure(document, each) for each in around if each.kind == "figure"), None)


def picture(store: Store, figure: Figure) -> bytes:
    from fovea.ingest.figures import picture_of

    document, element = figure.document, figure.element
    caption = store.text(document, element.start, element.end)
    return picture_of(store.original(document), document.format, element, caption, store.limits)


def figure_asked_about(store: Store, retrieval: Retrieval) -> Figure | None:
    """The one that the question names, or whose caption is its best match."""
    if retrieval.section is not None:
        return None
    by_name = {document.name: document for document in retrieval.documents}
    ranked = [by_name[passage.document] for passage in retrieval.passages]
    if numbers := _REFERENCE.findall(retrieval.question):
        figure = _numbered(store, [*ranked, *retrieval.documents], numbers[-1])
    elif retrieval.retrieved:
        figure = _best_match(store, ranked[0], retrieval)
    else:
        return None
    return None if figure is None or _has_data(store, figure) else figure


def read_figure(
    store: Store, models: Models, retrievals: Sequence[Retrieval], settings: Settings
) -> Answer | tuple[str, ...]:
    """The answer from a picture. Otherwise notes: none, or why the figure was not read."""
    figure = figure_asked_about(store, retrievals[0]) if len(retrievals) == 1 else None
    if figure is None:
        return ()
    document, element, question = figure.document, figure.element, retrievals[0].question
    try:
        _check_wanted(settings)
        png = picture(store, figure)
        caption = store.text(document, element.start, element.end).rstrip()
        label = store.page_at(document, element.start).label
        end = element.start + len(caption)
        cited = Citation(document.name, element.page, label, caption, element.start, end)
        context = caption if element.label else ""
        return _answer(models, png, question, context, settings, figure.name, [cited])
    except (DocumentError, ModelError) as error:
        return (f"{figure.name} was not read as a picture, so only text was used. {error}",)


def read_image(
    store: Store,
    models: Models,
    path: Path,
    question: str,
    passages: Sequence[Passage],
    settings: Settings,
) -> Answer:
    """The answer from a picture that is in no document, with any passages as its context."""
    from fovea.ingest.figures import as_png

    File.inspect(path, store.limits)
    png = as_png(path.read_bytes(), path.name)
    try:
        _check_wanted(settings)
    except ModelError as error:
        raise ModelError(f"{path.name} was not read. {error}") from None
    context = "\n\n".join(passage.text.strip() for passage in passages)
    answer = _answer(models, png, question, context, settings, path.name)
    return replace(answer, sources=tuple(dict.fromkeys(each.document for each in passages)))


def _check_wanted(settings: Settings) -> None:
    if settings.vision_model == "none":
        raise ModelError("The vision model is set to none.")
    if not find_spec("num2words"):  # which SmolVLM's processors need, and the extra installs
        raise ModelError("To read figures, run pip install '.[vision]' in the Fovea folder.")


def _answer(
    models: Models,
    png: bytes,
    question: str,
    context: str,
    settings: Settings,
    name: str,
    citations: Sequence[Citation] = (),
) -> Answer:
    model = models.vision
    started = time.perf_counter()
    prompt = "\n".join(filter(None, (context, settings.instructions, question)))
    text, tokens = model.answer(png, prompt, settings.max_tokens)
    if not text:
        raise ModelError(f"{model.name} gave no answer.")
    seconds = time.perf_counter() - started
    return Answer(
        text,
        "answered",
        tuple(citations),
        timing=Timing(seconds, seconds, tokens),
        finish_reason="length" if tokens >= settings.max_tokens else "end",
        notes=(f"This was read from a picture, {name}, and may be misread. Check it there.",),
        route=Route("figure", question),
        sources=tuple(citation.document for citation in citations),
        model=model.name,
    )


def _numbered(store: Store, documents: Sequence[Document], number: str) -> Figure | None:
    for document in dict.fromkeys(documents):
        for element in _captions(store, document):
            if _REFERENCE.findall(element.label) == [number]:
                return Figure(document, element)
    return None


def _best_match(store: Store, document: Document, retrieval: Retrieval) -> Figure | None:
    best, asked = retrieval.retrieved[0], set(content_terms(retrieval.question))
    pictorial = _PICTURE.search(retrieval.question)
    if document.format == "image":  # Other questions are better answered from its text.
        return figure_at(store, document, best.start) if pictorial else None

    def share(text: str) -> float:
        return len(asked.intersection(content_terms(text))) / (len(asked) or 1)

    inside = [each for each in _captions(store, document) if best.start <= each.start < best.end]
    scored = [(share(store.text(document, each.start, each.end)), each) for each in inside]
    score, caption = max(scored, key=lambda entry: entry[0], default=(0, None))
    if caption is None or score < _CAPTION_SHARE / (2 if pictorial else 1):
        return None
    texts = [best.text[: caption.start - best.start], best.text[caption.end - best.start :]]
    texts += (passage.text for passage in retrieval.retrieved[1:])
    rivals = (text[span.start : span.end] for text in texts for span in sentences(text))
    return Figure(document, caption) if pictorial or all(share(r) < score for r in rivals) else None


def _captions(store: Store, document: Document) -> Iterator[Element]:
    return (element for element in store.structure(document) if element.kind == "figure")


def _has_data(store: Store, figure: Figure) -> bool:
    """Whether the numbers that it was drawn from stand beside it, which are exact."""
    text, caption = store.structured(figure.document).text, figure.element
    return any(
        not text[min(chart.end(), caption.end) : max(chart.start(), caption.start)].strip()
        for chart in _CHART_DATA.finditer(text)
    )

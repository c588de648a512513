"""The public API. The CLI, the web page and batch review only translate to it."""

import copy
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from fovea.answers import SUMMARY, Answer, DocumentRef, Documents, Event, Question, final
from fovea.conversation import Conversation
from fovea.errors import DocumentError, FoveaError, UsageError
from fovea.ingest.records import Document, Element, Outcome, Page, Passage
from fovea.ingest.store.conversations import Conversation as SavedConversation
from fovea.ingest.store.store import Store
from fovea.lookup import Lookup, PathLike
from fovea.models.memory import layout
from fovea.paths import expanded
from fovea.progress import OnProgress, ignore_progress
from fovea.qa import figures
from fovea.qa.derived import Derived
from fovea.qa.history import History
from fovea.qa.parts import interleave
from fovea.qa.pipeline import Pipeline
from fovea.qa.retrieval import embed, passage_at
from fovea.qa.routing import Request
from fovea.review import BATCH_SIZE
from fovea.serving.models import Models
from fovea.serving.preference import Preference
from fovea.settings import ModelOptions, Settings

if TYPE_CHECKING:
    from fovea.review.questions import Questions
    from fovea.review.results import Review
    from fovea.review.reviews import Reviews


class Library:
    """A folder of documents, and a model to ask about them. Safe to share between threads.

    Keywords are those of `Settings`. The model loads when it is first needed and then stays.
    """

    def __init__(self, folder: PathLike | None = None, **settings: Any) -> None:
        self.settings = Settings.from_environment(**settings)
        self._store = Store(Path(folder) if folder else None, memory=Derived())
        self.given = frozenset(settings)  # The other settings follow the model and device.
        self._preference = Preference(self._store.folder)
        if not self.settings.endpoint:
            model = self.settings.model or self._preference.chosen
            self.settings = replace(self.settings, model=model)
        self._pipeline = Pipeline(self._store, Models(self._store, self.settings))
        self._lookup = Lookup(self._store, self.settings.stride)
        self._find = self._lookup.find
        self.folder = self._store.folder

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Free the model and the search index. Everything is already saved."""
        self._pipeline.models.unload()
        self._store.close()

    def load(self) -> str:
        """Load the model now rather than at the first question, and give its name."""
        return self._pipeline.models.name

    def use(self, model: str) -> str:
        """Load another model, and make it the library's own, in later runs too. Gives its name."""
        settings = replace(self.settings, model=model)
        models = Models(self._store, settings)
        name = models.name  # If this fails, the old one stays.
        if not settings.endpoint:
            self._preference.choose(settings)
        self.settings, self._pipeline = settings, Pipeline(self._store, models)
        return name

    @property
    def defaults(self) -> Settings:
        """What a question gets: the `given` settings, and the rest to suit model and device."""
        suited = self._pipeline.models.defaults
        return self.settings.override(**{name: suited[name] for name in suited.keys() - self.given})

    @property
    def context_length(self) -> int | None:
        """The model's, in tokens; None for one on a server."""
        return None if self.settings.endpoint else self._pipeline.models.engine.model.positions

    def add(
        self,
        path: PathLike,
        *,
        condense: bool = True,
        password: str | None = None,
        name: str | None = None,
        progress: OnProgress = ignore_progress,
    ) -> Document:
        """Store and index a file. `name` is for a temporary copy, whose path is not tracked."""
        document = self._lookup.index(
            path, password, progress, self.load if condense else None, name
        )
        if condense:
            self.condense(document, progress=progress)
        return document

    def sync(
        self,
        paths: Iterable[PathLike],
        *,
        prune: bool = False,
        load: bool = False,
        password: str | None = None,
        progress: OnProgress = ignore_progress,
        on_skip: Callable[[Path, str], object] = lambda path, reason: None,
    ) -> Iterator[Outcome]:
        """Index files and folders, without condensing. One bad file does not stop the others.

        With `prune`, documents that have gone from those folders are removed. With `load`, the
        model loads before the first change, so that one that fails leaves the library as it was.
        `on_skip` hears of what a folder holds that is passed over, and why.
        """
        return self._store.sync(
            map(Path, paths),
            prune=prune,
            stride=self.settings.stride,
            password=password,
            progress=progress,
            before_change=self.load if load else None,
            on_skip=on_skip,
        )

    def condense(
        self,
        documents: Documents = None,
        *,
        scheduler: str | None = None,
        progress: OnProgress = ignore_progress,
        **options: Any,
    ) -> None:
        """Finish the documents' memory. It gives way to questions, and resumes if interrupted.

        `progress` is called between windows; an exception raised there stops the work.
        With the address of a Dask `scheduler`, its workers do the reading.
        """
        settings = self.settings.override(**options)
        chosen, models = self._lookup.find_or_add(documents, progress), self._pipeline.models
        for step in embed(self._store, chosen, models.ranker(settings)):
            progress(step)
        if settings.endpoint:
            return  # A server reads text, and keeps no memory here.
        if scheduler is not None:
            from fovea.cluster import condense_on

            condense_on(scheduler, self, chosen, options, progress)
            return
        for document in chosen:
            for step in models.engine.condense(document, settings):
                progress(step)

    def condensed(self, document: DocumentRef) -> int:
        """How many of a document's windows are condensed. This loads no model."""
        found = document if isinstance(document, Document) else self._find(document)
        return layout.count_condensed(self._store.folder_of(found), found.windows)

    def documents(self) -> list[Document]:
        return self._store.documents()

    def document(self, document: DocumentRef) -> Document:
        """A stored document by name or id. Given a file's path instead, the file is indexed."""
        return self._lookup.find_or_add([document])[0]

    def text(self, document: DocumentRef, start: int = 0, end: int | None = None) -> str:
        return self._store.text(self.document(document), start, end)

    def pages(self, document: DocumentRef) -> list[Page]:
        return self._store.pages(self.document(document))

    def outline(self, document: DocumentRef) -> list[Element]:
        """Headings, numbered clauses, lists, tables and figures, as spans of the text."""
        return self._store.structure(self.document(document))

    def passage(self, document: DocumentRef, index: int) -> Passage:
        """One window of a document."""
        found = self._find(document)
        if not 0 <= index < found.windows:
            raise UsageError(f"{found.name} has windows 0 to {found.windows - 1}, not {index}.")
        return passage_at(self._store, found, index)

    def page_image(self, document: DocumentRef, page: int, quote: str = "") -> bytes:
        """A PNG of one page (from 1) of a PDF, with `quote` highlighted on it."""
        from fovea.ingest.render import render_page

        found = self._find(document)
        if (source := self._store.source(found)) is None:
            raise UsageError(f"The library holds no PDF of {found.name}. Read its text instead.")
        return render_page(source, page, quote)

    def figure_image(self, document: DocumentRef, offset: int) -> bytes | None:
        """A PNG of the figure whose caption holds a character of the text, if one can be had."""
        figure = figures.figure_at(self._store, self._find(document), offset)
        with suppress(DocumentError):
            return figures.picture(self._store, figure) if figure else None
        return None

    def remove(self, *documents: DocumentRef) -> int:
        """Erase documents and their memory. Gives the number of saved answers erased with them."""
        names = (each.id if isinstance(each, Document) else str(each) for each in documents)
        turns = self._store.remove(*names)
        self._pipeline.models.forget()
        return turns

    def search(self, query: str, documents: Documents = None, *, top_k: int = 5) -> list[Passage]:
        """The windows that match best. This loads no model."""
        self._store.limits.check_query(query)
        scope = self._lookup.find_or_add(documents) if documents else None
        found = self._store.search(query, scope, top_k)
        if not found and scope is None:
            self._lookup.everything()
        return list(map(self._lookup.in_context, found))

    def ask(self, question: str, documents: Documents = None, **options: Any) -> Answer:
        """Takes the arguments of `stream`, and waits for the answer."""
        return final(self.stream(question, documents, **options))

    def stream(
        self,
        question: str,
        documents: Documents = None,
        *,
        pinned: Sequence[tuple[str, int]] = (),
        history: Sequence[tuple[str, str]] = (),
        password: str | None = None,
        progress: OnProgress = ignore_progress,
        **options: Any,
    ) -> Generator[Event]:
        """The retrieved passages, then pieces of text, then the `Answer`. Stop reading to cancel.

        `history` holds earlier questions and answers, for callers that keep their own.
        """
        self.settings.override(**options)  # A bad option is refused before a file is added.
        asked = Question(question, documents, pinned, history=history)
        return self._stream(self._request(asked, progress, password), progress, options)

    def ask_image(
        self,
        question: str,
        image: PathLike,
        documents: Documents = None,
        *,
        password: str | None = None,
        **options: Any,
    ) -> Answer:
        """Answer from a picture, which is not stored. Any `documents` add their best passages."""
        settings = self.settings.override(**options)
        self._store.limits.check_question(question)
        scope = self._lookup.find_or_add(documents, password=password) if documents else []
        passages = self._store.search(question, scope, settings.top_k) if scope else []
        models, path = self._pipeline.models, expanded(image)
        return figures.read_image(self._store, models, path, question, passages, settings)

    def ask_many(
        self,
        questions: Sequence[Question | str],
        *,
        progress: OnProgress = ignore_progress,
        **options: Any,
    ) -> list[Answer]:
        """Decode questions together, as one batch. Each gets the answer that it would alone."""
        answers: dict[int, Answer] = {}
        for index, outcome in self.ask_each(questions, progress=progress, **options):
            if isinstance(outcome, FoveaError):
                raise outcome
            answers[index] = outcome
        return [answers[index] for index in sorted(answers)]

    def ask_each(
        self,
        questions: Sequence[Question | str],
        *,
        at_once: int = BATCH_SIZE,
        progress: OnProgress = ignore_progress,
        **options: Any,
    ) -> Generator[tuple[int, Answer | FoveaError]]:
        """Each question's index with its answer or failure, as soon as that is known."""
        shared = self.settings.override(**options).instructions

        def events(question: Question) -> Generator[Event | FoveaError]:
            own = {"instructions": " ".join(filter(None, (shared, question.instructions)))}
            try:
                yield from self._stream(self._request(question, progress), progress, options | own)
            except FoveaError as error:
                yield error

        asked = [questions] if isinstance(questions, str) else questions
        streams = (events(Question(each) if isinstance(each, str) else each) for each in asked)
        for index, event in interleave(streams, at_once):
            if isinstance(event, Answer | FoveaError):
                yield index, event

    @property
    def reviews(self) -> "Reviews":
        """The saved reviews, and the lists of questions."""
        from fovea.review.reviews import Reviews

        return Reviews(self, self._store.reviews)

    def review(
        self,
        questions: "Questions",
        documents: Documents = None,
        *,
        name: str | None = None,
        output: PathLike | None = None,
        each: bool = False,
        batch_size: int = BATCH_SIZE,
        condense: bool = True,
        overwrite: bool = False,
        password: str | None = None,
        scheduler: str | None = None,
        progress: OnProgress = ignore_progress,
        warn: Callable[[str], object] = lambda message: None,
        **options: Any,
    ) -> "Review":
        """Answer a file or list of questions into a table; with `each`, of every document alone.

        With a `name` or an `output` file it is saved among `reviews`, and the same call resumes
        it. `warn` hears of files that cannot be read, before the model loads.
        """
        from fovea.review.job import Job

        return Job(
            library=self,
            store=self._store.reviews,
            name=name,
            questions=questions,
            documents=documents,
            output=output,
            each=each,
            batch_size=batch_size,
            condense=condense,
            overwrite=overwrite,
            password=password,
            scheduler=scheduler,
            progress=progress,
            warn=warn,
            options=options,
        ).run()

    def summarize(self, documents: Documents = None, **options: Any) -> Answer:
        """A cited summary of each part of the documents, from the first page to the last."""
        return self.ask(SUMMARY, documents, **options | {"mode": "fovea"})

    def chat(self, documents: Documents = None) -> Conversation:
        """Start a conversation."""
        scope = self._lookup.find_or_add(documents) if documents else ()
        return Conversation(self._store, self._stream, self._lookup.find_or_add, scope)

    def resume(self, id: str) -> Conversation:
        """Go on with a saved conversation."""
        self._store.conversations.get(id, brief=True)
        return Conversation(self._store, self._stream, self._lookup.find_or_add, id=id)

    def conversations(self) -> list[SavedConversation]:
        """The id, title and time of each saved conversation, the latest first."""
        return self._store.conversations.list()

    def _without_options(self) -> Self:
        """The same documents and loaded model, as if opened with no option but the model's."""
        plain = copy.copy(self)
        plain.settings, plain.given = Settings(**self.settings.values(ModelOptions)), frozenset()
        return plain

    def _stream(
        self, request: Request, progress: OnProgress, options: dict[str, Any]
    ) -> Generator[Event]:
        return self._pipeline.stream(request, self.defaults.override(**options), progress)

    def _request(
        self, question: Question, progress: OnProgress, password: str | None = None
    ) -> Request:
        self._store.limits.check_question(question.text)
        documents = self._lookup.find_or_add(
            question.documents, progress, password, before_change=self.load
        )
        earlier = [asked for asked, _ in question.history]
        return Request(
            question.text, documents, question.pinned, earlier, History(question.history)
        )

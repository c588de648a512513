"""The models that a library uses. Each loads, torch and all, when it is first needed."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from fovea.ingest.records import Document
from fovea.ingest.store.store import Store
from fovea.progress import OnProgress
from fovea.settings import RetrievalOptions, Settings

if TYPE_CHECKING:
    from fovea.models.runtime.reranker import Reranker
    from fovea.serving.endpoint import Endpoint
    from fovea.serving.engine import Engine


class Models:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._engine: Engine | None = None
        self._loading = threading.Lock()

    @property
    def engine(self) -> Engine:
        with self._loading:
            if self._engine is None:
                from fovea.serving.engine import Engine

                self._engine = Engine(self._store, self._settings)
            return self._engine

    @cached_property
    def endpoint(self) -> Endpoint:
        from fovea.serving.endpoint import Endpoint

        return Endpoint(self._settings.endpoint or "", self._settings.model)

    @property
    def name(self) -> str:
        """That of the language model, which loads if it is local."""
        return self.endpoint.model if self._settings.endpoint else self.engine.model.name

    def scorer(
        self, options: RetrievalOptions
    ) -> Callable[[str, Sequence[str]], list[float]] | None:
        return self._reranker.scores if options.rerank and options.mode != "rag" else None

    def prepare(
        self, documents: Sequence[Document], settings: Settings, progress: OnProgress, whole: bool
    ) -> None:
        """What is done once for a document, and so is no part of an answer's time.

        With `whole`, that includes condensing it, if that is quick.
        """
        if self._settings.endpoint:
            return
        for document in documents:
            self.engine.windows(document, settings)
        if whole and settings.background and self.engine.remembers(settings):
            self.engine.condense_if_quick(documents, settings, progress)

    @cached_property
    def _reranker(self) -> Reranker:
        from fovea.models.runtime.reranker import Reranker

        return Reranker(self._settings)

    def forget(self) -> None:
        """Drop what is held in RAM about documents."""
        if self._engine:
            self._engine.forget()

    def unload(self) -> None:
        self._engine = None

"""The models that a library uses. Each loads, torch and all, when it is first needed."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from typing import TYPE_CHECKING

from fovea.errors import ModelError
from fovea.ingest.records import Document
from fovea.ingest.store.store import Store
from fovea.models import catalog
from fovea.progress import OnProgress
from fovea.serving.preference import Preference
from fovea.settings import RetrievalOptions, Settings

if TYPE_CHECKING:
    from fovea.models.runtime.reranker import Reranker
    from fovea.models.runtime.vision import VisionModel
    from fovea.serving.endpoint import Endpoint
    from fovea.serving.engine import Engine


class Models:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._engine: Engine | None = None
        self._ranker: Reranker | None = None
        self._vision: VisionModel | None = None
        self._loading, self._loading_ranker = threading.Lock(), threading.Lock()
        self.notes: tuple[str, ...] = ()  # on a model that could not be loaded

    @property
    def engine(self) -> Engine:
        with self._loading:
            if self._engine is None:
                from fovea.serving.engine import Engine

                engine = Engine(self._store, self.local)
                loaded = replace(self.local, model=engine.model.name)
                Preference(self._store.folder).note(loaded, self._best)
                self._engine = engine
            return self._engine

    @cached_property
    def defaults(self) -> dict[str, int]:
        """The settings that suit this model and device better than the usual ones."""
        if self._settings.endpoint:
            return {}
        from fovea.models.runtime.loading import default_plan

        plan = default_plan(self.local)
        suited = {} if plan == catalog.Defaults() else asdict(plan)
        # These have no reader, which is what learns to use near misses and windows read apart.
        if catalog.recommended(self.local.model or "") in (catalog.MEDIUM, catalog.LARGE):
            suited |= {"near_misses": 0, "reread": True}
        return suited

    @cached_property
    def local(self) -> Settings:
        """The settings, with the library's own model if none was named."""
        model = self._settings.model or Preference(self._store.folder).default(self._best)
        return replace(self._settings, model=self._best if model == "auto" else model)

    @cached_property
    def _best(self) -> str:
        from fovea.models.runtime import devices

        return devices.choose_model(None, devices.choose_device(self._settings.device))

    @cached_property
    def endpoint(self) -> Endpoint:
        from fovea.serving.endpoint import Endpoint

        return Endpoint(self._settings.endpoint or "", self._settings.model)

    @property
    def name(self) -> str:
        """That of the language model, which loads if it is local."""
        return self.endpoint.model if self._settings.endpoint else self.engine.model.name

    def ranker(self, options: RetrievalOptions) -> Reranker | None:
        """The encoders that search by meaning, if they are wanted and can be had."""
        if not options.rerank or options.mode == "rag":
            return None
        with self._loading_ranker:
            if self._ranker is None and not self.notes:
                from fovea.models.runtime.reranker import Reranker

                try:
                    self._ranker = Reranker(self._settings)
                except ModelError as error:  # Offline, a model on this disk must still answer.
                    self.notes = (f"Passages were chosen without the reranker. {error}",)
            return self._ranker

    def scorer(
        self, options: RetrievalOptions
    ) -> Callable[[str, Sequence[str]], list[float]] | None:
        """The cross-encoder's logit that each of some texts answers a question."""
        return ranker.quote_scores if (ranker := self.ranker(options)) else None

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

    @property
    def vision(self) -> VisionModel:
        with self._loading:
            if self._vision is None:
                from fovea.models.runtime.vision import VisionModel

                self._vision = VisionModel(self._settings)
            return self._vision

    def forget(self) -> None:
        """Drop what is held in RAM about documents."""
        if self._engine:
            self._engine.forget()

    def unload(self) -> None:
        self._engine = self._ranker = self._vision = None

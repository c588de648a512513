"""The resident model, and its memory of a library's documents."""

import threading
import time
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field

from cachetools import LRUCache

from fovea.errors import LibraryError, ModelError, OutOfMemoryError
from fovea.ingest.records import Document
from fovea.ingest.store.store import Store
from fovea.models.adapters.reader import load_reader
from fovea.models.architectures.kv import KV
from fovea.models.memory.condensers import Condenser, choose_condenser, load_condenser
from fovea.models.memory.document import DocumentMemory
from fovea.models.memory.layout import Quota
from fovea.models.memory.store import KVStore
from fovea.models.memory.windows import Window, tokenise
from fovea.models.runtime.devices import choose_device, out_of_memory
from fovea.models.runtime.loading import load
from fovea.models.runtime.model import LanguageModel
from fovea.progress import OnProgress, Progress
from fovea.serving.scheduler import OUT_OF_MEMORY, Scheduler
from fovea.settings import CondenserChoice, CondenserName, MemoryOptions, RetrievalOptions, Settings

_OPEN_DOCUMENTS = 32
_WINDOWS_AT_ONCE = {"cuda": 16, "mps": 4}  # One already fills a CPU.


@dataclass(slots=True)
class _Open:
    """A document in the model's tokens."""

    windows: list[Window]
    memories: dict[CondenserChoice, DocumentMemory] = field(default_factory=dict)


class Engine:
    def __init__(self, store: Store, settings: Settings) -> None:
        self.store, self._settings = store, settings
        self.model = load(settings)
        condensable = self.model if isinstance(self.model, LanguageModel) else None
        self.reader = load_reader(settings, condensable) if condensable else None
        self.scheduler = Scheduler(self.model)
        if condensable:
            condensable.network.between_layers = self.scheduler.give_way
        device = choose_device(settings.device)
        self._kv_store = KVStore(Quota(store.folder, int(settings.disk_gb * 1e9)), device)
        self._batch = _WINDOWS_AT_ONCE.get(device.type, 1)
        self._condensers: dict[CondenserName, Condenser] = {}
        if condensable and settings.mode == "fovea":
            self._condenser(settings)  # Unsuitable weights fail before any work.
        self._open: LRUCache[object, _Open] = LRUCache(_OPEN_DOCUMENTS)
        self._opening = threading.Lock()
        self._tokens_per_second = 0.0

    @property
    def language_model(self) -> LanguageModel:
        """The model, for callers that know that it has memory."""
        assert isinstance(self.model, LanguageModel)
        return self.model

    @property
    def sink(self) -> list[KV]:
        """What precedes a prompt that is all text."""
        return [self.model.prefix] if isinstance(self.model, LanguageModel) else []

    def remembers(self, options: RetrievalOptions) -> bool:
        """Whether questions are answered from stored KV, and not from text."""
        return options.mode == "fovea" and isinstance(self.model, LanguageModel)

    def windows(self, document: Document, settings: MemoryOptions) -> list[Window]:
        return self._opened(document, settings).windows

    def memory(self, document: Document, settings: Settings) -> DocumentMemory:
        opened, name = self._opened(document, settings), settings.condenser
        with self._opening:
            if name not in opened.memories:
                folder = self.store.folder_of(document)
                opened.memories[name] = DocumentMemory(
                    self.language_model,
                    self._condenser(settings),
                    self._kv_store,
                    folder,
                    opened.windows,
                )
        return opened.memories[name]

    def condensed(self, documents: Sequence[Document], settings: Settings) -> dict[str, Set[int]]:
        """The windows that can serve as background, by document name."""
        if not settings.background:
            return {}
        return {each.name: self.memory(each, settings).condensed(settings) for each in documents}

    def read(
        self,
        documents: Sequence[Document],
        ratios: Mapping[tuple[str, int], int],
        settings: Settings,
    ) -> Iterator[Progress]:
        """Store the windows that are missing, one a step, so that cancelling waits for one."""
        memories = {each.name: self.memory(each, settings) for each in documents}
        wanted = [(memories[name], index, ratio) for (name, index), ratio in ratios.items()]
        missing = [each for each in reversed(wanted) if not each[0].has(*each[1:])]
        for done, (memory, index, ratio) in enumerate(missing, start=1):
            with self.scheduler.turn(), self.within_memory():
                if not memory.has(index, ratio):  # Another question may have needed it too.
                    memory.read(index, ratio, settings)
            yield Progress("Reading passages", done, len(missing))

    @contextmanager
    def within_memory(self) -> Iterator[None]:
        with out_of_memory() as ran_out:
            yield
        if ran_out:
            raise OutOfMemoryError(OUT_OF_MEMORY)

    def condense(self, document: Document, settings: Settings) -> Iterator[Progress]:
        """Condense what is missing, a batch per step, giving way to questions."""
        if not isinstance(self.model, LanguageModel):
            return
        memory, task = self.memory(document, settings), f"Condensing {document.name}"
        missing, total, done = _missing(memory, settings), len(memory.windows), 0
        while done < len(missing):
            yield Progress(task, total - len(missing) + done, total)
            if not self.store.folder_of(document).exists():
                return  # It was removed meanwhile.
            batch = missing[done : done + (1 if memory.is_sequential else self._batch)]
            if self._condense_batch(memory, batch, settings):
                done += len(batch)
            else:
                task = f"Condensing {document.name} ({self._batch} at a time: memory is short)"
        if missing:
            yield Progress(task, total, total)

    def condense_if_quick(
        self, documents: Sequence[Document], settings: Settings, progress: OnProgress
    ) -> None:
        """Condense before a question if that is brief, or if the answer has nothing else."""
        if settings.top_k and not settings.wait:
            return
        memories = [self.memory(document, settings) for document in documents]
        missing = [(memory, i) for memory in memories for i in _missing(memory, settings)]
        if not missing:
            return
        # Whoever had a document condensed, and now asks for another ratio, means it.
        begun = all(len(m.layout.coarse_counts()) == len(m.windows) for m in memories)
        with suppress(LibraryError) if settings.top_k else nullcontext():  # such as a full disk
            if not self._tokens_per_second:
                first, index = missing.pop(0)
                self._condense_batch(first, [index], settings)
            tokens = sum(len(memory.windows[index].tokens) for memory, index in missing)
            if begun or tokens <= self._tokens_per_second * settings.wait or not settings.top_k:
                for document in documents:
                    for step in self.condense(document, settings):
                        progress(step)

    def forget(self) -> None:
        """Drop what is held in RAM about documents."""
        with self.scheduler.turn(), self._opening:
            self._open.clear()
            self._kv_store.forget()

    def _condenser(self, settings: Settings) -> Condenser:
        name = choose_condenser(settings, self.model.name)
        if name not in self._condensers:
            self._condensers[name] = load_condenser(
                name, self.language_model, self._settings.beacons
            )
        return self._condensers[name]

    def _condense_batch(
        self, memory: DocumentMemory, batch: list[int], settings: MemoryOptions
    ) -> bool:
        """False if memory ran out, in which case later batches are smaller."""
        with self.scheduler.background(), out_of_memory() as ran_out:
            if all(memory.is_condensed(index, settings) for index in batch):
                return True  # Another thread got there first.
            started = time.perf_counter()
            memory.condense(batch, settings)
            tokens = sum(len(memory.windows[index].tokens) for index in batch)
            # The best rate, because short windows and a cold start both understate it.
            rate = tokens / (time.perf_counter() - started)
            self._tokens_per_second = max(rate, self._tokens_per_second)
        if ran_out:
            if len(batch) == 1:
                raise ModelError(
                    f"{self.model.name} ran out of memory on a single window. "
                    "Close other programs, or choose a smaller model."
                )
            self._batch = len(batch) // 2
        return not ran_out

    def _opened(self, document: Document, settings: MemoryOptions) -> _Open:
        key = document.id, self.store.revision(document), settings.lead_in
        with self._opening:
            if key in self._open:
                return self._open[key]
        # Outside the lock: a book takes seconds, and questions about others need not wait.
        starts = [span.start for span in self.store.windows(document)]
        structure = self.store.structured(document)
        # An older parser's documents were read without headings, and keep that memory.
        headings = (lambda start: "") if document.outdated else structure.context
        windows = tokenise(self.model.chat, structure.text, starts, settings.lead_in, headings)
        with self._opening:
            return self._open.setdefault(key, _Open(windows))


def _missing(memory: DocumentMemory, settings: MemoryOptions) -> list[int]:
    stored, count = memory.condensed(settings), len(memory.windows)
    return [] if len(stored) == count else sorted(set(range(count)) - stored)

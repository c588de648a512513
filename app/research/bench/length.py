"""What a document's length costs once its memory is stored."""

import tempfile
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import median

import psutil
import torch

from fovea.ingest.store.store import Store
from fovea.library import Library
from fovea.models.architectures.kv import KV
from fovea.models.memory.condensers import choose_condenser, load_condenser
from fovea.models.memory.document import DocumentMemory
from fovea.models.memory.layout import Quota
from fovea.models.memory.plan import slots
from fovea.models.memory.store import KVStore
from fovea.models.memory.windows import Window, tokenise
from fovea.models.runtime.loading import load_condensable
from fovea.research.bench.material import QUESTIONS, agreement
from fovea.research.bench.processes import Worker
from fovea.research.evaluation.workspace import add_text
from fovea.settings import Settings

_QUESTIONS, _ROUNDS = QUESTIONS[:3], 4


@dataclass(frozen=True, slots=True)
class _Filler:
    """Memory of the right size, at once. A million tokens would take an hour to read."""

    identity: str
    slot: KV
    recall = 0

    def condense(
        self, windows: Sequence[Window], ratios: Collection[int], earlier: Sequence[KV] = ()
    ) -> list[dict[int, KV]]:
        return [
            {r: KV.join([self.slot] * slots(len(w.tokens), r)) for r in ratios} for w in windows
        ]


def measure(settings: Settings, lengths: Sequence[int] = (10**4, 10**5, 10**6)) -> dict[str, float]:
    """With the model itself. It reads the windows that are retrieved; the rest hold filler."""
    rows = {}
    for length in lengths:
        with tempfile.TemporaryDirectory() as scratch:
            with Worker() as worker:
                worker.run(_store, Path(scratch), settings, length)
            with Worker() as worker:
                tokens, used, seconds, resident = worker.run(_ask, Path(scratch), settings)
        name = f"{tokens:,} tokens stored"
        rows[f"{name}: first token (ms)"] = 1000 * seconds
        rows[f"{name}: memory (GiB)"] = resident / 2**30
        rows[f"{name}: KV slots in use"] = used
    return rows


def _store(folder: Path, settings: Settings, length: int) -> None:
    model = load_condensable(settings)
    with Library(folder, **asdict(settings)) as library:
        document = add_text(library, "long.txt", agreement(length))
    store = Store(folder)
    starts = [span.start for span in store.windows(document)]
    windows = tokenise(model.chat, store.text(document), starts, settings.lead_in)
    identity = load_condenser(
        choose_condenser(settings, model.name), model, settings.beacons
    ).identity
    kv_store = KVStore(Quota(folder, int(settings.disk_gb * 1e9)), torch.device("cpu"))
    filler = _Filler(identity, model.prefix[-1:])
    memory = DocumentMemory(model, filler, kv_store, store.folder_of(document), windows)
    coarse_only = replace(settings, low_ratio=settings.high_ratio)
    for index in range(len(windows)):
        memory.condense([index], coarse_only)


def _ask(folder: Path, settings: Settings) -> tuple[int, int, float, int]:
    """The first round fills the fine cache, and is not counted."""
    with Library(folder, **asdict(settings)) as library:
        asked = [library.ask(question, max_tokens=1) for question in _QUESTIONS * (1 + _ROUNDS)]
        resident = psutil.Process().memory_info().rss
    memory, warm = asked[-1].memory, asked[len(_QUESTIONS) :]
    seconds = median(answer.timing.first_token_s for answer in warm)
    return memory.document_tokens, memory.slots, seconds, resident

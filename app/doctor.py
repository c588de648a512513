"""A check-up of a library and of the machine that it is on. Nothing here uses the network."""

import shutil
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import torch
from huggingface_hub import scan_cache_dir
from huggingface_hub.errors import CacheNotFound

from fovea.errors import LibraryError
from fovea.ingest.parsers.pdf import ocr
from fovea.ingest.records import Document, Finding
from fovea.ingest.store.originals import Folder
from fovea.ingest.store.store import Store
from fovea.models.memory import store as kv_store
from fovea.models.memory.layout import KVLayout, count_condensed, layouts_in
from fovea.models.runtime import devices, hub, loading, notices
from fovea.paths import expanded
from fovea.progress import OnProgress, Progress
from fovea.serving.models import Models
from fovea.settings import Settings

_LONGEST_WRITE_S = 5  # A partial file younger than this may be another process's work in hand.
_LABEL_WIDTH = 15
_NEXT_LINE = "\n" + " " * _LABEL_WIDTH


@dataclass(frozen=True, slots=True)
class Machine:
    device: str
    free_memory: int  # bytes
    model: str  # the one that a question would load
    model_ready: bool  # whether it loads without a download
    cached_models: dict[str, int]  # bytes, by name
    ocr: bool
    precision: str  # of the model's weights
    top_k: int  # what a question is given with this model and device, unless the user chooses
    budget: int
    endpoint: str | None  # a server that answers in place of all this
    advice: list[str]  # on getting more from the machine


@dataclass(frozen=True, slots=True)
class Disk:
    """Bytes."""

    database: int
    pdf_copies: int  # and of uploads in other formats
    coarse_memory: int
    fine_memory: int
    memory_cap: int
    free: int


@dataclass(frozen=True, slots=True)
class Report:
    library: str
    documents: int
    windows: int
    condensed: int  # windows
    disk: Disk
    machine: Machine
    findings: list[Finding]
    outdated: int  # documents that an older parser read
    configuration: list[str]  # the file's path, and each default that it sets

    def lines(self) -> Iterator[str]:
        disk, machine = self.disk, self.machine
        cached = [f"{name} ({_size(size)})" for name, size in machine.cached_models.items()]
        rows = {
            "Library": self.library,
            "Documents": f"{self.documents:,}",
            "Condensed": f"{self.condensed:,} of {self.windows:,} windows",
            "Database": _size(disk.database),
            "File copies": _size(disk.pdf_copies),
            "KV memory": f"{_size(disk.coarse_memory)} coarse and {_size(disk.fine_memory)} fine, "
            f"capped at {_size(disk.memory_cap)} (--disk-gb)",
            "Free on disk": _size(disk.free),
            "Device": f"{machine.device}, {_size(machine.free_memory)} of memory free",
            "Model": machine.model + ("" if machine.model_ready else " (not on this machine)"),
            "Plan": f"{machine.precision} weights, top-k {machine.top_k:,}, "
            f"a budget of {machine.budget:,} slots",
            "Cached models": _NEXT_LINE.join(cached) or "none",
            "OCR": "installed"
            if machine.ocr
            else "not installed (pip install '.[ocr]' in the Fovea folder)",
            "Configuration": _NEXT_LINE.join(self.configuration),
        }
        if machine.endpoint:
            rows |= {"Model": f"served at {machine.endpoint}, which is sent passages", "Plan": ""}
        if self.outdated:
            rows["Documents"] += f", {self.outdated:,} read by an older Fovea (--reread)"
        yield from (f"{label:<{_LABEL_WIDTH}}{value}" for label, value in rows.items() if value)
        yield ""
        yield from (f"Note: {advice}" for advice in machine.advice)
        for finding in self.findings:
            yield f"{'Repaired' if finding.repaired else 'Needs you'}: {finding.message}"
        if not self.findings:
            yield "No faults found."


def examine(
    folder: Path,
    settings: Settings,
    clear_memory: bool,
    progress: OnProgress,
    *,
    reread: bool = False,
    password: str | None = None,
    configuration: Sequence[str] = (),
) -> Report:
    """Repair what can be repaired, and report on the library as it then is."""
    store = Store(folder)
    machine = _machine(settings if settings.endpoint else Models(store, settings).local)
    findings = store.repair(progress)
    if reread:
        findings += store.reread(progress, password)
    documents = store.documents()
    for document in documents:
        layouts = layouts_in(store.folder_of(document))
        try:
            if clear_memory:
                for layout in layouts:
                    shutil.rmtree(layout.folder, ignore_errors=True)
            else:
                findings += _mend_memory(layouts, document, progress)
        except OSError as error:
            raise LibraryError(
                f"The memory in {store.folder_of(document)} cannot be repaired: {error.strerror}. "
                "Check that you may write to that folder."
            ) from error
    return Report(
        str(store.folder),
        len(documents),
        sum(document.windows for document in documents),
        sum(count_condensed(store.folder_of(each), each.windows) for each in documents),
        _disk(store, documents, settings),
        machine,
        findings,
        sum(document.outdated for document in documents),
        list(configuration),
    )


def _mend_memory(
    layouts: Sequence[KVLayout], document: Document, progress: OnProgress
) -> Iterator[Finding]:
    """Delete what is damaged or out of reach. What other models and condensers made stays."""
    orphans = [layout for layout in layouts if layout.windows != document.windows]
    for layout in orphans:
        shutil.rmtree(layout.folder)
    if orphans:
        yield Finding(f"{document.name} had memory of windows it no longer has.", True)

    files = [Path(entry) for layout in layouts for _, entry in layout.files()]
    damaged = sum(_drop_if_abandoned(path) for layout in layouts for path in layout.unfinished())
    for done, path in enumerate(files, start=1):
        damaged += _drop_if_damaged(path)
        progress(Progress(f"Checking the memory of {document.name}", done, len(files)))
    if damaged:
        yield Finding(
            f"{document.name} had damaged or unfinished memory files ({damaged:,}). They are "
            "deleted, and are built again when needed.",
            True,
        )


def _drop_if_damaged(path: Path) -> bool:
    if not path.exists() or kv_store.read(path) is not None:
        return False
    path.unlink(missing_ok=True)
    return True


def _drop_if_abandoned(path: Path) -> bool:
    try:
        age = time.time() - path.stat().st_mtime
        time.sleep(min(max(_LONGEST_WRITE_S - age, 0), _LONGEST_WRITE_S))
        path.unlink()
    except FileNotFoundError:  # Its writer finished.
        return False
    return True


def _disk(store: Store, documents: Sequence[Document], settings: Settings) -> Disk:
    used: Counter[str] = Counter()
    for document in documents:
        folder = store.folder_of(document)
        used["copies"] += _bytes(copy) if (copy := Folder(folder).copy()) else 0
        for layout in layouts_in(folder):
            for tier, entry in layout.files():
                used[tier] += _bytes(Path(entry))
    nearest = next(path for path in (store.folder, *store.folder.parents) if path.exists())
    return Disk(
        database=_bytes(store.folder / "library.db"),
        pdf_copies=used["copies"],
        coarse_memory=used["coarse"],
        fine_memory=used["fine"],
        memory_cap=int(settings.disk_gb * 1e9),
        free=shutil.disk_usage(nearest).free,
    )


def _machine(settings: Settings) -> Machine:
    device = devices.choose_device(settings.device)
    model = devices.choose_model(settings.model, device)
    cached = {}
    with suppress(CacheNotFound):
        repos = sorted(scan_cache_dir().repos, key=lambda repo: repo.repo_id)
        cached = {repo.repo_id: repo.size_on_disk for repo in repos if repo.repo_type == "model"}
    local = (expanded(model) / "config.json").is_file()
    ready = local or (model in cached and hub.cached(model) is not None)
    name = f"{device} ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else device
    int8, plan = devices.choose_int8(settings.dtype, device, model), loading.default_plan(settings)
    dtype = torch.int8 if int8 else devices.choose_dtype(settings.dtype, device)
    return Machine(
        device=str(name),
        free_memory=devices.free_bytes(device),
        model=model,
        model_ready=ready,
        cached_models=cached,
        ocr=ocr.available(),
        precision=str(dtype).removeprefix("torch."),
        top_k=plan.top_k,
        budget=plan.budget,
        endpoint=settings.endpoint,
        advice=list(notices.about(model, device, settings)),
    )


def _bytes(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def _size(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.1f} MB"

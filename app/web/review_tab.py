"""The Review tab: a list of questions in, and a grid and its downloads out."""

import atexit
import io
import shutil
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import timedelta
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

import gradio as gr
from gradio.context import get_render_context
from gradio.utils import get_upload_folder

from fovea.errors import FoveaError, UnknownDocumentError, UsageError
from fovea.ingest.records import Document
from fovea.library import Library
from fovea.progress import Progress
from fovea.review import ANSWERING
from fovea.review.questions import read_questions
from fovea.web.failures import sentence
from fovea.web.meter import Meter

_FORMATS = {"xlsx": "Excel", "csv": "CSV", "html": "HTML", "jsonl": "JSON Lines"}
_PREVIEW_BYTES = 3_000_000
_LOOK_EVERY_S = 1  # for documents that have been deleted
_JOIN_S = 10


def build_review_tab(library: Library) -> None:
    """Call this inside a `gr.Tab`."""
    tab, desk = get_render_context(), _Desk(library)
    assert isinstance(tab, gr.Tab)
    with gr.Row(elem_id="review-form"):
        with gr.Column(scale=3):
            typed = gr.Textbox(
                label="What to ask",
                placeholder="One question to a line, or cells pasted from a spreadsheet",
                lines=6,
                max_lines=12,
            )
            file = gr.File(label="Or a list in a file: XLSX, CSV, text or JSON Lines")
        with gr.Column(scale=2):
            documents = gr.Dropdown(
                [], multiselect=True, label="Documents", info="Leave empty for all of them."
            )
            each = gr.Checkbox(True, label="Ask each document by itself")
            start = gr.Button("Run review", variant="primary")
            stop = gr.Button("Stop review", variant="stop", visible=False)
    state = gr.HTML(elem_id="review-state", padding=False)
    timer = gr.Timer(1, active=False)

    def draw(refusal: str = "") -> dict[Any, Any]:
        running = desk.running  # read first, lest the timer stop on a picture of work under way
        return {
            state: _message(refusal, failed=True) + desk.html(),
            start: gr.Button(visible=not running),
            stop: gr.Button(visible=running),
            timer: gr.Timer(active=running),
        }

    def on_open(chosen: list[str] | None) -> dict[Any, Any]:
        choices = [(document.name, document.id) for document in library.documents()]
        kept = [id for _, id in choices if id in (chosen or ())]
        return draw() | {documents: gr.Dropdown(choices, value=kept)}

    def on_start(text: str, path: str | None, chosen: list[str], apart: bool) -> dict[Any, Any]:
        try:
            desk.start(path or io.BytesIO(text.encode(errors="replace")), chosen or (), apart)
        except FoveaError as error:
            return draw(sentence(error).replace(path, Path(path).name) if path else sentence(error))
        return draw()

    outputs = [state, start, stop, timer, documents]
    quiet: dict[str, Any] = {"show_progress": "hidden", "api_visibility": "private", "queue": False}
    tab.select(on_open, documents, outputs, **quiet)
    start.click(on_start, [typed, file, documents, each], outputs, **quiet)
    stop.click(desk.stop, **quiet)
    timer.tick(lambda: draw(), None, outputs, **quiet)
    file.change(lambda path: gr.Textbox(visible=not path), file, typed, **quiet)


class _Stopped(Exception):
    pass


class _Desk:
    """The server's one review. It goes on when the page is closed, and is there on return."""

    def __init__(self, library: Library) -> None:
        self._library = library
        # Among the uploads, from where Gradio serves files without making copies of them.
        self._folder = Path(get_upload_folder(), f"review-{uuid.uuid4().hex}")
        self._lock, self._stopping = threading.Lock(), threading.Event()
        self._thread: threading.Thread | None = None
        self._watcher: threading.Thread | None = None
        self._quoted: set[str] = set()  # ids of the documents that the folder may quote
        self._latest = self._rows = self._other = Meter("")
        self._outcome = ""
        atexit.register(self._shut_down)

    @property
    def running(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def start(self, source: str | io.BytesIO, chosen: Sequence[str], each: bool) -> None:
        stored = self._library.documents()
        if not stored:
            raise UnknownDocumentError("The library is empty. Add files on the Ask tab first.")
        known = {d.name: d for d in stored} | {d.id: d for d in stored}
        documents = [_stored(known, id) for id in chosen] or stored
        rows = read_questions(source)
        named = [_stored(known, str(row.document)) if row.document else None for row in rows]
        questions = [
            {"id": row.id, "question": row.question, "document": document}
            for row, document in zip(rows, named, strict=True)
        ]
        with self._lock:
            if self.running:
                raise UsageError("A review is under way. Wait for it, or stop it.")
            self._quoted |= {document.id for document in (*documents, *named) if document}
            self._rows, self._other = Meter(""), Meter("")
            self._latest = self._rows
            self._stopping.clear()
            self._thread = _spawn(self._run, questions, documents, each)
            self._watcher = self._watcher or _spawn(self._watch)

    def stop(self) -> None:
        self._stopping.set()

    def html(self) -> str:
        if self.running:
            return _message("Stopping…") if self._stopping.is_set() else _meter(self._latest)
        links = "".join(
            f'<a download href="gradio_api/file={quote(str(self._file(kind)))}">{label}</a>'
            for kind, label in _FORMATS.items()
            if self._file(kind).exists()
        )
        downloads = f'<nav aria-label="Downloads">Download {links}</nav>' if links else ""
        return f"<header>{self._outcome}{downloads}</header>{_preview(self._file('html'))}"

    def _run(self, questions: list[dict[str, Any]], documents: list[Document], each: bool) -> None:
        try:
            for kind in _FORMATS:
                self._file(kind).unlink(missing_ok=True)
            review = self._library.review(
                questions, documents, each=each, output=self._file("html"), progress=self._step
            )
            for kind in _FORMATS.keys() - {"html"}:
                review.save(self._file(kind))
            self._outcome = _message(f"Finished. {review.summary}.", failed=not review.ok)
        except _Stopped:
            self._outcome = _message("Stopped. Run the review again to finish the rest.")
        except Exception as error:
            self._outcome = _message(sentence(error), failed=True)

    def _step(self, progress: Progress) -> None:
        self._latest = self._rows if progress.task == ANSWERING else self._other
        self._latest.update(progress)
        if self._stopping.is_set():
            raise _Stopped

    def _watch(self) -> None:
        """A document that is deleted takes the review that quotes it along."""
        while True:
            with self._lock, suppress(FoveaError):
                if self._quoted - {document.id for document in self._library.documents()}:
                    self.stop()
                    if not self.running:
                        shutil.rmtree(self._folder, ignore_errors=True)
                        self._outcome = _message("The review was erased with a deleted document.")
                        self._quoted, self._watcher = set(), None
                        return
            time.sleep(_LOOK_EVERY_S)

    def _shut_down(self) -> None:
        self.stop()
        if self._thread:
            self._thread.join(_JOIN_S)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _file(self, kind: str) -> Path:
        return self._folder / f"review.{kind}"


def _stored(known: dict[str, Document], reference: str) -> Document:
    """A visitor's words are never taken as a path on the server."""
    if reference not in known:
        raise UnknownDocumentError(
            f"The library has no document {reference!r}. Add it on the Ask tab, or mend its name."
        )
    return known[reference]


def _spawn(work: Callable[..., None], *arguments: Any) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, name="fovea-review", daemon=True)
    thread.start()
    return thread


def _message(text: str, failed: bool = False) -> str:
    return f'<p role="{"alert" if failed else "status"}">{escape(text)}</p>' if text else ""


def _meter(meter: Meter) -> str:
    if (step := meter.latest) is None:
        return _message("Starting…") + "<progress></progress>"
    text = f"{step.task}: {step.done:,} of {step.total:,}"
    if meter.seconds_left is not None:
        text += f", about {timedelta(seconds=round(meter.seconds_left))} left"
    return f'{_message(text)}<progress value="{step.done}" max="{step.total}"></progress>'


def _preview(page: Path) -> str:
    try:
        if page.stat().st_size > _PREVIEW_BYTES:
            return _message("The table is too large to show here. Download it.")
        return (
            f'<iframe sandbox title="Review" srcdoc="{escape(page.read_text("utf-8"))}"></iframe>'
        )
    except FileNotFoundError:
        return ""

"""How fast documents are indexed, how that grows with their length, and how fast search is."""

import random
import statistics
import tempfile
import textwrap
import time
from collections.abc import Callable, Iterator
from itertools import accumulate, product
from pathlib import Path

from pypdf import PdfReader, PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from fovea.ingest.search.windows import DEFAULT_STRIDE
from fovea.ingest.store.store import Store
from fovea.research.bench.processes import Worker

Clock = Callable[[], float]

_COMMONEST = "the of and to a in is that for with as by on be or"
_LINES, _COLUMNS = 48, 90  # of a generated page
_QUERIES = 50


def measure(
    pdf: Path | None = None,
    *,
    pages: tuple[int, int] = (300, 3_000),
    documents: int = 1_000,
    windows: int = 100_000,
    clock: Clock = time.perf_counter,
) -> dict[str, float]:
    """Race pypdf on two generated files of `pages[0]` pages, and on `pdf` if one is given.

    pypdf's time goes with the number of strings drawn, so it is at its best on whole lines.
    Typesetters place words or letters one by one.
    """
    prose, rows = _Prose(), {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        warm_up, short, long = (
            _write_pdf(folder / f"{count}.pdf", count, prose, _as_whole_line)
            for count in (1, *pages)
        )
        typeset = _write_pdf(folder / "typeset.pdf", pages[0], prose, _word_by_word)
        races = {"a PDF set line by line": short, "a PDF set word by word": typeset}
        races |= {pdf.name: pdf} if pdf else {}
        costs = {path: _cost_of_adding(path, warm_up, clock) for path in (*races.values(), long)}
        for name, path in races.items():
            ratio = _time_pypdf(path, clock) / costs[path][0]
            rows[f"Indexing {name}, against pypdf's extraction (times as fast)"] = ratio
        for count, (seconds, megabytes) in zip(pages, (costs[short], costs[long]), strict=True):
            rows[f"Indexing {count:,} pages (s)"] = seconds
            rows[f"Indexing {count:,} pages, peak extra memory (MB)"] = megabytes
        growth = costs[long][0] / pages[1] / (costs[short][0] / pages[0])
        rows[f"Time per page, {pages[1]:,} against {pages[0]:,} pages (ratio)"] = growth
        return rows | _time_search(_stock(folder, documents, windows, prose), prose, clock)


class _Prose:
    """Made-up sentences whose words follow Zipf's law, as a real vocabulary does."""

    def __init__(self) -> None:
        self._random = random.Random(0)
        syllables = ["".join(pair) for pair in product("bdfgklmnprtv", "aiou")]
        invented = ["".join(word) for word in product(syllables, repeat=3)]
        self._words = [*_COMMONEST.split(), *self._random.sample(invented, 50_000)]
        self._weights = list(accumulate(1 / rank for rank in range(1, len(self._words) + 1)))

    def words(self, count: int) -> str:
        return " ".join(self._random.choices(self._words, cum_weights=self._weights, k=count))

    def paragraphs(self, characters: int) -> Iterator[str]:
        while characters > 0:
            lengths = self._random.choices(range(8, 30), k=4)
            paragraph = " ".join(f"{self.words(length).capitalize()}." for length in lengths)
            characters -= len(paragraph) + 2
            yield paragraph


def _as_whole_line(line: str) -> str:
    return f"({line}) Tj T*"


def _word_by_word(line: str) -> str:
    return f"[({line.replace(' ', ') -300 (')})] TJ T*"


def _write_pdf(path: Path, pages: int, prose: _Prose, draw: Callable[[str], str]) -> Path:
    entries = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(name) for key, name in entries.items()})
    resources = DictionaryObject({NameObject("/Font"): DictionaryObject({NameObject("/F"): font})})
    writer = PdfWriter()
    for _ in range(pages):
        paragraphs = prose.paragraphs(_LINES * _COLUMNS)
        lines = [line for text in paragraphs for line in (*textwrap.wrap(text, _COLUMNS), "")]
        shown = " ".join(map(draw, lines[:_LINES]))
        content = ContentStream(None, writer)
        content.set_data(f"BT /F 10 Tf 13 TL 72 710 Td {shown} ET".encode())
        page = writer.add_blank_page(612, 792)
        page[NameObject("/Resources")] = resources
        page.replace_contents(content)
    writer.write(path)
    return path


def _cost_of_adding(pdf: Path, warm_up: Path, clock: Clock) -> tuple[float, float]:
    """Seconds, and the peak in MB above the start, in a new process that has done its imports."""
    with Worker() as worker:
        worker.run(_time_adding, warm_up, clock)
        start = worker.resident
        return worker.run(_time_adding, pdf, clock), (worker.peak - start) / 1e6


def _time_adding(pdf: Path, clock: Clock) -> float:
    with tempfile.TemporaryDirectory() as library:
        started = clock()
        Store(Path(library)).add(pdf)
        return clock() - started


def _time_pypdf(pdf: Path, clock: Clock) -> float:
    started = clock()
    for page in PdfReader(pdf).pages:
        page.extract_text()
    return clock() - started


def _stock(folder: Path, documents: int, windows: int, prose: _Prose) -> Store:
    store, path = Store(folder / "library"), folder / "upload.txt"
    missing = windows
    for left in range(documents, 0, -1):
        characters = max(1, missing // left) * DEFAULT_STRIDE
        path.write_text("\n\n".join(prose.paragraphs(characters)), encoding="utf-8")
        missing -= store.add(path, name=f"{left}.txt").windows
    return store


def _time_search(store: Store, prose: _Prose, clock: Clock) -> dict[str, float]:
    store.search(prose.words(8), None, 5)  # pays for imports
    times = []
    for _ in range(_QUERIES):
        question = f"What is {prose.words(8)}?"
        started = clock()
        store.search(question, None, 5)
        times.append(1000 * (clock() - started))
    documents = store.documents()
    library = f"{sum(d.windows for d in documents):,} windows in {len(documents):,} documents"
    return {
        f"Searching {library}, median (ms)": statistics.median(times),
        f"Searching {library}, slowest of {_QUERIES} (ms)": max(times),
    }

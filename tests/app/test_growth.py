"""Whatever scans users' text takes work in proportion to its length, whatever the text.

Each scan is given seeded texts that repeat a few characters, which is what makes a regular
expression backtrack. Only the ratio between two lengths counts, never the time itself.
`GROWTH_TEXTS` sets how many are drawn, and `GROWTH_LENGTH` the length to start from.
"""

import gc
import html
import os
import random
import re
import time
from contextlib import suppress

import pytest

import fovea
from fovea.errors import FoveaError
from fovea.ingest.records import Content, Page
from fovea.ingest.search.windows import sentences
from fovea.ingest.store.catalog import Index
from fovea.ingest.structure import Structure
from fovea.review.questions import read_questions
from tests.ingest import fixtures

TEXTS = int(os.environ.get("GROWTH_TEXTS", "3"))
LENGTH = int(os.environ.get("GROWTH_LENGTH", "2000"))
BEYOND_CHANCE_S = 0.3
ATOMS = [
    *" \n\t\f.,:;-_*#|\"'`()[]<>{}\\&$%/=@a1A",
    *("\n\n", " | ", ". ", "1.", "(a) ", "• ", "é", "\u0301", "ก", "中", "。", "א", "\u200b"),
    *("Section ", "Table 1", "the ", "and ", "means ", "Aa ", "XR-7", "<b>", "<!--", "&#", "{\\b "),
]
KNOWN = [("", ". ", ""), ("a", " ", "a"), ("a", "\n", "a"), ("", "a", "")]  # start, repeat, end


def texts(seed):
    rng = random.Random(seed)

    def some(fewest, most):
        return "".join(rng.choices(ATOMS, k=rng.randint(fewest, most)))

    return KNOWN + [(some(0, 2), some(1, 3), some(0, 1)) for _ in range(TEXTS)]


def grows_too_fast(scan, start, repeat, end):
    """Whether each quadrupling takes over 9 times the work, up to where chance cannot be why."""

    def work(length):
        text = start + repeat * (length // len(repeat)) + end
        began = time.process_time()
        with suppress(FoveaError):
            scan(text)
        return time.process_time() - began

    length, before, now = 4 * LENGTH, work(LENGTH), work(4 * LENGTH)
    while 9 * before < now < BEYOND_CHANCE_S:
        length *= 4
        before, now = now, work(length)
    return now > 9 * before


@pytest.fixture(autouse=True)
def _no_collection():
    gc.disable()  # A full collection would count against whatever text it fell on.
    yield
    gc.enable()


@pytest.fixture
def scans(tmp_path, monkeypatch):
    monkeypatch.setenv("FOVEA_MAX_QUESTION_CHARACTERS", str(10**9))
    library = fovea.Library(tmp_path / "library")
    lease = library.add(fixtures.write(tmp_path / "lease.txt", "The rent is 90."), condense=False)

    def saved(suffix, before="", after=""):
        return lambda text: fixtures.read(
            fixtures.write(tmp_path / f"file{suffix}", before + text + after)
        )

    def word(text):
        printable = html.escape(text).replace("\f", " ")
        fixtures.read(
            fixtures.docx(tmp_path / "a.docx", fixtures.paragraph(fixtures.run(printable)))
        )

    def retrieve(question, document):
        history = [("What is the rent?", "90")]
        next(library.stream(question, document, history=history, rerank=False))

    return {
        "text": saved(".txt"),
        "markdown": saved(".md"),
        "csv": saved(".csv", "a,b\n"),
        "html": saved(".html", "<html><body>"),
        "css": saved(".html", "<html><style>", "</style><p>Text."),
        "rtf": saved(".rtf", "{\\rtf1 ", "}"),
        "mail": saved(".eml", "From: a@example.com\nSubject: A\nMIME-Version: 1.0\n\n"),
        "docx": word,
        "sentences": sentences,
        "structure": Structure,
        "index": lambda text: Index.of(Content("text", text, (Page(1, "1", 0, len(text)),)), 1100),
        "document": lambda text: retrieve(
            'What does "A" mean in section 1?', fixtures.write(tmp_path / "asked.txt", text)
        ),
        "question": lambda text: retrieve(text, lease),
        "question list": lambda text: read_questions(fixtures.write(tmp_path / "q.txt", text)),
    }


@pytest.mark.parametrize(
    "name",
    [
        *("text", "markdown", "csv", "html", "css", "rtf", "mail", "docx"),
        *("sentences", "structure", "index", "document", "question", "question list"),
    ],
)
def test_work_grows_with_the_length_of_the_text(scans, name):
    scan = scans[name]
    with suppress(FoveaError):
        scan("The first call imports what it needs.")
    assert [text for text in texts(name) if grows_too_fast(scan, *text)] == []


def test_a_pattern_that_backtracks_is_caught():
    assert grows_too_fast(re.compile(r"\s+$").search, "", " ", "a")

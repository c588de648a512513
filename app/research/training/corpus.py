"""The text that beacons learn from: documents, JSON Lines, or a question set's documents."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from fovea.errors import DocumentError
from fovea.ingest import parsers
from fovea.ingest.limits import Limits
from fovea.ingest.store.files import walk
from fovea.paths import expanded
from fovea.research.evaluation.datasets import Split, evidence_of, is_question_set, read_questions
from fovea.research.evaluation.rows import Row, read_json_lines

Warn = Callable[[str], object]


@dataclass(frozen=True, slots=True)
class Entry:
    text: str
    question: str = ""
    answer: str = ""
    evidence: tuple[tuple[int, int], ...] = ()  # character spans of the text


@dataclass(frozen=True, slots=True)
class Corpus:
    training: tuple[Entry, ...]
    validation: tuple[Entry, ...] = ()


def read_corpus(
    data: Sequence[Path], validation: Sequence[Path], most: int | None, library: Path, warn: Warn
) -> Corpus:
    """Up to `most` entries from each path. A question set keeps its own split."""

    def read(paths: Sequence[Path], split: Split) -> Iterator[Entry]:
        for path in map(expanded, paths):
            found = list(islice(_entries(path, split, library, warn), most))
            if not found and (split == "train" or validation):
                raise DocumentError(
                    f"{path} holds no text to use. Give a folder of documents, or name each "
                    '.jsonl file, with a "text" in each line.'
                )
            yield from found

    held_out = validation or list(filter(is_question_set, data))
    return Corpus(tuple(read(data, "train")), tuple(read(held_out, "validation")))


def _entries(path: Path, split: Split, library: Path, warn: Warn) -> Iterator[Entry]:
    limits = Limits.from_environment()
    if is_question_set(path):
        yield from map(Entry, read_questions(path).only(split).texts.values())
    elif os.path.isdir(path):  # noqa: PTH112 (this never raises)
        for file, fault in walk(path, library, on_skip=lambda path, reason: None):
            try:
                if fault:
                    raise fault
                yield Entry(parsers.read(file, limits=limits).text)
            except DocumentError as error:
                warn(f"Skipped: {error}")
    elif path.suffix.lower() in (".jsonl", ".ndjson"):
        yield from map(_entry, read_json_lines(path))
    else:
        yield Entry(parsers.read(path, limits=limits).text)


def _entry(row: Row) -> Entry:
    text = row.text("text")
    asked = row.has("question") or row.has("answer")
    question, answer = (row.text("question"), row.text("answer")) if asked else ("", "")
    return Entry(text, question, answer, evidence_of(row, len(text)))

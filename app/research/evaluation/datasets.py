"""Question sets, and their fixed division into training, validation and test documents."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from string import ascii_uppercase
from typing import Literal
from urllib.parse import unquote

from fovea.errors import DocumentError
from fovea.ingest import parsers
from fovea.ingest.limits import Limits
from fovea.paths import expanded
from fovea.research.evaluation.rows import Row, read_json, read_json_lines, read_text

Split = Literal["train", "validation", "test"]
_HELD_OUT: dict[int, Split] = {3: "test", 4: "test", 6: "test", 9: "validation"}


@dataclass(frozen=True, slots=True)
class Item:
    """A question about one document. One with no answers is unanswerable."""

    id: str
    document: str
    question: str
    answers: tuple[str, ...]
    evidence: tuple[tuple[int, int], ...] = ()  # character spans of the document
    options: tuple[str, ...] = ()  # of a multiple-choice question
    gold: int | None = None  # the right option, from 0
    history: tuple[tuple[str, str], ...] = ()  # earlier questions and their answers
    beside: tuple[str, ...] = ()  # other documents that it is asked of too


@dataclass(frozen=True, slots=True)
class QuestionSet:
    name: str
    texts: dict[str, str]  # by document name
    items: tuple[Item, ...]
    files: dict[str, Path] = field(default_factory=dict)  # of documents that are not docs/*.txt

    def only(self, split: Split) -> "QuestionSet":
        texts = {name: text for name, text in self.texts.items() if split_of(name) == split}
        items = tuple(item for item in self.items if item.document in texts)
        others = {name: self.texts[name] for item in items for name in item.beside}
        return QuestionSet(self.name, texts | others, items, self.files)


def split_of(document: str) -> Split:
    """Decided by the name alone, so that a translation falls where its original does."""
    digest = hashlib.sha256(Path(document).stem.encode()).hexdigest()
    return _HELD_OUT.get(int(digest, 16) % 10, "train")


def is_question_set(path: Path) -> bool:
    listed = os.path.exists(expanded(path) / "questions.jsonl")  # noqa: PTH110 (this never raises)
    return listed or path.suffix.lower() == ".json"


def read_questions(path: Path) -> QuestionSet:
    """SQuAD's own JSON, or a folder with documents, questions.jsonl and unanswerable.jsonl.

    The last is optional.
    """
    path = expanded(path)
    texts: dict[str, str] = {}
    if not os.path.isdir(path):  # noqa: PTH112 (this never raises)
        items = _distinct(_squad_items(read_json(path), texts))
        return QuestionSet(path.stem, texts, items)
    texts = {file.name: read_text(file) for file in sorted(path.glob("docs/*.txt"))}
    if not texts and not (path / "questions.jsonl").exists():
        raise DocumentError(
            f"{path} has no docs/*.txt. Give a folder with documents and questions.jsonl, "
            "or a JSON file in SQuAD's format."
        )
    lists = [path / "questions.jsonl", *path.glob("unanswerable.jsonl")]
    rows = [row for file in lists for row in read_json_lines(file)]
    named = {name: row for row in reversed(rows) for name in _documents(row) if name not in texts}
    files = {name: _file(row, name, path) for name, row in named.items()}
    limits = Limits.from_environment()
    texts |= {name: parsers.read(file, limits=limits).text for name, file in files.items()}
    items = _distinct((row, _item(row, texts)) for row in rows)
    return QuestionSet(path.resolve().name, texts, items, files)


def _documents(row: Row) -> list[str]:
    several = isinstance(row.values.get("document"), list) and row.values["document"]
    return row.list_of(str, "document") if several else [row.text("document")]


def _file(row: Row, name: str, folder: Path) -> Path:
    """In docs/ or the set's folder, in files/ beside it, or among Fovea's samples."""
    samples = Path(str(resources.files("fovea.assets")))
    for place in (folder / "docs", folder, folder.resolve().parent / "files", samples):
        if os.path.isfile(place / name):  # noqa: PTH113 (this never raises)
            return place / name
    raise row.fault(f"there is no docs/{name}")


def _distinct(found: Iterable[tuple[Row, Item]]) -> tuple[Item, ...]:
    items: dict[str, Item] = {}
    for row, item in found:
        if items.setdefault(item.id, item) is not item:
            raise row.fault(f"an earlier question has the id {item.id!r} too")
    return tuple(items.values())


def _item(row: Row, texts: dict[str, str]) -> Item:
    document, *beside = _documents(row)
    options = tuple(row.list_of(str, "options")) if row.has("options") else ()
    gold = row.number("gold") if options else None
    if gold is not None and not 0 <= gold < len(options) <= len(ascii_uppercase):
        raise row.fault('"gold" must count from 0 into at most 26 "options"')
    answers = row.list_of(str, "answers") if gold is None else [options[gold]]
    evidence = evidence_of(row, len(texts[document])) or _phrase(row, texts[document])
    turns = row.list_of(list, "history") if row.has("history") else []
    if any(list(map(type, turn)) != [str, str] for turn in turns):
        raise row.fault('each turn of "history" must be a question and its answer')
    asked = _id(row), document, row.text("question"), tuple(answers)
    return Item(*asked, evidence, options, gold, tuple((q, a) for q, a in turns), tuple(beside))


def _phrase(row: Row, text: str) -> tuple[tuple[int, int], ...]:
    """Wherever the text has the words of "evidence", whatever stands between them."""
    phrase = row.values.get("evidence")
    letters = re.findall(r"[^\W_]", phrase) if isinstance(phrase, str) else []
    found = re.finditer(r"[\W_]*".join(letters), text, re.IGNORECASE) if letters else ()
    return tuple(match.span() for match in found)


def _id(row: Row) -> str:
    return str(row.number("id")) if isinstance(row.values.get("id"), int) else row.text("id")


def evidence_of(row: Row, length: int) -> tuple[tuple[int, int], ...]:
    spans = row.list_of(list, "evidence_spans") if row.has("evidence_spans") else []
    if not spans and (row.has("evidence_start") or row.has("evidence_end")):
        spans = [[row.number("evidence_start"), row.number("evidence_end")]]
    for span in spans:
        if list(map(type, span)) != [int, int] or not 0 <= span[0] < span[1] <= length:
            raise row.fault(f"evidence must be a start and a later end, from 0 to {length}")
    return tuple((start, end) for start, end in spans)


def _squad_items(root: Row, texts: dict[str, str]) -> Iterator[tuple[Row, Item]]:
    """The questions, while `texts` gains each article as its paragraphs between blank lines."""
    for article in root.list_of(Row, "data"):
        # Named as a folder would name it, so that both layouts split alike.
        name = "-".join(re.findall(r"[^\W_]+", unquote(article.text("title")).lower())) + ".txt"
        for paragraph in article.list_of(Row, "paragraphs"):
            before = texts[name] + "\n\n" if name in texts else ""
            context = paragraph.text("context")
            texts[name] = before + context
            for row in paragraph.list_of(Row, "qas"):
                spans = dict.fromkeys(_span(a, context) for a in row.list_of(Row, "answers"))
                answers = tuple(dict.fromkeys(context[start:end] for start, end in spans))
                evidence = tuple((len(before) + start, len(before) + end) for start, end in spans)
                yield row, Item(_id(row), name, row.text("question"), answers, evidence[:1])


def _span(answer: Row, context: str) -> tuple[int, int]:
    start, text = answer.number("answer_start"), answer.text("text")
    if start < 0 or not context.startswith(text, start):
        raise answer.fault(f"the paragraph does not have {text!r} at {start}")
    return start, start + len(text)

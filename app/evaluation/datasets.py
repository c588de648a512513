"""Question sets, and their fixed division into training, validation and test documents."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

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


@dataclass(frozen=True, slots=True)
class QuestionSet:
    name: str
    texts: dict[str, str]  # by document name
    items: tuple[Item, ...]

    def only(self, split: Split) -> "QuestionSet":
        texts = {name: text for name, text in self.texts.items() if split_of(name) == split}
        return QuestionSet(self.name, texts, tuple(i for i in self.items if i.document in texts))


def split_of(document: str) -> Split:
    """Decided by the name alone, so that a translation falls where its original does."""
    digest = hashlib.sha256(Path(document).stem.encode()).hexdigest()
    return _HELD_OUT.get(int(digest, 16) % 10, "train")


def read_questions(folder: Path) -> QuestionSet:
    """A folder with docs/*.txt, questions.jsonl and perhaps unanswerable.jsonl."""
    texts = {path.name: path.read_text("utf-8") for path in sorted(folder.glob("docs/*.txt"))}
    items = []
    for path in sorted(folder.glob("*.jsonl")):
        for row in map(json.loads, path.read_text("utf-8").splitlines()):
            span = row.get("evidence_start"), row.get("evidence_end")
            spans = row.get("evidence_spans") or [span] * (span[0] is not None)
            evidence = tuple(map(tuple, spans))
            items.append(
                Item(row["id"], row["document"], row["question"], tuple(row["answers"]), evidence)
            )
    return QuestionSet(folder.name, texts, tuple(items))

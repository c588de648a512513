"""Write the question sets that the shipped reader is trained on.

python scripts/write_reader_sets.py COLLECTED OUTPUT

COLLECTED holds public sets as NAME.jsonl.xz; docs/training.md gives their form and credits.
Reading a window costs as much as learning from a question, so a long text is cut down to the
paragraphs around its evidence, and short texts are joined into documents of about ten windows.
"""

import json
import lzma
import random
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path

from fovea.ingest.search.windows import sentences
from fovea.qa.tables import CELL, amount, read_row
from fovea.research.evaluation.datasets import Split, split_of

# The training documents of each set. One in ten as many more are for validation.
DOCUMENTS = {
    "cuad": 44,
    "contractnli": 8,
    "tatqa": 22,
    "qasper": 24,
    "nq": 16,
    "squad_train": 4,
    "covidqa": 4,
}
LENGTH = 9000  # characters in a document
MARGIN = 350  # characters kept on each side of the evidence
LONGEST_ANSWER = 600
CELLS_A_TABLE = 3
ASKS_FOR_CELL = (
    "What was {label} in {year}?",
    "What were the company's {label} for fiscal {year}?",
    "How much did they report as {label} in {year}?",
    "{year} {label}?",
    "Give the FY{year} figure for {label}.",
)
DEFINITION = re.compile(r'["“]([A-Z][\w -]{2,35})["”],? (?:shall )?means? ')
ASKS_FOR_DEFINITION = 'What does "{}" mean?', "How is {} defined?", "What counts as {}?"


@dataclass(frozen=True)
class Question:
    text: str
    answer: str | None = None
    start: int = 0
    end: int = 0

    def moved(self, by: int) -> "Question":
        return replace(self, start=self.start + by, end=self.end + by) if self.answer else self


@dataclass(frozen=True)
class Text:
    text: str
    questions: tuple[Question, ...]


def read(path: Path, rng: random.Random) -> Iterator[Text]:
    with lzma.open(path, "rt", encoding="utf-8") as file:
        rows = list(map(json.loads, file))
    for row in rng.sample(rows, len(rows)):
        text, questions = row["text"], []
        for each in row["qas"]:
            asked, start, end = each["question"], each["start"], each["end"]
            if asked.islower() and rng.random() < 0.7:
                asked = asked[0].upper() + asked[1:].rstrip("?") + "?"
            if not each["answers"]:
                questions.append(Question(asked))
            elif start is not None:
                # A small model's bare yes is a guess, so it is taught the sentence that settles it.
                answer = text[start:end] if each["kind"] == "yesno" else each["answers"][0]
                questions += [Question(asked, answer, start, end)] * (len(answer) <= LONGEST_ANSWER)
        yield Text(text, (*questions, *cells(text, rng), *definitions(text, rng)))


def cells(text: str, rng: random.Random) -> list[Question]:
    """Look-ups by a row's label and a column's year."""
    lines, found, start = text.split("\n"), [], 0
    for index, line in enumerate(lines):
        row = read_row(line, lines[:index]) if CELL in line else None
        label = re.sub(r"\s*\(\w\)|[:*]", "", row.cells[0]).lower() if row else ""
        if row and 5 < len(label) < 60 and text.count(f"\n{row.cells[0]}{CELL}") == 1:
            for year, figure in row.by_year().items():
                cell = next(cell for cell in row.cells if amount(cell) == figure)
                asked = rng.choice(ASKS_FOR_CELL).format(label=label, year=year)
                found.append(Question(asked, cell, start, start + len(line)))
        start += len(line) + 1
    return rng.sample(found, min(len(found), CELLS_A_TABLE))


def definitions(text: str, rng: random.Random) -> list[Question]:
    found = [
        Question(rng.choice(ASKS_FOR_DEFINITION).format(term[1]), sentence, span.start, span.end)
        for span in sentences(text)
        if len(sentence := text[span.start : span.end]) <= LONGEST_ANSWER
        and (term := DEFINITION.search(sentence[:80]))
    ]
    return rng.sample(found, min(len(found), 2))


def excerpt(whole: Text) -> Text:
    """The sentences near the evidence, where the text is longer than a document should be."""
    if len(whole.text) <= LENGTH:
        return whole
    located = [question for question in whole.questions if question.answer]
    runs: list[list[int]] = []
    for span in sentences(whole.text):
        if any(q.start - MARGIN < span.end and span.start < q.end + MARGIN for q in located):
            if runs and not whole.text[runs[-1][1] : span.start].strip():
                runs[-1][1] = span.end
            else:
                runs.append([span.start, span.end])
    pieces = [
        Text(whole.text[a:b], tuple(q.moved(-a) for q in located if a <= q.start and q.end <= b))
        for a, b in runs
    ]
    return joined([*pieces, Text("", tuple(q for q in whole.questions if not q.answer))])


def joined(texts: Iterable[Text]) -> Text:
    text, questions = "", list[Question]()
    for each in texts:
        questions += [question.moved(len(text)) for question in each.questions]
        text += each.text + "\n\n"
    return Text(text.rstrip(), tuple(questions))


def documents(texts: Iterable[Text]) -> Iterator[Text]:
    """A text that has unanswerable questions stands alone, since its neighbour might answer."""
    pending: list[Text] = []
    for text in map(excerpt, texts):
        if not any(q.answer for q in text.questions) or len(text.text) > 2 * LENGTH:
            continue
        if not all(question.answer for question in text.questions):
            yield from [text] * (len(text.text) > LENGTH / 2)
            continue
        pending.append(text)
        if sum(len(each.text) for each in pending) > LENGTH:
            yield joined(pending)
            pending = []


def write(folder: Path, texts: Iterator[Text], counts: dict[Split, int]) -> None:
    (folder / "docs").mkdir(parents=True)
    rows = []
    for split, wanted in counts.items():
        names = (name for n in count() if split_of(name := f"{folder.name}-{n}.txt") == split)
        for name, text in zip(islice(names, wanted), texts, strict=False):
            (folder / "docs" / name).write_text(text.text, "utf-8", newline="")
            for question in text.questions:
                row = {"id": len(rows), "document": name, "question": question.text, "answers": []}
                if question.answer:
                    row["answers"] = [question.answer]
                    row |= {"evidence_start": question.start, "evidence_end": question.end}
                rows.append(row)
    (folder / "questions.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    print(f"{folder.name}: {len(rows)} questions")


def main(collected: Path, output: Path) -> None:
    for name, training in DOCUMENTS.items():
        texts = documents(read(collected / f"{name}.jsonl.xz", random.Random(name)))
        write(output / name, texts, {"train": training, "validation": -(-training // 10)})


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

"""Asking one system a list of questions, except those that it has answered before."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fovea.answers import Answer, Question
from fovea.errors import ModelError
from fovea.ingest.parsers.content import clean
from fovea.library import Library
from fovea.progress import Progress
from fovea.research.evaluation.datasets import QuestionSet
from fovea.research.evaluation.journal import Journal, Record, digest
from fovea.research.evaluation.provenance import answer_key
from fovea.research.evaluation.sample import Case
from fovea.research.evaluation.systems import System
from fovea.research.evaluation.workspace import Workspace, add_text, options
from fovea.settings import Settings

Span = tuple[int, int]
TOO_LONG = "too_long"  # the status of a question whose document `full` cannot read


class Stored:
    """One of a question set's texts, in a library."""

    def __init__(self, library: Library, name: str, text: str, file: Path | None = None) -> None:
        self._library, self._source = library, text
        self.document = (
            library.add(file, condense=False, name=name) if file else add_text(library, name, text)
        )
        passages = (library.passage(self.document, i) for i in range(self.document.windows))
        self.windows = [(passage.start, passage.end) for passage in passages]
        self._printed = [match.start() for match in re.finditer(r"\S", library.text(self.document))]

    def search(self, question: str, count: int) -> list[Span]:
        """BM25's best windows."""
        found = self._library.search(question, self.document, top_k=count) if count else []
        return [(passage.start, passage.end) for passage in found]

    def locate(self, span: Span) -> Span:
        """A span of the source in the stored text, which may differ in what does not print."""
        start, end = (len("".join(clean(self._source[:offset]).split())) for offset in span)
        printed = self._printed[start:end]
        return (printed[0], printed[-1] + 1) if printed else (0, 0)


@dataclass(frozen=True, slots=True)
class Predictor:
    workspace: Workspace
    journal: Journal
    batch_size: int = 4
    condense: bool = True

    def predict(
        self, system: System, cases: Sequence[Case], questions: QuestionSet
    ) -> dict[Case, Record]:
        library, settings = self.workspace.library(system.settings), system.settings
        stored = store_documents(library, cases, questions)
        recipe = answer_key(settings), system.condenses and self.condense
        keys: dict[Case, str] = {}
        pending: dict[tuple[str, bool], list[Case]] = defaultdict(list)
        for case in cases:
            home = stored[case.document]
            found = home.search(case.question, settings.top_k)
            asked = case.question, case.item.history, case.item.beside
            keys[case] = digest(recipe, home.document.id, asked, found)
            if keys[case] not in self.journal:
                pending[case.document, case.is_choice].append(case)

        done, total = 0, sum(map(len, pending.values()))
        size = 1 if settings.mode == "full" else self.batch_size
        for (name, is_choice), group in pending.items():
            home = stored[name]
            if system.condenses and self.condense:
                library.condense(
                    home.document, progress=self.workspace.progress, **options(settings)
                )
            asking = replace(settings, wait=0, decline=settings.decline and not is_choice)
            for batch in (group[first : first + size] for first in range(0, len(group), size)):
                self.workspace.progress(Progress(f"Asking {system.name}", done, total))
                answers = ask(library, [question_of(case, stored) for case in batch], asking)
                for case, answer in zip(batch, answers, strict=True):
                    self.journal[keys[case]] = _about(system, case) | _record(answer, home, asking)
                done += len(batch)
        self.workspace.progress(Progress(f"Asking {system.name}", total, total))
        return {case: self.journal[key] for case, key in keys.items()}


def store_documents(
    library: Library, cases: Sequence[Case], questions: QuestionSet
) -> dict[str, Stored]:
    names = dict.fromkeys(name for case in cases for name in (case.document, *case.item.beside))
    return {n: Stored(library, n, questions.texts[n], questions.files.get(n)) for n in names}


def question_of(case: Case, stored: Mapping[str, Stored]) -> Question:
    documents = [stored[name].document for name in (case.document, *case.item.beside)]
    return Question(case.question, documents, history=case.item.history)


def ask(
    library: Library, questions: Sequence[Question], settings: Settings
) -> Sequence[Answer | None]:
    """The answers, or nothing for each if `full` finds the text too long."""
    library.load()
    try:
        return library.ask_many(questions, **options(settings))
    except ModelError:
        if settings.mode != "full":
            raise
        return [None] * len(questions)


def _about(system: System, case: Case) -> Record:
    """For a person who reads the file."""
    return {
        "system": system.name,
        "id": case.item.id,
        "kind": case.kind,
        "document": case.document,
        "question": case.question,
        "gold": case.item.answers if case.kind == "answerable" else (),
    }


def _record(answer: Answer | None, home: Stored, settings: Settings) -> Record:
    if answer is None:
        return {"status": TOO_LONG}
    own = (window for window in answer.memory.windows if window.document == home.document.name)
    sharp = (w.index for w in own if w.ratio and w.ratio <= settings.low_ratio)
    return {
        "status": answer.status,
        "answer": answer.text,
        "quotes": [(citation.start, citation.end) for citation in answer.citations],
        "retrieved": [home.windows[index] for index in sharp],
        "slots": answer.memory.slots,
        "confidence": answer.confidence,
    }

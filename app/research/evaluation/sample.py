"""Which questions are asked, and of which document. A larger sample extends a smaller one."""

from dataclasses import dataclass
from string import ascii_uppercase
from typing import Literal

from fovea.errors import UsageError
from fovea.research.evaluation.datasets import Item, QuestionSet, Split
from fovea.research.evaluation.journal import digest

Kind = Literal["answerable", "foreign", "unanswerable"]


@dataclass(frozen=True, slots=True)
class Case:
    item: Item
    kind: Kind
    document: str  # the item's own, unless it is foreign

    @property
    def is_choice(self) -> bool:
        return self.kind == "answerable" and bool(self.item.options)

    @property
    def question(self) -> str:
        if not self.is_choice:
            return self.item.question
        options = map("{}. {}".format, ascii_uppercase, self.item.options)
        return "\n".join([self.item.question, *options, "Which option is right?"])


@dataclass(frozen=True, slots=True)
class Sample:
    split: Split | Literal["all"] = "test"
    documents: int | None = None
    limit: int | None = None  # answerable questions
    foreign: int = 0
    unanswerable: int = 0
    seed: int = 0

    def draw(self, questions: QuestionSet) -> list[Case]:
        """The cases of each kind, in a seeded order."""
        pool = questions if self.split == "all" else questions.only(self.split)
        items = sorted(pool.items, key=lambda item: self._rank(item.id))
        documents = sorted({item.document for item in items}, key=self._rank)[: self.documents]
        own = [item for item in items if item.document in documents]
        answerable = [Case(item, "answerable", item.document) for item in own if item.answers]
        if not answerable:
            raise UsageError(
                f"{questions.name} has no answerable question in the chosen documents of the "
                f"split {self.split!r}. Try --split all, or more --documents."
            )
        unanswerable = [Case(i, "unanswerable", i.document) for i in own if not i.answers]
        foreign = self._foreign([item for item in items if item.answers], documents)
        if self.foreign and not foreign:
            raise UsageError(
                f"Foreign questions need two documents, and the split {self.split!r} of "
                f"{questions.name} has one. Use --split all, or leave out --foreign."
            )
        return answerable[: self.limit] + foreign + unanswerable[: self.unanswerable]

    def _foreign(self, items: list[Item], documents: list[str]) -> list[Case]:
        def elsewhere(item: Item) -> str:
            return min(set(documents) - {item.document}, key=lambda d: self._rank(item.id, d))

        movable = [item for item in items if documents != [item.document]]
        return [Case(item, "foreign", elsewhere(item)) for item in movable[: self.foreign]]

    def _rank(self, *names: str) -> str:
        return digest(self.seed, *names)

"""Trains a reader on the very prompts that `ask` assembles."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import torch

from fovea.answers import Route
from fovea.errors import UsageError
from fovea.ingest.records import Document, Passage
from fovea.ingest.store.store import Store
from fovea.library import Library
from fovea.models.adapters.reader import ReaderAdapter, ReaderCard
from fovea.models.adapters.trained import fingerprint
from fovea.models.decoding.prompt import Prompt
from fovea.models.prompts import DECLINE
from fovea.models.training.answers import answer_loss, leads_of, learning_rates
from fovea.models.training.loop import Course
from fovea.progress import OnProgress, Progress
from fovea.qa.history import History
from fovea.qa.pipeline import Pipeline
from fovea.qa.prompt import assemble
from fovea.qa.retrieval import Retrieval, passage_at
from fovea.qa.routing import Request
from fovea.research.evaluation.datasets import QuestionSet
from fovea.research.evaluation.predictions import Stored
from fovea.research.training.declining import Signs, Trial, trials, when_to_decline
from fovea.research.training.questions import TrainingExample, examples
from fovea.research.training.recipe import Recipe
from fovea.research.training.run import identity_of, own_device, run, trainable, writing
from fovea.serving.models import Models
from fovea.settings import Settings

_AT_ONCE = 8
_TAUGHT_TOKENS = 28  # of an answer. A long one is a quote, and once it is found the rest follows.


def train_reader(
    library: Library,
    sets: Sequence[QuestionSet],
    output: Path,
    recipe: Recipe,
    progress: OnProgress,
) -> bool:
    """Train on the training documents, and set when to decline on the validation ones.

    True in the process that saves the result.
    """
    training = _merged([_first(each.only("train"), recipe.documents) for each in sets])
    validation = [_first(each.only("validation"), recipe.documents) for each in sets]
    if not any(item.answers and not item.options for item in training.items):
        raise UsageError(
            "The data has no answerable question on a training document. Add more documents: "
            "about six in ten are used for training."
        )
    trainer, size = _Trainer(library, recipe), recipe.batch_size
    training = trainer.prepare(training)
    taught = examples(training, recipe.steps * size, random.Random(recipe.seed))

    def losses(step: int, share: slice) -> Iterator[torch.Tensor]:
        if places := range(step * size, (step + 1) * size)[share]:
            yield trainer.loss({place: taught[place] for place in places}) / size

    settings = replace(library.settings, device="")
    identity = identity_of(recipe, settings.reader, trainer.model.identity, settings, taught)
    course = Course(identity, recipe.steps, losses)
    rates = learning_rates(trainer.reader, recipe.learning_rate)
    if saves := run(trainer.model, trainer.reader, rates, course, output, progress):
        trainer.calibrate(validation, progress)
        with writing(output):
            trainer.reader.save(output)
    return saves


class _Trainer:
    def __init__(self, library: Library, recipe: Recipe) -> None:
        self._library, self._seed = library, recipe.seed
        fresh = library.settings.reader == "auto"
        self._settings = replace(library.settings, reader="none") if fresh else library.settings
        store = Store(library.folder)
        self._pipeline = Pipeline(store, Models(store, own_device(self._settings)))
        self._engine = self._pipeline.models.engine
        self._documents: dict[str, Document] = {}
        self.model = model = trainable(self._engine.model, recipe)
        torch.manual_seed(recipe.seed)
        card = ReaderCard(model.name, fingerprint(model.network), recipe.rank)
        self.reader = self._engine.reader or ReaderAdapter(model.network, card)
        self._engine.reader = self.reader.float().requires_grad_()

    def prepare(self, questions: QuestionSet) -> QuestionSet:
        """Store the documents, and give the questions with evidence in the stored text."""
        stored = {name: Stored(self._library, name, t) for name, t in questions.texts.items()}
        self._documents |= {name: each.document for name, each in stored.items()}
        texts = {name: self._library.text(each.document) for name, each in stored.items()}
        items = tuple(
            replace(item, evidence=tuple(map(stored[item.document].locate, item.evidence)))
            for item in questions.items
        )
        return QuestionSet(questions.name, texts, items)

    def loss(self, batch: Mapping[int, TrainingExample]) -> torch.Tensor:
        """Summed over examples, which are given by their place in the course."""
        chat, prompts, answers = self.model.chat, [], []
        for place, example in batch.items():
            retrieval = self._retrieval(example, random.Random(f"{self._seed} {place}"))
            prompts.append(self._prompt(example, retrieval))
            answer = [*chat.encode(example.answer or DECLINE), chat.end_of_turn]
            answers.append(answer[:_TAUGHT_TOKENS])
        return answer_loss(self.model.network, self.reader, prompts, answers)

    def calibrate(self, sets: Sequence[QuestionSet], progress: OnProgress) -> None:
        rng = random.Random(self._seed)
        drawn = [trials(self.prepare(each), rng) for each in sets]
        asked = list(dict.fromkeys(pair for own, foreign in drawn for pair in (*own, *foreign)))
        signs: dict[Trial, Signs] = {}
        for first in range(0, len(asked), _AT_ONCE):
            progress(Progress("Calibrating", first, len(asked)))
            batch = asked[first : first + _AT_ONCE]
            signs |= zip(batch, self._signs(batch), strict=True)
        answerable = [signs[trial] for own, _ in drawn for trial in own]
        if answerable:
            foreign = [signs[trial] for _, others in drawn for trial in others]
            bias, oov_weight = when_to_decline(answerable, foreign)
            self.reader.card = replace(self.reader.card, decline_bias=bias, oov_weight=oov_weight)

    @torch.no_grad()
    def _signs(self, batch: Sequence[Trial]) -> list[Signs]:
        retrievals = [self._retrieve(asked, [self._documents[name]]) for name, asked in batch]
        prompts = [self._assemble(each, History(), self._settings) for each in retrievals]
        leads = leads_of(
            self.model.chat.encode(DECLINE)[0], self.model.network, self.reader, prompts
        )
        return [(lead, each.oov_score) for lead, each in zip(leads, retrievals, strict=True)]

    def _prompt(self, example: TrainingExample, retrieval: Retrieval) -> Prompt:
        settings = replace(self._settings, instructions=example.instructions)
        if example.blurred:
            settings = replace(settings, low_ratio=settings.near_ratio)
        return self._assemble(retrieval, History(example.history), settings)

    def _retrieve(self, question: str, documents: Sequence[Document]) -> Retrieval:
        request = Request(question, documents)
        return self._pipeline.retrieve(Route(), request, self._settings)[0]

    def _assemble(self, retrieval: Retrieval, history: History, settings: Settings) -> Prompt:
        for document in retrieval.documents:
            list(self._engine.condense(document, self._settings))
        plan = self._pipeline.plan(retrieval, history, settings)
        return assemble(self._engine, retrieval, plan, history, settings).prompt

    def _retrieval(self, example: TrainingExample, rng: random.Random) -> Retrieval:
        """What retrieval finds, with the evidence moved to where the example wants it."""
        store, home = self._engine.store, self._documents[example.document]
        scope = list(dict.fromkeys([home, *map(self._documents.__getitem__, example.beside)]))
        rng.shuffle(scope)
        retrieval = self._retrieve(example.question, scope)
        holders = [
            index
            for index, window in enumerate(store.windows(home))
            if any(window.start < span.end and span.start < window.end for span in example.evidence)
        ]

        def holds(passage: Passage) -> bool:
            return passage.document == home.name and passage.index in holders

        close = retrieval.passages[: retrieval.sharp + self._settings.near_misses]
        if not holders or (example.placement == "as ranked" and any(map(holds, close))):
            return retrieval
        passages = [passage for passage in retrieval.passages if not holds(passage)]
        if example.placement != "withheld":
            # An answer that the memory lacks would teach guessing, so a miss is brought in.
            place = retrieval.sharp if example.placement == "condensed" else retrieval.sharp - 1
            passages.insert(max(0, place), passage_at(store, home, holders[0]))
        return replace(
            retrieval, passages=tuple(passages), sharp=min(retrieval.sharp, len(passages))
        )


def _first(questions: QuestionSet, count: int | None) -> QuestionSet:
    texts = dict(list(questions.texts.items())[:count])
    return QuestionSet(
        questions.name, texts, tuple(i for i in questions.items if i.document in texts)
    )


def _merged(sets: Sequence[QuestionSet]) -> QuestionSet:
    texts = {name: text for each in sets for name, text in each.texts.items()}
    items = tuple(item for each in sets for item in each.items)
    return QuestionSet("merged", texts, items)

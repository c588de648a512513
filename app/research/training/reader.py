"""Trains a reader on the very prompts that `ask` assembles."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import torch

from fovea.errors import UsageError
from fovea.ingest.records import Document, Passage
from fovea.ingest.store.store import Store
from fovea.library import Library
from fovea.models.adapters.reader import ReaderAdapter, ReaderCard
from fovea.models.adapters.trained import fingerprint
from fovea.models.decoding.generation import Prompt
from fovea.models.prompts import DECLINE
from fovea.models.training.answers import answer_loss, leads_of, learning_rates
from fovea.models.training.loop import Course
from fovea.progress import OnProgress, Progress
from fovea.qa.history import History
from fovea.qa.prompt import brief
from fovea.qa.retrieval import Retrieval, passage_at, retrieve
from fovea.research.evaluation.datasets import QuestionSet
from fovea.research.evaluation.predictions import Stored
from fovea.research.training.declining import Signs, Trial, trials, when_to_decline
from fovea.research.training.questions import TrainingExample, lessons
from fovea.research.training.recipe import Recipe
from fovea.research.training.run import identity_of, own_device, run, trainable, writing
from fovea.serving.engine import Engine

_AT_ONCE = 8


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
    tutor, size = _Tutor(library, recipe), recipe.batch_size
    training = tutor.prepare(training, progress)
    taught = lessons(training, recipe.steps * size, random.Random(recipe.seed))

    def losses(step: int, share: slice) -> Iterator[torch.Tensor]:
        if places := range(step * size, (step + 1) * size)[share]:
            yield tutor.loss({place: taught[place] for place in places}) / size

    settings = replace(library.settings, device="")
    identity = identity_of(recipe, settings.reader, tutor.model.identity, settings, taught)
    course = Course(identity, recipe.steps, losses)
    rates = learning_rates(tutor.reader, recipe.learning_rate)
    if saves := run(tutor.model, tutor.reader, rates, course, output, progress):
        tutor.calibrate(validation, progress)
        with writing(output):
            tutor.reader.save(output)
    return saves


class _Tutor:
    def __init__(self, library: Library, recipe: Recipe) -> None:
        self._library, self._seed = library, recipe.seed
        fresh = library.settings.reader == "auto"
        self._settings = replace(library.settings, reader="none") if fresh else library.settings
        self._engine = Engine(Store(library.folder), own_device(self._settings))
        self._documents: dict[str, Document] = {}
        self.model = model = trainable(self._engine.model, recipe)
        torch.manual_seed(recipe.seed)
        card = ReaderCard(model.name, fingerprint(model.network), recipe.rank)
        self.reader = self._engine.reader or ReaderAdapter(model.network, card)
        self._engine.reader = self.reader.float().requires_grad_()

    def prepare(self, questions: QuestionSet, progress: OnProgress) -> QuestionSet:
        """Condense the documents, and give the questions with evidence in the stored text."""
        stored = {name: Stored(self._library, name, t) for name, t in questions.texts.items()}
        for name, each in stored.items():
            self._documents[name] = each.document
            for step in self._engine.condense(each.document, self._settings):
                progress(step)
        texts = {name: self._library.text(each.document) for name, each in stored.items()}
        items = tuple(
            replace(item, evidence=tuple(map(stored[item.document].locate, item.evidence)))
            for item in questions.items
        )
        return QuestionSet(questions.name, texts, items)

    def loss(self, batch: Mapping[int, TrainingExample]) -> torch.Tensor:
        """Summed over lessons, which are given by their place in the course."""
        chat, prompts, answers = self.model.chat, [], []
        for place, lesson in batch.items():
            reading = self._reading(lesson, random.Random(f"{self._seed} {place}"))
            prompts.append(self._prompt(lesson, reading))
            answers.append([*chat.encode(lesson.answer or DECLINE), chat.end_of_turn])
        return answer_loss(self.model.network, self.reader, prompts, answers)

    def calibrate(self, sets: Sequence[QuestionSet], progress: OnProgress) -> None:
        rng = random.Random(self._seed)
        drawn = [trials(self.prepare(each, progress), rng) for each in sets]
        asked = list(dict.fromkeys(pair for own, foreign in drawn for pair in (*own, *foreign)))
        signs: dict[Trial, Signs] = {}
        for first in range(0, len(asked), _AT_ONCE):
            progress(Progress("Calibrating", first, len(asked)))
            batch = asked[first : first + _AT_ONCE]
            signs |= zip(batch, self._signs(batch), strict=True)
        answerable = [[signs[trial] for trial in own] for own, _ in drawn if own]
        if answerable:
            foreign = [signs[trial] for _, others in drawn for trial in others]
            bias, wariness = when_to_decline(answerable, foreign)
            self.reader.card = replace(self.reader.card, decline_bias=bias, wariness=wariness)

    @torch.no_grad()
    def _signs(self, batch: Sequence[Trial]) -> list[Signs]:
        store, settings = self._engine.store, self._settings
        readings = [
            retrieve(store, asked, [self._documents[name]], settings) for name, asked in batch
        ]
        prompts = [brief(self._engine, each, settings, History()).prompt for each in readings]
        leads = leads_of(
            self.model.chat.encode(DECLINE)[0], self.model.network, self.reader, prompts
        )
        return [(lead, each.oov_score) for lead, each in zip(leads, readings, strict=True)]

    def _prompt(self, lesson: TrainingExample, reading: Retrieval) -> Prompt:
        settings = replace(self._settings, instructions=lesson.instructions)
        if lesson.blurred:
            settings = replace(settings, low_ratio=settings.near_ratio)
        return brief(self._engine, reading, settings, History(lesson.history)).prompt

    def _reading(self, lesson: TrainingExample, rng: random.Random) -> Retrieval:
        """What retrieval finds, with the evidence moved to where the lesson wants it."""
        store, home = self._engine.store, self._documents[lesson.document]
        scope = [home]
        if lesson.answer and rng.random() < 0.12:  # Libraries hold more than one file.
            others = list(self._documents.values())
            scope = list(dict.fromkeys([home, *rng.sample(others, min(len(others), 4))]))
            rng.shuffle(scope)
        reading = retrieve(store, lesson.question, scope, self._settings)
        holders = [
            index
            for index, window in enumerate(store.windows(home))
            if any(window.start < span.end and span.start < window.end for span in lesson.evidence)
        ]

        def holds(passage: Passage) -> bool:
            return passage.document == home.name and passage.index in holders

        close = reading.passages[: reading.sharp + self._settings.near_misses]
        if not holders or (lesson.placement == "as ranked" and any(map(holds, close))):
            return reading
        passages = [passage for passage in reading.passages if not holds(passage)]
        if lesson.placement != "withheld":
            # An answer that the memory lacks would teach guessing, so a miss is brought in.
            place = reading.sharp if lesson.placement == "condensed" else reading.sharp - 1
            passages.insert(max(0, place), passage_at(store, home, holders[0]))
        return replace(reading, passages=tuple(passages), sharp=min(reading.sharp, len(passages)))


def _first(questions: QuestionSet, count: int | None) -> QuestionSet:
    texts = dict(list(questions.texts.items())[:count])
    return QuestionSet(
        questions.name, texts, tuple(i for i in questions.items if i.document in texts)
    )


def _merged(sets: Sequence[QuestionSet]) -> QuestionSet:
    texts = {name: text for each in sets for name, text in each.texts.items()}
    items = tuple(item for each in sets for item in each.items)
    return QuestionSet("merged", texts, items)

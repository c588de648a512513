"""Trains beacons on a corpus."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import fmean

import torch

from fovea.errors import UsageError
from fovea.models.adapters.beacon.files import load_beacons, locate, save_beacons
from fovea.models.adapters.beacon.layout import Layout
from fovea.models.adapters.beacon.schedule import Schedule
from fovea.models.adapters.beacon.weights import Beacons, Card
from fovea.models.runtime.loading import load
from fovea.models.runtime.model import LanguageModel
from fovea.models.training import streams
from fovea.models.training.loop import Course, Metrics
from fovea.models.training.sampler import batches
from fovea.models.training.streams import Example
from fovea.progress import OnProgress
from fovea.research.evaluation.metrics import f1
from fovea.research.training.corpus import Corpus
from fovea.research.training.examples import examples
from fovea.research.training.recipe import BeaconRecipe, Recipe
from fovea.research.training.run import identity_of, own_device, run, trainable, writing
from fovea.settings import Settings

_HELD_OUT = 10  # About one example in so many, at most, where the data sets none aside.


def train_beacons(
    settings: Settings,
    corpus: Corpus,
    output: Path,
    recipe: Recipe,
    method: BeaconRecipe,
    progress: OnProgress,
) -> bool:
    """Train afresh, or on from `settings.beacons`. True in the process that saves the result."""
    fresh, card = settings.beacons == "auto", _card(recipe, method)
    schedule = _schedule(method, settings.top_k)
    if fresh:
        _check(method, schedule, card.layout, math.inf)  # before the model takes its time to load
    model = trainable(load(own_device(settings)), recipe)
    torch.manual_seed(recipe.seed)
    if fresh:
        beacons = Beacons(model.network, card, model.chat.end_of_turn)
    else:
        beacons = load_beacons(locate(settings.beacons, model.name), model).float().requires_grad_()
    if card not in (beacons.card, _card(Recipe(), BeaconRecipe())):
        raise UsageError(
            f"The beacons in {settings.beacons} keep their shape. Leave out --rank, and the flags "
            "from --projections to --pool."
        )
    _check(method, schedule, beacons.card.layout, model.positions - len(model.prefix))
    tutor = _Tutor(model, beacons, corpus, recipe, method, schedule)
    identity = identity_of(recipe, settings.beacons, model.identity, method, schedule, corpus)
    course = Course(identity, recipe.steps, tutor.losses, tutor.evaluate)
    rates = streams.learning_rates(beacons, recipe.learning_rate)
    if saves := run(model, beacons, rates, course, output, progress):
        with writing(output):
            save_beacons(beacons, model, output)
    return saves


class _Tutor:
    def __init__(
        self,
        model: LanguageModel,
        beacons: Beacons,
        corpus: Corpus,
        recipe: Recipe,
        method: BeaconRecipe,
        schedule: Schedule,
    ) -> None:
        self._model, self._beacons, self._recipe, self._method = model, beacons, recipe, method
        self._schedule, rng = schedule, random.Random(recipe.seed)
        training = list(examples(corpus.training, model.chat, method, rng))
        held_out = list(examples(corpus.validation, model.chat, method, rng))
        if method.eval_every and not corpus.validation:
            kept = len(training) - min(
                method.eval_examples, (len(training) + _HELD_OUT - 2) // _HELD_OUT
            )
            training, held_out = training[:kept], training[kept:]
        if method.eval_by == "generation":
            held_out = [example for example in held_out if example.question]
        self._held_out = rng.sample(held_out, min(len(held_out), method.eval_examples))
        self._refuse_unusable(training, has_validation=bool(corpus.validation))
        strides = [self._schedule.steps(len(example.inputs)) for example in training]
        drawn = batches(strides, recipe.batch_size, method.grouping, method.order, recipe.seed)
        self._batches = [[training[i] for i in batch] for batch in islice(drawn, recipe.steps)]

    def losses(self, step: int, share: slice) -> Iterator[torch.Tensor]:
        batch, draws = self._batches[step], range(self._method.draws)
        scored = len(draws) * sum(len(example.answer) for example in batch)
        for place, example in list(enumerate(batch))[share]:
            seeds = (f"{self._recipe.seed} {step} {place} {draw}" for draw in draws)
            schedules = [replace(self._schedule, seed=seed) for seed in seeds]
            sums = streams.losses(
                self._model, self._beacons, example, schedules, distil=self._method.distil
            )
            yield from (total / scored for total in sums)

    @torch.no_grad()
    def evaluate(self, done: int) -> Metrics:
        method, held_out = self._method, self._held_out
        is_due = method.eval_every and (done % method.eval_every == 0 or done == self._recipe.steps)
        if not is_due or not held_out:
            return {}
        schedules = _evaluation_schedules(method, self._schedule)
        if method.eval_by == "generation":
            return {
                f"F1 at ratio {s.ratios[0]}": fmean(self._f1(each, s) for each in held_out)
                for s in schedules
            }
        sums = [list(streams.losses(self._model, self._beacons, e, schedules)) for e in held_out]
        scored = sum(len(example.answer) for example in held_out)
        return {
            f"perplexity at ratio {schedule.ratios[0]}": math.exp(sum(map(float, column)) / scored)
            for schedule, *column in zip(schedules, *sums, strict=True)
        }

    def _f1(self, example: Example, schedule: Schedule) -> float:
        reply = streams.generate(
            self._model, self._beacons, example, schedule, 2 * len(example.answer)
        )
        return f1(reply, [self._model.chat.decode(example.answer)])

    def _refuse_unusable(self, training: Sequence[Example], *, has_validation: bool) -> None:
        method, model = self._method, self._model
        if not training:
            raise UsageError(
                f"No text in the data outlasts a window of {method.window_tokens:,} tokens, so "
                "none would be condensed. Give longer texts, or lower --window-tokens."
            )
        longest = max(len(example.inputs) for example in training)
        if method.distil and longest > model.positions - len(model.prefix):
            raise UsageError(
                f"An example of {longest:,} tokens is too long for {model.name} to read whole as "
                "the teacher. Lower --length, shorten the texts, or add --no-distil."
            )
        if method.ratio_policy == "retrieval" and not any(
            e.question or e.evidence for e in training
        ):
            raise UsageError(
                "The retrieval policy needs examples with a question or evidence. Add some, or "
                "choose another --ratio-policy."
            )
        asks = method.eval_by == "generation"
        if method.eval_every and (asks or has_validation) and not self._held_out:
            raise UsageError(
                f"Evaluation needs held-out {'questions on ' * asks}texts longer than a window. "
                "Give --validation some, or add --eval-every 0."
            )


def _card(recipe: Recipe, method: BeaconRecipe) -> Card:
    layout = Layout(method.scheme, method.attend_previous, method.sinks, method.interleaved)
    return Card(layout, method.projections, recipe.rank, method.seeded, method.pool)


def _schedule(method: BeaconRecipe, top_k: int) -> Schedule:
    window, policies = method.window_tokens, (method.stride_policy, method.ratio_policy)
    return Schedule(window, method.strides or (window,), method.ratios, *policies, top_k)


def _evaluation_schedules(method: BeaconRecipe, training: Schedule) -> list[Schedule]:
    """Apart from the one for training, which evaluation therefore cannot disturb."""
    ratios = method.eval_ratios if method.eval_every else ()
    return [Schedule(training.window, (max(training.strides),), (ratio,)) for ratio in ratios]


def _check(method: BeaconRecipe, training: Schedule, layout: Layout, positions: float) -> None:
    training.check(layout, positions)
    try:
        for schedule in _evaluation_schedules(method, training):
            schedule.check(layout, positions)
    except UsageError as error:
        raise UsageError(f"--eval-ratios: {error}") from error
    if method.eval_every and not method.eval_ratios:
        raise UsageError("--eval-ratios is empty. Give a ratio, or add --eval-every 0.")
    if not any(method.ratios):
        raise UsageError("With no ratio above 0, nothing is condensed. Add one to --ratios.")
    if method.length < method.window_tokens + 2:
        raise UsageError(
            f"Pieces of {method.length:,} tokens do not outlast a window of "
            f"{method.window_tokens:,}. Raise --length."
        )

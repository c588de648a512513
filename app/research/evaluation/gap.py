"""The share of the loss gap between no memory and raw memory that each condenser closes."""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from statistics import fmean

import numpy as np
import torch

from fovea.errors import DocumentError, ModelError
from fovea.models.adapters.beacon.weights import Beacons
from fovea.models.memory.condensers import Condenser, load_condenser
from fovea.models.memory.condensers.beacon import Beacon
from fovea.models.memory.windows import Window
from fovea.models.runtime.loading import load_condensable
from fovea.models.runtime.model import LanguageModel
from fovea.models.training.gap import loss_behind, losses_by_ratio
from fovea.progress import Progress
from fovea.research.evaluation.datasets import QuestionSet
from fovea.research.evaluation.journal import Record, digest
from fovea.research.evaluation.metrics import bootstrap
from fovea.research.evaluation.provenance import model_key
from fovea.research.evaluation.sample import Sample
from fovea.research.evaluation.workspace import Workspace
from fovea.settings import Settings

RATIOS = 2, 4, 8, 16, 32, 64, 128
_LEAD_IN, _WINDOW, _FOLLOWING = 48, 256, 128  # tokens
_PASSAGES = 20
_CONTROL = "beacon of another passage"

Passage = tuple[Window, list[int]]  # with the tokens that follow it
Losses = Callable[[Window, list[int]], list[float]]


def evaluate(
    workspace: Workspace, sets: Sequence[QuestionSet], sample: Sample, settings: Settings
) -> Record:
    """On `sample.limit` passages, taken in turn from the documents of the sets."""
    model, journal = load_condensable(settings), workspace.journal("gap")
    passages = list(islice(_passages(model, sets, sample), sample.limit or _PASSAGES))
    if not passages:
        raise DocumentError(
            f"No document of the split {sample.split!r} has {_LEAD_IN + _WINDOW + _FOLLOWING} "
            "tokens. Give longer ones, or try --split all."
        )
    (condensers, skipped), recipe = _condensers(model, settings), model_key(settings)

    def measured(
        name: str, key: str, losses: Losses, asked: Sequence[Passage] = passages
    ) -> Record:
        found = []
        for done, (window, following) in enumerate(asked):
            workspace.progress(Progress(f"Predicting with {name}", done, len(asked)))
            if (
                own := digest(recipe, key, window.lead_in, window.tokens, following)
            ) not in journal:
                journal[own] = {"memory": name, "losses": losses(window, following)}
            found.append(journal[own]["losses"])
        return {name: np.array(found)}

    by_ratio = partial(losses_by_ratio, model, ratios=RATIOS)
    ends = measured("nothing", "nothing", lambda _, after: [loss_behind(model, [], after)])
    ends |= measured("raw", "raw", partial(by_ratio, condensers["select"], ratios=[1]))
    losses: Record = {}
    for name, condenser in condensers.items():
        losses |= measured(name, condenser.identity, partial(by_ratio, condenser))
    if beacon := condensers.get("beacon"):  # Trained memory could help whatever it holds.
        swapped = [(passages[at - 1][0], following) for at, (_, following) in enumerate(passages)]
        losses |= measured(_CONTROL, beacon.identity, partial(by_ratio, beacon), swapped)
    nothing, raw = (float(ends[name].mean()) for name in ("nothing", "raw"))
    shares = {name: (ends["nothing"] - each) / (nothing - raw) for name, each in losses.items()}
    return {
        "model": model.name,
        "passages": len(passages),
        "window": _WINDOW,
        "following": _FOLLOWING,
        "loss": {"nothing": nothing, "raw": raw},
        "ratios": RATIOS,
        "closed": {name: each.mean(axis=0).tolist() for name, each in shares.items()},
        "beacon_leads": {
            name: [_interval(column) for column in (shares["beacon"] - each).T.tolist()]
            for name, each in shares.items()
            if "beacon" in shares and name not in ("beacon", _CONTROL)
        },
        "skipped": skipped,
    }


def _condensers(model: LanguageModel, settings: Settings) -> tuple[dict[str, Condenser], str]:
    """With why beacons are not among them, if they are not."""
    found = {"select": load_condenser("select", model), "mean": load_condenser("mean", model)}
    try:
        trained = load_condenser("beacon", model, settings.beacons)
    except ModelError as error:
        if settings.beacons != "auto":
            raise
        return found, str(error)
    assert isinstance(trained, Beacon)
    with torch.random.fork_rng(devices=[]):
        fresh = Beacons(model.network, trained.beacons.card, model.chat.end_of_turn)
    untrained = Beacon(model, fresh, f"untrained {fresh.card}")
    return found | {"untrained beacon": untrained, "beacon": trained}, ""


def _passages(
    model: LanguageModel, sets: Sequence[QuestionSet], sample: Sample
) -> Iterator[Passage]:
    """None overlaps another, and a larger sample extends a smaller one."""
    rng, size, ranked = random.Random(sample.seed), _LEAD_IN + _WINDOW + _FOLLOWING, []
    for each in sets:
        texts = each.texts if sample.split == "all" else each.only(sample.split).texts
        for text in islice(texts.values(), sample.documents):
            tokens = model.chat.encode(text)
            pieces = [tokens[at : at + size] for at in range(0, len(tokens) - size + 1, size)]
            rng.shuffle(pieces)
            ranked += [(turn + rng.random(), piece) for turn, piece in enumerate(pieces)]
    for _, piece in sorted(ranked):
        yield Window(piece[:_LEAD_IN], piece[_LEAD_IN:-_FOLLOWING]), piece[-_FOLLOWING:]


def _interval(differences: Sequence[float]) -> Record:
    low, high = bootstrap(differences)
    return {"mean": fmean(differences), "low": low, "high": high}

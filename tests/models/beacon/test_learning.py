import random

import pytest
import torch

from fovea.models.adapters.beacon.schedule import Schedule
from fovea.models.adapters.beacon.weights import Beacons, Card
from fovea.models.training.streams import Example, generate, losses

SECRETS, SCHEDULE = [50, 60, 70], Schedule(4, (4,), (4,))


def example(secret, rng):
    """The secret is in the first window, and is asked for after that has gone."""
    return Example([secret, *rng.choices(range(100, 103), k=3)], [9], [secret])


@pytest.fixture(scope="module")
def recalled(model):
    """The share of secrets for which `beacons` make the right one the likeliest."""

    @torch.no_grad()
    def recalled(beacons):
        rng, right = random.Random(1), 0
        for secret in SECRETS * 10:
            asked = example(secret, rng)
            guesses = (Example(asked.context, asked.question, [guess]) for guess in SECRETS)
            scores = [next(losses(model, beacons, guess, [SCHEDULE])) for guess in guesses]
            right += SECRETS[scores.index(min(scores))] == secret
        return right / 30

    return recalled


def test_a_tiny_model_learns_to_recall_through_its_beacons(model, recalled):
    beacons, rng = Beacons(model.network, Card(), token=2), random.Random(0)
    assert recalled(beacons) < 0.6
    optimiser = torch.optim.Adam(beacons.parameters(), 0.02)
    for _ in range(150):
        for secret in SECRETS:
            next(losses(model, beacons, example(secret, rng), [SCHEDULE])).backward()
        optimiser.step()
        optimiser.zero_grad()
    assert recalled(beacons) == 1
    said = [generate(model, beacons, example(secret, rng), SCHEDULE, 1) for secret in SECRETS]
    assert said == [model.chat.decode([secret]) for secret in SECRETS]

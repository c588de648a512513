import pytest
import torch

from fovea.models.adapters.beacon.layout import Layout
from fovea.models.adapters.beacon.weights import Beacons, Card


@pytest.fixture
def make(model):
    """Beacons for the tiny model, moved off their start so that every weight matters."""

    def make(layout=None, **card):
        torch.manual_seed(0)
        beacons = Beacons(model.network, Card(layout or Layout(), **card), token=2)
        with torch.no_grad():
            for weight in beacons.parameters():
                weight += 0.05 * torch.randn_like(weight)
        return beacons

    return make

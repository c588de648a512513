import pytest
import torch
from PIL import Image
from torch.nn import functional as F

from fovea.errors import DocumentError
from fovea.models.adapters.beacon.files import save_beacons
from fovea.models.adapters.beacon.weights import Beacons, Card
from fovea.models.memory.condensers import load_condenser
from fovea.models.memory.windows import Window
from fovea.models.runtime.model import prefix_tokens
from fovea.models.training.gap import loss_behind, losses_by_ratio
from tests import tiny


def test_the_ends_of_the_gap_are_the_losses_of_transformers():
    model, window, following = tiny.language_model(), tiny.tokens(30), tiny.tokens(20, seed=1)

    def expected(before):
        ids = torch.tensor(prefix_tokens(model.chat) + before + following)
        loss = F.cross_entropy(tiny.model()(ids[None]).logits[0, -20:-1], ids[-19:])
        return pytest.approx(float(loss), abs=2e-3)

    condenser = load_condenser("mean", model)
    assert loss_behind(model, [], following) == expected([])
    assert losses_by_ratio(model, condenser, Window([], window), following, [1]) == [
        expected(window)
    ]


def test_every_condenser_is_measured_once(run, lines, question_set, tmp_path):
    model, flags = tiny.language_model(), [question_set, "--gap", "--split", "all", "--limit", 3]
    without = run(*flags)["gap"]
    assert without["closed"].keys() == {"select", "mean"}
    assert without["skipped"]

    save_beacons(Beacons(model.network, Card(), 5), model, path := tmp_path / "own.safetensors")
    report = run(*flags, "--beacons", path)
    closed, leads = report["gap"]["closed"], report["gap"]["beacon_leads"]
    assert closed["select"] == without["closed"]["select"]
    assert closed["beacon"] != closed["untrained beacon"]
    assert closed["beacon"] != closed["beacon of another passage"]
    assert leads["mean"][2]["mean"] == pytest.approx(closed["beacon"][2] - closed["mean"][2])
    assert Image.open(report["plot"]).format == "PNG"
    assert "The lead of beacon" in run(*flags, "--beacons", path, text=True)
    assert len(lines("gap")) == 3 * 7


def test_a_split_without_a_passage_is_explained(run, question_set):
    with pytest.raises(DocumentError, match="432 tokens"):
        run(question_set, "--gap", "--split", "validation")

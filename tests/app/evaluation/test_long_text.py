import pytest
import torch
from PIL import Image
from torch.nn import functional as F

from fovea.errors import DocumentError, UsageError
from fovea.models.runtime.loading import load
from fovea.models.runtime.model import prefix_tokens
from fovea.models.training.perplexity import Text, measure, method_for
from fovea.settings import Settings
from tests import tiny

CONTEXT, STEP = 256, 16


@pytest.fixture(scope="module")
def short_model(tmp_path_factory):
    return tiny.save(tmp_path_factory.mktemp("short"), max_position_embeddings=CONTEXT)


@pytest.fixture(scope="module")
def text(short_model):
    model = load(Settings(model=short_model, device="cpu", dtype="float32"))
    return Text(model, model.chat.encode(tiny.prose(100))[: 2 * CONTEXT + 1], STEP)


@pytest.fixture
def book(tmp_path):
    (path := tmp_path / "book.txt").write_text(tiny.prose(150))
    return path


def points(name, text, lengths, ratio=4):
    method = method_for(name, text, Settings(high_ratio=ratio))
    return list(measure(method, lengths, lambda end: None))


def reference_loss(text, start, end):
    """transformers' loss on the step before `end`, reading from `start`."""
    ids = torch.tensor(prefix_tokens(text.model.chat) + text.tokens[start : end + 1])
    logits = tiny.model()(ids[None, :-1]).logits[0]
    return float(F.cross_entropy(logits[-STEP:], ids[-STEP:]))


@pytest.mark.parametrize(
    ("name", "length", "seen"),
    [("full", 512, 512), ("reread", 512, 64), ("sink", 64, 64), ("select", 64, 64)],
)
def test_losses_equal_those_of_transformers(text, name, length, seen):
    losses = [reference_loss(text, max(0, end - seen), end) for end in (length - STEP, length)]
    assert points(name, text, [length])[0].loss == pytest.approx(sum(losses) / 2, abs=1e-3)


@pytest.mark.parametrize("name", ["full", "sliding", "sink", "reread", "select"])
def test_earlier_checkpoints_leave_no_trace(text, name):
    assert points(name, text, [128, 144, 256])[-1].loss == points(name, text, [256])[0].loss


def test_memory_is_what_each_method_keeps(text):
    prefix = len(text.model.prefix)
    kept = {"full": prefix + 512, "sliding": 64, "sink": prefix + 64, "select": prefix + 64 + 112}
    slot = text.model.prefix.nbytes // prefix
    assert {name: points(name, text, [512])[0].kv_bytes / slot for name in kept} == kept
    assert CONTEXT - STEP <= points("select", text, [512], ratio=1)[0].kv_bytes / slot < CONTEXT


def test_curves_reach_four_contexts_and_resume_by_method(run, lines, book, short_model):
    first = run("--long-text", book, "--methods", "sink", model=short_model)["long_text"]
    report = run("--long-text", book, model=short_model)
    curves = report["long_text"]["methods"]
    assert curves.keys() >= {"full", "sliding", "sink", "reread", "select"}
    assert {curve[-1]["length"] for curve in curves.values()} == {4 * CONTEXT}
    assert curves["sink"] == first["methods"]["sink"]
    assert Image.open(report["plot"]).format == "PNG"
    assert "sink against reread" in run("--long-text", book, model=short_model, text=True)
    assert len(lines("long-text")) == sum(map(len, curves.values()))


@pytest.mark.parametrize(
    ("flags", "error", "message"),
    [
        (["--lengths", "1m"], DocumentError, "longer text"),
        (["--cache-size", CONTEXT], UsageError, "--cache-size from"),
        (["--methods", "sink,best"], UsageError, "no method 'best'"),
    ],
)
def test_impossible_runs_are_explained(run, book, short_model, flags, error, message):
    with pytest.raises(error, match=message):
        run("--long-text", book, *flags, model=short_model)

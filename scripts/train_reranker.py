"""Train the LoRA with which the cross-encoder orders the windows of one document.

python scripts/train_reranker.py COLLECTED WORK OUTPUT

COLLECTED is as for write_reader_sets.py. WORK keeps the examples and a checkpoint, so the same
command goes on after a stop. The loss is on the odds that search ranks by, and so the model learns
what words and places leave undecided.
"""

import json
import random
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import peft
import torch
import transformers
from evidence_recall import evidence
from safetensors.torch import save_file
from write_reader_sets import Text, joined, read

from fovea.ingest.store.store import Store
from fovea.models.runtime import devices
from fovea.models.runtime.reranker import RERANKER
from fovea.qa.derived import Derived
from fovea.qa.retrieval.ranking import JUDGED, RELEVANCE, rank
from fovea.qa.retrieval.windows import Windows


class Source(NamedTuple):
    questions: int  # that are trained on
    length: int = 0  # characters; shorter texts are joined into one document
    templated: bool = False  # A few wordings recur, so validation needs its own.


SOURCES = {
    "cuad": Source(2600, templated=True),
    "contractnli": Source(400, templated=True),
    "qasper": Source(1500, length=12_000),
    "covidqa": Source(600),
    "tatqa": Source(700, length=30_000),
    "squadshifts_new_wiki": Source(600),
}
VALIDATED = 100  # questions of each set
RIVALS = 4  # windows that the right one is set against
BATCH = 8  # questions
LEARNING_RATE = 1e-3
CUT = {"truncation": True, "max_length": 384}
LORA = {"r": 16, "lora_alpha": 16, "target_modules": ".*encoder.*(query|key|value|dense)"}


class Example(NamedTuple):
    question: str
    windows: list[str]  # as the cross-encoder is shown them
    odds: list[float]  # before it has read them
    holds: list[bool]  # the evidence


def documents(texts: Iterable[Text], length: int) -> Iterator[Text]:
    pending: list[Text] = []
    for text in texts:
        pending.append(text)
        if sum(len(each.text) for each in pending) > length:
            yield joined(pending)
            pending = []


def examples(texts: Iterable[Text], source: Source, validation: bool) -> Iterator[Example]:
    """Each question with the windows that search would have the cross-encoder read."""
    with tempfile.TemporaryDirectory() as scratch:
        store = Store(Path(scratch, "library"), memory=Derived())
        for number, text in enumerate(texts):
            file = Path(scratch, f"{number}.txt")
            file.write_text(text.text, "utf-8", newline="")
            own = Windows(store, store.add(file))
            for asked in text.questions:
                reserved = zlib.crc32(asked.text.encode()) % 6 == 0
                if not asked.answer or (source.templated and reserved != validation):
                    continue
                row = {"evidence_start": asked.start, "evidence_end": asked.end}
                gold = list(evidence(row, file, own.structure.text))
                ranked = rank(store, asked.text, {own.document.name: own}, None, JUDGED)[:JUDGED]
                spans = [own.spans[each.passage.index] for each in ranked]
                yield Example(
                    asked.text,
                    [own.structure.in_context(span) for span in spans],
                    [each.odds for each in ranked],
                    [any(a < span.end and span.start < b for a, b in gold) for span in spans],
                )


def mined(collected: Path, name: str, validation: bool, work: Path) -> list[Example]:
    """A set's examples. One document in seven is for validation."""
    path, source = work / f"{name}.{'validation' if validation else 'train'}.json", SOURCES[name]
    if not path.exists():
        rng = random.Random(name)
        texts = list(documents(read(collected / f"{name}.jsonl.xz", rng), source.length))
        own = [text for index, text in enumerate(texts) if (index % 7 == 0) == validation]
        found = [
            each
            for each in examples(own, source, validation)
            if validation or 0 < sum(each.holds) < len(each.holds)
        ]
        rng.shuffle(found)
        path.write_text(json.dumps(found[: VALIDATED if validation else source.questions]))
    return [Example(*each) for each in json.loads(path.read_text())]


def judged(model: Any, tokenizer: Any, example: Example, shown: Sequence[int]) -> torch.Tensor:
    """The odds of some of an example's windows, once the model has read them."""
    pairs = [(example.question, example.windows[index]) for index in shown]
    inputs = tokenizer(pairs, padding=True, pad_to_multiple_of=32, return_tensors="pt", **CUT)
    with torch.autocast("cpu", enabled=devices.cpu_has_bfloat16()):
        logits: torch.Tensor = model(**inputs).logits[:, 0].float()
    return torch.tensor(example.odds)[list(shown)] + RELEVANCE * logits


def loss(model: Any, tokenizer: Any, example: Example, rng: random.Random) -> torch.Tensor:
    """A sampled softmax. Rivals are drawn evenly, so that a good BM25 score is not held against."""
    right = [index for index, holds in enumerate(example.holds) if holds]
    wrong = [index for index, holds in enumerate(example.holds) if not holds]
    shown = [rng.choice(right), *rng.sample(wrong, min(RIVALS, len(wrong)))]
    return -judged(model, tokenizer, example, shown).log_softmax(0)[0]


def train(model: Any, tokenizer: Any, training: Sequence[Example], checkpoint: Path) -> None:
    steps, done = len(training) // BATCH, 0
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], LEARNING_RATE)
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, steps // 20, steps)
    parts = model, optimizer, schedule
    if checkpoint.exists():
        done, *states = torch.load(checkpoint)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    losses = []
    for step in range(done + 1, steps + 1):
        rng = random.Random(step)
        for example in training[(step - 1) * BATCH : step * BATCH]:
            (own := loss(model, tokenizer, example, rng)).backward()
            losses.append(own.item())
        torch.nn.utils.clip_grad_norm_(model.parameters(), BATCH)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        if step % 25 == 0 or step == steps:
            partial = checkpoint.with_suffix(".partial")
            torch.save([step, *(part.state_dict() for part in parts)], partial)
            partial.replace(checkpoint)
            print(f"step {step} of {steps}: loss {fmean(losses[-25 * BATCH :]):.3f}", flush=True)


@torch.no_grad()
def recall(model: Any, tokenizer: Any, validation: Sequence[Example]) -> str:
    holds = []
    for each in validation:
        shown = range(len(each.windows))
        order = judged(model, tokenizer, each, shown).argsort(descending=True) if shown else ()
        holds.append([each.holds[index] for index in order])
    return ", ".join(f"top {k} {fmean(any(each[:k]) for each in holds):.0%}" for k in (1, 3))


def save(model: Any, output: Path) -> None:
    """Without the settings left at their defaults, which an older PEFT may not know."""
    output.mkdir(parents=True, exist_ok=True)
    save_file(peft.get_peft_model_state_dict(model), output / "adapter_model.safetensors")
    (output / "adapter_config.json").write_text(json.dumps({"peft_type": "LORA", **LORA}) + "\n")


def main(collected: Path, work: Path, output: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    training = [each for name in SOURCES for each in mined(collected, name, False, work)]
    random.Random(0).shuffle(training)
    torch.manual_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(RERANKER)
    base = transformers.AutoModelForSequenceClassification.from_pretrained(
        RERANKER,
        dtype=devices.choose_dtype("auto", torch.device("cpu")),
        attn_implementation="eager",  # On a CPU, its backward pass is the quicker.
    )
    model = peft.get_peft_model(base, peft.LoraConfig(**LORA))
    model.eval()  # One pass over the data needs no dropout.
    train(model, tokenizer, training, work / "checkpoint.pt")
    save(model, output)
    for name in SOURCES:
        validation = mined(collected, name, True, work)
        with model.disable_adapter():
            before = recall(model, tokenizer, validation)
        print(f"{name}: {before} without, {recall(model, tokenizer, validation)} with", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

"""A number hidden in filler, asked for at each length and depth."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from transformers import AutoTokenizer

from fovea.answers import Question
from fovea.models.runtime.loading import explained, fetch
from fovea.progress import Progress
from fovea.research.evaluation.journal import Record, digest
from fovea.research.evaluation.predictions import TOO_LONG, ask
from fovea.research.evaluation.provenance import answer_key, model_name
from fovea.research.evaluation.systems import System
from fovea.research.evaluation.workspace import Workspace, add_text
from fovea.settings import Settings

LENGTHS = (1_000, 4_000, 16_000, 64_000, 256_000, 1_000_000)
DEPTHS = (0, 25, 50, 75, 100)
QUESTION = "What is the pass key?"
_NEEDLE = "The pass key is {}."
_WHO = ("The miller", "A shepherd", "The ferryman", "Our neighbour", "The baker", "A pedlar")
_WHAT = (
    "walked to the market",
    "mended the fence",
    "counted {} sheaves of barley",
    "watched the river rise",
    "lit the lamps",
    "sold a basket of pears",
)
_DECOYS = ("lost the key to the barn", "crossed the mountain pass")
_WHEN = ("at dawn", "before the rain", "on the feast day", "late in autumn", "after supper")
_MEASURED_SENTENCES = 2_000


@dataclass(frozen=True, slots=True)
class Trial:
    length: int  # in tokens, roughly
    depth: int  # percent of the way through
    seed: int = 0
    decoys: bool = False  # whether the filler uses the question's words too

    @property
    def key(self) -> str:
        return str(random.Random(repr(self)).randrange(10_000, 100_000))

    def text(self, sentence_tokens: float) -> str:
        sentences = _filler(round(self.length / sentence_tokens), self.seed, self.decoys)
        sentences.insert(len(sentences) * self.depth // 100, _NEEDLE.format(self.key))
        return " ".join(sentences)


def evaluate(
    workspace: Workspace,
    system: System,
    lengths: Sequence[int] = LENGTHS,
    depths: Sequence[int] = DEPTHS,
    seed: int = 0,
    decoys: bool = False,
) -> Record:
    """One trial for each length and depth. As in `ask`, only a short text is condensed first."""
    journal, settings = workspace.journal("passkey"), system.settings
    wait = settings.wait if system.condenses else None
    recipe = answer_key(settings), wait
    sentence_tokens = _sentence_tokens(settings, decoys)
    cells = product(sorted(set(lengths)), sorted(set(depths)))
    trials = [Trial(length, depth, seed, decoys) for length, depth in cells]
    records = []
    for done, trial in enumerate(trials):
        workspace.progress(Progress(f"Passkey with {system.name}", done, len(trials)))
        text = trial.text(sentence_tokens)
        key = digest(recipe, text)
        if key not in journal:
            cell = {"length": trial.length, "depth": trial.depth, "passkey": trial.key}
            found = _attempt(workspace, settings, text, trial.key)
            journal[key] = {"system": system.name, "trial": cell | found}
        records.append(journal[key]["trial"])
    workspace.progress(Progress(f"Passkey with {system.name}", len(trials), len(trials)))
    return {
        "system": system.name,
        "model": model_name(settings),
        "decoys": decoys,
        "wait_s": wait,
        "trials": records,
    }


def _attempt(workspace: Workspace, settings: Settings, text: str, key: str) -> Record:
    library = workspace.library(settings)
    document = add_text(library, "passkey.txt", text)
    try:
        [answer] = ask(library, [Question(QUESTION, document)], settings)
    finally:
        library.remove(document)
    if answer is None:
        return {"status": TOO_LONG}
    windows = answer.memory.windows
    return {
        "status": answer.status,
        "answer": answer.text,
        "right": answer.status == "answered" and key in re.findall(r"\d+", answer.text),
        "tokens": answer.memory.document_tokens,
        "windows": len(windows),
        "windows_seen": sum(window.ratio is not None for window in windows),
    }


def _filler(count: int, seed: int, decoys: bool) -> list[str]:
    pick, deeds = random.Random(seed).choice, [*_WHAT, *_DECOYS * decoys]
    return [
        f"{pick(_WHO)} {pick(deeds).format(pick(range(10, 1000)))} {pick(_WHEN)}."
        for _ in range(count)
    ]


def _sentence_tokens(settings: Settings, decoys: bool) -> float:
    """The mean length of a sentence of filler, in the model's tokens."""
    name, sample = model_name(settings), " ".join(_filler(_MEASURED_SENTENCES, 0, decoys))
    with explained(name):
        tokenizer = AutoTokenizer.from_pretrained(fetch(name), trust_remote_code=False)
        return len(tokenizer.encode(sample)) / _MEASURED_SENTENCES

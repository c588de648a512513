"""How much sooner a review finishes than asking one by one, and how its memory grows with rows."""

import multiprocessing
import os
import random
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, wait
from itertools import cycle, islice, product
from pathlib import Path
from typing import Any

import psutil

from fovea.library import Library

_CHARACTERS_PER_TOKEN = 4.5  # of this contract, for the default model
_PARTIES = ("tenant", "landlord", "supplier", "customer", "contractor", "guarantor", "agent")
_DUTIES = ("inspect", "repair", "insure", "replace", "clean", "test")
_THINGS = ("roof", "boiler", "lift", "fence", "generator", "fire alarm", "loading bay", "garden")
_TERMS = (
    "It shall bear the cost of that work, and keep a record that the other parties may see.",
    "Any delay must be reported in writing, with its cause and the date now expected.",
    "The work must be done with reasonable skill, in ordinary business hours where possible.",
    "Nothing in this clause limits a right that another part of this agreement gives.",
)


def measure(
    questions: int = 50,
    *,
    sample: int = 5,
    tokens: int = 10_000,
    rows: int = 10_000,
    clock: Callable[[], float] = time.perf_counter,
    **settings: Any,
) -> dict[str, float]:
    """`rag` is timed on `sample` of the questions, and scaled. Keywords are those of `Settings`.

    Memory is measured on a tiny model with random weights, so that the rows are all that can grow.
    """
    text, possible = _contract(int(tokens * _CHARACTERS_PER_TOKEN))
    random.Random(0).shuffle(possible)
    asked = list(islice(cycle(possible), questions))
    with tempfile.TemporaryDirectory() as scratch, Library(scratch, **settings) as library:
        folder = Path(scratch)
        (folder / "contract.txt").write_text(text, encoding="utf-8")
        document = library.add(folder / "contract.txt", condense=False)
        # This pays for loading and for the first pass, and stores nothing.
        size = library.ask(asked[0], document, mode="rag").memory.document_tokens

        def timed(work: Callable[[], object]) -> float:
            started = clock()
            work()
            return clock() - started

        few = asked[:sample]
        rag = timed(lambda: [library.ask(each, document, mode="rag") for each in few])
        rag *= questions / len(few)
        condensing = timed(lambda: library.condense(document))
        batch = timed(lambda: library.review(asked, document, output=folder / "review.jsonl"))
        _shrink(library.load(), folder / "tiny")
        library.close()
        small, large = _peaks(folder, (max(1, rows // 10), rows))
    return {
        f"{questions} questions one by one in rag mode, scaled from {len(few)} (s)": rag,
        f"{questions} questions as a review (s)": batch,
        f"Condensing their document of {size:,} tokens (s)": condensing,
        "Review against rag (times as fast)": rag / batch,
        "Review against rag, with condensing (times as fast)": rag / (batch + condensing),
        f"Review of {max(1, rows // 10):,} rows, peak memory (MB)": small,
        f"Review of {rows:,} rows, peak memory (MB)": large,
        "Peak memory with ten times the rows (ratio)": large / small,
    }


def _contract(characters: int) -> tuple[str, list[str]]:
    """Clauses that each hold one fact, and the question that asks for each."""
    chance, duties = random.Random(0), list(product(_PARTIES, _DUTIES, _THINGS))
    chance.shuffle(duties)
    text, questions = "", list[str]()
    for number, (party, duty, thing) in enumerate(cycle(duties), start=1):
        text += f"{number}. The {party} shall {duty} the {thing} within {chance.randint(2, 90)} "
        text += f"days of a written request. {' '.join(chance.sample(_TERMS, 2))}\n\n"
        questions.append(f"Within how many days must the {party} {duty} the {thing}?")
        if len(text) >= characters:
            break
    return text, questions


def _shrink(model: str, folder: Path) -> None:
    """Save a model of one small layer that has the tokenizer of `model`."""
    import transformers

    from fovea.models.loading import explained, fetch

    with explained(model):
        tokenizer = transformers.AutoTokenizer.from_pretrained(fetch(model))
        shape = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
        config = transformers.AutoConfig.for_model(
            "llama", vocab_size=len(tokenizer), num_hidden_layers=1, **shape
        )
        transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)


def _peaks(folder: Path, sizes: tuple[int, ...]) -> list[float]:
    """The most MB that a new process holds during a review of each size in turn."""
    peaks = []
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        process = psutil.Process(pool.submit(os.getpid).result())
        for rows in sizes:
            peak, reviewing = 0, pool.submit(_review, folder, rows)
            while not wait([reviewing], timeout=0.02).done:
                peak = max(peak, process.memory_info().rss)
            reviewing.result()
            peaks.append(max(peak, process.memory_info().rss) / 1e6)
    return peaks


def _review(folder: Path, rows: int) -> None:
    text, questions = _contract(3_000)
    (folder / "short.txt").write_text(text, encoding="utf-8")
    asked = (f"{number}. {each}" for number, each in zip(range(rows), cycle(questions)))
    settings = {"device": "cpu", "dtype": "float32", "max_tokens": 2, "top_k": 1}
    with Library(folder / "rows", model=folder / "tiny", **settings) as library:
        library.review(asked, folder / "short.txt", output=folder / f"{rows}.xlsx")

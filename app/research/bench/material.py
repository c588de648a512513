"""What the benchmarks read and ask."""

import random
from importlib import resources
from itertools import cycle, product
from pathlib import Path
from typing import Any

from fovea.library import Library
from fovea.settings import Settings

# About the first third of the sample, so that every length of document holds the answers.
QUESTIONS = (
    "How long is the initial term?",
    "What happens if the Customer buys less than the minimum?",
    "What does the agreement say about safety stock?",
    "When does ownership of the Products pass?",
    "How must each lens be packed?",
    "What does the agreement say about late delivery?",
    "Can the Customer cancel an Order?",
    "What must each Order state?",
)
ONE_LOOK: dict[str, Any] = {"reread": False, "second_look": 0}
# Options for a reply so random that it copies nothing, and so gains nothing from drafts.
FREE_TEXT: dict[str, Any] = {"temperature": 3.0, "seed": 0, "max_tokens": 24, **ONE_LOOK}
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


def usual_settings(library: Library) -> Settings:
    """The model and the plan that a question to this library would get."""
    models = library._pipeline.models
    return models.local.override(**models.defaults)


def agreement(tokens: int) -> str:
    """The sample agreement, cut short or followed by generated clauses, to about this length."""
    sample = (resources.files("fovea.assets") / "supply-agreement.md").read_text("utf-8")
    text = f"{sample}\n{contract(tokens)[0]}"
    return text[: text.rindex("\n", 0, int(tokens * _CHARACTERS_PER_TOKEN))]


def contract(tokens: int) -> tuple[str, list[str]]:
    """Clauses that each hold one fact, and the question that asks for each."""
    chance, duties = random.Random(0), list(product(_PARTIES, _DUTIES, _THINGS))
    chance.shuffle(duties)
    text, questions = "", list[str]()
    for number, (party, duty, thing) in enumerate(cycle(duties), start=1):
        text += f"{number}. The {party} shall {duty} the {thing} within {chance.randint(2, 90)} "
        text += f"days of a written request. {' '.join(chance.sample(_TERMS, 2))}\n\n"
        questions.append(f"Within how many days must the {party} {duty} the {thing}?")
        if len(text) >= tokens * _CHARACTERS_PER_TOKEN:
            break
    return text, questions


def shrink(model: str, folder: Path) -> None:
    """Save a model of one small layer that has the tokenizer of `model`."""
    import transformers

    from fovea.models.runtime.loading import explained, fetch

    with explained(model):
        tokenizer = transformers.AutoTokenizer.from_pretrained(fetch(model))
        shape = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
        config = transformers.AutoConfig.for_model(
            "llama", vocab_size=len(tokenizer), num_hidden_layers=1, **shape
        )
        transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)

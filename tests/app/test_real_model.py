"""The default CPU model and its shipped reader, on the sample. The first run downloads it."""

import json
import os
import subprocess
import sys
from importlib import resources

import pytest

import fovea
from fovea.models.memory.condensers import load_condenser
from fovea.models.memory.windows import Window
from fovea.models.training.gap import losses_by_ratio
from fovea.settings import CPU_MODEL

SAMPLE = resources.files("fovea.assets") / "supply-agreement.pdf"
# Questions that the model is sure of, since processors differ in precision.
NOTICE = "How much notice must the Supplier give to terminate?"
START = "What is the Start Date?"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    with fovea.Library(tmp_path_factory.mktemp("real"), model=CPU_MODEL, device="cpu") as opened:
        opened.add(SAMPLE)
        yield opened


@pytest.mark.parametrize(
    ("question", "fact", "clause"),
    [
        (NOTICE, "180 days", "14.2"),
        ("How much notice must the Customer give to terminate?", "60 days", "14.1"),
        (START, "1 April 2025", "1.2"),
        ("What is the cap on each party's total liability?", "$2,000,000", "11.1"),
    ],
)
def test_a_fact_comes_with_its_clause_and_page(library, question, fact, clause):
    answer = library.ask(question)
    citation = answer.citations[0]
    page = library.pages(citation.document)[citation.page - 1]
    assert fact in answer.text and fact in citation.quote and citation.quote.startswith(clause)
    assert page.start <= citation.start < citation.end <= page.end


def test_a_period_is_given_without_its_apostrophe(library):
    assert not library.ask(NOTICE).text.endswith("'")


def test_the_shipped_beacons_keep_more_of_a_window_than_the_others_do(library):
    model = library._pipeline.models.engine.model
    tokens = model.chat.encode(library.text(SAMPLE.name))
    passage = Window([], tokens[600:856]), tokens[856:920]
    beacon, *others = (
        losses_by_ratio(model, load_condenser(name, model), *passage, [16])
        for name in ("beacon", "select", "mean")
    )
    assert beacon < min(others)


def test_a_question_about_something_else_is_declined(library):
    answer = library.ask("Who wrote the music for the opera about the customer?")
    assert (answer.status, answer.citations) == ("not_found", ())


def test_a_follow_up_is_understood(library):
    chat = library.chat()
    chat.ask(NOTICE.replace("Supplier", "Customer"))
    assert "180 days" in chat.ask("And the Supplier?").text


def test_a_batch_answers_as_each_would_alone(library):
    questions = [
        START,
        "Is the arrangement exclusive?",
        "What is the cap on each party's liability?",
    ]
    together = [answer.text for answer in library.ask_many(questions)]
    assert together == [library.ask(question).text for question in questions]


def test_the_command_works_with_no_network(library):
    script = (
        "import socket; from fovea.cli import main;"
        "socket.socket.connect = socket.getaddrinfo = lambda *_, **__: exit('network');"
        "main()"
    )
    arguments = ["ask", START, "--json", "--library", library.folder, "--device", "cpu"]
    environment = {name: value for name, value in os.environ.items() if name != "HF_HUB_OFFLINE"}
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, env=environment, check=True
    )
    assert "1 April 2025" in json.loads(done.stdout)["answer"]

"""How a question is understood. No model is needed for that."""

import pytest

from fovea import Document, Settings
from fovea.qa.history import History
from fovea.qa.routing import Request, route

FILES = [Document(name, name, "text", 1, 1, 10) for name in ("a.txt", "b.txt")]
LAW = "Which law governs the contract?"


def routed(question, *earlier):
    history = History([(each, "An answer.") for each in earlier])
    return route(Request(question, FILES, (), earlier, history), Settings())


@pytest.mark.parametrize(
    ("question", "kind"),
    [
        ("Summarise this lease", "summary"),
        ("Can you summarize the employment agreement?", "summary"),
        ("What is this about?", "summary"),
        ("Summarise clause 12", "question"),
        ("Summarise the termination rights", "question"),
        ("What is the rent in each lease?", "each_document"),
        ("Do both contracts allow subletting?", "each_document"),
        ("Which of these two leases is longer?", "each_document"),
        ("What is the rent in a.txt and b.txt?", "each_document"),
        ("Must the tenant keep all insurance policies in force?", "question"),
        ("Must the supplier keep every report for six years?", "question"),
        ("How does the rent compare with the deposit?", "question"),
        ("What are the parties' respective duties?", "question"),
    ],
)
def test_a_question_is_ordinary_unless_it_is_plainly_otherwise(question, kind):
    assert routed(question)[0].kind == kind


@pytest.mark.parametrize(
    ("question", "subject"),
    [("What about the deposit?", "the deposit"), ("And the courier?", "the courier")],
)
def test_a_follow_up_with_its_own_subject_leaves_the_last_one_behind(question, subject):
    decision, request = routed(question, LAW)
    assert decision.question == f"What does the document say about {subject}?"
    assert (decision.kind, request.history.exchanges) == ("question", [])


@pytest.mark.parametrize(
    ("earlier", "question", "whole"),
    [
        (["Can the customer resell?"], "And for the supplier?", "Can the supplier resell?"),
        (["What was the fee in 2022?"], "And in 2020?", "What was the fee in 2020?"),
        (["The fee in 2022?", "And 2020?"], "And the prior year?", "The fee in 2019?"),
        (["What is Okafor's bonus?"], "How about Lind?", "What is Lind's bonus?"),
        (["What is the fee?"], "And for the supplier?", "What is the fee? And for the supplier?"),
        (["The fee?"], "Is that amount refundable?", "The fee? Is that amount refundable?"),
    ],
)
def test_a_follow_up_is_made_whole(earlier, question, whole):
    decision, request = routed(question, *earlier)
    assert (decision.kind, decision.question, request.question) == ("follow_up", whole, whole)


@pytest.mark.parametrize(
    "question",
    [
        "Is it legal to sublet?",
        "And who insures the building?",
        "Is this agreement exclusive?",
        "Is there a clause that limits liability?",
    ],
)
def test_a_question_that_stands_alone_is_left_as_it_is(question):
    decision, _ = routed(question, LAW)
    assert (decision.kind, decision.question) == ("question", question)

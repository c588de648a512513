"""From the model's words to a status and a quote, with the words chosen by the test."""

import numpy as np
import pytest
import torch

from fovea.models.decoding.single import SingleGeneration
from fovea.qa.cues import cues

TEXT = (
    "The tenant pays the rent monthly. The deposit is 1,250 pounds.\f"
    "The landlord insures the building. She repairs the roof within ten days. "
    "The tenant insures the contents."
)


@pytest.fixture
def reply(library, tmp_path, monkeypatch):
    """Ask a question, and have the model write the given text."""
    (tmp_path / "lease.txt").write_text(TEXT)
    library.add(tmp_path / "lease.txt")
    advance = SingleGeneration.advance

    def ask(question, text, **options):
        def scripted(search, logits):
            script = [*search.chat.encode(text), 2]
            advance(search, torch.eye(448)[script[len(search.running[0])]][None])

        monkeypatch.setattr(SingleGeneration, "advance", scripted)
        _, *pieces, answer = library.stream(question, max_tokens=200, **options)
        assert "".join(pieces) == answer.text
        return answer

    return ask


@pytest.mark.parametrize(
    ("question", "text", "quote", "page"),
    [
        ("How much is the deposit?", "1,250 pounds", "The deposit is 1,250 pounds.", 1),
        ("Who insures the contents?", "The tenant", "The tenant insures the contents.", 2),
        ("How fast is the landlord?", "ten days", "She repairs the roof within ten days.", 2),
    ],
)
def test_the_quote_is_the_sentence_that_supports_the_answer(
    library, reply, question, text, quote, page
):
    answer = reply(question, text)
    [citation] = answer.citations
    assert (answer.status, answer.text) == ("answered", text)
    assert (citation.quote, citation.page) == (quote, page)
    assert library.text(citation.document, citation.start, citation.end) == quote


@pytest.mark.parametrize(
    "text", ["NOT FOUND", "**Not found** in it.", "Answer: not mentioned", "The text does not say."]
)
def test_a_refusal_offers_the_nearest_sentences_and_cites_none(reply, text):
    answer = reply("Who cleans the roof?", text)
    assert (answer.status, answer.citations) == ("not_found", ())
    assert "roof" in answer.nearest[0].quote


def test_a_figure_that_the_quote_lacks_is_pointed_out(reply):
    assert not reply("How much is the deposit?", "1250 pounds").notes
    assert "Check it" in reply("How much is the deposit?", "1,350 pounds", decline=False).notes[0]


def test_an_answer_with_no_word_in_the_document_is_not_passed_on(reply):
    answer = reply("Capital of Peru?", "Lima")
    assert answer.status == "not_found" and "Lima" not in answer.text


def test_cues_peak_at_the_questions_words():
    windows = [
        ["Rain", " fell", "."],
        ["Cats", " nap", ".", " Dogs", " bar", "ked", ".", " So", "."],
    ]
    unrelated, related = cues("When does a dog bark?", windows)
    is_asked, near, _, sentence, before, best = related.T
    assert not unrelated.any()
    assert is_asked.tolist() == [0, 0, 0, 1, 1, 1, 0, 0, 0]
    assert sentence.tolist() == best.tolist() == [0, 0, 0, 1, 1, 1, 1, 0, 0]
    assert before.tolist() == [0] * 7 + [1, 1]
    assert np.all(np.diff(near[:4]) > 0) and np.all(np.diff(near[5:]) < 0)


@pytest.mark.parametrize("windows", [[], [[" "]], [["", "\ufffd"]]])
@pytest.mark.parametrize("question", ["?", "rent"])
def test_cues_of_next_to_nothing_are_zero(question, windows):
    found = cues(question, windows)
    assert [each.shape for each in found] == [(len(window), 6) for window in windows]
    assert not any(each.any() for each in found)

"""How an answer is shown, in a terminal and in a notebook."""

import sys
from dataclasses import replace

import lxml.html
import pytest

from fovea import Answer, Citation, Passage, Retrieved
from fovea.cli.ask import show
from fovea.notebook import as_html
from fovea.wording import UNQUOTED

QUOTE = Citation("lease.pdf", 4, "iv", "Fees:\nRent | $900\nDeposit | $50", 0, 30)
ANSWER = Answer("It is nine hundred.", "answered", (QUOTE,))


@pytest.fixture(params=["terminal", "notebook"])
def shown(request, capsys):
    def printed(answer):
        show([Retrieved(()), answer.text, answer])
        return capsys.readouterr().out

    def rendered(answer):
        return lxml.html.fromstring(as_html(answer)).text_content()

    return printed if request.param == "terminal" else rendered


@pytest.mark.parametrize(
    ("confidence", "words"),
    [(0.97, "Confident: about 9 in 10"), (0.5, "Fairly sure: about 5 in 10"), (None, QUOTE.place)],
)
def test_a_sure_answer_comes_first(shown, confidence, words):
    text = shown(replace(ANSWER, confidence=confidence))
    assert text.startswith(ANSWER.text) and words in text and "Rent | $900\n" in text
    assert ("in 10" in text) == (confidence is not None)


def test_an_unsure_answer_leads_with_its_passages(shown):
    text = shown(replace(ANSWER, confidence=0.3))
    assert text.startswith("Fovea is unsure") and text.count(ANSWER.text) == 1
    assert text.index("Rent | $900") < text.index(f"best guess: {ANSWER.text}")


def test_an_unsure_answer_without_a_quote_shows_what_was_retrieved(capsys):
    passage = Passage("lease.pdf", 0, 1, "1", 0, 9, 1.0, "The rent.")
    show([Retrieved((passage,)), replace(ANSWER, citations=(), confidence=0.1)])
    assert '"The rent."\n  lease.pdf, p. 1\n\nIts best guess' in capsys.readouterr().out


def test_warnings_stay_out_of_the_piped_answer(capsys):
    doubtful = replace(ANSWER, citations=(), notes=("Page 3 was not read.",))
    show([doubtful])
    out, err = capsys.readouterr()
    assert (out, err) == (f"{ANSWER.text}\n", f"{UNQUOTED}\nPage 3 was not read.\n")
    assert UNQUOTED in as_html(doubtful) and UNQUOTED not in as_html(ANSWER)


def test_a_terminal_sees_a_draft_which_is_then_wiped(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")

    def events():
        yield "It is [bold]nine\x1b[2J"
        drafted = capsys.readouterr().out
        assert "It is [bold]nine" in drafted and "\x1b[2J" not in drafted
        yield replace(ANSWER, confidence=0.3)

    show(events())
    assert capsys.readouterr().out.rpartition("\x1b[2K")[2].startswith("Fovea is unsure")


def test_a_documents_markup_stays_text_in_a_notebook():
    markup = "<img src=x>"
    quote = replace(QUOTE, quote=markup, document=markup)
    page = lxml.html.fromstring(
        as_html(Answer(markup, "answered", (quote,), (quote,), notes=(markup,)))
    )
    assert not page.findall(".//img") and page.text_content().count(markup) == 6

"""What is checked, completed and worked out, with the model's words chosen by the test."""

import random
from decimal import Decimal
from fractions import Fraction

import pytest

import fovea
from fovea.ingest.parsers.content import Sheet, assemble
from fovea.qa import confidence
from fovea.qa.abstain import NOT_FOUND, refuses
from fovea.qa.calculator import evaluate
from fovea.qa.facts import Facts
from fovea.qa.generation import Reply
from fovea.qa.pipeline import Pipeline
from tests import tiny

REPORT = """Harbour Mills filed this report on September 21, 2031. Its auditor is Quill & Roe.

Sales by product (in millions, except per share amounts):

Product | 2031 | 2030
Flour | $1,480 | $1,200
Bran | 310 | 350
Dividend per share | $2.10 | $1.90

The mill may be closed in these cases:
(a) a flood reaches the yard;
(b) the harvest fails twice; or
(c) an inspector orders it.

Staff may not sleep on the premises. A crate holds 35 sacks. A sack costs $12.
"""


@pytest.fixture
def written(tmp_path, monkeypatch):
    """Ask about a text, and have the model write each reply in turn, a character a step."""

    def ask(question, *replies, text=REPORT, by_reader=False, **options):
        script = iter(replies)

        def reply(pipeline, retrieval, *rest):
            ask.retrievals.append(retrieval)
            whole = next(script, replies[-1])
            yield from (Reply(whole[:end], by_reader) for end in range(len(whole)))
            yield Reply(whole, by_reader, finish="end")

        monkeypatch.setattr(Pipeline, "_reply", reply)
        ask.retrievals = []
        (tmp_path / "report.txt").write_text(text)
        unused = {"endpoint": "localhost", "model": "scripted", "rerank": False}
        with fovea.Library(tmp_path / "library", **unused) as library:
            library.add(tmp_path / "report.txt", condense=False)
            _, *ask.pieces, answer = library.stream(question, **options)
            for each in answer.citations:
                assert library.text(each.document, each.start, each.end) == each.quote
        assert "".join(ask.pieces) == answer.text
        return answer

    return ask


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Not specified.", True),
        ("The fine is not mentioned in the provided text.", True),
        ("The passages do not explicitly state the fee.", True),
        ("The text does not give the fee, but it mentions a deposit.", True),
        ("No, the text does not mention a fee. However, there is no sign of one.", True),
        ("It ends on notice. No date is set. So the answer is NOT FOUND.", True),
        ("Not specified in the main text, but Schedule 2 sets 30 days", False),
        ("The tenant is not given a parking space.", False),
        ("Not later than 30 days after delivery.", False),
        ("No. Pets are not included in the lease.", False),
    ],
)
def test_a_refusal_is_told_from_an_answer(text, expected):
    assert refuses(text) == expected


@pytest.mark.parametrize(
    ("source", "text", "supported"),
    [
        ("September 21, with 12 copies", "September 12", False),
        ("the 21st day of September", "Sept. 21", True),
        ("within sixty-five days", "65 days", True),
        ("31,862", "$31.9 billion", True),
        ("31,862", "$32.9 billion", False),
        ("(in thousands) 26,199", "$26,199,000", True),
        ("(in thousands) 26,199", "$26,199,000,000", False),
        ("26,199", "$26,199,000", False),
        ("1 250,50 euros or 1,250.00", "1250", True),
        ("clause 3.5.3", "See 3.5.4", False),
        ("floods and fires", "They are: 1. floods, 2. fires", True),
        ("signed by Okafor", "It was signed by Lindqvist.", False),
    ],
)
def test_facts_are_compared_by_value(source, text, supported):
    assert (Facts.of(source).first_unsupported(text) is None) == supported


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("When was the report filed?", "It was filed on September 12, 2031."),
        ("Who is the auditor?", "The auditor is Deloitte."),
        ("What were flour sales in 2027?", "$1,480"),
        ("How many sacks of flour were sold in 2031?", "It sold 1,480 million sacks of flour."),
        ("What do a crate's sacks cost in total?", "35 × $14"),
        ("How much do a crate and a sack differ?", "By 24, with 35 sacks at $12."),
        ("What does a crate cost in total?", "$900, for 35 sacks at $12."),
    ],
)
def test_a_fact_that_the_source_lacks_is_not_stated(written, question, text):
    answer = written(question, text)
    assert (answer.status, answer.text) == ("not_found", NOT_FOUND)
    assert answer.notes and answer.nearest


@pytest.mark.parametrize(
    ("reply", "chance"),
    [
        ("A crate holds 35 sacks.", 0.9),
        ("The text does not explicitly say. However, a crate likely holds 35 sacks.", 0.3),
        ("A crate holds 35 sacks. Their weight is not stated in the text.", 0.3),
    ],
)
def test_a_reply_that_doubts_itself_is_unsure(written, monkeypatch, reply, chance):
    monkeypatch.setattr(confidence, "signs", lambda *reply: True)
    monkeypatch.setattr(confidence, "estimate", lambda *signs: 0.9)
    assert written("What does a crate hold?", reply).confidence == chance


def test_a_long_answer_streams_up_to_its_first_invention(written):
    true = "Harbour Mills filed this report on September 21, 2031. Its auditor is Quill & Roe."
    answer = written("Who filed the report?", f"{true} They were paid 40,000 for the work.")
    assert answer.text == f"{true} They were paid […]"
    assert sum(map(bool, written.pieces)) > 3 and "left out" in answer.notes[0]


def test_a_second_look_reads_more_windows_sharply(written):
    text = f"{tiny.prose(40)}\n\nThe boiler, the boiler.\n\n{tiny.prose(40, 1)}"
    text += f"\n\nA boiler costs 640 euros.\n\n{tiny.prose(40, 2)}"
    answer = written("Boiler?", "640 euros", text=text, top_k=1)
    first, second = written.retrievals
    assert first.sharp < second.sharp and answer.citations[0].quote == "A boiler costs 640 euros."
    assert written("Boiler?", "640 euros", text=text, top_k=1, second_look=0).text == NOT_FOUND


def test_a_figure_from_a_table_has_its_scale_and_its_headings(written):
    answer = written("What were flour sales in 2030?", "They were $1,200 in 2030.")
    assert answer.text == "They were $1,200 million in 2030."
    assert [c.quote for c in answer.citations] == [
        "Flour | $1,480 | $1,200",
        "Product | 2031 | 2030",
    ]
    assert written("What was the dividend per share in 2030?", "$1.90").text == "$1.90"


def test_a_readers_figure_is_taken_from_the_column_asked_for(written):
    assert written("Bran sales in 2030?", "310", by_reader=True).text == "350 million"


@pytest.mark.parametrize(
    ("question", "text", "result", "working"),
    [
        ("How much did flour grow from 2030 to 2031?", "$300", "$280 million", "$1,480 - $1,200"),
        ("What was the percentage change in bran?", "310", "-11.43%", "(310 - 350) / 350 × 100"),
        ("What were average bran sales?", "310", "330 million", "(350 + 310) / 2"),
        ("What does a crate cost in total?", "35 sacks x $12 = $400", "$420", "35 sacks x $12"),
        ("What does a crate cost in total?", "$425, for 35 sacks at $12.", "$420", "$12 × 35"),
        ("What do nine sacks add up to?", "That is $108, at $12 a sack.", "$108", "$12 × 9"),
    ],
)
def test_the_calculator_works_from_quoted_figures(written, question, text, result, working):
    answer = written(question, text)
    assert answer.text == f"{result}, worked out as {working}" and answer.citations


@pytest.mark.parametrize("seed", range(30))
def test_the_calculator_agrees_with_fractions(seed):
    rng = random.Random(seed)
    a, b, c, d = (rng.randint(1, 99_999) for _ in range(4))
    result = evaluate(f"(${a:,} − {b}) / {c} × 100 + -{d}")
    assert abs(Fraction(result) - (Fraction(a - b, c) * 100 - d)) < Decimal("1e-9")


@pytest.mark.parametrize("written", ["1 / 0", "(1 + 2", "1 +", "2 ** 9", "1.2.3 + 1", ""])
def test_the_calculator_does_nothing_else(written):
    assert evaluate(written) is None


@pytest.mark.parametrize("by_reader", [False, True])
def test_a_list_has_all_of_its_items(written, by_reader):
    answer = written("In which cases may the mill be closed?", "a flood", by_reader=by_reader)
    for item in ("a flood", "the harvest fails", "an inspector"):
        assert item in answer.text and item in answer.citations[0].quote


def test_a_yes_or_no_comes_with_the_sentence_that_settles_it(written):
    answer = written("May staff sleep on the premises?", "No")
    assert answer.text == "No. Staff may not sleep on the premises."


def test_a_summary_keeps_only_sentences_that_the_document_bears_out(written):
    key = "The tenant leases the whole warehouse from the landlord for a term of ten years."
    text = f"{key} The landlord insures the warehouse against fire and flood throughout the term."
    true, invented = "The tenant leases the warehouse for ten years.", "Pirates raided in 1999."
    answer = written("Summarise this lease", f"{true} {invented} {true}", text=text)
    assert (answer.text, [each.quote for each in answer.citations]) == (true, [key])
    assert written("Summarise this lease", invented, text=text).text == text


LEASE = """1. Rent

1.1 The rent is $900 a month.

1.2 It is reviewed each spring. A review never lowers it.

2. Definitions

"Yard" means the paved ground behind the mill.
"""


@pytest.mark.parametrize(("reply", "by_reader"), [("spring", True), ("NOT FOUND", False)])
def test_a_clause_that_is_asked_for_is_given_whole(written, reply, by_reader):
    answer = written("What does clause 1.2 say?", reply, text=LEASE, by_reader=by_reader)
    assert answer.text == "1.2 It is reviewed each spring. A review never lowers it."
    assert [each.quote for each in answer.citations] == [answer.text]


def test_a_question_within_a_clause_keeps_its_short_answer(written):
    answer = written("How much is the rent under clause 1.1?", "$900", text=LEASE, by_reader=True)
    assert answer.text == "$900"


def test_a_definition_is_given_in_its_own_words(written):
    answer = written('What does "Yard" mean?', "ground", text=LEASE, by_reader=True)
    assert answer.text == '"Yard" means the paved ground behind the mill.'


TERMS = """1. Definitions

"Default" means (a) unpaid rent; (b) a bankruptcy petition; or (c) leaving the mill empty.

"Damage" means harm done by storm, flood, lightning, subsidence or riot.
"""


def test_a_definition_of_one_sentence_has_all_of_its_items(written):
    answer = written('What does "Default" mean?', "It means unpaid rent.", text=TERMS)
    assert answer.text.startswith("It means unpaid rent.\n\nIn full:")
    assert "leaving the mill empty" in answer.text


@pytest.mark.parametrize("term", ['"{}"', "{}"])
def test_a_definition_in_a_list_of_them_ends_at_the_next(written, term):
    yard, shed = f"(a) {term.format('Yard')} means the paved ground;", term.format("Shed")
    text = f"In this lease {yard} (b) {shed} means the hut; (c) Gate means the door."
    answer = written("What does Yard mean?", "ground", text=text, by_reader=True)
    assert answer.text.endswith(yard)


def test_the_meaning_of_another_term_gives_way_to_the_definition(written):
    reply = "It means harm done by storm, flood, lightning, subsidence or riot. " * 3
    answer = written('What does "Default" mean?', reply, text=TERMS)
    assert answer.text == answer.citations[0].quote == TERMS.splitlines()[2]


CROPS = """Farm | Wheat | Barley | Winter barley | Total
Eastby | 120 | 85 | 40 | 245
Northam | 310 | 64 | 12 | 386
"""


@pytest.mark.parametrize("by_reader", [False, True])
@pytest.mark.parametrize(("crop", "cell"), [("barley", "64"), ("winter barley", "12")])
def test_a_figure_is_from_the_column_that_is_named(written, crop, cell, by_reader):
    answer = written(f"How much {crop} has Northam?", "310", text=CROPS, by_reader=by_reader)
    assert (answer.text, answer.citations[0].quote) == (cell, CROPS.splitlines()[2])


def test_a_row_far_down_a_long_table_keeps_its_headings(written):
    headings, *rows = CROPS.splitlines()
    others = [f"Plot {n} | {n}.1 | {n}.2 | {n}.3 | {n}.4" for n in range(1, 300)]
    answer = written(
        "How much barley has Northam?", "310", text="\n".join([headings, *others, *rows])
    )
    assert (answer.text, answer.citations[1].quote) == ("64", headings)


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        ("How much barley has Northam?", "Northam has 64."),
        ("Has Northam more wheat or barley?", "Northam has more wheat, 310."),
        ("How much has Northam beside its barley?", "Northam has 310 and 12."),
    ],
)
def test_a_reply_stands_unless_one_other_cell_is_clearly_meant(written, question, reply):
    assert written(question, reply, text=CROPS).text == reply


def test_a_clause_that_does_not_exist_is_not_answered_from_another(written):
    answer = written("What does clause 7.4 say?", "The rent is $900 a month.", text=LEASE)
    assert (answer.status, answer.notes) == ("not_found", ("No clause 7.4 was found.",))


def test_a_readers_yes_or_no_gives_way_to_the_sentence(written):
    answer = written("May staff sleep on the premises?", "Yes", by_reader=True)
    assert answer.text == "Staff may not sleep on the premises."


@pytest.mark.parametrize(("verb", "warned"), [("may not sleep", False), ("must never sleep", True)])
def test_a_misquotation_is_pointed_out(written, verb, warned):
    answer = written("Can staff sleep there?", f'No: "Staff {verb} on the premises."')
    assert any("quotation marks" in note for note in answer.notes) == warned


def test_a_change_is_worked_out_on_the_row_that_is_named(written):
    rows = "Year | 2031 | 2030\nPercentage of total sales | 8% | 7%\nTotal sales | 550 | 500"
    answer = written("What was the percentage change in total sales?", "13%", text=rows)
    assert answer.text == "10%, worked out as (550 - 500) / 500 × 100"


def test_a_row_and_a_year_outweigh_a_readers_choice(written):
    answer = written("What were bran sales in 2030?", "$1,200", by_reader=True)
    assert answer.text == "350 million"


def test_a_reader_that_gives_a_heading_is_read_on(written):
    answer = written("What is charged as rent?", "1. Rent", text=LEASE, by_reader=True)
    assert "$900 a month" in answer.text


def test_a_reason_is_sought_in_the_next_sentence(written):
    text = "Sales fell in May. A flood had shut the road. Prices held."
    answer = written("Why did sales fall?", "Sales fell in May", text=text, by_reader=True)
    assert answer.text == "Sales fell in May.\n\nA flood had shut the road."


@pytest.mark.parametrize(("party", "days"), [("Tenant", "30 days"), ("Landlord", "90 days")])
def test_of_twin_clauses_that_of_the_party_asked_about_is_given(written, party, days):
    clause = "The {} may end this lease at any quarter by giving {} days' written warning. "
    text = clause.format("Tenant", 30) + clause.format("Landlord", 90)
    answer = written(
        f"How much warning must the {party} give?", "90 days", text=text, by_reader=True
    )
    assert days in answer.text and party in answer.citations[0].quote


def test_a_twin_outside_the_clause_asked_about_is_not_given(written):
    clause = "{} The {} may end this lease at any quarter by giving {} days' written warning.\n\n"
    text = clause.format("4.1", "Landlord", 90) + clause.format("4.2", "Tenant", 30)
    question = "How much warning does the Tenant get under clause 4.1?"
    assert "90 days" in written(question, "90 days", text=text, by_reader=True).text


def test_a_sentence_that_runs_over_a_page_is_given_whole(written, monkeypatch):
    first, second = "The Tenant may sublet the flat,", "unless the Landlord objects in writing."
    pages = assemble("text", [Sheet(f"Rent is due in May. {first}", joint="\n"), Sheet(second)])
    monkeypatch.setattr("fovea.ingest.parsers.read", lambda *path, **options: pages)
    answer = written("May the Tenant sublet?", "may sublet the flat", by_reader=True)
    assert answer.text == f"{first} {second}"
    assert [(each.page, each.quote) for each in answer.citations] == [(1, first), (2, second)]


@pytest.mark.parametrize("by_reader", [False, True])
@pytest.mark.parametrize(
    "items",
    [
        "o Selling the mill\n\no Hiring a miller\n\no Borrowing money",
        "Motion 1 Selling the mill\n\nMotion 2 Hiring a miller\n\nMotion 3 Borrowing money",
        "Selling the mill, Hiring a miller, Borrowing money",
    ],
)
def test_an_introduction_comes_with_its_items_however_they_are_set(written, items, by_reader):
    opening = "These matters need a unanimous vote:"
    text = f"{opening}\n\n{items}\n\nThe chair keeps the minutes."
    answer = written("What needs a unanimous vote?", opening, text=text, by_reader=by_reader)
    assert answer.text.endswith(items)


@pytest.mark.parametrize(
    "question",
    [
        "Summarise section 1 in a few sentences.",
        "Give me the gist of the section on upkeep.",
        "What upkeep is there?",
    ],
)
def test_a_long_section_is_given_by_its_opening_and_never_by_its_title(written, question):
    text = f"1. Upkeep\n\nThe roof is tarred each May. {tiny.prose(300)}\n\n2. Rent\n\nIt is $900."
    answer = written(question, "1. Upkeep", text=text, by_reader=True)
    assert answer.text.startswith("1. Upkeep\n\nThe roof is tarred") and len(answer.text) < 2500


@pytest.mark.parametrize(
    ("label", "question"),
    [
        ("Oats (1)", "What were oats sales in 2030?"),
        ("Less: returned oats", "Returned oats in 2030?"),
        ("Research and development", "How much did Harbour spend on R&D in 2030?"),
    ],
)
def test_a_row_is_known_whatever_its_footnotes_or_the_name_used(written, label, question):
    text = f"Sales and R&D | 2031 | 2030\nFlour | 910 | 870\n{label} | 64 | 58"
    assert written(question, "870", text=text, by_reader=True).text == "58"


REGIONS = """Sales (in thousands):

Region | 2031 | 2030
North | $410 | $90
South | 1,250 | 380
West | 75 | 660
Total | 1,735 | 1,130
Overheads | 9,000 | 8,000
"""


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        (
            "Which region sold the most in 2031?",
            "South, with 1,250 thousand: the highest of 3 rows.",
        ),
        (
            "Which region had the lowest sales in 2031?",
            "West, with 75 thousand: the lowest of 3 rows.",
        ),
        ("Which region sold the most in 2030?", "West, with 660 thousand: the highest of 3 rows."),
        ("Which region grew the most in 2031?", "North"),
        ("Which region sold the second most in 2031?", "North"),
        ("Which region sold at least 400 in 2031?", "North"),
        ("Which region sold the most?", "North"),
    ],
)
def test_the_highest_or_lowest_row_is_found_by_comparing_them_all(written, question, expected):
    answer = written(question, "North", text=REGIONS)
    assert answer.text == expected
    assert answer.citations[0].quote.startswith(expected[:4])


def test_a_row_named_in_the_questions_own_words_comes_before_a_synonym(written):
    text = "Country | 2031 | 2030\nSpain | 64 | 58\nNet sales | 910 | 870"
    assert written("Revenue from Spain in 2030?", "870", text=text, by_reader=True).text == "58"

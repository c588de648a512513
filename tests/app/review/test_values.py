import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fovea.review.values import read_value
from fovea.review.values.types import Context, column_type

CASES = {
    "date": {
        "1 March 2031": "2031-03-01",
        "The lease ends on March 1st, 2031.": "2031-03-01",
        "It is made this 21st day of September, 2020, under clause 4.2.": "2020-09-21",
        "Sept. 24, 2022": "2022-09-24",
        "2031-03-04": "2031-03-04",
        "2031-13-04": None,
        "13/04/2031": "2031-04-13",
        "04/13/2031": "2031-04-13",
        "04/04/2031": "2031-04-04",
        "01-Mar-2031": "2031-03-01",
        "Der Vertrag endet am 3. Oktober 2031.": "2031-10-03",
        "le 1er août 2031": "2031-08-01",
        "合同于2031年3月4日终止": "2031-03-04",
        "03/04/2031": None,
        "31 February 2031": None,
        "March 2031": None,
        "Clause 4.13.10": None,
        "From 1 May 2030 to 30 April 2035": None,
        "30 days after 1 May 2030": None,
        "The third anniversary of the Effective Date, 1 May 2030": None,
        "It may end on signature.": None,
    },
    "number": {
        "164,000": 164000,
        "As of September 24, 2022, it had about 164,000 employees.": 164000,
        "In 2021 there were twenty-five.": 25,
        "One hundred and twenty (120) units, under Section 3.1": 120,
        "4.5% a year": 4.5,
        "The COVID-19 trial enrolled 1 200 patients.": 1200,
        "1.7B parameters": 1_700_000_000,
        "5 m": 5,
        "0.125": 0.125,
        "−3": -3,
        "2000": 2000,
        "1,234,567.5": 1234567.5,
        "1.234.567,5": 1234567.5,
        "No one may.": None,
        "Sales grew in 2021.": None,
        "10 to 20": None,
        "10-20%": None,
        "two and a half": None,
        "12 in France and 9 in Spain": None,
        "4.2.1": None,
    },
    "money": {
        "Net sales were $31,862 million in 2021.": 31_862_000_000,
        "1,250 euros a month, due on the 1st, for 5 years": 1250,
        "€1.250,50": 1250.5,
        "1 250,50 €": 1250.5,
        "Revenue rose 5% to USD 3.2bn.": 3_200_000_000,
        "£2m": 2_000_000,
        "$1.234 billion": 1_234_000_000,
        "Five million dollars ($5,000,000)": 5_000_000,
        "The deposit is two months' rent ($1,800).": 1800,
        "$(1,234) million": -1_234_000_000,
        "It made a net loss of $5 million.": -5_000_000,
        "₹12,50,000": 1_250_000,
        "CHF 1'250.50": 1250.5,
        "31,862": 31862,
        "€1.250": None,
        "$5-10 million": None,
        "$900 a month, rising to $950": None,
        "The fees paid in the last 12 months": None,
        "10% of the fees": None,
    },
    "duration": {
        "90 days": 90,
        "Either party may end it on thirty (30) days' notice under clause 9.": 30,
        "A twelve-month term from 1 May 2030": 365,
        "2 years and 6 months": 912,
        "a year": 365,
        "Five years, at $900 a month": 1825,
        "48 hours": 2,
        "ten Business Days": 10,
        "thirty (60) days": None,
        "30 to 60 days": None,
        "two and a half years": None,
        "30 days for the tenant and 6 months for the landlord": None,
        "Indefinitely": None,
    },
    "yes/no": {
        "Yes. The tenant may sublet with consent.": True,
        "**Yes**, with consent": True,
        "yes": True,
        "No, it may not.": False,
        "The answer is no.": False,
        "No later than May": None,
        "Yes and no.": None,
        "Notice is needed.": None,
    },
    "fixed|rolling": {
        "Fixed. It does not become rolling later on.": "fixed",
        "It is a rolling term, not a fixed one.": "rolling",
        "A fixed-term lease": "fixed",
        "It is not fixed.": None,
        "Fixed at first, then rolling": None,
        "Prefixed": None,
    },
    "exclusive|non-exclusive": {"The licence is nonexclusive.": "non-exclusive"},
    "list": {
        "The parties are Acme, Inc. and Birch Ltd.": ["Acme, Inc.", "Birch Ltd."],
        "Research and development; sales; and support.": [
            "Research and development",
            "sales",
            "support",
        ],
        "It covers:\n- fire\n- flood": ["fire", "flood"],
        "(a) fire, (b) flood and (c) theft": ["fire", "flood", "theft"],
        "SQuAD (v1, v2), NQ, and TriviaQA": ["SQuAD (v1, v2)", "NQ", "TriviaQA"],
    },
    "text": {"03/04/2031": "03/04/2031"},
}


def value(text, type, question="", document=""):
    found = read_value(text, column_type(type), Context(question, lambda: document))
    return found and found.plain


@pytest.mark.parametrize("type", CASES)
def test_sentences_and_phrases(type):
    assert {text: value(text, type) for text in CASES[type]} == CASES[type]


@pytest.mark.parametrize(
    ("text", "type", "document", "expected"),
    [
        ("03/04/2031", "date", "Signed on 25/12/2030.", "2031-04-03"),
        ("03/04/2031", "date", "Signed on 12/25/2030.", "2031-03-04"),
        ("03/04/2031", "date", "Signed on 12/25/2030 and 25/12/2030.", None),
        ("03.04.2031", "date", "See 4.13.10.", None),
        ("€1.250", "money", "Die Kaution beträgt 2.500,00 €.", 1250),
        ("1,250", "number", "Die Kaution beträgt 2.500,00 €.", 1.25),
    ],
)
def test_the_document_settles_what_reads_two_ways(text, type, document, expected):
    assert value(text, type, document=document) == expected


def test_what_the_question_said_is_not_the_answer():
    assert value("Of the 12 members, 7 voted.", "number", "How many of the 12 voted?") == 7
    assert value("It was founded in 1998.", "number", "In what year was it founded?") == 1998
    assert value("The loss was $5.", "money", "What was the loss?") == 5
    asked = "When was the invoice of 1 May 2030 paid?"
    assert value("The invoice of 1 May 2030 was paid on 9 May 2030.", "date", asked) == "2030-05-09"


@pytest.mark.parametrize(
    ("text", "type", "shown", "unit"),
    [
        ("1250.5 euros", "money", "EUR 1,250.50", "EUR"),
        ("$2 million", "money", "$2,000,000", "$"),
        ("four percent", "number", "4%", "%"),
        ("six months", "duration", "6 months", "days"),
        ("1 working day", "duration", "1 business day", "business days"),
    ],
)
def test_units(text, type, shown, unit):
    found = read_value(text, column_type(type), Context())
    assert (found.shown, found.unit) == (shown, unit)


_PIECES = [*"0139.,/-$€()% \n", "2031", "999999999", " May ", " days", "one ", "trillion", "٣", "ſ"]


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from(_PIECES), max_size=12).map("".join))
def test_any_text_gives_json_or_nothing(text):
    for type in CASES:
        found = value(text, type, text)
        assert json.loads(json.dumps(found, allow_nan=False)) == found

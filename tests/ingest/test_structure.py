import random

import pytest

from fovea.ingest.records import Heading, Span
from fovea.ingest.structure import Structure
from fovea.ingest.structure.definitions import Form
from tests.ingest.fixtures import write
from tests.ingest.shelf import run_sql

BODY = "The parties shall act in good faith and keep each other informed of what matters."
TEXT = f"""Table of Contents

Article I Scope ........ 1
Article II Payment ........ 2

ARTICLE I
SCOPE

1.1 Goods. {BODY}

1.2 Duties. The Seller shall:

(h) pack the goods;

(i) ship them; and

(j) insure them.

ARTICLE II
PAYMENT

2.1 {BODY} See Section 1.1 and Table 1.

Table 1: Prices (in euros)

Item | 2021 | 2022
Bolts | 10 | 12
Nuts | 3 | 4

Figure 1: The yard
"""


def test_labels_nest_and_span_what_stands_under_them():
    elements = {each.label: each for each in Structure(TEXT).elements if each.label}
    levels = {label: each.level for label, each in elements.items()}
    assert levels == {
        **dict.fromkeys(["ARTICLE I", "ARTICLE II"], 1),
        **dict.fromkeys(["1.1", "1.2", "2.1"], 2),
        **dict.fromkeys(["(h)", "(i)", "(j)", "Table 1", "Figure 1"], 3),
    }
    assert TEXT[: elements["ARTICLE I"].end].endswith("insure them.")
    assert (elements["Table 1"].kind, elements["Figure 1"].kind) == ("table", "figure")


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        (f"Agreed: 1. Term. {BODY} 2. Fees. {BODY} See Section 3. The end.", ["1", "2"]),
        (f"1.1 {BODY} 1.2 {BODY} PAYMENT TERMS 2.1 {BODY}", ["1.1", "1.2", "2.1"]),
        (f"1. PAY\n\n1.1 {BODY}\n\n2 LEAVE\n\n2.1 {BODY}", ["1", "1.1", "2", "2.1"]),
        ("Sales rose from 2019 to 1. They fell by a factor of 2.1 Last year they held.", []),
    ],
)
def test_clauses_are_found_without_line_breaks_or_even_numbering(text, labels):
    assert [each.label for each in Structure(text).elements if each.label] == labels


def test_a_row_stands_under_its_headings_caption_and_columns():
    context = Structure(TEXT).context(TEXT.index("Nuts"))
    assert context == "ARTICLE II PAYMENT > 2.1\nTable 1 Prices (in euros)\nItem | 2021 | 2022"


def test_contents_are_told_from_the_text():
    structure, start = Structure(TEXT), TEXT.index("Article I Scope")
    assert structure.share_of_contents(Span(start, start + 20)) == 1
    assert structure.share_of_contents(Span(TEXT.index("ARTICLE I"), len(TEXT))) == 0


def test_a_files_own_outline_prevails():
    text = f"getting started\n\n{BODY}\n\nfirst steps\n\n{BODY}"
    outline = Heading("getting started", 1, 1), Heading("first steps", 2, 1)
    assert Structure(text, outline).context(len(text) - 1) == "getting started > first steps"


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("“Net Sales” shall mean all receipts.", [("Net Sales", Form.STATED)]),
        ("Change in Control: means a sale.", [("Change in Control", Form.STATED)]),
        ('"Fee" has the meaning given in clause 4.', [("Fee", Form.ELSEWHERE)]),
        ('Acme Ltd (the "Seller") sells.', [("Seller", Form.IN_PASSING)]),
        ("The World Health Organization (WHO) agreed.", [("WHO", Form.IN_PASSING)]),
        ("Prices rose in Ohio (USA) last year.", []),
        ('He said "no" and left.', []),
    ],
)
def test_definitions(text, found):
    assert [(each.term, each.form) for each in Structure(text).definitions] == found


def test_a_gazettes_notices_are_told_apart():
    notice = "Department of {}\n\nA New Rule\n\nAGENCY: The same.\n\n" + f"{BODY}\n\n" * 9
    instruments = Structure(notice.format("Labor") + notice.format("Energy")).instruments
    assert [each.title.split()[2] for each in instruments] == ["Labor", "Energy"]


def test_any_text_gives_ordered_spans_within_it():
    pieces = [*TEXT.splitlines(), "\n", "\n\n", " | ", "(a) ", "“", "” means ", "Glossary", "• "]
    for seed in range(150):
        text = "".join(random.Random(seed).choices(pieces + ["\n"] * 20, k=seed))
        structure = Structure(text)
        for found in (structure.elements, structure.definitions, structure.instruments):
            assert all(0 <= each.start < each.end <= len(text) for each in found), seed
        starts = [each.start for each in structure.elements]
        assert starts == sorted(starts)


def test_structure_is_stored_and_outlasts_the_rules_that_found_it(store, tmp_path, monkeypatch):
    document = store.add(write(tmp_path / "terms.txt", TEXT))
    found = Structure(store.text(document), (), store.pages(document))
    monkeypatch.setattr("fovea.ingest.structure.find_parts", None)
    stored = store.structured(document)
    assert found.parts.headers and found.parts.contents
    assert (stored.parts, stored.elements) == (found.parts, found.elements)


@pytest.mark.parametrize(
    "sql", ["DELETE FROM structures", "UPDATE structures SET parts = substr(parts, 9)"]
)
def test_structure_that_is_missing_or_damaged_is_found_again(store, tmp_path, sql):
    document = store.add(write(tmp_path / "terms.txt", TEXT))
    before = store.structure(document)
    run_sql(store.folder, sql)
    assert store.structure(document) == before

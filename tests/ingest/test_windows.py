import random
import textwrap
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fovea.ingest.search.windows import cut, sentences
from tests.ingest.shelf import prose

awkward_text = st.text(st.sampled_from('ab A1.!?\n\t|-#)"。中ก\u0301😀'), max_size=600)


def pieces(text, spans):
    return [text[span.start : span.end] for span in spans]


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. Lee met Mrs. J. R. Smith.", "They agreed!", "Did she sign?", "Yes."],
        [
            "Section 4.2 sets $1,250.50, e.g. For rent.",
            "See No. 5 and Fig. 2.",
            "He said no.",
            "Go.",
        ],
        ["The U.S. Army left in 1945.", "It was over."],
        ["She said, “Leave now.”", "He stayed (for a while.)", "Then he left.[12]", "It rained."],
        ["Fees are in Schedule B.", "The tenant pays them."],
        ["Он пришёл.", "Она ушла."],
        ["متى ينتهي العقد؟", "في مارس."],
        ["यह पहला है।", "यह दूसरा है।"],
    ],
)
def test_sentences_end_at_real_stops(expected):
    text = " ".join(expected)
    assert pieces(text, sentences(text)) == expected


def test_cjk_sentences_need_no_space():
    expected = ["合同在三月终止。", "他说：「好！」", "租金是多少？"]
    text = "".join(expected)
    assert pieces(text, sentences(text)) == expected


def test_headings_items_and_rows_stand_alone():
    expected = [
        "# Fees",
        "Payment terms",
        "The tenant pays the following amounts to the landlord each month:",
        "1. Rent for the flat",
        "2. Heating",
        "- water",
        "(a) power",
        "| Item | Fee |",
        "| Rent. Monthly | 900 |",
        "Parking\t40",
        "4.2. Late payment",
    ]
    text = "\n".join(expected)
    assert pieces(text, sentences(text)) == expected


def test_wrapped_lines_are_one_sentence():
    sentence = "The agreement between the Landlord and the Tenant of Flat 4 " * 4 + "ends."
    text = textwrap.fill(sentence, 70)
    assert pieces(text, sentences(text)) == [text]


@settings(derandomize=True, deadline=None)
@given(awkward_text)
def test_sentences_hold_all_but_space(text):
    found = pieces(text, sentences(text))
    assert all(sentence and sentence == sentence.strip() for sentence in found)
    assert "".join("".join(found).split()) == "".join(text.split())


@settings(derandomize=True, deadline=None)
@given(awkward_text, st.integers(16, 300))
def test_windows_cover_the_text_once(text, stride):
    found = pieces(text, cut(text, stride))
    assert "".join(found) == text
    assert all(0 < len(window) <= stride * 1.25 for window in found)


def test_windows_are_about_a_stride_and_end_at_sentences():
    text = prose(1, 400)
    for window in pieces(text, cut(text))[:-1]:
        assert 1000 < len(window) < 1200
        assert window.endswith(". ")


def test_windows_prefer_a_paragraph_break():
    first = prose(1, 12) + "\n\n"
    assert 850 < len(first) < 1050
    assert cut(first + prose(2))[0].end == len(first)


@pytest.mark.parametrize("clause", ["本合同的终止日期为三月。", "สัญญานี้สิ้นสุดในเดือนมีนาคม"])
def test_wide_scripts_keep_the_floor_of_characters(clause):
    text = clause * 300
    for window, following in pairwise(cut(text)):
        assert 500 <= window.end - window.start <= 625
        assert text[following.start] not in "ัี้ิุื"


def test_a_window_begins_with_a_heading_and_never_ends_with_one():
    text = "\n\n".join(f"{n}. Topic {n}\n\n{prose(n, 5)}\n\n{prose(-n, 6)}" for n in range(1, 30))
    assert all(window.split("\n")[0][-1].isdigit() for window in pieces(text, cut(text)))


def test_a_table_that_fits_in_a_window_is_not_cut():
    rows = "\n".join(f"Region {n} | {n},250 | {n},500" for n in range(20))
    table = f"Table 1: Sales\n\nRegion | 2023 | 2024\n{rows}"
    for before in range(6, 24, 3):
        text = f"{prose(1, before)}\n\n{table}\n\n{prose(2, 20)}"
        assert any(table in window for window in pieces(text, cut(text)))


@pytest.mark.parametrize(("seed", "joint"), [(1, "\n\n"), (2, " ")])
def test_an_edit_in_300_pages_changes_under_a_twentieth_of_the_windows(seed, joint):
    chance = random.Random(seed)
    paragraphs = [prose(seed * 10_000 + n, chance.randint(2, 6)) for n in range(2000)]
    text = joint.join(paragraphs)
    before = set(pieces(text, cut(text)))
    paragraphs.insert(chance.randrange(500, 1500), prose(-1, 4))
    text = joint.join(paragraphs)
    after = pieces(text, cut(text))
    assert 0 < len(set(after) - before) < len(after) / 20

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fovea.ingest.search.languages import detect
from fovea.ingest.search.terms import content_terms, terms


@pytest.mark.parametrize(
    ("written", "asked"),
    [
        ("terminated", "Terminating"),
        ("café", "cafe"),
        ("cafe\u0301", "CAFÉ"),
        ("conﬁdential", "confidential"),
        ("termi\u00adnation", "termination"),
        ("Straße", "strasse"),
        ("tenant’s", "tenant"),
        ("İstanbul", "istanbul"),
        ("1,250,000", "1250000"),
        ("1.250.000", "1,250,000"),
        ("1.250.000,50", "1,250,000.50"),
        ("1\u202f250\u202f000", "1,250,000"),
        ("1 250 000", "1,250,000"),
        ("1.250,50", "1,250.50"),
        ("12,50,000", "1250000"),
        ("4,2", "4.2"),
        ("4.2.", "4.2"),
        ("٢٠٢٤", "2024"),
        ("ＡＢＣ１２", "abc12"),
        ("CO₂", "co2"),
        ("договоров", "договор"),
        ("ёлка", "елка"),
        ("الكِتَاب", "كتاب"),
        ("συμβάσεις", "ΣΥΜΒΑΣΕΙΣ"),
    ],
)
def test_spellings_of_one_word_share_their_term(written, asked):
    assert terms(asked)[0] in terms(written)


@pytest.mark.parametrize(
    ("written", "other"),
    [("10²", "102"), ("1½", "11"), ("4.2", "42"), ("4.2", "4.20.1"), ("1,2,3", "123")],
)
def test_different_numbers_stay_apart(written, other):
    assert other not in terms(written)


def test_a_hyphenated_word_is_found_whole_and_in_parts():
    assert set(terms("non-compete")) == {*terms("noncompete"), *terms("non compete")}


@pytest.mark.parametrize(
    ("clause", "word"),
    [
        ("本合同的终止日期为三月", "终止"),
        ("契約は三月に終了します", "終了"),
        ("계약은 3월에 종료됩니다", "계약"),
        ("สัญญานี้สิ้นสุดในเดือนมีนาคม", "สิ้นสุด"),
        ("使用LaTeX排版", "latex"),
    ],
)
def test_words_are_found_inside_unspaced_text(clause, word):
    assert set(terms(word)) <= set(terms(clause))


def test_content_terms_keep_what_a_lawyer_needs():
    kept = set(content_terms("What does Schedule A say? Is section 4.2 not void?"))
    assert {"schedul_a", "4.2", "not", "void"} <= kept
    assert not kept & {"what", "does", "is", "a"}


def test_a_language_has_its_own_stems_and_function_words():
    assert terms("Verträgen", "german")[0] == terms("Vertrag", "german")[0]
    assert content_terms("die war", "german") == []
    assert content_terms("die war") == ["die", "war"]


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("The rent is due on the first day of the month.", "english"),
        ("Die Miete ist am ersten Tag des Monats fällig.", "german"),
        ("Le loyer est dû le premier jour du mois.", "french"),
        ("El alquiler se paga el primer día del mes.", "spanish"),
        ("Invoice 12 de Vries", "english"),
        ("本合同的终止日期为三月", "english"),
        ("", "english"),
    ],
)
def test_language_is_detected(text, language):
    assert detect(text) == language


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text(st.characters(exclude_categories=())))
def test_any_text_gives_terms_that_fts5_takes_as_single_tokens(text):
    for term in terms(text):
        assert term.encode()
        assert all(c.isalnum() or c in "._*" or not c.isascii() for c in term)
        assert term.split() == [term]

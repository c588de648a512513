import math

import pytest

from fovea.errors import UsageError
from fovea.ingest.store import bm25
from fovea.ingest.store.store import Store
from tests.ingest.fixtures import pdf
from tests.ingest.shelf import found, prose, write


@pytest.fixture(params=["whole", "narrowed"], autouse=True)
def either_way(request, monkeypatch):
    if request.param == "narrowed":
        monkeypatch.setattr(bm25, "_SCORED_WHOLE", 0)
        monkeypatch.setattr(bm25, "_POSTINGS", 3)


@pytest.fixture
def shelve(store, tmp_path):
    return lambda **texts: [store.add(write(tmp_path / f"{n}.txt", t)) for n, t in texts.items()]


def test_scores_are_bm25_with_a_positive_idf(store, shelve):
    shelve(a="rent rent due", b="rent paid", c="garden")

    def bm25(count, length):
        idf = math.log(1 + (3 - 2 + 0.5) / (2 + 0.5))
        return idf * count * 2.2 / (count + 1.2 * (0.25 + 0.75 * length / 2))

    scores = [passage.score for passage in store.search("rent", None, 5)]
    assert scores == pytest.approx([bm25(2, 3), bm25(1, 2)])


def test_a_passage_is_the_stored_text_unaltered(store, shelve):
    [document] = shelve(a=f"{prose(1)} The Café measures 10² m, or 1½ floors. {prose(2)}")
    [passage] = store.search("cafe", [document], 3)
    assert "Café measures 10² m, or 1½" in passage.text
    assert passage.text == store.text(document, passage.start, passage.end)
    assert store.windows(document)[passage.index].start == passage.start


def test_a_passage_gives_the_page_that_matches(store, tmp_path):
    store.add(pdf(tmp_path / "a.pdf", "Apples are red.", "Pears are green.", "Plums are blue."))
    assert [store.search(fruit, None, 1)[0].page for fruit in ("apple", "pear", "plum")] == [
        1,
        2,
        3,
    ]


@pytest.mark.parametrize(
    ("query", "right", "wrong"),
    [
        ("When is rent due?", "Rent is due monthly.", "When is the when of it?"),
        ("Schedule B", "See Schedule B for fees.", "The schedule of plan B is Schedule C."),
        ("Schedule A", "See Schedule A for all the fees.", "A schedule."),
        ("4.2", "Clause 4.2 applies.", "Clause 4 has 2 parts, as has 42."),
        ("1250000", "It costs 1,250,000 euros.", "It costs 1 or 250 euros."),
        ("终止", "本合同的终止日期为三月", "终点禁止停车"),
        ("สิ้นสุด", "สัญญานี้สิ้นสุดในเดือนมีนาคม", "ค่าเช่าจ่ายทุกเดือน"),
        ("Vertrag", "Das gilt in den Verträgen und für die Miete.", "Die Frist ist kurz."),
        ("the", "The end.", "Nothing."),
    ],
)
def test_the_right_document_comes_first(store, shelve, query, right, wrong):
    shelve(b_right=right, a_wrong=wrong)
    assert found(store, query)[0] == "b_right.txt"


def test_one_languages_function_word_counts_in_another(store, shelve):
    shelve(a="The war began.", b="Das ist der Plan, und der Plan ist gut.")
    assert "a.txt" in found(store, "civil war")


@pytest.mark.parametrize("query", ["", "?!", "What is the zebra?", "contrary", "договариваться"])
def test_windows_that_do_not_match_are_left_out(store, shelve, query):
    shelve(a="What is the contract?", b="Это договор.")
    assert found(store, query) == []


@pytest.mark.parametrize(
    "query",
    ['"rent', "rent AND NOT", "NEAR(rent", "terms:rent*", "rent'; DROP TABLE x", "rent\0\udce9"],
)
def test_a_query_is_only_text(store, shelve, query):
    shelve(a="Rent is due.")
    assert found(store, query) == ["a.txt"]


def test_scope_and_top_k(store, shelve):
    a, b, _ = shelve(a=prose(1), b=prose(2), c="A zebra.")
    assert set(found(store, "zebra boiler", [a])) == {"a.txt"}
    assert set(found(store, "boiler", [b, a, b])) == {"a.txt", "b.txt"}
    assert found(store, "boiler", []) == store.search("boiler", None, 0) == []
    scores = [passage.score for passage in store.search("boiler meter", None, 10**30)]
    assert len(scores) > 5
    assert scores == sorted(scores, reverse=True)
    with pytest.raises(UsageError):
        store.search("boiler", None, -1)


def test_search_sees_what_another_store_changed(store, shelve, tmp_path):
    shelve(a="Apples.")
    assert found(store, "apples") == ["a.txt"]
    Store(store.folder).add(write(tmp_path / "a.txt", "Pears."))
    assert (found(store, "apples"), found(store, "pears")) == ([], ["a.txt"])


def test_a_phrase_outranks_its_scattered_words(store, shelve):
    shelve(a="notice of the notice and period", b="period of notice", c="the notice period is long")
    assert found(store, "What is the notice period?")[0] == "c.txt"


@pytest.mark.parametrize("written", ["XR-700", "XR700", "XR 700", "xr‑700"])
@pytest.mark.parametrize("asked", ["XR-700", "XR700", "xr700", "XR 700"])
def test_a_code_is_found_however_it_is_written(store, shelve, written, asked):
    shelve(a=f"The pump {written} is quiet.", b="The pump XR900 costs 70.", c="The pump QT700.")
    assert store.search(asked, None, 3)[0].document == "a.txt"


@pytest.mark.parametrize(("asked", "wanted"), [("IT", "a.txt"), ("What does WHO advise?", "b.txt")])
def test_an_acronym_is_not_the_word_that_it_spells(store, shelve, asked, wanted):
    shelve(
        a="Ask the IT desk.",
        b="See the guidance of the WHO.",
        c="Who said it? It is he who said it, and who knows it.",
        d="THE BUYER WHO TAKES IT TAKES IT AS IS.",
    )
    assert [passage.document for passage in store.search(asked, None, 5)] == [wanted]


def test_a_phrase_in_quotes_must_match_as_a_phrase(store, shelve):
    shelve(a="Notice\nPeriod: ten days.", b="A period of notice, notice!", c="甲方支付租金 to be")

    def documents(query):
        return [passage.document for passage in store.search(query, None, 5)]

    assert documents('"notice period"') == documents("days “notice period”") == ["a.txt"]
    assert documents('"period of notice"') == ["b.txt"]
    assert documents('"notice period" "of notice"') == documents('"notice per"') == []
    assert documents('"支付租金"') == documents('"to be"') == ["c.txt"]
    assert len(documents('notice "period')) == len(documents('5" notice 6" period')) == 2

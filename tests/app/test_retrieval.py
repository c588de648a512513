import numpy as np
import pytest
from transformers import AutoModelForSequenceClassification

import fovea
from fovea import Settings
from fovea.errors import ModelError
from fovea.ingest.records import Page
from fovea.ingest.store.store import Store
from fovea.ingest.structure import Structure
from fovea.models.runtime import encoder, reranker
from fovea.qa.derived import Derived
from fovea.qa.retrieval import embed, retrieve
from fovea.qa.retrieval.places import references
from fovea.serving.models import Models
from tests import tiny

FILLER = "".join(
    f"Crate {n} of batch {n * 7} stays dry and level on its pallet. " for n in range(20)
)
CONTRACT = f"""Cold Storage Agreement

This Cold Storage Agreement is made on 4 May 2021 by Frost Ltd (the "Keeper") and Ann Lee.

1. Definitions

1.1 "Working Day" means a day on which the banks of Leeds are open.

1.2 "Goods" has the meaning given in section 3.1.

2. Handling

2.1 {FILLER}

2.2 Section 3.5.3, the Goods, a Working Day, the HSE, the Keeper and Table 2 matter here. What \
section 3.5.3 says about Goods on a Working Day binds the Keeper. {FILLER}

3. Duties

3.1 "Goods" means frozen fish.

3.2 The Health and Safety Executive (HSE) may inspect.

3.5 Doors

3.5.1 {FILLER}

3.5.2 Doors are painted blue.

3.5.3 Doors are locked at dusk.

4. Staff

4.1 The Keeper shall:

(a) sweep the yard;

(b) salt the steps; and

(c) oil the hinges.

4.2 The owner shall:

(a) pay on time; and

(b) give staff twenty days of vacation.

Table 2: Rates

Room | Rate
North | 40
South | 55

Glossary

RH | Relative humidity
FIFO | First in, first out
"""


class Synonyms:
    """A ranker that knows one thing: that a break is a vacation."""

    embedder = "synonyms"

    def __init__(self):
        self.embedded = self.judged = 0

    def scores(self, question, passages):
        self.judged += len(passages)
        return [5.0 if "break" in question and "vacation" in p else -11.0 for p in passages]

    def embed_question(self, question):
        return np.float32([1, 0] if "break" in question else [0, 1])

    def embed_passages(self, passages):
        self.embedded += len(passages)
        return np.float32([[1, 0] if "vacation" in passage else [0, 1] for passage in passages])


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "library", memory=Derived())


@pytest.fixture
def add(store, tmp_path):
    def add(text, name="a.txt", stride=300):
        (tmp_path / name).write_text(text)
        return store.add(tmp_path / name, stride=stride)

    return add


@pytest.fixture
def find(store):
    def find(question, document, ranker=None, **options):
        return retrieve(store, question, [document], Settings(**options), (), ranker)

    return find


def named(question, structure):
    found = references(question, structure)
    return [structure.text[each.spans[0].start : each.spans[0].end] for each in found]


@pytest.mark.parametrize(
    ("question", "openings"),
    [
        ("What does Section 3.5.3 say?", ["3.5.3 Doors are locked"]),
        ("explain 3.5.3", ["3.5.3 Doors are locked"]),
        ("What is in § 3.2?", ["3.2 The Health"]),
        ("What does clause 4.2(b) give?", ["(b) give staff"]),
        ("What is paragraph (b) of section 4.1?", ["(b) salt"]),
        ("What does paragraph (c) ask?", ["(c) oil"]),
        ("Compare sections 3.1 and 3.2", ['3.1 "Goods"', "3.2 The Health"]),
        ("What is Article IV about?", ["4. Staff"]),
        ("What is in table 2?", ["Table 2: Rates"]),
        ("What is a Working Day?", ['1.1 "Working Day" means']),
        ("How are goods defined?", ['3.1 "Goods" means']),
        ("What does HSE stand for?", ["3.2 The Health"]),
        ("What is FIFO?", ["FIFO | First in"]),
        ("Who is the Keeper?", ["This Cold Storage"]),
        ("What is the date of this agreement?", ["Cold Storage Agreement"]),
        ("Who wrote it?", ["Cold Storage Agreement"]),
        ("Summarise the section on duties.", ["3. Duties"]),
        ("What does the Handling clause say?", ["2. Handling"]),
        ("Is there a clause about arbitration?", []),
        ("What does section 9.9 say?", []),
        ("What is in Figure 2?", []),
        ("What is in Schedule 2?", []),
        ("Is the rate above 3.5 percent?", []),
        ("What must the Keeper do with the Goods?", []),
        ("Which method did the authors use?", []),
        ("What is on page 1?", []),
    ],
)
def test_a_question_leads_to_the_place_that_it_names(question, openings):
    found = named(question, Structure(CONTRACT))
    assert len(found) == len(openings)
    assert all(map(str.startswith, found, openings)), found


def test_clauses_make_up_a_section_that_has_no_heading():
    structure = Structure("4.1 Pay on time.\n\n5.1 Lock up.\n\n5.2 Leave.\n\n6.1 Return.")
    assert named("What is in section 5?", structure) == ["5.1 Lock up.\n\n5.2 Leave."]


@pytest.mark.parametrize(
    ("question", "title", "leads"),
    [
        ("What are the main findings of this paper?", "Conclusions and future work", True),
        ("What does the conclusion say?", "Conclusion", True),
        ("What is the main result for barley?", "Conclusion", False),
        ("What follows the conclusion of the harvest?", "Conclusion", False),
        ("What are the key results?", "Conclusion regarding internal disclosure controls", False),
    ],
)
def test_findings_are_sought_in_the_conclusion(question, title, leads):
    last = f"2. {title}\n\nCold keeps fish fresh."
    assert named(question, Structure(f"1. Method\n\n{FILLER}\n\n{last}")) == [last] * leads


def test_a_title_leads_past_its_line_in_the_contents():
    last = "2. Disputes\n\nThey go to an arbitrator in Leeds."
    structure = Structure(f"1. Rent\n\n2. Disputes\n\n1. Rent\n\n{FILLER}\n\n{last}")
    assert named("What does the disputes clause say?", structure) == [last]


def test_an_item_is_found_inside_a_paragraph():
    item = "(xxix) Ice. It is cleared daily (see (iv) above)."
    structure = Structure(f"The yard is kept as follows. {item} (xxx) Snow. It is left.")
    assert named("What does paragraph (xxix) say?", structure) == [item]


@pytest.mark.parametrize(
    ("text", "acronym", "words"),
    [
        ("The Joint Venture pays. " * 3, "JV", "Joint Venture"),
        ("Work-in-process | 14 | 12\n", "WIP", "Work-in-process"),
        ("General and administrative costs rose.", "G&A", "General and administrative"),
        ("The Board of Trade Commission met.", "BTC", "Board of Trade Commission"),
        ("Joanna Vale pays.", "JV", None),
        ("Cold ends outbreaks.", "CEO", None),
        ("The Joint Venture (JV) pays. " * 3, "JV", None),
        ("Indian Territory pays. " * 3, "IT", None),
    ],
)
def test_an_acronym_that_a_document_lacks_is_put_in_its_words(add, find, text, acronym, words):
    found = find(f"How big is the {acronym}?", add(f"{FILLER}\n\n{text}\n\n{FILLER}"))
    assert found.question == f"How big is the {words or acronym}?"
    assert found.notes == (f'{acronym} was taken to mean "{words}".',) * bool(words)
    assert not words or words in found.passages[0].text


def test_a_close_call_is_read_too_but_no_more_than_two(add, find):
    leaves = (f"Grade {n} gets {n + 20} days of vacation. {FILLER[:260]}" for n in range(6))
    document = add("\n\n".join(leaves))
    assert find("Vacation or break?", document, Synonyms(), top_k=1).sharp == 3
    assert find("Vacation or break?", document, Synonyms(), top_k=0).sharp == 0
    assert find("Vacation or break?", document, top_k=1).sharp == 1
    assert find("Any break of 23 days?", document, Synonyms(), top_k=1).sharp == 1


def test_a_page_is_found_by_its_printed_label_and_else_by_its_place():
    pages = [Page(n + 1, label, n * 4, n * 4 + 4) for n, label in enumerate(["i", "ii", "1", "2"])]
    structure = Structure("aaa bbb ccc ddd ", (), pages)
    asked = "page 1", "p. ii", "page 4", "the last page", "page 9"
    assert [named(each, structure) for each in asked] == [
        ["ccc "],
        ["bbb "],
        ["ddd "],
        ["ddd "],
        [],
    ]


def test_a_place_comes_before_its_mentions(add, find):
    document, question = add(CONTRACT), "What does section 3.5.3 say about the Goods?"
    found = find(question, document, top_k=1)
    assert "locked at dusk" in found.passages[0].text
    assert found.located
    [place] = found.places
    assert CONTRACT[place.start : place.end] == "3.5.3 Doors are locked at dusk."
    plain = find(question, document, top_k=1, mode="rag")
    assert "matter here" in plain.passages[0].text
    assert not plain.located


def test_no_windows_are_sharp_at_a_top_k_of_zero(add, find):
    assert find("What does section 3.5.3 say?", add(CONTRACT), top_k=0).retrieved == ()


def test_a_row_is_found_by_its_tables_caption_and_headings(store, add):
    rows = "".join(f"Depot {n} | {n * 11} | {n * 13}\n" for n in range(60))
    add(f"{FILLER}\n\nTable 1: Spoilage (in tonnes)\n\nSite | Herring | Cod\n{rows}")
    found = store.search("herring spoilage tonnes", None, 20)
    assert any("Depot 59" in each.text and "Herring" not in each.text for each in found)


def test_a_list_that_runs_on_brings_its_next_window(add, find):
    items = "".join(f"- item {n} of the kit, packed in a box of its own\n" for n in range(9))
    document = add(f"{FILLER}\n\nAn expedition must carry:\n{items}\n{FILLER}")
    found = find("What must an expedition carry?", document, top_k=1)
    assert "item 8" not in found.passages[0].text
    assert "item 8" in "".join(passage.text for passage in found.retrieved)


def test_contents_give_way_to_the_text(add, find):
    contents = "".join(f"Frost damage, part {n} ........ {n + 2}\n" for n in range(9))
    document = add(f"Contents\n{contents}\n{FILLER}Frost damage is borne by the owner. {FILLER}")
    assert "....." in find("frost damage", document, mode="rag").passages[0].text
    assert "borne" in find("frost damage", document).passages[0].text


def test_near_duplicates_make_room_unless_their_figures_differ(add, find):
    notice = (
        "Refunds take {} days, and refunds go to the card. " + "Nothing else is owed here. " * 8
    )
    others = f"\n\nCash refunds need a receipt. {FILLER}"
    same = add("\n\n".join([notice.format(5)] * 4) + others)
    assert "receipt" in find("refunds", same, top_k=2).retrieved[1].text
    differing = add("\n\n".join(map(notice.format, range(4))) + others, "b.txt")
    assert "card" in find("refunds", differing, top_k=2).retrieved[1].text


@pytest.mark.parametrize(("name", "law"), [("Supply", "Ohio"), ("Escrow", "Utah")])
def test_the_agreement_that_is_named_wins(add, find, name, law):
    agreement = (
        "{0} Agreement\n\nThis {0} Agreement binds both sides.\n\n1. Storage\n\n{2}\n\n"
        "2. Packing\n\n{2}\n\n3. Law\n\nThe law of {1} governs.\n\n4. Loading\n\n{2}\n\n"
    )
    both = agreement.format("Supply", "Ohio", FILLER) + agreement.format("Escrow", "Utah", FILLER)
    document = add(both)
    for question in ("Which law governs the {} agreement?", "Section 3 of the {} Agreement?"):
        assert law in find(question.format(name), document).passages[0].text


def test_a_paraphrase_is_found_once_the_document_is_embedded(store, add, find):
    document, ranker = add(CONTRACT), Synonyms()
    assert not list(embed(store, [document], ranker, at_most=document.windows - 1))
    assert not any(passage.score for passage in find("Any breaks?", document, ranker).passages)
    assert list(embed(store, [document], ranker))
    assert "vacation" in find("Any breaks?", document, ranker).passages[0].text
    assert ranker.judged


@pytest.mark.parametrize(
    ("question", "word"), [("Revenue?", "sales"), ("Paid time off?", "vacation")]
)
def test_common_synonyms_need_no_model(add, find, question, word):
    document = add(f"{FILLER}Net sales were $4 million. {FILLER}Staff get a vacation. {FILLER}")
    assert word in find(question, document).passages[0].text


def test_embeddings_are_kept_until_damaged_or_out_of_date(store, add):
    document, ranker = add(CONTRACT), Synonyms()
    assert list(embed(store, [document], ranker))
    assert not list(embed(store, [document], ranker))
    path = store.folder_of(document) / "embeddings.npz"
    assert path.stat().st_mode & 0o077 == 0
    path.write_bytes(path.read_bytes()[:100])
    assert list(embed(store, [document], ranker))
    assert list(embed(store, [add(CONTRACT, stride=500)], ranker))
    store.remove(document)
    assert not path.exists()


def test_embedding_resumes_and_an_edit_embeds_little_again(store, add, find):
    document, ranker = add(CONTRACT), Synonyms()
    steps = embed(store, [document], ranker)
    next(steps), next(steps), steps.close()
    before = ranker.embedded
    assert next(embed(store, [document], ranker)).total == document.windows - before // 3
    list(embed(store, [document], ranker))
    edited = add(CONTRACT.replace("blue", "pink"))
    assert 1 <= list(embed(store, [edited], ranker))[-1].total <= 2
    assert "vacation" in find("Any breaks?", edited, ranker).passages[0].text


def test_the_english_encoders_leave_other_languages_alone(store, add, find):
    document, ranker = add("Арендатор платит за свет и воду каждый месяц. " * 30), Synonyms()
    assert not list(embed(store, [document], ranker))
    assert find("Кто платит за свет?", document, ranker).passages[0].score
    assert not ranker.judged


def test_a_reranker_that_cannot_load_leaves_a_note(library, tmp_path, monkeypatch, load_ranker):
    def offline(name):
        raise ModelError("There is no network.")

    monkeypatch.setattr(Models, "ranker", load_ranker)
    monkeypatch.setattr(encoder, "fetch", offline)
    (tmp_path / "a.txt").write_text("The rent is due monthly.")
    document = library.add(tmp_path / "a.txt")
    assert "no network" in library.ask("When is rent due?", document).notes[-1]
    assert "no network" not in str(library.ask("When is rent due?", document, rerank=False).notes)


def test_the_real_encoders_find_paraphrases(tmp_path, monkeypatch, load_ranker):
    monkeypatch.setattr(Models, "ranker", load_ranker)
    facts = "The physician calls on Mondays.", "Dogs and cats are not allowed."
    (tmp_path / "a.txt").write_text("\n\n".join([FILLER[:600], facts[0], FILLER[:600], facts[1]]))
    with fovea.Library(
        tmp_path / "library", endpoint="localhost", model="m", stride=120
    ) as library:
        document = library.add(tmp_path / "a.txt", condense=False)
        for question, fact in zip(
            ("When does a doctor visit?", "Can I bring a pet?"), facts, strict=True
        ):
            assert fact in next(library.stream(question, document)).passages[0].text


def test_search_gives_a_late_row_with_its_column_headings(library, tmp_path):
    rows = "".join(f"Orchard {number} | {number * 7} | {number % 9}\n" for number in range(150))
    (path := tmp_path / "harvest.txt").write_text(f"Name | Crates | Spoilt\n{rows}Quince | 5 | 2\n")
    [passage] = library.search("quince", library.add(path, condense=False), top_k=1)
    assert passage.context == "Name | Crates | Spoilt"
    assert passage.text == library.text("harvest.txt", passage.start, passage.end)


def test_the_parties_are_sought_in_the_first_window_whatever_else_mentions_them(library, tmp_path):
    opening = "This deed is made between Harbour Mills and Quill Freight.\n\n"
    mentions = "The parties agree that the parties shall meet.\n\n"
    (path := tmp_path / "deed.txt").write_text(opening + tiny.prose(35) + mentions + tiny.prose(90))
    found = next(library.stream("Who are the parties?", library.add(path, condense=False), top_k=1))
    assert 0 in [passage.index for passage in found.passages]


@pytest.mark.parametrize(
    ("question", "evidence"),
    [
        ("How much did net income grow in 2031?", "Year | 2031 | 2030\nNet income | 41 | 36"),
        ("What was revenue in 2031?", "Year | 2031 | 2030\nTotal net sales | 410 | 360"),
        ("How much paid time off is there?", "The miller has twenty vacation days."),
        ('What counts as "Cause"?', 'For purposes of this deed, we have "Cause" upon any theft.'),
    ],
)
def test_the_place_itself_is_preferred_to_talk_of_it(library, tmp_path, question, evidence):
    talk = "Other income, net, did grow in 2031. Revenue is paid on time, whatever the cause.\n\n"
    parts = [talk, tiny.prose(40), evidence + "\n\n", *(tiny.prose(40, n) + talk for n in (1, 2))]
    (path := tmp_path / "report.txt").write_text("".join(parts))
    found = next(library.stream(question, library.add(path, condense=False)))
    assert any(evidence in passage.text for passage in found.passages)


def test_only_windows_are_scored_with_the_lora():
    encoders, question = reranker.Reranker(Settings(dtype="float32")), "Can it be handed over?"
    texts = ["Neither party may assign this Agreement without consent.", "Rent is due monthly."]
    stock = encoder.Encoder(
        reranker.RERANKER, AutoModelForSequenceClassification, Settings(dtype="float32")
    ).logits(question, texts)
    assert encoders.quote_scores(question, texts) == pytest.approx(stock)
    clause, rent = encoders.scores(question, texts)
    assert clause - rent > max(0, stock[0] - stock[1])


def test_the_encoders_judge_alike_in_int8_and_float32():
    question, texts = "When is rent due?", ["Rent is due monthly.", FILLER[:900], "No pets."]
    exact, quick = (reranker.Reranker(Settings(dtype=d, device="cpu")) for d in ("float32", "auto"))
    assert quick.scores(question, texts) == pytest.approx(exact.scores(question, texts), abs=0.3)
    assert (quick.embed_passages(texts) * exact.embed_passages(texts)).sum(axis=1).min() > 0.995

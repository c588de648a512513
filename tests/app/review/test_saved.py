"""Saved reviews, from Python and the command line. A script stands in for the model."""

import csv
import hashlib
import json
import sqlite3
import stat
from contextlib import closing
from datetime import date, datetime

import pytest
from lxml import html
from openpyxl import load_workbook
from typer.testing import CliRunner

import fovea
from fovea.cli import app
from fovea.errors import FoveaError, ModelError, UsageError
from fovea.review import ANSWERING
from tests.app.review.samples import answered, scripted

TYPED = [
    {"id": "end", "question": "When does it end?", "type": "date"},
    {"id": "rent", "question": "How much is the rent?", "type": "money"},
    {"id": "sublet", "question": "May the tenant sublet?", "type": "yes/no"},
]
REPLIES = {
    ("When does it end?", "a.txt"): "The lease ends on 1 March 2031.",
    ("When does it end?", "b.txt"): "03/04/2031",
    ("How much is the rent?", "a.txt"): "The rent was €1,250.50 in 2021.",
    ("How much is the rent?", "b.txt"): "$900?",
    ("May the tenant sublet?", "a.txt"): "No. It needs consent.",
}


@pytest.fixture
def library(tmp_path):
    with fovea.Library(tmp_path / "library") as opened:
        yield opened


@pytest.fixture
def replies():
    return dict(REPLIES)


@pytest.fixture
def asked(library, replies, monkeypatch):
    return scripted(monkeypatch, library, lambda *pair: replies.get(pair))


@pytest.fixture
def saved(library, files, asked):
    review = library.reviews.create("Leases", TYPED, files[:2])
    review.run()
    asked.clear()
    return review


def values(review):
    return [row.value for row in review.rows()]


def stored_cells(library):
    with closing(sqlite3.connect(library.folder / "library.db")) as db:
        return db.execute("SELECT count(*) FROM review_cells").fetchone()[0]


def test_a_review_is_there_after_a_restart(library, saved):
    reopened = fovea.Library(library.folder).reviews.open("leases")
    assert values(reopened) == ["2031-03-01", None, 1250.5, 900, False, None]
    assert list(reopened.rows()) == list(saved.rows())
    assert [bool(row.doubt) for row in reopened.rows()] == [False, True, False, True, False, False]


def test_extending_asks_only_the_new_cells(saved, files, asked):
    saved.add(["Who pays?", TYPED[0]], files[1:])
    assert saved.rows().counts["pending"] == 6
    assert saved.run().ok
    assert {q for q, name in asked if name != "c.txt"} == {"Who pays?"} and len(asked) == 6
    assert [row.id for row in saved.rows()][::3] == ["end", "rent", "sublet", "1"]


def test_what_is_added_or_removed_during_a_run_is_followed(library, files, asked):
    saved = library.reviews.create("Live", TYPED, files[:2])
    changes = [lambda: saved.add(documents=files[2]), lambda: library.remove("a.txt")]
    review = saved.run(progress=lambda step: step.done and changes and changes.pop()())
    assert review.ok and list(review.by_document()) == ["b.txt", "c.txt"]
    assert stored_cells(library) == 6


def test_a_new_review_never_discards_another(library, saved, files, tmp_path):
    with pytest.raises(UsageError, match="already"):
        library.reviews.create("LEASES", ["Who?"])
    with pytest.raises(UsageError, match="other questions"):
        library.review(["Who?"], files[0], name="Leases")
    for folder in ("x", "y", "x"):
        library.review(["Who?"], files[0], output=tmp_path / folder / "leases.csv")
    assert [each.name for each in library.reviews.list()] == ["leases (2)", "leases (3)", "Leases"]
    assert len(saved.rows()) == 6


def test_deleting_a_document_removes_its_cells_and_nothing_else(library, saved, files, asked):
    together = library.reviews.create("Together", TYPED[:1], files, each=False)
    named = library.reviews.create("Named", [{"question": "Who?", "document": "B.TXT"}, "When?"])
    for review in (together, named):
        review.run()
    saved.correct(saved.row("b.txt", "rent"), 950, "zanzibar")
    kept, quoting_a = (
        [row for row in saved.rows() if row.document == "a.txt"],
        list(together.rows()),
    )
    library.remove("b.txt")
    assert list(saved.rows()) == kept and list(together.rows()) == quoting_a
    assert [(row.question, row.document) for row in named.rows()] == [
        ("When?", "a.txt"),
        ("When?", "c.txt"),
    ]
    assert stored_cells(library) == 6
    assert b"zanzibar" not in (library.folder / "library.db").read_bytes()
    library.remove("a.txt")
    assert [row.status for row in together.rows()] == ["pending"]


def test_removing_and_deleting_erase_cells(library, saved):
    saved.note(saved.row("a", "rent"), "zanzibar")
    saved.remove(questions="RENT", documents=["B"])
    assert [row.id for row in saved.rows()] == ["end", "sublet"] and stored_cells(library) == 2
    assert b"zanzibar" not in (library.folder / "library.db").read_bytes()
    saved.delete()
    assert not library.reviews.list() and not stored_cells(library) and library.documents()
    with pytest.raises(FoveaError, match="deleted"):
        saved.rows()


def test_checks_survive_a_rerun(saved, replies):
    saved.confirm(saved.row("b.txt", "rent"), "Seen.")
    saved.correct(saved.row("b.txt", "end"), date(2031, 4, 3))
    saved.correct(saved.row("a.txt", "sublet"), None)
    replies["How much is the rent?", "b.txt"] = "$5"
    rows = saved.run(again="all")
    assert values(saved) == ["2031-03-01", "2031-04-03", 1250.5, 900, None, None]
    assert (rows[3].model_value, rows[3].value_by, rows[3].check.note) == (5, "person", "Seen.")
    assert not any(row.doubt for row in rows)
    row = saved.uncheck(rows[3])
    assert (row.value, row.value_by, row.check.note) == (5, "model", "Seen.")
    with pytest.raises(UsageError, match="2031-03-04"):
        saved.correct(rows[0], "03/04/2031")


def test_an_edited_document_is_asked_anew_and_its_checks_are_questioned(
    library, saved, files, asked
):
    saved.correct(saved.row("a.txt", "rent"), "€1,300", "Side letter")
    files[0].write_text("The lease has been amended by both of the parties.")
    library.add(files[0], condense=False)
    row = saved.run()[2]
    assert {name for _, name in asked} == {"a.txt"} and len(asked) == 3
    assert (row.value, row.check.note) == (1300, "Side letter") and "changed" in row.doubt
    assert saved.confirm(row).doubt is None


def test_doubtful_cells_are_asked_again_and_resuming_keeps_that(library, files, asked, replies):
    job = {"questions": TYPED, "documents": files[:2], "name": "Leases", "each": True}
    library.review(**job)
    asked.clear()
    replies["When does it end?", "b.txt"] = "3 April 2031"
    replies["How much is the rent?", "b.txt"] = ModelError("Out of memory.")
    heard = []
    library.reviews.open("Leases").run(again="doubtful", top_k=9, warn=heard.append)
    assert asked == [("When does it end?", "b.txt"), ("How much is the rent?", "b.txt")]
    assert "keeps its earlier answer" in heard[0]
    assert [row.value for row in library.review(**job)][1:4] == ["2031-04-03", 1250.5, 900]
    assert len(asked) == 2


def test_another_model_answers_for_one_run_only(library, saved, monkeypatch):
    models = []

    def ask_each(self, questions, **options):
        for index in range(len(questions)):
            models.append(self.settings.model)
            yield index, answered("3 April 2031, for $5")

    monkeypatch.setattr(fovea.Library, "load", lambda self: self.settings.model)
    monkeypatch.setattr(fovea.Library, "ask_each", ask_each)
    assert saved.run(again="doubtful", model="large").checking["doubtful"] == 0
    assert models == ["large"] * 2
    assert values(saved)[:4] == ["2031-03-01", "2031-04-03", 1250.5, 5]
    assert library.settings.model is None


def test_exports_tell_a_persons_value_from_the_models(saved, tmp_path):
    saved.correct(saved.row("b.txt", "rent"), "$950", "=Side letter")
    for suffix in ("csv", "xlsx", "html", "jsonl"):
        saved.save(tmp_path / f"out.{suffix}")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    columns = ("answer", "value", "value_by", "model_value", "check", "reviewer_note")
    assert [rows[3][c] for c in columns] == [
        "$900?",
        "950",
        "person",
        "900",
        "corrected",
        "'=Side letter",
    ]
    assert (rows[4]["value"], rows[4]["value_by"]) == ("false", "model")
    assert rows[5]["nearest"].startswith("b.txt, p. 1: ") and not rows[5]["quote"]

    book = load_workbook(tmp_path / "out.xlsx")
    assert list(book["Grid"].values)[1:] == [
        ("a.txt", datetime(2031, 3, 1), 1250.5, False),
        ("b.txt", "03/04/2031\n(p. 1)", 950, "Not found"),
    ]
    assert book["Grid"]["C3"].comment.text.startswith("Corrected by a person.")
    header, *lines = book["Evidence"].values
    evidence = [dict(zip(header, line, strict=True)) for line in lines]
    assert (
        evidence[0]["value"] == datetime(2031, 3, 1)
        and evidence[5]["nearest"] == rows[5]["nearest"]
    )

    [checked] = html.parse(tmp_path / "out.html").xpath("//td[@class='checked']")
    assert all(
        each in checked.text_content() for each in ("$950", "corrected", "$900?", "Side letter")
    )
    line = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[3])
    assert (line["value"], line["unit"], line["value_by"], line["model_value"]) == (
        950,
        "$",
        "person",
        900,
    )


def test_a_stopped_review_exports_in_every_format(library, files, asked, tmp_path):
    def stop(step):
        if step.task == ANSWERING and step.done == 2:
            raise KeyboardInterrupt

    saved = library.reviews.create(None, "lease", files[:2])
    with pytest.raises(KeyboardInterrupt):
        saved.run(progress=stop)
    assert saved.rows().summary.startswith("2 of 30 rows") and saved.name.startswith("Lease, ")
    for suffix in ("csv", "xlsx", "html", "jsonl"):
        saved.save(tmp_path / f"out.{suffix}")
    assert (tmp_path / "out.jsonl").read_text().count('"pending"') == 28
    assert load_workbook(tmp_path / "out.xlsx")["Grid"]["B3"].value == "Not asked yet"


def test_documents_are_named_as_people_type_them(library, files, asked):
    (twin := files[0].with_suffix(".md")).write_text("The rent is low.")
    names = ["B.TXT", " c", "MATTER\\A.txt", "a", "d"]
    review = library.review([{"question": "Who?", "contract": n} for n in names], [*files, twin])
    assert [row.document for row in review[:3]] == ["b.txt", "c.txt", "a.txt"]
    assert "could mean" in review[3].error and "no document 'd'" in review[4].error


def test_files_beside_the_output_are_private_and_never_reviewed(library, files, asked):
    folder = files[0].parent
    (folder / "lease.wpd").write_text("The rent is low.")
    heard = []
    for name in ("out.html", "out.csv", "out.html"):
        review = library.review(
            ["Who?"], folder, each=True, output=folder / name, warn=heard.append
        )
        assert len(review) == 3
    assert {each for each in heard if "left out" in each} == {
        f"{folder / 'lease.wpd'} is left out: .wpd is not a supported format."
    }
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.glob("out.*")} == {0o600}


def test_an_earlier_versions_resume_file_still_vouches_for_its_output(
    library, files, asked, tmp_path
):
    (output := tmp_path / "out.csv").write_text("id,document")
    with closing(sqlite3.connect(tmp_path / "out.fovea-resume")) as db:
        db.executescript(
            f"""PRAGMA application_id = {int.from_bytes(b"FovR")};
            CREATE TABLE answers (key TEXT PRIMARY KEY, status TEXT NOT NULL, answer BLOB NOT NULL);
            CREATE TABLE outputs (digest TEXT PRIMARY KEY);
            INSERT INTO outputs VALUES ('{hashlib.sha256(b"id,document").hexdigest()}')"""
        )
    assert library.review(["Who?"], files[0], output=output).ok


def test_lists_of_questions(library):
    lists = library.reviews.lists
    assert (
        all(len({row["type"] for row in rows}) > 2 for rows in lists.values()) and len(lists) == 5
    )
    lists.save("Our leases", TYPED)
    assert [row.type.name for row in lists.read("our-LEASES")] == ["date", "money", "yes/no"]
    for refused in (lambda: lists.save("our leases", TYPED), lambda: lists.delete("nda")):
        with pytest.raises(UsageError):
            refused()
    lists.delete("our leases")
    assert "Our leases" not in lists


def test_the_command_line(library, files, asked, monkeypatch, tmp_path):
    for name in ("load", "ask_each"):
        monkeypatch.setattr(fovea.Library, name, staticmethod(getattr(library, name)))

    def fovea_(*words, input=None):
        words = [*map(str, words), "--library", str(library.folder)]
        result = CliRunner().invoke(app, words, input=input, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    fovea_("reviews", "lists", "mine", "--save", "-", input="When does it end?\tdate\nWho?\t\n")
    assert "When does it end?\tdate" in fovea_("reviews", "lists", "mine")
    assert "2 rows" in fovea_("batch", "mine", files[0], "--each", "--name", "Q3")
    added = fovea_("reviews", "add", "q3", files[1], "-q", TYPED[1]["question"], "--type", "money")
    assert "6 rows" in added and "2 to check" in added and len(asked) == 6
    assert fovea_("reviews", "show", "q3", "--doubtful").count("To check:") == 2
    assert "Value: 950" in fovea_(
        "reviews", "check", "q3", "b", "3", "--value", "$950", "--note", "Hm"
    )
    fovea_("reviews", "run", "q3", "--again", "doubtful")
    assert asked[6:] == [("When does it end?", "b.txt")]
    fovea_("reviews", "remove", "q3", "-q", "Who?")
    fovea_("reviews", "rename", "q3", "Q4")
    assert "1 checked" in fovea_("reviews", "export", "q4", "-o", tmp_path / "out.xlsx")
    [listed] = json.loads(fovea_("reviews", "list", "--json"))
    assert (listed["name"], listed["documents"]) == ("Q4", ["a.txt", "b.txt"])
    fovea_("reviews", "delete", "Q4")
    assert fovea_("reviews", "list", "--json").strip() == "[]"

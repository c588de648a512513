import csv
import json

import pytest
from lxml import html
from openpyxl import load_workbook

from fovea import Answer
from fovea.errors import UsageError
from fovea.review.exports.grid import lay_out
from fovea.wording import UNQUOTED
from tests.app.review.samples import answered, review_of

AWKWARD = [
    "=1+1",
    "@SUM(A1)",
    "-2+3",
    " +cmd",
    "<r>&</r>",
    "<img src=x>",
    "a\u2028b",
    'é界\x07,"\n.',
]


@pytest.fixture
def review():
    return review_of(
        ("a.pdf", "Rent?", answered("€5")),
        ("b.pdf", "Rent?", "b.pdf is locked."),
        ("a.pdf", "Pets?", Answer("The documents do not answer this.", "not_found")),
        ("b.pdf", "Term?", Answer("Ten years", "answered", notes=("Page 3 is a scan.",))),
    )


@pytest.fixture
def awkward():
    return review_of(*((text, text, answered(text, text)) for text in [*AWKWARD, "-5.5"]))


def saved(review, path):
    review.save(path)
    return path


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_csv(review, tmp_path):
    path = saved(review, tmp_path / "out.csv")
    assert path.read_bytes().startswith(
        b"\xef\xbb\xbfid,document,question,answer,status,quote,page"
    )
    rows = read_csv(path)
    assert [*rows[0].values()][:8] == [
        *("1", "a.pdf", "Rent?", "€5", "answered", "The rent is due monthly.", "2", "ii")
    ]
    assert [row["status"] for row in rows] == ["answered", "error", "not_found", "answered"]
    assert rows[1]["error"] == "b.pdf is locked."
    assert rows[3]["notes"].splitlines() == [UNQUOTED, "Page 3 is a scan."]


def test_csv_holds_no_formula_but_keeps_numbers(awkward, tmp_path):
    rows = read_csv(saved(awkward, tmp_path / "out.csv"))
    for column in ("document", "question", "answer", "quote"):
        assert [row[column] for row in rows[:4]] == [f"'{text}" for text in AWKWARD[:4]]
        assert rows[-1][column] == "-5.5"


def test_json_lines_are_exact_and_all_have_the_same_fields(review, awkward, tmp_path):
    lines = saved(awkward, tmp_path / "a.jsonl").read_text("utf-8").splitlines()
    assert [json.loads(line)["answer"] for line in lines[:-1]] == AWKWARD
    lines = saved(review, tmp_path / "b.jsonl").read_text("utf-8").splitlines()
    good, bad, *_ = map(json.loads, lines)
    assert good.keys() == bad.keys() >= {"id", "document", "citations", "memory", "timing"}
    assert (good["error"], bad["status"]) == (None, "error")


def test_a_workbook_links_each_cell_to_its_evidence(review, tmp_path):
    book = load_workbook(saved(review, tmp_path / "out.xlsx"))
    assert list(book["Grid"].values) == [
        ("Document", "Rent?", "Pets?", "Term?"),
        ("a.pdf", "€5\n(p. ii)", "Not found", None),
        ("b.pdf", "Error: b.pdf is locked.", None, "Ten years\n(no quote)"),
    ]
    sheet, cells = book["Grid"]["B2"].hyperlink.location.split("!")
    assert [cell.value for cell in book[sheet][cells][0]][-2:] == ["The rent is due monthly.", 2]
    assert book["Grid"]["D3"].hyperlink.location == "Evidence!A5:G5"


def test_a_workbook_holds_no_formula(awkward, tmp_path):
    book = load_workbook(saved(awkward, tmp_path / "out.xlsx"))
    assert {c.data_type for sheet in book for row in sheet.rows for c in row} == {"s", "n"}
    answers = [cell.value.strip() for cell in book["Evidence"]["D"][1:7]]
    assert answers == [text.strip() for text in AWKWARD[:6]]


def test_the_page_is_a_grid_with_evidence_in_each_cell(review, tmp_path):
    page = html.parse(saved(review, tmp_path / "out.html"))
    assert page.xpath("//thead//th/text()") == ["Document", "Rent?", "Pets?", "Term?"]
    assert [row.xpath("td/@class") for row in page.xpath("//tbody/tr")] == [
        ["answered", "not_found", "unasked"],
        ["error", "unasked", "answered"],
    ]
    [evidence] = page.xpath("//details/figure")
    assert list(evidence.itertext()) == ["The rent is due monthly.", "p. ii (PDF page 2)"]


def test_the_page_shows_markup_as_text_and_fetches_nothing(awkward, tmp_path):
    page = html.parse(saved(awkward, tmp_path / "out.html"))
    assert not page.xpath("//img | //script | //link | //*[@src or @href]")
    assert "<img src=x>" in page.xpath("//blockquote/text()")


def test_a_repeated_question_has_a_column_of_its_own():
    grid = lay_out(review_of(*((name, "Who?", answered("x")) for name in "abab")))
    assert grid.columns == ["Who?", "Who?"]
    assert grid.lines == [("a", {0: 0, 1: 2}), ("b", {0: 1, 1: 3})]


def test_a_long_list_of_questions_runs_down_the_side():
    grid = lay_out(review_of(*((name, f"{n}?", "x") for n in range(40) for name in "ab")))
    assert (grid.corner, grid.columns, grid.lines[3]) == (
        "Question",
        ["a", "b"],
        ("3?", {0: 6, 1: 7}),
    )


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "html", "xlsx"])
def test_confidence_and_warnings_are_in_every_format(tmp_path, suffix):
    answer = Answer("Ten", "answered", notes=("A scan.",), finish_reason="length", confidence=0.37)
    path = saved(review_of(("a.pdf", "Term?", answer)), tmp_path / f"out.{suffix}")
    text = str([*load_workbook(path)["Evidence"].values]) if suffix == "xlsx" else path.read_text()
    for said in ("37%" if suffix == "html" else "0.37", "A scan.", "length limit", "No sentence"):
        assert said in text


def test_saving_replaces_a_file_only_when_asked(review, tmp_path):
    (path := tmp_path / "out.csv").write_text("mine")
    with pytest.raises(UsageError, match="exists"):
        review.save(path)
    assert path.read_text() == "mine"
    review.save(path, overwrite=True)
    assert len(read_csv(path)) == 4
    assert [each.name for each in tmp_path.iterdir()] == ["out.csv"]

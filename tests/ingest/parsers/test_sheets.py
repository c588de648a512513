from datetime import date, datetime, timedelta

import pytest
from openpyxl import Workbook
from openpyxl.comments import Comment
from openpyxl.styles import Font

from fovea.errors import DocumentError
from fovea.ingest.parsers.cells import shown
from tests.ingest.fixtures import page_texts, read, write


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (0.355, "0%", "36%"),
        (-1234.5, "#,##0.00", "-1,234.50"),
        (-1234.5, "#,##0;(#,##0)", "(1,235)"),
        (0, '_($* #,##0_);_($* (#,##0);_($* "-"_)', "$-"),
        (1234, "[$€-407] #,##0", "€ 1,234"),
        (2_500_000, '0.0,," m"', "2.5 m"),
        (12345, "0.00E+00", "1.23E+04"),
        (1.5, "# ?/?", "1 1/2"),
        (501, "00000", "00501"),
        (True, "General", "TRUE"),
        (date(2029, 6, 4), "mm-dd-yy", "2029-06-04"),
        (datetime(2029, 6, 4, 15, 5), "d mmm yyyy h:mm AM/PM", "4 Jun 2029 3:05 PM"),
        (timedelta(hours=30, minutes=2), "[h]:mm", "30:02"),
    ],
)
def test_values_are_given_as_shown(value, code, text):
    assert shown(value, code) == text


@pytest.fixture
def book():
    book = Workbook()
    book.active.title = "Fees"
    return book


def content_of(book, tmp_path, *rows):
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    return read(tmp_path / "a.xlsx")


def test_a_sheet_is_a_page_and_its_title_stands_apart_from_its_table(book, tmp_path):
    book.create_sheet("Notes").append(["Checked"])
    rows = ["In euros"], [], ["Item", "Year"], [None, 2029, 2030], ["Key", None, 40]
    for row in rows:
        book.active.append(row)
    book.active.merge_cells("B3:C3")
    content = content_of(book, tmp_path)
    assert page_texts(content) == [
        "Fees\n\nIn euros\n\nItem | Year | Year\n| 2029 | 2030\nKey |  | 40",
        "Notes\n\nChecked",
    ]
    assert [page.label for page in content.pages] == ["Fees", "Notes"]


def test_what_a_sheet_hides_is_left_out_and_named(book, tmp_path):
    sheet = book.active
    for row in ["Key", 90, 30], ["Secret", 1, 2], ["Card", 5, 6]:
        sheet.append(row)
    sheet["B1"].font, sheet["B3"].font = Font(strike=True), Font(color="FFFFFF")
    sheet["C3"].comment = Comment("Too low", "Ada")
    sheet.row_dimensions[2].hidden = True
    book.create_sheet("Old").sheet_state = "hidden"
    content = content_of(book, tmp_path)
    assert content.text == "Fees\n\nKey | 30\nCard | 6 [Comment by Ada: Too low]"
    assert [w.split()[0] for w in content.warnings] == ["Text", "Hidden", "Its"]


def test_a_formula_that_was_never_calculated_is_named(book, tmp_path):
    content = content_of(book, tmp_path, ["Total", "=1+2"])
    assert content.text.endswith("Total | =1+2")
    assert content.warnings[0].startswith("Formulas on page 1 have no saved result")


@pytest.mark.parametrize(
    "data",
    [
        'Item,Fee,Note\nKey,"1,5",\nCard,,"a|\nb"\n',
        'Item;Fee;Note\r\nKey;1,5;\r\nCard;;"a|\r\nb"\r\n;;\r\n',
        "sep=;\nItem;Fee;Note\nKey;1,5\nCard;;a| b",
        "Item\tFee\tNote\nKey\t1,5\t\nCard\t\ta| b".encode("utf-16"),
    ],
)
def test_csv_as_people_save_it(tmp_path, data):
    text = read(write(tmp_path / "a.csv", data)).text
    assert text == "Item | Fee | Note\nKey | 1,5 |\nCard |  | a¦ b"


def test_a_quote_that_would_swallow_rows_is_refused(tmp_path):
    with pytest.raises(DocumentError, match="double quote on line 2"):
        read(write(tmp_path / "a.csv", 'Item,Fee\n"Key,4\nCard,5\n'))

import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from fovea.errors import DocumentError, UsageError
from fovea.review.questions import read_questions

ROWS = [("q1", "Who pays, and when?", "Müller.pdf"), ("q2", 'What is "rent"; is it €5?', None)]
TABLE = [["id", "question", "document"], *ROWS]


def read(source):
    return [(row.id, row.question, row.document) for row in read_questions(source)]


def delimited(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


@pytest.fixture
def saved(tmp_path):
    def save(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return save


def workbook(path, change=lambda book: None, **sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    change(book)
    book.save(path)
    return path


@pytest.mark.parametrize("separator", ",;\t|:")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_any_separator_and_encoding(saved, separator, encoding):
    path = saved("q.csv", delimited(TABLE, separator), encoding)
    assert read(path) == read(io.BytesIO(path.read_bytes())) == ROWS


@pytest.mark.parametrize(
    "rows",
    [
        [["Lease review, March"], [], *TABLE],
        [["Questions", "", ""], *TABLE],
        [[" ID ", "QUESTION:", "File name"], *ROWS],
        [TABLE[0], [], ROWS[0], ["", "", ""], TABLE[0], ROWS[1], [" "]],
        [["", *row, "note"] for row in TABLE],
        [row[::-1] for row in TABLE],
    ],
)
def test_untidy_tables(saved, tmp_path, rows):
    assert read(saved("q.csv", delimited(rows))) == ROWS
    assert read(workbook(tmp_path / "q.xlsx", Sheet=rows)) == ROWS


def test_excels_separator_line(saved):
    assert read(saved("q.csv", "sep=!\r\n" + delimited(TABLE, "!"))) == ROWS


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("q.txt", 'Who pays, and when?\r\n\r\n  "Rent" means what?  \r'),
        ("q.txt", '1. Who pays, and when?\n2) "Rent" means what?\n'),
        ("q.txt", '```text\n\x1b[32mWho pays, and when?\x1b[0m\n"Rent" means what?\0\0\n```\n'),
        ("q.jsonl", '// Draft\n"Who pays, and when?\\u0000"\n"\\"Rent\\" means what?"'),
        ("q.txt", 'Questions:\nWho pays, and when?\n"Rent" means what?'),
        ("q.csv", 'question\nWho pays, and when?\n"Rent" means what?\n'),
        ("q.csv", 'Questions, draft 2\nQuestion\nWho pays, and when?\n"Rent" means what?\n'),
        ("q.csv", '"Who pays, and when?"\n"""Rent"" means what?"\n'),
        ("q.csv", '"Who pays, and when?";;\n"""Rent"" means what?";;\n'),
        ("q.tsv", 'id\tquestion\n1\tWho pays, and when?\n2\t"Rent" means what?\n'),
    ],
)
def test_lists_keep_their_commas_and_quotes(saved, name, text):
    expected = [("1", "Who pays, and when?", None), ("2", '"Rent" means what?', None)]
    assert read(saved(name, text)) == expected


def test_json_in_any_layout(saved):
    records = [dict(zip(("Id", "Question", "document"), row, strict=True)) for row in ROWS]
    assert read(records) == ROWS
    assert read(saved("q.jsonl", "\n\n".join(map(json.dumps, records)), "utf-8-sig")) == ROWS
    assert read(saved("q.json", json.dumps(records, indent=2))) == ROWS
    assert read(io.BytesIO("".join(["// Draft\n", *map(json.dumps, records)]).encode())) == ROWS


def test_records_from_a_data_frame():
    records = [{"id": 0.0, "question": "Who?", "document": float("nan")}, "When?"]
    assert read(records) == [(0, "Who?", None), ("2", "When?", None)]


def test_a_merged_cell_names_the_document_of_each_row(tmp_path):
    rows = [["document", "question", "no."], ["a.pdf", "Who?", 1.0], [None, "=1+1", 2]]
    path = workbook(tmp_path / "q.xlsx", lambda b: b["Q"].merge_cells("A2:A3"), N=[["Hi"]], Q=rows)
    assert read(path) == [("1", "Who?", "a.pdf"), ("2", "=1+1", "a.pdf")]


def test_a_sheet_of_one_column_needs_no_header(tmp_path):
    path = workbook(tmp_path / "q.xlsx", Q=[[None, "Who?"], [], [None, "When?"]])
    assert read(path) == [("1", "Who?", None), ("2", "When?", None)]


def test_two_sheets_of_questions_are_refused(tmp_path):
    with pytest.raises(UsageError, match=r"several sheets.*\(Old, New\)"):
        read(workbook(tmp_path / "q.xlsx", Old=TABLE, New=TABLE))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.txt", " \n\n", "holds no questions"),
        ("q.csv", "id,question\n", "holds no questions"),
        ("q.csv", "id,text\n1,Who?\n", "line 1, has several columns .'id', 'text'."),
        ("q.txt", "Why?\tWho?\nHow?\tWhen?\n", "none is headed 'question'"),
        ("q.csv", "question,type\nWho?,legal\n", "line 2, has the unknown type 'legal'. Use text"),
        ("q.csv", "question,Question\nWho?,When?\n", "'Question' twice"),
        ("q.csv", "id,question\n1,Who?\n2,Who pays, and when?\n", "line 3, has more cells"),
        ("q.csv", 'id,question\n1,"Who?\n2,When?\n', "line 2, has a double quote"),
        ("q.csv", "question,document\n,a.pdf\n", "line 2, has no question"),
        ("q.csv", "question,site\nWho?,a.pdf\n", "names the file 'a.pdf' in column 2"),
        ("q.txt", "Who?\nQuestions\nWhen?\n", "line 1, has a question above the header"),
        ("q.jsonl", '{"question": "Who?"}\n{"question": "When?"\n', "line 2, is not valid JSON"),
        ("q.jsonl", '{"question": "Who?"}\n\n{"text": "When?"}', "line 3, has no question"),
        ("q.jsonl", '{"question": "Who?", "document": ["a", "b"]}', "not one name"),
        ("q.xlsx", b"PK\x03\x04 and no more", "is damaged"),
        ("q.xls", b"\xd0\xcf\x11\xe0\xa1\xb1", "old or locked Office file"),
        ("q.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\x01\x08\x06", "is not text"),
        ("q.pdf", b"%PDF-1.7", "is a PDF"),
    ],
)
def test_what_is_unclear_is_refused_with_its_place(saved, name, content, message):
    with pytest.raises(UsageError, match=f"{name}.*{message}"):
        read(saved(name, content))


WHO, WHEN = "Who is the tenant?", "When does it end?"


@pytest.mark.parametrize(
    "text",
    [
        f"Lease review\n{WHO}\n{WHEN}",
        f"Lease review, March 2031\n\nParties\n{WHO}\n\nTerm and renewal\n{WHEN}",
        f"Parties\n{WHO}\nTERM\n{WHEN}",
        f"{WHO}\nKey dates:\n{WHEN}",
        f"# Lease\n## Parties\n- {WHO}\n**Term**\n- {WHEN}",
        f"Questions\nParties\n1. {WHO}\nTerm\n1. {WHEN}",
        f"List of questions\n=====\n{WHO}\n{WHEN}",
        f"Party\t{WHO}\nEnd\t{WHEN}",
        f"Topic\tWording\nParty\t{WHO}\nEnd\t{WHEN}",
        f"Parties\t\n1\t{WHO}\nTerm\t\n2\t{WHEN}",
    ],
)
def test_headings_are_passed_over_with_a_word(text):
    heard = []
    rows = read_questions(io.BytesIO(text.encode()), heard.append)
    assert [(row.id, row.question) for row in rows] == [("1", WHO), ("2", WHEN)]
    assert heard and all(message.startswith("The input, line ") for message in heard)


@pytest.mark.parametrize(
    "lines",
    [
        ["Tenant", "Rent", "Governing law"],
        ["Tenant:", "Rent:"],
        [WHO, "Governing law", WHEN],
        ["Summarise the break clause", WHO, "Deposit"],
        ["Rent, and when it is due", "Parties, with addresses"],
    ],
)
def test_phrases_are_asked(lines):
    assert [row[1] for row in read(io.BytesIO("\n".join(lines).encode()))] == lines


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([["1", WHO], ["2", WHEN]], [("1", WHO, None, "text"), ("2", WHEN, None, "text")]),
        (
            [["Q7", WHO, ""], ["Q8", WHEN, "Date"]],
            [("Q7", WHO, None, "text"), ("Q8", WHEN, None, "date")],
        ),
        (
            [["a.pdf", WHO], ["b.PDF", WHEN]],
            [("1", WHO, "a.pdf", "text"), ("2", WHEN, "b.PDF", "text")],
        ),
        (
            [["Rent", "money"], ["Term", "Fixed | rolling"]],
            [("1", "Rent", None, "money"), ("2", "Term", None, "Fixed|rolling")],
        ),
        (
            [["Contract", "Question", "Answer type"], ["Mill Lane", WHO, "Y/N"]],
            [("1", WHO, "Mill Lane", "yes/no")],
        ),
        (
            [["No.", "Question"], ["Parties", ""], ["1", WHO], ["", "Term"], ["2", WHEN]],
            [("1", WHO, None, "text"), ("2", WHEN, None, "text")],
        ),
    ],
)
def test_cells_as_pasted_or_saved(saved, tmp_path, rows, expected):
    pasted = io.BytesIO(delimited(rows, "\t").encode())
    for source in (pasted, saved("q.csv", delimited(rows)), workbook(tmp_path / "q.xlsx", Q=rows)):
        found = read_questions(source)
        assert [(row.id, row.question, row.document, row.type.name) for row in found] == expected


def test_a_column_that_is_not_used_is_named():
    heard = []
    read_questions(io.BytesIO(b"Site,Question\nMill Lane,Who?"), heard.append)
    assert "'Site', which is not used" in heard[0]


def test_a_missing_file(tmp_path):
    with pytest.raises(DocumentError, match="does not exist"):
        read(tmp_path / "q.txt")


_QUESTIONS = st.text("ab é界,;\t|\"'\n=", max_size=12).map(lambda text: f"{text}?".strip())


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(_QUESTIONS, min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_whatever_the_csv_module_writes_comes_back(questions, separator):
    rows = [(f"q{number}", question, None) for number, question in enumerate(questions)]
    assert read(io.BytesIO(delimited([TABLE[0], *rows], separator).encode())) == rows


_PIECES = ["question", "id", "sep=", "{", "}", "[", '"', ",", ";", ":", "\n", "\r", " ", "1", "é"]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.binary(max_size=30) | st.lists(st.sampled_from(_PIECES)).map("".join).map(str.encode))
def test_any_bytes_give_questions_or_a_message(data):
    try:
        rows = read(io.BytesIO(data))
    except UsageError as error:
        assert str(error).startswith("The input")
    else:
        assert all(question.strip() for _, question, _ in rows)

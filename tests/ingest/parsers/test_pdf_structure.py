"""Passwords, labels, the outline and forms."""

import pytest
from pypdf.annotations import FreeText
from pypdf.generic import ArrayObject, DictionaryObject, NameObject, NumberObject

from fovea.errors import PasswordError
from fovea.ingest.parsers.pdf import entries
from tests.ingest.fixtures import edit, lock, outline, page_texts, pdf, read

ALGORITHMS = ["RC4-40", "RC4-128", "AES-128", "AES-256"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file.pdf"


@pytest.fixture
def book(path):
    def change(writer):
        writer.set_page_label(0, 1, style="/r")
        writer.set_page_label(2, 3, style="/D", start=127)
        terms = writer.add_outline_item(title="Terms", page_number=2)
        writer.add_outline_item(title="Fees", page_number=3, parent=terms)

    return edit(pdf(path, "Cover.", "", "Terms.", "Fees."), change)


def test_labels_and_outline(book):
    content = read(book)
    assert page_texts(content) == ["Cover.", "", "Terms.", "Fees."]
    assert [page.label for page in content.pages] == ["i", "ii", "127", "128"]
    assert outline(content) == [("Terms", 1, 3), ("Fees", 2, 4)]
    assert content.warnings == ()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_an_owner_password_needs_no_asking(book, algorithm):
    plain = read(book)
    lock(book, "", algorithm)
    assert read(book) == read(book, password="meant for another file") == plain


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_user_password(book, algorithm):
    plain = read(book)
    lock(book, "sésame", algorithm)
    with pytest.raises(PasswordError, match=r"file\.pdf is locked.*--password"):
        read(book)
    with pytest.raises(PasswordError, match="does not open") as failure:
        read(book, password="guess")
    assert "guess" not in str(failure.value)
    assert read(book, password="sésame") == read(book, password="owner") == plain


def test_damaged_labels_do_not_cost_the_text(book):
    def change(writer):
        writer.root_object[NameObject("/PageLabels")] = NumberObject(3)

    content = read(edit(book, change))
    assert page_texts(content) == ["Cover.", "", "Terms.", "Fees."]
    assert outline(content) == [("Terms", 1, 3), ("Fees", 2, 4)]


def test_form_values_stand_beside_their_labels(path):
    def page(canvas):
        form = canvas.acroForm
        for y, label in ((700, "Name:"), (650, "Country:"), (600, "PIN:")):
            canvas.drawString(72, y, label)
        form.textfield(name="f1", value="Ada", x=130, y=695, height=16)
        options = [("France", "FR"), ("Spain", "ES")]
        form.choice(name="f2", value="ES", options=options, x=130, y=645, height=16)
        form.textfield(name="f3", value="1234", x=130, y=595, height=16, fieldFlags="password")
        for y, label in ((550, "Single"), (500, "Married")):
            form.checkbox(name=label, checked=label == "Married", x=72, y=y - 2, size=12)
            canvas.drawString(90, y, label)
        form.textfield(name="f4", tooltip="Remarks", value="None", x=72, y=300)

    lines = read(lock(pdf(path, page), "secret"), password="secret").text.split("\n\n")
    assert lines == [
        "Name: Ada",
        "Country: Spain",
        "PIN:",
        "Single",
        "[x] Married",
        "Remarks: None",
    ]


def two_fields(canvas):
    for y, label, value in ((700, "Name:", ""), (650, "Town:", "Bath")):
        canvas.drawString(72, y, label)
        canvas.acroForm.textfield(name=label, value=value, x=130, y=y - 5, height=16)


def give_both_one_name(writer, first, second):
    second.get_object()[NameObject("/T")] = first.get_object()["/T"]


def move_the_value_to_a_parent(writer, first, second):
    widget = second.get_object()
    field = DictionaryObject({NameObject(key): widget.pop(key) for key in ("/T", "/FT", "/V")})
    field[NameObject("/Kids")] = ArrayObject([second])
    widget[NameObject("/Parent")] = writer._add_object(field)
    writer.root_object["/AcroForm"]["/Fields"][1] = widget.raw_get("/Parent")


def lose_the_list_of_fields(writer, first, second):
    del writer.root_object["/AcroForm"]


@pytest.mark.parametrize(
    "change", [give_both_one_name, move_the_value_to_a_parent, lose_the_list_of_fields]
)
def test_a_value_is_found_wherever_the_form_keeps_it(path, change):
    edit(pdf(path, two_fields), lambda writer: change(writer, *writer.pages[0]["/Annots"]))
    assert read(path).text == "Name:\n\nTown: Bath"


def test_a_blank_form_is_not_parsed_a_second_time(path, monkeypatch):
    def page(canvas):
        canvas.drawString(72, 700, "Name:")
        canvas.acroForm.textfield(name="f1", x=130, y=695)
        canvas.acroForm.checkbox(name="f2", x=72, y=600)

    monkeypatch.delattr(entries, "read_entries")
    assert read(pdf(path, page)).text == "Name:"


def test_a_damaged_form_is_named_and_its_text_is_read(path):
    def page(canvas):
        canvas.drawString(72, 700, "Name:")
        canvas.acroForm.textfield(name="f1", value="Ada", x=130, y=695)

    content = read(
        edit(pdf(path, page), lambda writer: writer.pages[0]["/Annots"][0]["/Rect"].pop())
    )
    assert content.text == "Name:"
    assert content.warnings[0].startswith("Page 1 may lack filled-in values")


def test_text_typed_onto_a_page(path):
    box = FreeText(text="Ada", rect=(130, 695, 230, 711))
    edit(pdf(path, "Name:"), lambda writer: writer.add_annotation(0, box))
    assert read(path).text == "Name: Ada"

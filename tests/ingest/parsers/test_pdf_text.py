"""Characters and words."""

import string

import pytest
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont

from tests.ingest.fixtures import draw_lines, edit, operators, pdf, read, remap


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file.pdf"


def test_a_ligature_glyph_becomes_letters(path):
    pdf(path, operators(r"(This is con\256dential.) Tj"))
    edit(path, lambda writer: writer.pages[0]["/Resources"]["/Font"]["/F1"].pop("/Encoding"))
    assert read(path).text == "This is confidential."


@pytest.mark.parametrize(
    ("drawn", "letters", "text"),
    [
        ("The o#ce is open.", {"#": "ﬃ"}, "The office is open."),
        ("Let # be the rent.", {"#": "\udc63"}, "Let be the rent."),
        ("Let # be the rent.", {"#": "𝑥"}, "Let 𝑥 be the rent."),
        ("M¨uller pays 1½ times 10².", {"#": "#"}, "Müller pays 1½ times 10²."),
    ],
)
def test_mapped_characters(path, drawn, letters, text):
    assert read(remap(pdf(path, drawn), letters)).text.split() == text.split()


@pytest.mark.parametrize(
    ("before", "after", "word"),
    [
        ("termi-", "nation", "termination"),
        ("non-", "compete", "non-compete"),
        ("Anglo-", "Saxon", "Anglo-Saxon"),
        ("COVID-", "19", "COVID-19"),
        ("pre-", "and post-war", "pre- and post-war"),
        ("third-", "party, third-party", "third-party, third-party"),
        ("non-", "federal, nonfederal", "nonfederal, nonfederal"),
    ],
)
def test_hyphens_at_line_ends(path, before, after, word):
    pdf(path, f"This clause is concerned with the {before}\n{after} terms only.")
    assert read(path).text == f"This clause is concerned with the {word} terms only."


def test_a_word_split_across_pages(path):
    pdf(path, "Either party may give notice of termi-", "nation in writing.")
    assert read(path).text == "Either party may give notice of termination in writing."


def test_an_exponent_is_not_another_digit(path):
    pdf(path, operators("(It covers 10) Tj /F1 7 Tf 4 Ts (2) Tj /F1 10 Tf 0 Ts ( acres.) Tj"))
    assert read(path).text == "It covers 10² acres."


def test_text_printed_twice_to_look_bold_is_read_once(path):
    pdf(path, operators("(Notice period) Tj 0.3 0 Td (Notice period) Tj"))
    assert read(path).text == "Notice period"


def test_chinese_lines_join_without_a_space(path):
    pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))
    lines = ["承租人应当按时支付租金，本合同的终", "止日期为三月。"]

    def page(canvas):
        canvas.setFont("STSong-Light", 10)
        draw_lines(canvas, lines)

    assert read(pdf(path, page)).text == "".join(lines)


def test_vertical_japanese_is_read_from_the_right(path):
    lines = ["家賃は毎月五日までに支払うものとし契", "約は三月に終了する"]
    glyphs = dict(zip(dict.fromkeys("".join(lines)), string.ascii_uppercase, strict=False))

    def page(canvas):
        for column, line in enumerate(lines):
            for row, letter in enumerate(line):
                canvas.drawCentredString(500 - 15 * column, 700 - 10 * row, glyphs[letter])

    remap(pdf(path, page), {glyph: letter for letter, glyph in glyphs.items()})
    assert read(path).text == "".join(lines)


@pytest.mark.parametrize(
    ("drawn", "letters", "text"),
    [
        ("gfe 1,250 dcba", dict(zip("abcdefg", "שלוםבית", strict=True)), "שלום 1,250 בית"),
        ("gfe PDF dcba", dict(zip("abcdefg", "שלוםבית", strict=True)), "שלום PDF בית"),
        ("cba", {"a": "س", "b": "لا", "c": "م"}, "سلام"),
        ("cba", {"a": "\ufeb3", "b": "\ufefc", "c": "\ufee1"}, "سلام"),
    ],
)
def test_right_to_left_text_is_in_reading_order(path, drawn, letters, text):
    assert read(remap(pdf(path, drawn), letters)).text == text

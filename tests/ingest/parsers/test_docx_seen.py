"""What a Word page shows by other means than plain runs, and what it does not show."""

import pytest

from fovea.ingest.parsers.pdf import pictures
from tests.ingest.fixtures import docx, paragraph, read, run
from tests.ingest.office import chart, linked_docx, picture, png, pointer

WHITE = '<w:color w:val="FFFFFF"/>'


def field(data="", instruction="", shown=""):
    def mark(kind, inner=""):
        return f'<w:r><w:fldChar w:fldCharType="{kind}">{inner}</w:fldChar></w:r>'

    code = f"<w:r><w:instrText>{instruction}</w:instrText></w:r>"
    return mark("begin", f"<w:ffData>{data}</w:ffData>") + code + run(shown) + mark("end")


def math(tag, **parts):
    inner = "".join(f"<w:{name}>{run(text)}</w:{name}>" for name, text in parts.items())
    return f"<w:oMath><w:{tag}>{inner}</w:{tag}></w:oMath>"


DAYS = (
    '<w:ddList><w:result w:val="1"/><w:listEntry w:val="Mon"/><w:listEntry w:val="Tue"/></w:ddList>'
)


@pytest.mark.parametrize(
    ("runs", "text"),
    [
        (["5 ", '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>', "g"], "5 μg"),
        (["8 ", run("W", '<w:rFonts w:ascii="Symbol"/>')], "8 Ω"),
        (['<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>', " Yes ☐ No"], "[x] Yes [ ] No"),
        ([run("90", "<w:strike/>"), "30 days"], "30 days"),
        ([run("90", '<w:strike w:val="0"/>'), " days"], "90 days"),
        (["Seen", run(" white", WHITE)], "Seen"),
        ([run("On navy", WHITE + '<w:shd w:val="clear" w:fill="000080"/>')], "On navy"),
        (["10", run("3", '<w:position w:val="8"/>')], "10³"),
        (["10", run("3", '<w:position w:val="1"/>')], "103"),
        ([math("f", num="a+b", den="2")], "(a+b)/2"),
        (["1", math("f", num="1", den="2")], "1 1/2"),
        ([math("sSup", e="10", sup="-4")], "10⁻⁴"),
        ([math("rad", e="x+1")], "√(x+1)"),
        ([field("<w:checkBox><w:checked/></w:checkBox>"), " Paid"], "[x] Paid"),
        ([field('<w:checkBox><w:default w:val="0"/></w:checkBox>'), " Paid"], "[ ] Paid"),
        ([field(DAYS)], "Tue"),
        ([field("", 'HYPERLINK "https://a.example/b"', "form")], "form (https://a.example/b)"),
        ([field("", 'HYPERLINK "https://a.example/"', "a.example")], "a.example"),
    ],
)
def test_runs(tmp_path, runs, text):
    assert read(docx(tmp_path / "a.docx", paragraph(*runs))).text == text


@pytest.mark.parametrize(
    ("style", "second"),
    [
        ("cardinalText", "Two"),
        ("ordinalText", "Second"),
        ("ordinal", "2nd"),
        ("japaneseCounting", "二"),
        ("decimalEnclosedCircle", "②"),
        ("russianLower", "б"),
    ],
)
def test_numbering_in_words_and_other_scripts(tmp_path, style, second):
    numbering = (
        f'<w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0"><w:numFmt w:val="{style}"/>'
        '<w:lvlText w:val="%1"/></w:lvl></w:abstractNum>'
        '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    )
    item = paragraph("Fees", properties='<w:numPr><w:numId w:val="1"/></w:numPr>')
    content = read(docx(tmp_path / "a.docx", item * 2, numbering=numbering))
    assert content.text.endswith(f"\n{second} Fees")


def test_a_comment_is_marked_and_follows_its_paragraph(tmp_path):
    start, cite = '<w:commentRangeStart w:id="1"/>', '<w:r><w:commentReference w:id="1"/></w:r>'
    remark = f'<w:comment w:id="1" w:author="Ada">{paragraph("Ask for two.")}</w:comment>'
    path = docx(
        tmp_path / "a.docx", paragraph("It lasts ", start, "a year", cite, "."), comments=remark
    )
    assert read(path).text == 'It lasts a year.\n\n[Comment by Ada on "a year": Ask for two.]'


def test_a_chart_gives_its_data(tmp_path):
    body = paragraph("Visits.", pointer("chart", "id", "c.xml"))
    path = linked_docx(tmp_path / "a.docx", body, {"c.xml": chart({"May": 12, "June": -3})})
    assert read(path).text == "Visits.\n\nChart: Mill\n\nCategory | Visitors\nMay | 12\nJune | -3"


def test_an_embedded_page_is_read_in_place(tmp_path):
    body = paragraph("Before.") + pointer("altChunk", "id", "p.html") + paragraph("After.")
    path = linked_docx(tmp_path / "a.docx", body, {"p.html": "<html><p>Inside."})
    assert read(path).text == "Before.\n\nInside.\n\nAfter."


def test_a_picture_is_read_or_named_with_its_page(tmp_path, monkeypatch):
    monkeypatch.setattr(pictures, "read_picture", lambda _: ("Meter 582", ""))
    body = paragraph("One.", picture("a.png"))
    body += paragraph("Two.", picture("b.emf"), properties="<w:pageBreakBefore/>")
    content = read(linked_docx(tmp_path / "a.docx", body, {"a.png": png("red"), "b.emf": b"EMF"}))
    assert content.text == "One.\n\nMeter 582\n\nTwo."
    assert content.warnings[0].startswith("A picture on page 2 could not be read.")

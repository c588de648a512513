import pytest

from fovea.errors import DocumentError
from tests.ingest.fixtures import outline, package, page_texts, read, write

TABLES = (
    r"{\fonttbl{\f0 Arial;}{\f1\fcharset2 Symbol;}{\f2\fcharset204 Arial Cyr;}}"
    r"{\colortbl;\red255\green255\blue255;}{\stylesheet{\s0 Normal;}{\s7 heading 2;}}"
)
ROW = r"\trowd\cellx1000\cellx2000\cellx3000\intbl "
BULLET = r"\pard{\listtext\pard\plain \u8226\'95\tab}"


def rtf(tmp_path, body):
    return read(write(tmp_path / "a.rtf", rf"{{\rtf1\ansi\ansicpg1252\deff0{TABLES}{body}}}"))


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (r"caf\'e9 \u8364?5 \u-10179?\u-8704?", "café €5 😀"),
        (r"{\f2\'c4\'e0} 5 {\f1 m}g", "Да 5 μg"),
        (r"{\strike 90}{\deleted 60}{\v 45}{\cf1 15}30 days", "30 days"),
        (r"10{\super 3} \{a\}", "10³ {a}"),
        (r"Rent{\footnote Before tax.} is due.", "Rent[1] is due.\n\n[1] Before tax."),
        (r"Rent{\*\atnauthor Ada}{\*\annotation Why?}", "Rent\n\n[Comment by Ada: Why?]"),
        (
            r'{\field{\*\fldinst HYPERLINK "http://a.example"}{\fldrslt Go}}',
            "Go (http://a.example)",
        ),
        (rf"{ROW}a\cell b\cell c\cell\row{ROW}Key\cell\cell 4\cell\row", "a | b | c\nKey |  | 4"),
        (rf"{BULLET}one\par{BULLET}two\par", "• one\n• two"),
    ],
)
def test_rtf(tmp_path, body, text):
    assert rtf(tmp_path, body).text == text


def test_the_copy_of_a_picture_for_old_programs_is_passed_over(tmp_path):
    assert rtf(tmp_path, r"Rent{\nonshppict{\pict\wmetafile8 0100}}").warnings == ()


def test_rtf_headings_and_pages(tmp_path):
    content = rtf(tmp_path, r"Cover\page\pard\s7 Fees\par\pard Rent.")
    assert page_texts(content) == ["Cover", "Fees\n\nRent."]
    assert outline(content) == [("Fees", 2, 2)]


STYLES = """<font-face o:name="Symbol2" o:font-family="Symbol"/>
<style o:name="greek"><text-properties o:font-name="Symbol2"/></style>
<style o:name="struck"><text-properties o:text-line-through-style="solid"/></style>
<style o:name="white"><text-properties o:color="#ffffff"/></style>
<list-style o:name="L"><list-level-style-number o:level="1" o:num-format="One" o:num-suffix="."/>
</list-style>"""
CELL = "<table-cell><p>{}</p></table-cell>"
DATA = f"<table><table-row>{CELL * 2}</table-row></table>".format("May", 12)


def odt(tmp_path, body, **parts):
    content = f'<d xmlns:o="urn:o">{STYLES}<body><text>{body}</text></body></d>'
    files = {"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content}
    return read(package(tmp_path / "a.odt", files | parts))


def span(style, text):
    return f'<span o:style-name="{style}">{text}</span>'


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (f"<p>8<s/>{span('greek', 'W')}</p>", "8 Ω"),
        (f"<p>{span('struck', 90)}{span('white', 60)}30 days</p>", "30 days"),
        ("<p>Rent<note><note-body><p>Net.</p></note-body></note>.</p>", "Rent[1].\n\n[1] Net."),
        ('<list o:style-name="L"><list-item><p>Pay</p></list-item></list>', "One. Pay"),
        (f"<table><table-row>{CELL * 3}</table-row></table>".format("Key", "", 4), "Key |  | 4"),
        (
            '<p><fieldmark o:type="FORMCHECKBOX"><param o:name="Checkbox_Checked" o:value="true"/>'
            "</fieldmark> Paid</p>",
            "[x] Paid",
        ),
        (
            '<forms><form><checkbox o:id="c" o:label="Paid" o:current-state="checked"/></form>'
            '</forms><p><control o:control="c"/></p>',
            "[x] Paid",
        ),
    ],
)
def test_odt(tmp_path, body, text):
    assert odt(tmp_path, body).text == text


def test_an_odt_chart_gives_its_data(tmp_path):
    chart = f"<d><body><chart><chart><title><p>Mill</p></title>{DATA}</chart></chart></body></d>"
    body = '<p><frame><object o:href="./Object 1"/></frame></p>'
    assert odt(tmp_path, body, **{"Object 1/content.xml": chart}).text == "Chart: Mill\n\nMay | 12"


def test_a_locked_odt_is_refused(tmp_path):
    with pytest.raises(DocumentError, match="Save a copy without a password"):
        odt(tmp_path, "", **{"META-INF/manifest.xml": "<encryption-data/>"})

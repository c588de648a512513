import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fovea.ingest.parsers.encoding import decode
from tests.ingest.fixtures import outline, page_texts, read, write

NOTE = "© Müller – €5"
RUSSIAN = "Арендатор вносит плату не позднее пятого числа каждого месяца."
JAPANESE = "この契約は三月の末日に終了します。家賃は毎月五日までに支払ってください。"
POLISH = "Najemca zapłaci czynsz do piątego dnia miesiąca, a właściciel wyda klucze."


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *((name, NOTE) for name in ("cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-32")),
        *((name, NOTE) for name in ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")),
        *((name, RUSSIAN) for name in ("cp1251", "koi8_r", "cp866", "utf-16-le")),
        *((name, JAPANESE) for name in ("cp932", "euc_jp", "iso2022_jp", "utf-16")),
        *((name, POLISH) for name in ("cp1250", "iso8859_2")),
        ("latin-1", "La société a été créée à Besançon."),
        ("mac_roman", "Die Kündigung muss fünf Wochen früher erklärt werden."),
        ("cp850", "Die Kündigung muss fünf Wochen früher erklärt werden."),
        ("cp1252", "“It’s due”—she said…"),
        ("cp1254", "Kiracı, kirayı her ayın beşinci gününe değin öder."),
        ("cp1253", "Ο μισθωτής καταβάλλει το ενοίκιο την πέμπτη ημέρα κάθε μήνα."),
        ("cp1255", "השוכר ישלם את דמי השכירות עד היום החמישי של כל חודש."),
        ("cp1256", "يدفع المستأجر الإيجار في اليوم الخامس من كل شهر."),
        ("cp1256", "أولاً، يُسلّم المؤجر المفاتيح، ثمّ يُوقّع العقد."),
        ("cp874", "ผู้เช่าต้องชำระค่าเช่าภายในวันที่ห้าของทุกเดือน"),
        ("gb18030", "本合同的终止日期为三月，承租人应当在每月五日之前支付租金。"),
        ("big5", "本合約的終止日期為三月，承租人應當在每月五日之前支付租金。"),
        ("cp949", "임차인은 매월 오일까지 임대료를 지급하여야 한다. 이 계약은 삼월에 끝난다."),
    ],
)
def test_encodings(tmp_path, encoding, text):
    assert read(write(tmp_path / "note.txt", text.encode(encoding))).text == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(encoding):
    text = "The rent is due. " * 20_000 + "Müller’s café is closed."
    assert decode(text.encode(encoding)) == text


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text(st.characters(codec="utf-8", min_codepoint=32, exclude_characters="\ufeff")))
def test_unicode_is_never_misread(text):
    assert decode(text.encode()) == text
    assert decode(codecs.BOM_UTF8 + text.encode()) == text
    assert decode(text.encode("utf-16")) == text


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n", "\u2028"])
def test_line_ends(tmp_path, end):
    path = write(tmp_path / "note.txt", end.join(["", "one", "two", "", "three", "", ""]))
    assert read(path).text == "one\ntwo\n\nthree"


@pytest.mark.parametrize(
    "text",
    [
        "The end is marked <|endoftext|>, and a turn <|im_start|>user.",
        "From $10 to $50 for 10² m², or 1½ times <b>that</b> &amp; more.",
        "    indented\tand  spaced 👩‍🔧",
    ],
)
def test_text_is_kept_as_written(tmp_path, text):
    assert read(write(tmp_path / "note.txt", text)).text == text


def test_terminal_colours_and_padding_are_dropped(tmp_path):
    path = write(tmp_path / "run.log", "\x1b[1;32mPASS\x1b[0m in 4 s\0\x1a")
    assert read(path).text == "PASS in 4 s"


def test_form_feeds_start_pages(tmp_path):
    content = read(write(tmp_path / "print.txt", "one\n\f\ftwo\n\f"))
    assert page_texts(content) == ["one", "", "two"]


def test_markdown_is_kept_and_its_headings_are_found(tmp_path):
    text = (
        "---\ntitle: Lease\n---\n# The *lease*\n\n```\n# a comment\n```\n\n"
        "Fees and\ncharges\n---\n\n###\xa0Pasted\n\n| Item | Fee |\n|---|---|\n| Key | 40 |"
    )
    content = read(write(tmp_path / "lease.md", text.replace("\n", "\r\n")))
    assert (content.format, content.text) == ("markdown", text)
    assert outline(content) == [("The lease", 1, 1), ("Fees and charges", 2, 1), ("Pasted", 3, 1)]


def test_pictures_embedded_in_markdown_are_dropped(tmp_path):
    path = write(tmp_path / "note.md", f"![Plan](data:image/png;base64,{'QUJD' * 500}) Rent.")
    assert read(path).text == "![Plan](data:image/png;base64,…) Rent."


@pytest.mark.parametrize(
    "table",
    [
        "Item\t2029\t2030\nKey\t\t40\nCard\t5\t6",
        "Item    2029    2030\n----    ----    ----\nKey               40\nCard       5       6",
    ],
)
def test_a_table_in_plain_text_gets_its_bars(tmp_path, table):
    text = read(write(tmp_path / "fees.txt", table)).text
    assert text == "Item | 2029 | 2030\nKey |  | 40\nCard | 5 | 6"


def test_markdown_loses_what_a_page_would_not_show(tmp_path):
    path = write(tmp_path / "a.md", "Give ~~90~~ 30 days<!-- or 60 -->, not `~~45~~`.")
    assert read(path).text == "Give 30 days, not `~~45~~`."

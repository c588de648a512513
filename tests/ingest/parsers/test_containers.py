"""Files that hold other files, pictures, and files that another program converts."""

import sys
from email.message import EmailMessage

import pytest
from PIL import Image, ImageDraw, ImageFont
from pypdf.generic import DictionaryObject, NameObject

from fovea.errors import DocumentError
from fovea.ingest.parsers import WordlessPictureError, image, libreoffice
from fovea.ingest.parsers.bitmap import as_shown, open_picture
from fovea.ingest.parsers.pdf import ocr
from tests.ingest.fixtures import docx, edit, page_texts, paragraph, pdf, read, write
from tests.ingest.office import compound, msg, png


def mail(body, **files):
    message = EmailMessage()
    message["Subject"], message["To"] = "Café", "ada@example.org"
    message.set_content(body)
    for name, data in files.items():
        message.add_attachment(data, "application", "octet-stream", filename=name)
    return message


def test_an_attachment_has_its_own_pages_and_a_bad_one_is_named(tmp_path):
    terms = docx(tmp_path / "t", paragraph("Nine days.")).read_bytes()
    message = mail("Key\t4\nCard\t5", **{"../terms.docx": terms, "old.gz": b"\x1f\x8b\x08"})
    content = read(write(tmp_path / "a.eml", bytes(message)))
    assert page_texts(content) == [
        "Subject: Café\nTo: ada@example.org\n\nKey | 4\nCard | 5",
        "Attachment: ../terms.docx\n\nNine days.",
    ]
    assert content.warnings[0].startswith("An attachment was not read: old.gz is an archive")


def test_of_alternatives_only_the_richest_is_read(tmp_path):
    message = mail("90 30 days")
    message.add_alternative("<p><s>90</s> 30 days", subtype="html")
    assert read(write(tmp_path / "a.eml", bytes(message))).text.endswith("org\n\n30 days")


@pytest.mark.parametrize("end", [b"\r\n", b"\r"])
def test_line_ends_in_mail(tmp_path, end):
    data = bytes(mail("Due.", fees=b"Forty.")).replace(b"\n", end)
    assert read(write(tmp_path / "a.eml", data)).text.endswith("Due.\n\nAttachment: fees\n\nForty.")


def test_limits_hold_for_attachments(tmp_path):
    path = write(tmp_path / "a.eml", bytes(mail("Outer", m=bytes(mail("Inner", t=b"Deepest")))))
    assert read(path).text.endswith("Deepest")
    shallow = read(path, attachment_depth=1)
    assert shallow.text.endswith("Inner")
    assert "FOVEA_MAX_ATTACHMENT_DEPTH" in shallow.warnings[0]
    write(path, bytes(mail("Two", a=b"rent " * 120_000, b=b"fees " * 120_000)))
    [warning] = read(path, unpacked_mb=1).warnings
    assert "b unpacks to 1.2 MB" in warning


@pytest.mark.parametrize("name", ["page.mhtml", "download"])
def test_a_saved_page_is_read_with_its_style_sheet(tmp_path, name):
    page = EmailMessage()
    page["MIME-Version"], page["From"] = "1.0", "Saved by a browser"
    page.set_content('<link rel=stylesheet href="a.css"><p>Open<p class=x>Shut', subtype="html")
    page.add_related(".x { display: none }", subtype="css", headers=["Content-Location: a.css"])
    content = read(write(tmp_path / name, bytes(page)))
    assert (content.format, content.text) == ("mhtml", "Open")


@pytest.mark.parametrize("body", [{0x1000: "Due on Friday."}, {0x1013: b"<p>Due on Friday."}])
def test_an_outlook_message(tmp_path, body):
    data = msg({0x0037: "Café", 0x0E04: "Ada", **body}, [("fees.csv", b"Key,4\nCard,5")])
    assert page_texts(read(write(tmp_path / "a.msg", data))) == [
        "Subject: Café\nTo: Ada\n\nDue on Friday.",
        "Attachment: fees.csv\n\nKey | 4\nCard | 5",
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_outlook_message_that_gives_no_code_page(tmp_path, encoding):
    text = "The café in Zürich charges £40 a day."
    page = f'<meta charset="{encoding}"><p>{text}'.encode(encoding)
    assert read(write(tmp_path / "a.msg", msg({0x1013: page}))).text == text


def test_an_empty_file_does_not_cost_a_portfolio_the_others(tmp_path):
    def fill(writer):
        writer.add_attachment("empty.txt", b"")
        writer.add_attachment("load.txt", b"Load 225 kg.")
        writer.root_object[NameObject("/Collection")] = DictionaryObject()

    content = read(edit(pdf(tmp_path / "a.pdf", "Cover."), fill))
    assert content.text == "Attachment: load.txt\n\nLoad 225 kg."
    assert "empty.txt" in content.warnings[0]


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_scan_in_16_bit_greys_keeps_its_shades(tmp_path, name):
    Image.new("I;16", (8, 8), 40 * 257).save(tmp_path / name)
    with open_picture((tmp_path / name).read_bytes()) as picture:
        assert as_shown(picture).getpixel((0, 0)) == (40, 40, 40)


def test_a_portfolio_is_its_files_and_other_pdfs_name_theirs(tmp_path):
    inner = pdf(tmp_path / "inner.pdf", "Load 225 kg.").read_bytes()
    path = edit(pdf(tmp_path / "a.pdf", "Cover."), lambda w: w.add_attachment("load.pdf", inner))
    assert "load.pdf" in read(path).warnings[0]
    edit(path, lambda w: w.root_object.update({NameObject("/Collection"): DictionaryObject()}))
    assert read(path).text == "Attachment: load.pdf\n\nLoad 225 kg."


@pytest.mark.skipif(not ocr.available(), reason="needs the ocr extra")
def test_a_photo_is_read_upright(tmp_path):
    sign = Image.new("RGB", (900, 200), "white")
    ImageDraw.Draw(sign).text((40, 70), "Road closed", "black", ImageFont.load_default(48))
    (exif := Image.Exif())[0x0112] = 6
    sign.rotate(90, expand=True).save(tmp_path / "a.jpg", exif=exif)
    content = read(tmp_path / "a.jpg")
    assert (content.text, content.pages[0].ocr) == ("Road closed", True)


def test_each_frame_of_a_tiff_is_a_page(tmp_path, monkeypatch):
    monkeypatch.setattr(image, "read_picture", lambda frame: (f"{frame.width} wide", ""))
    first, second = Image.new("L", (70, 70)), Image.new("L", (90, 70))
    first.save(tmp_path / "fax.tif", save_all=True, append_images=[second])
    assert page_texts(read(tmp_path / "fax.tif")) == ["70 wide", "90 wide"]


def test_without_ocr_a_picture_is_refused_with_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    with pytest.raises(WordlessPictureError, match=r"\.\[ocr\]"):
        read(write(tmp_path / "a.png", png("red")))


@pytest.fixture
def old_word_file(tmp_path):
    return write(tmp_path / "a.doc", compound({"WordDocument": b"binary"}))


def test_without_libreoffice_an_old_file_is_refused_with_the_remedy(old_word_file, monkeypatch):
    monkeypatch.setattr(libreoffice, "program", lambda: None)
    with pytest.raises(DocumentError, match=r"needs LibreOffice.*save it as DOCX"):
        read(old_word_file)


def test_an_old_file_is_read_from_its_conversion(old_word_file, tmp_path, monkeypatch):
    modern = docx(tmp_path / "modern", paragraph("Rent."))
    script = write(tmp_path / "soffice", f'#!/bin/sh\ncp "{modern}" "$7/document.$5"')
    script.chmod(0o700)
    monkeypatch.setattr(libreoffice, "program", lambda: str(script))
    content = read(old_word_file)
    assert (content.format, content.text) == ("doc", "Rent.")
    modern.unlink()
    with pytest.raises(DocumentError, match="could not be converted"):
        read(old_word_file)

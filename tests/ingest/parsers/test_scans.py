import sys

import pytest

from fovea.errors import DocumentError
from fovea.ingest.parsers.pdf import ocr
from tests.ingest.fixtures import page_texts, pdf, read, remap, scan

SENTENCE = "The deposit is returned within thirty days."

needs_ocr = pytest.mark.skipif(not ocr.available(), reason="needs the ocr extra")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file.pdf"


@pytest.fixture
def without_ocr(monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)


@needs_ocr
def test_only_scanned_pages_are_recognised_and_nothing_is_downloaded(path, monkeypatch):
    def refuse(*_, **__):
        pytest.fail("OCR tried to use the network")

    for name in ("socket.getaddrinfo", "socket.socket.connect"):
        monkeypatch.setattr(name, refuse)
    ocr._engine.cache_clear()
    content = read(pdf(path, "Before.", scan(SENTENCE, turn=90), "After."))
    assert page_texts(content) == ["Before.", SENTENCE, "After."]
    assert [page.ocr for page in content.pages] == [False, True, False]
    assert content.warnings == ()


@needs_ocr
def test_writing_that_ocr_cannot_read_is_named(path, monkeypatch):
    import numpy as np

    corners = np.array([(0, 0), (900, 0), (900, 40), (0, 40)], float)
    monkeypatch.setattr(ocr, "_lines", lambda _: [ocr.Line("ApeHaTop BHOCNT", corners, 0.7)])
    content = read(pdf(path, "Before.", scan("")))
    assert content.text == "Before."
    assert content.warnings[0].startswith("Page 2 could not be read in full by OCR")


def test_without_ocr_the_unread_pages_are_named(path, without_ocr):
    page = scan(SENTENCE)
    content = read(pdf(path, page, "Typed.", "", page, page, page))
    assert content.text == "Typed."
    assert content.warnings == (
        "Pages 1, 4-6 could not be read without OCR. To read scans and pictures, run "
        "pip install '.[ocr]' in the Fovea folder.",
    )


def test_without_ocr_a_whole_scan_is_refused(path, without_ocr):
    with pytest.raises(DocumentError, match=r"file\.pdf has no text.*Page 1.*\.\[ocr\]"):
        read(pdf(path, scan(SENTENCE)))


def test_a_stamp_in_the_margin_does_not_hide_a_scan(path, without_ocr):
    def page(canvas):
        scan(SENTENCE)(canvas)
        canvas.drawString(20, 5, "Filed 3 March")

    content = read(pdf(path, page))
    assert content.text == "Filed 3 March"
    assert content.warnings[0].startswith("Page 1: a picture could not be read")


def test_a_font_without_meaning_counts_as_a_scan(path, without_ocr):
    remap(pdf(path, SENTENCE), {letter: chr(0xE000 + ord(letter)) for letter in SENTENCE})
    with pytest.raises(DocumentError, match="Page 1 could not be read without OCR"):
        read(path)

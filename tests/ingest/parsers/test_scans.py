import sys

import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader

from fovea.errors import DocumentError
from fovea.ingest.parsers.pdf import ocr
from tests.ingest.fixtures import lettering, page_texts, pdf, read, remap, scan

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


def recognised(monkeypatch, *lines):
    """Make OCR find each text at its (left, top), in pixels. Returns the pictures it was shown."""
    import numpy as np

    def corners(text, x, y):
        right, bottom = x + 14 * len(text), y + 30
        return np.array([(x, y), (right, y), (right, bottom), (x, bottom)], float)

    shown = []
    found = [ocr.Line(line[0], corners(*line), 0.99) for line in lines]
    monkeypatch.setattr(ocr, "available", lambda: True)
    monkeypatch.setattr(ocr, "_lines", lambda picture: shown.append(picture) or found)
    return shown


def illustrated(picture):
    def page(canvas):
        canvas.drawString(72, 600, "The plate is shown below.")
        canvas.drawString(72, 440, "Nothing else was inspected.")
        canvas.drawImage(ImageReader(picture), 72, 470, 400, 100)

    return page


@needs_ocr
def test_a_picture_of_text_is_read_in_its_place(path):
    content = read(pdf(path, illustrated(lettering(SENTENCE))))
    assert content.text == f"The plate is shown below.\n\n{SENTENCE}\n\nNothing else was inspected."
    assert content.pages[0].ocr


def test_without_ocr_a_picture_is_named_only_if_it_may_hold_words(path, without_ocr):
    sky = Image.linear_gradient("L")
    content = read(pdf(path, illustrated(sky), illustrated(lettering(SENTENCE))))
    assert [warning[:40] for warning in content.warnings] == [
        "Page 2: a picture could not be read with"
    ]


def test_a_picture_that_recurs_is_read_once(path, monkeypatch):
    shown = recognised(monkeypatch, ("Acme Ltd", 60, 70))
    page = illustrated(lettering("Acme Ltd, Harbour Road"))
    assert read(pdf(path, page, page)).text.count("Acme Ltd") == len(shown) == 1


def test_what_is_typed_onto_a_scan_stands_in_its_line(path, monkeypatch):
    recognised(monkeypatch, ("The holder may keep", 60, 70), ("Gates must be shut.", 60, 200))

    def page(canvas):
        scan(SENTENCE)(canvas)
        canvas.drawString(135, 89, "140 ewes.")

    assert read(pdf(path, page)).text == "The holder may keep 140 ewes.\n\nGates must be shut."


def test_a_scan_that_has_its_text_is_not_read_again(path, monkeypatch):
    shown = recognised(monkeypatch)

    def page(canvas):
        scan(SENTENCE)(canvas)
        canvas.drawString(30, 75, SENTENCE, mode=3)

    assert (read(pdf(path, page)).text, shown) == (SENTENCE, [])


def test_a_charts_labels_are_no_table(path, monkeypatch):
    ticks = [(str(30 - 10 * n), x, 40 + 50 * n) for n in range(4) for x in (60, 500)]
    recognised(monkeypatch, ("Sales", 60, 0), ("Costs", 500, 0), *ticks)
    content = read(pdf(path, illustrated(lettering(SENTENCE))))
    assert "[Labels of a chart: Sales; Costs; 30; 20; 10; 0]" in content.text

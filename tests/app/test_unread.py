"""What could not be read is named on the answers that may depend on it."""

import pytest

from fovea import Answer, Citation, Document
from fovea.ingest.parsers.pdf import ocr
from fovea.qa.unread import unread_parts

SCAN = ocr.MISSING.format(pages="Pages 7-8")
PICTURE = ocr.MISSING.format(pages="Page 7: a picture")
STRUCK = "Page 2: text that is struck through was left out."
NOT_FOUND = Answer("", "not_found")


def lease(*warnings):
    return [Document("0", "lease.pdf", "pdf", 9, 9, 900, warnings)]


def quoting(page, name="lease.pdf"):
    citation = Citation(name, page, str(page), "Rent is due.", 0, 12)
    return Answer("Yes", "answered", (citation,), sources=(name,))


@pytest.mark.parametrize(
    ("warning", "answer", "named"),
    [
        (SCAN, quoting(2), True),
        (SCAN, quoting(2, "deed.pdf"), False),
        (SCAN, NOT_FOUND, True),
        (PICTURE, quoting(2), False),
        (PICTURE, quoting(6), True),
        (PICTURE, NOT_FOUND, True),
        (STRUCK, quoting(2), False),
    ],
)
def test_a_gap_is_named_where_it_may_matter(warning, answer, named):
    assert unread_parts(answer, lease(warning)) == (f"lease.pdf: {warning}",) * named


def test_many_gaps_are_counted():
    notes = unread_parts(
        NOT_FOUND, lease(*(ocr.MISSING.format(pages=f"Page {n}") for n in "12345"))
    )
    assert len(notes) == 4 and notes[-1].startswith("2 more parts")

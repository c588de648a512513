"""Pages as people name them."""

import re
from collections.abc import Sequence

from fovea.errors import UsageError
from fovea.ingest.records import Page


def choose_pages(pages: Sequence[Page], typed: str, document: str) -> list[Page]:
    """A number or a range counts the file's pages from 1. Anything else is a printed label."""
    if match := re.fullmatch(r"\s*([0-9]{1,9})\s*(?:[-–]\s*([0-9]{1,9})\s*)?", typed):
        first, last = int(match[1]), int(match[2] or match[1])
        if 1 <= first <= min(last, len(pages)):
            return list(pages[first - 1 : last])
    if labelled := [page for page in pages if page.label.casefold() == typed.strip().casefold()]:
        return labelled[:1]
    choices = "It is all one page." if len(pages) == 1 else f"Choose from 1 to {len(pages):,}."
    raise UsageError(f"{document} has no page {typed[:40]!r}. {choices}")


def page_place(page: Page) -> str:
    """Such as "p. iv (PDF page 4)"."""
    return f"p. {page.label}" + ("" if page.label == str(page.page) else f" (PDF page {page.page})")

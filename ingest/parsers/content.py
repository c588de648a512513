"""The last step of every parser: clean pages, joined into one text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from textwrap import shorten

from fovea.ingest.records import Content, Heading, Page

# Thai, Lao, Burmese, Khmer, Chinese and Japanese, which put no spaces between words.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u30ff\u3400-\u9fff\uff00-\uff9f"
SUPERSCRIPTS = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")

_LINE_END = re.compile("\r\r?\n|[\r\v\f\x85\u2028\u2029]")
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")  # colours, in logs and saved sessions
# Control codes, soft hyphens, lone surrogates, byte-order marks and non-characters.
_UNPRINTABLE = re.compile("[\0-\b\x0e-\x1f\x7f-\x9f\xad\ud800-\udfff\ufeff\ufffe\uffff]")
_OPENING_BLANK_LINES = re.compile(r"\A\s*\n")


@dataclass(frozen=True, slots=True)
class Sheet:
    """A page that does not have its place in the whole text yet."""

    text: str
    label: str = ""  # its number, if empty
    ocr: bool = False
    joint: str = "\n\n"  # what stands between it and the next page with text


def clean(text: str) -> str:
    """The same text with \\n line ends, and without what cannot be stored or shown."""
    return _UNPRINTABLE.sub("", _LINE_END.sub("\n", _TERMINAL_CODE.sub("", text)))


def one_line(text: str) -> str:
    return " ".join(clean(text).split())


def table_row(cells: Iterable[str]) -> str:
    """A row as one line. An empty cell keeps its place, so a bar inside a cell becomes "¦"."""
    return " | ".join(one_line(cell).replace("|", "¦") for cell in cells).strip()


def comment(text: str, author: str = "", about: str = "") -> str:
    """A comment, marked so that it is not taken for the document's own words."""
    by = f" by {one_line(author)}" if author.strip() else ""
    on = f' on "{shorten(about, 80, placeholder=" …")}"' if about.strip() else ""
    return f"[Comment{by}{on}: {one_line(text)}]"


def name_pages(numbers: Iterable[int]) -> str:
    """Such as "Pages 2, 5-7"."""
    ordered = sorted(set(numbers))
    groups = groupby(enumerate(ordered), key=lambda entry: entry[1] - entry[0])
    runs = [[number for _, number in group] for _, group in groups]
    names = ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
    return f"Pages {names}" if ordered[1:] else f"Page {names}"


def assemble(
    format: str,
    sheets: Iterable[Sheet],
    outline: Iterable[Heading] = (),
    warnings: Iterable[str] = (),
) -> Content:
    """Join pages so that they cover the text without gap or overlap."""
    bodies = [(sheet, _OPENING_BLANK_LINES.sub("", clean(sheet.text).rstrip())) for sheet in sheets]
    last = max((number for number, (_, body) in enumerate(bodies, 1) if body), default=0)
    parts, pages, start = [], [], 0
    for number, (sheet, body) in enumerate(bodies, 1):
        part = body + sheet.joint if body and number < last else body
        label = one_line(sheet.label) or str(number)
        pages.append(Page(number, label, start, start + len(part), sheet.ocr))
        parts.append(part)
        start += len(part)
    headings = (Heading(one_line(entry.title), entry.level, entry.page) for entry in outline)
    titled = tuple(heading for heading in headings if heading.title)
    return Content(format, "".join(parts), tuple(pages), titled, tuple(warnings))

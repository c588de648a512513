"""Rows of cells under a header, whether they come from text or from a worksheet."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath

from fovea.ingest.parsers import SUFFIXES
from fovea.review.questions.rows import Row, Unclear, columns, field_of

Record = tuple[str, Sequence[str]]  # a place, such as "line 3", and its tidied cells
HEADER_WITHIN = 50  # rows from the top


def header_score(cells: Sequence[str]) -> tuple[int, int, int] | None:
    """None unless a row could be the header. A real one outscores the title "Questions"."""
    ranks = dict(sorted(filter(None, map(field_of, cells)), reverse=True))
    return (len(ranks), -ranks["question"], len(cells)) if "question" in ranks else None


def check_title(records: Iterable[Record], header: str) -> None:
    """What stands above the header is passed over, so it must not be a list of questions."""
    for place, cells in records:
        if any(cell.endswith(("?", "？", "؟")) for cell in cells):
            raise Unclear(
                place, f"has a question above the header in {header}. Move it down or remove it."
            )


def no_header(place: str, cells: Sequence[str]) -> Unclear:
    shown = ", ".join(repr(cell[:30]) for cell in cells[:6] if cell)
    return Unclear(
        place,
        f"has several columns ({shown}), but none is headed 'question'. Add that heading, "
        "or save one question to a line in a .txt file.",
    )


def read(records: Iterable[Record]) -> Iterator[Row]:
    """The first record is the header."""
    records = iter(records)
    place, header = next(records)
    at = columns(header, place)
    if "question" not in at:
        raise no_header(place, header)
    width = len(header) if sum(map(bool, header)) > 1 else at["question"] + 1
    for place, cells in records:
        values = {field: cells[index] for field, index in at.items() if index < len(cells)}
        question = values.get("question", "")
        if not any(cell.strip("-:") for cell in cells) or _is_heading(question):
            continue  # an empty row, a rule, or the header again
        if any(cells[width:]):
            raise Unclear(
                place,
                "has more cells than the header. Give each column a heading, and put text that "
                "holds the separator in double quotes.",
            )
        if not question:
            raise Unclear(place, "has no question. Write one or remove the row.")
        if "document" not in at:
            _refuse_file_names(place, cells, at.values())
        yield Row(values.get("id", ""), question, values.get("document") or None)


def _is_heading(cell: str) -> bool:
    return not cell.endswith("?") and header_score([cell]) is not None


def _refuse_file_names(place: str, cells: Sequence[str], used: Iterable[int]) -> None:
    """Passing over such a column would ask its questions of the wrong documents."""
    for index in sorted(set(range(len(cells))).difference(used)):
        if PurePath(cells[index]).suffix.lower() in SUFFIXES:
            raise Unclear(
                place,
                f"names the file {cells[index]!r} in column {index + 1}, which is not headed "
                "'document'. Give it that heading or remove it.",
            )

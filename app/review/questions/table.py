"""Rows of cells under a header, whether they come from text or from a worksheet."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import PurePath

from fovea.ingest.parsers import SUFFIXES
from fovea.review.questions.headings import Line, without_headings
from fovea.review.questions.rows import (
    Remark,
    Row,
    Unclear,
    columns,
    field_of,
    is_question,
    type_of,
)
from fovea.review.values.types import column_type

Record = tuple[str, Sequence[str]]  # a place, such as "line 3", and its tidied cells
HEADER_WITHIN = 50  # rows from the top
_UNUSED = "which is not used. Head it 'document' or 'type' if that is what it holds."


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


def read(records: Iterable[Record]) -> Iterator[Row | Remark]:
    """The first record is the header."""
    (place, header), *body = records
    at = columns(header, place)
    if "question" not in at:
        raise no_header(place, header)
    width = len(header) if sum(map(bool, header)) > 1 else at["question"] + 1
    for index in sorted(set(range(width)).difference(at.values())):
        if "document" not in at and header[index] and _column(body, index):
            yield Remark(place, f"has the column {header[index]!r}, {_UNUSED}")
    yield from _rows(body, at, width)


def read_headless(records: Sequence[Record]) -> Iterator[Row | Remark]:
    """Cells as they are copied from a sheet. What the columns hold shows what they are."""
    wide = [record for record in records if sum(map(bool, record[1])) > 1]
    width = max((len(cells) for _, cells in records), default=0)
    if not wide:
        yield from _rows([(p, ["".join(cells)]) for p, cells in records], {"question": 0}, 1)
        return
    filled = {index: cells for index in range(width) if (cells := _column(wide, index))}
    asking = [i for i, cells in filled.items() if 2 * sum(map(is_question, cells)) > len(wide)]
    top = [cell for cell in wide[0][1] if cell]
    if asking and not any(holds(cell) for cell in top for holds in (is_question, *_HOLDS.values())):
        yield Remark(wide[0][0], "was taken for the header.")
        records = [record for record in records if record is not wide[0]]
        filled = {index: cells for index in range(width) if (cells := _column(wide[1:], index))}
    at: dict[str, int] = {}
    for field, holds in _HOLDS.items():
        fitting = (i for i, cells in filled.items() if i not in asking and all(map(holds, cells)))
        if (index := next((i for i in fitting if i not in at.values()), None)) is not None:
            at[field] = index
    others = [index for index in filled if index not in at.values()]
    if len(candidates := asking or others) != 1:
        raise no_header(*wide[0])
    at["question"] = candidates[0]
    for index in others:
        if index != at["question"] and any(map(str.isalnum, "".join(filled[index]))):
            yield Remark(wide[0][0], f"has {filled[index][0]!r} in column {index + 1}, {_UNUSED}")
    yield from _rows(records, at, width)


def _rows(records: Iterable[Record], at: dict[str, int], width: int) -> Iterator[Row | Remark]:
    lines, after_gap = [], False
    for place, cells in records:
        values = {field: cells[index] for field, index in at.items() if index < len(cells)}
        question, texts = values.get("question", ""), list(dict.fromkeys(filter(None, cells)))
        if not any(cell.strip("-:") for cell in cells) or _is_heading(question):
            after_gap = True  # an empty row, a rule, or the header again
            continue
        if any(cells[width:]):
            raise Unclear(
                place,
                "has more cells than the header. Give each column a heading, and put text that "
                "holds the separator in double quotes.",
            )
        if not question:
            if len(texts) > 1 or texts[0].endswith("?") or _is_file(texts[0]):
                raise Unclear(place, "has no question. Write one or remove the row.")
            yield Remark(place, f"was taken for a heading: {texts[0]!r}.")
            continue
        if "document" not in at:
            _refuse_file_names(place, cells, at.values())
        type = type_of(values.get("type", ""), place)
        row = Row(values.get("id", "").rstrip(".)"), question, values.get("document") or None, type)
        lines.append(
            Line(
                place,
                row,
                after_gap,
                filled=len(texts),
                explicit=any(values.get(f) for f in ("type", "document")),
            )
        )
        after_gap = False
    yield from without_headings(lines)


def _column(records: Iterable[Record], index: int) -> list[str]:
    return [cells[index] for _, cells in records if index < len(cells) and cells[index]]


def _is_file(cell: str) -> bool:
    return PurePath(cell).suffix.lower() in SUFFIXES


_HOLDS: dict[str, Callable[[str], object]] = {
    "type": column_type,
    "document": _is_file,
    "id": re.compile(r"\w{0,4}-?\d[\w.)-]{0,8}").fullmatch,
}


def _is_heading(cell: str) -> bool:
    return not cell.endswith("?") and header_score([cell]) is not None


def _refuse_file_names(place: str, cells: Sequence[str], used: Iterable[int]) -> None:
    """Passing over such a column would ask its questions of the wrong documents."""
    for index in sorted(set(range(len(cells))).difference(used)):
        if _is_file(cells[index]):
            raise Unclear(
                place,
                f"names the file {cells[index]!r} in column {index + 1}, which is not headed "
                "'document'. Give it that heading or remove it.",
            )

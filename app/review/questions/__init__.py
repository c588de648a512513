"""Questions as people save them. What could be read in two ways is refused, never guessed."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from fovea.errors import DocumentError, UsageError
from fovea.ingest.parsers.encoding import decode
from fovea.ingest.store.files import unreadable
from fovea.paths import expanded
from fovea.review.questions import records, text
from fovea.review.questions.rows import Remark, Row, Unclear, visible

# A file's path, an open file, or the questions themselves: each a string or a mapping.
Questions = str | os.PathLike[str] | BinaryIO | Iterable[str | Mapping[str, Any] | Row]

_ZIP = b"PK\x03\x04"
_BINARY = re.compile("[\x01-\x08]")
_CODE_FENCE = re.compile(r"^ *```\w* *$", re.MULTILINE)  # around a list copied from a chat
_FOREIGN = {b"\xd0\xcf\x11\xe0": "an old or locked Office file", b"%PDF": "a PDF", b"{\\rtf": "RTF"}


def read_questions(
    source: Questions, warn: Callable[[str], object] = lambda message: None, name: str = "The input"
) -> list[Row]:
    """The rows of `source`, in order. One without an id gets its number.

    `warn` hears of what was passed over, such as headings. `name` is that of an open file.
    """
    if isinstance(source, str | os.PathLike):
        name, found = os.fspath(source), _parse(_read(Path(source)), Path(source).suffix.lower())
    elif hasattr(source, "read"):
        found = _parse(source.read(), Path(name).suffix.lower())
    else:
        name, found = "The list", records.from_items(source)
    rows: list[Row] = []
    try:
        for each in found:
            if isinstance(each, Remark):
                warn(f"{name}, {each.place}, {each.text}")
            else:
                rows.append(replace(each, id=str(len(rows) + 1)) if each.id == "" else each)
    except Unclear as fault:
        raise UsageError(f"{name}{fault}") from None
    if not rows:
        raise UsageError(f"{name} holds no questions. Write one on each line.")
    return rows


def _read(path: Path) -> bytes:
    try:
        return expanded(path).read_bytes()
    except IsADirectoryError:
        raise DocumentError(f"{path} is a folder. Give the file of questions first.") from None
    except OSError as error:
        raise unreadable(path, error) from error


def _parse(data: bytes | str, suffix: str) -> Iterator[Row | Remark]:
    if isinstance(data, bytes):
        if data.startswith(_ZIP):
            from fovea.review.questions import workbook

            yield from workbook.read(data)
            return
        for magic, kind in _FOREIGN.items():
            if data.startswith(magic):
                raise Unclear(None, f"is {kind}. Save the questions as XLSX, CSV or plain text.")
        data = decode(data)
    if _BINARY.search(data):
        raise Unclear(None, "is not text. Save the questions as XLSX, CSV or plain text.")
    content = _CODE_FENCE.sub("", re.sub("\r\n?", "\n", visible(data)))
    if suffix in (".jsonl", ".ndjson", ".json") or records.looks_like_json(content):
        yield from records.from_json(content)
    else:
        yield from text.read(content, is_table=suffix in (".csv", ".tsv", ".tab", ".xlsx", ".xls"))

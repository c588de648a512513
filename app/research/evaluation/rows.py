"""JSON objects that know their line, so that a fault in a data set can be found."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from fovea.errors import DocumentError

T = TypeVar("T")
_STRING_OR_BRACE = re.compile(r'"(?:[^"\\]|\\.)*+"|[{}]')
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Row:
    values: dict[str, Any]
    path: Path
    line: Callable[[], int]

    def fault(self, problem: str) -> DocumentError:
        return _fault(self.path, self.line(), problem)

    def has(self, name: str) -> bool:
        return self.values.get(name) is not None

    def text(self, name: str) -> str:
        value = self.values.get(name)
        if not _is(value, str) or not str(value).strip():
            raise self.fault(f'"{name}" must be text')
        return str(value)

    def number(self, name: str) -> int:
        if not _is(self.values.get(name), int):
            raise self.fault(f'"{name}" must be a whole number')
        return int(self.values[name])

    def list_of(self, kind: type[T], name: str) -> list[T]:
        values = self.values.get(name)
        if not isinstance(values, list) or not all(_is(value, kind) for value in values):
            raise self.fault(f'"{name}" must be a list of {_PLURALS[kind]}')
        return values


_PLURALS: dict[type, str] = {str: "texts", list: "lists", Row: "objects"}


def read_text(path: Path) -> str:
    """A UTF-8 file with its line ends as they are, since offsets count them."""
    try:
        return path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise DocumentError(f"{path} cannot be read ({error.strerror}). Check the path.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise _fault(path, line, "this is not UTF-8") from error


def read_json(path: Path) -> Row:
    return _parse(read_text(path), path, 1)


def read_json_lines(path: Path) -> Iterator[Row]:
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            yield _parse(line, path, number)


def _parse(text: str, path: Path, first_line: int) -> Row:
    closed = count()

    def row(values: dict[str, Any]) -> Row:
        number = next(closed)
        return Row(values, path, lambda: first_line + text.count("\n", 0, _starts(text)[number]))

    try:
        parsed = json.loads(text, object_hook=row)
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        raise _fault(path, line, f"this is not JSON ({getattr(error, 'msg', error)})") from error
    if not isinstance(parsed, Row):
        raise _fault(path, first_line, "this must be a JSON object")
    return parsed


def _starts(text: str) -> list[int]:
    """Where each object opens, in the order in which they close."""
    opened, starts = [], []
    for token in _STRING_OR_BRACE.finditer(text):
        if token[0] == "{":
            opened.append(token.start())
        elif token[0] == "}":
            starts.append(opened.pop())
    return starts


def _is(value: object, kind: type) -> bool:
    return type(value) is kind and not (isinstance(value, str) and _SURROGATE.search(value))


def _fault(path: Path, line: int, problem: str) -> DocumentError:
    return DocumentError(f"{path}, line {line}: {problem}. Correct it and run again.")

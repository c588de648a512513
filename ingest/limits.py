"""How much Fovea accepts. Past a limit comes a quick refusal that says how to raise it."""

import os
from dataclasses import dataclass, fields
from typing import Self

from fovea.errors import DocumentError, UsageError

MEGABYTE = 1_000_000


@dataclass(frozen=True, slots=True)
class Limits:
    """Each field is set by the variable of its name, such as FOVEA_MAX_PAGES."""

    file_mb: int = 500
    pages: int = 20_000
    unpacked_mb: int = 250  # of the parts of a zipped format, and of all attachments together
    nesting: int = 1_000  # elements of markup inside one another
    attachment_depth: int = 8  # attachments inside one another
    question_characters: int = 4_000

    @classmethod
    def from_environment(cls) -> Self:
        """The defaults, with whatever the FOVEA_MAX_* variables change."""
        changed = {}
        for field in fields(cls):
            if value := os.environ.get(_variable(field.name), "").strip():
                if not value.isdecimal() or int(value) < 1:
                    raise UsageError(
                        f"{_variable(field.name)} is {value!r}. Set it to a whole number above 0."
                    )
                changed[field.name] = int(value)
        return cls(**changed)

    def check_question(self, text: str) -> None:
        if not text.strip():
            raise UsageError("The question is empty. Type what you want to know.")
        if any("\ud800" <= character <= "\udfff" for character in text):
            raise UsageError("The question has bytes that are not UTF-8. Type or paste it again.")
        self.check_query(text)

    def check_query(self, text: str) -> None:
        if len(text) > self.question_characters:
            raise UsageError(
                f"The question has {len(text):,} characters, and the limit is "
                f"{self.question_characters:,}. Shorten it, or raise "
                f"{_variable('question_characters')}."
            )

    def check_file_size(self, name: str, size: int) -> None:
        if size > self.file_mb * MEGABYTE:
            raise self._refusal("file_mb", f"{name} takes {size / MEGABYTE:,.1f} MB")

    def check_pages(self, name: str, pages: int) -> None:
        if pages > self.pages:
            raise self._refusal("pages", f"{name} has {pages:,} pages")

    def check_unpacked_size(self, name: str, size: int) -> None:
        if size > self.unpacked_mb * MEGABYTE:
            raise self._refusal("unpacked_mb", f"{name} unpacks to {size / MEGABYTE:,.1f} MB")

    def check_nesting(self, name: str, depth: int) -> None:
        if depth > self.nesting:
            raise self._refusal("nesting", f"{name} nests elements {depth:,} or more deep")

    def check_attachment_depth(self, name: str, depth: int) -> None:
        if depth > self.attachment_depth:
            raise self._refusal("attachment_depth", f"{name} lies {depth:,} attachments deep")

    def _refusal(self, field: str, fault: str) -> DocumentError:
        return DocumentError(
            f"{fault}, and the limit is {getattr(self, field):,}. "
            f"Raise {_variable(field)} to read it."
        )


def _variable(field: str) -> str:
    return f"FOVEA_MAX_{field.upper()}"

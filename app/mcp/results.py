"""What the tools return. A client's context is small, so every result has a bound."""

from collections.abc import Iterable
from typing import TypeVar

from pydantic import BaseModel, Field

from fovea.answers import Citation
from fovea.ingest.records import Passage

ROOM = 16_000  # characters of JSON in a result's list, which is about 4,000 tokens
_LONGEST_QUOTE = 2_000

Item = TypeVar("Item", bound=BaseModel)


class Listed(BaseModel):
    name: str
    id: str
    format: str
    pages: int
    warnings: list[str] = Field(description="What could not be read.")


class Listing(BaseModel):
    documents: list[Listed]
    total: int
    next_offset: int | None


class Quote(BaseModel):
    document: str
    page: int = Field(description="Counted from 1 in the file.")
    page_label: str = Field(description="As printed on the page.")
    quote: str = Field(description="The document's own words.")
    start: int = Field(description="Its offset in the document's text.")
    context: str = Field(description="The headings above it, those of a table's columns too.")

    @classmethod
    def of(cls, source: Citation | Passage) -> "Quote":
        text = source.quote if isinstance(source, Citation) else source.text
        return cls(
            document=source.document,
            page=source.page,
            page_label=source.page_label,
            quote=text[:_LONGEST_QUOTE],
            start=source.start,
            context=source.context if isinstance(source, Passage) else "",
        )


class Matches(BaseModel):
    passages: list[Quote]


class PageText(BaseModel):
    page: int
    page_label: str
    text: str
    start: int


class Excerpt(BaseModel):
    document: str
    pages: list[PageText]
    next_offset: int | None
    warnings: list[str]


class Part(BaseModel):
    kind: str
    label: str
    title: str
    level: int
    page: int
    start: int


class Outline(BaseModel):
    document: str
    parts: list[Part]
    next_offset: int | None


class Reply(BaseModel):
    answer: str
    status: str = Field(description="answered or not_found.")
    confidence: float | None = Field(description="The chance that it is right, where known.")
    citations: list[Quote]
    nearest: list[Quote] = Field(description="The closest passages, which may not bear on it.")
    notes: list[str]


def fitting(items: Iterable[Item], room: int = ROOM) -> list[Item]:
    """As many of the first as fit, and at least one."""
    taken: list[Item] = []
    for item in items:
        room -= len(item.model_dump_json())
        if taken and room < 0:
            break
        taken.append(item)
    return taken


def sentences(texts: Iterable[str]) -> list[str]:
    return [text[:400] for text in list(texts)[:8]]

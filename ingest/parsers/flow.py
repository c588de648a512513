"""Paragraphs, headings, tables and page breaks, as HTML, EPUB and DOCX all have them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise

from fovea.ingest.parsers.content import Sheet, assemble, one_line
from fovea.ingest.parsers.source import Source
from fovea.ingest.records import Content, Heading

_BREAK = "\f"
_SPACES = re.compile(r"[ \t\r\n\f\xa0]+")
_RUN = re.compile("  +")
_INDENT = re.compile(" ?\n ?")
_BLANK_LINES = re.compile("\n\n\n+")
_WIDEST_SPAN = 50
_LONGEST_CELL = 1500  # characters; a longer one with paragraphs lays out a page, not data


@dataclass(frozen=True, slots=True)
class Block:
    """A paragraph, heading, list item or table row."""

    text: str
    level: int = 0  # of a heading
    tight: bool = False  # needs no blank line after its like
    labels: tuple[str, ...] = ()  # of the pages that start in it


@dataclass(slots=True)
class _Table:
    cells: list[list[Block]] = field(default_factory=list)  # of the current row
    above: list[str] = field(default_factory=list)  # the texts of the last one
    spans: dict[int, int] = field(default_factory=dict)  # rows still to come, by column


class Flow:
    """Collects blocks while a reader walks through markup."""

    def __init__(self) -> None:
        self._groups: list[list[Block]] = [[]]
        self._tables = [_Table()]  # Broken HTML has rows outside any table.
        self._parts: list[str] = []
        self._labels: list[str] = []
        self._verbatim = False
        self.level = 0  # These two apply to every block that ends while they are set.
        self.tight = False
        self.marker = ""  # the bullet or number for the next text

    def write(self, text: str, verbatim: bool = False) -> None:
        if self.marker and text.strip():
            self._parts.append(f"{self.marker} ")
            self.marker = ""
        self._verbatim |= verbatim
        self._parts.append(text.replace(_BREAK, "\n") if verbatim else _SPACES.sub(" ", text))

    def break_line(self) -> None:
        self._parts.append("\n")

    def break_page(self, label: str = "") -> None:
        self._parts.append(_BREAK)
        self._labels.append(label)

    def end_block(self) -> None:
        text = "".join(self._parts)
        if text.strip():
            if not self._verbatim:
                text = _BLANK_LINES.sub("\n\n", _INDENT.sub("\n", _RUN.sub(" ", text))).strip(" ")
            self.extend([Block(text.strip("\n"), self.level, self.tight, tuple(self._labels))])
            self._labels = []
        self._parts = [_BREAK * len(self._labels)]  # A break without text waits for some.
        self._verbatim = False

    def extend(self, blocks: Iterable[Block]) -> None:
        self._groups[-1] += blocks

    def open_group(self) -> None:
        """Set the coming blocks aside, until `close_group` hands them over."""
        self.end_block()
        self._groups.append([])

    def close_group(self) -> list[Block]:
        self.end_block()
        return self._groups.pop()

    def open_table(self) -> None:
        self.end_block()
        self._tables.append(_Table())

    def close_table(self) -> None:
        self.end_row()
        self._tables.pop()

    def close_cell(self, columns: int = 1, rows: int = 1, as_above: bool = False) -> None:
        """End a group as a cell. One that spans rows is repeated, so that each row is whole."""
        blocks, table = self.close_group(), self._tables[-1]
        self._fill_spans(table)
        column = len(table.cells)
        table.cells.append(blocks or (_repeat(table, column) if as_above else []))
        columns = min(columns, _WIDEST_SPAN)
        table.cells += [[] for _ in range(columns - 1)]
        if rows > 1:
            table.spans |= dict.fromkeys(range(column, column + columns), rows - 1)

    def end_row(self) -> None:
        self.end_block()
        table = self._tables[-1]
        if not table.cells:
            return
        self._fill_spans(table)
        cells, table.cells = table.cells, []
        blocks = [block for cell in cells for block in cell]
        table.above = [one_line(" ".join(block.text for block in cell)) for cell in cells]
        lengths = [len(text) for text, cell in zip(table.above, cells, strict=True) if cell[1:]]
        if len(cells) == 1 or max(lengths, default=0) > _LONGEST_CELL:
            table.above = []
            self.extend(blocks)
        elif blocks:
            labels = max((sum((b.labels for b in cell), ()) for cell in cells), key=len)
            text = _BREAK * len(labels) + "\t".join(table.above).rstrip()
            self.extend([Block(text, tight=True, labels=labels)])

    @staticmethod
    def _fill_spans(table: _Table) -> None:
        while table.spans.get(column := len(table.cells)):
            table.spans[column] -= 1
            table.cells.append(_repeat(table, column))


def _repeat(table: _Table, column: int) -> list[Block]:
    text = table.above[column] if column < len(table.above) else ""
    return [Block(text)] if 0 < len(text) < 200 else []


def to_content(
    format: str, blocks: list[Block], source: Source, warnings: Iterable[str] = ()
) -> Content:
    if blocks and blocks[0].text.startswith(_BREAK):  # The first page's own mark starts no other.
        labels = []
        blocks = [replace(blocks[0], text=blocks[0].text[1:]), *blocks[1:]]
    else:
        labels = [""]
    parts, outline = [block.text for block in blocks[:1]], []
    for above, block in pairwise(blocks):
        parts += ["\n" if above.tight and block.tight else "\n\n", block.text]
    for block in blocks:
        labels += block.labels
        if block.level:
            outline.append(Heading(block.text, block.level, len(labels)))
    source.limits.check_pages(source.name, len(labels))
    pages = "".join(parts).split(_BREAK)
    joints = [_joint(page, following) for page, following in pairwise([*pages, ""])]
    sheets = (
        Sheet(page.lstrip(" "), label, joint=joint)
        for page, label, joint in zip(pages, labels, joints, strict=True)
    )
    return assemble(format, sheets, outline, warnings)


def _joint(page: str, following: str) -> str:
    """The white space around a page break, which may fall inside a sentence or a word."""
    space = page[len(page.rstrip()) :] + following[: len(following) - len(following.lstrip())]
    return "\n" * min(space.count("\n"), 2) or (" " if space or not following else "")

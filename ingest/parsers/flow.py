"""Paragraphs, headings, tables, notes and page breaks, as every format with markup has them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Self

from fovea.ingest.parsers.content import Sheet, assemble, name_pages, one_line, table_row
from fovea.ingest.parsers.source import Source
from fovea.ingest.records import Content, Heading

TRACKED = "It has tracked changes, and was read as if all were accepted."
STRUCK = "Text that is struck out was left out."
UNREAD_OBJECT = (
    "An embedded object on {pages}, such as an equation, could not be read. "
    "Save the file as a PDF to have it read."
)

_BREAK = "\f"
_SPACES = re.compile(r"[ \t\r\n\f\xa0]+")
_RUN = re.compile("  +")
_INDENT = re.compile(" ?\n ?")
_BLANK_LINES = re.compile("\n\n\n+")
_AMOUNT = re.compile(r"(?!(?:19|20)\d\d$)[-−+($€£¥ ]*\d[\d.,' ]*[%)€ ]*")
_WIDEST_SPAN = 50
_LONGEST_CELL = 1500  # characters; a longer one with paragraphs lays out a page, not data


@dataclass(frozen=True, slots=True)
class Block:
    """A paragraph, heading, list item or table row."""

    text: str
    level: int = 0  # of a heading
    tight: bool = False  # needs no blank line after its like
    labels: tuple[str, ...] = ()  # of the pages that start in it
    table: object = None  # what the rows of one table share


@dataclass(slots=True, eq=False)
class _Table:
    cells: list[list[Block]] = field(default_factory=list)  # of the current row
    merged: dict[int, bool] = field(default_factory=dict)  # into the left one; whether a heading
    above: list[str] = field(default_factory=list)  # the texts of the last row
    spans: dict[int, int] = field(default_factory=dict)  # rows still to come, by column
    in_head: bool = True


def is_amount(text: str) -> bool:
    """Whether a cell holds a figure, which a heading does not. A year may be a heading."""
    return len(text) < 40 and _AMOUNT.fullmatch(text) is not None


class Flow:
    """Collects blocks while a parser walks through markup."""

    def __init__(self, page: int = 1) -> None:
        """`page` is 0 for a parser that marks the start of every page, the first included."""
        self._groups: list[list[Block]] = [[]]
        self._tables = [_Table()]  # Broken HTML has rows outside any table.
        self._parts: list[str] = []
        self._labels: list[str] = []
        self._verbatim = False
        self._floats: list[Block] = []
        self._notes: list[Block] = []
        self._note_count = 0
        self._warnings: dict[str, set[int]] = {}
        self.page = page
        self.last = ""  # the latest character on this page
        self.level = 0  # These two apply to every block that ends while they are set.
        self.tight = False
        self.marker = ""  # the bullet or number for the next text

    def write(self, text: str, verbatim: bool = False) -> None:
        if self.marker and text.strip():
            self._parts.append(f"{self.marker} ")
            self.marker = ""
        self._verbatim |= verbatim
        self._parts.append(text.replace(_BREAK, "\n") if verbatim else _SPACES.sub(" ", text))
        self.last = text[-1:] or self.last

    def break_line(self) -> None:
        self._parts.append("\n")

    def break_page(self, label: str = "") -> None:
        self._parts.append(_BREAK)
        self._labels.append(label)
        self.page += 1
        self.last = ""

    def turn_page(self) -> None:
        """Break a page that has text. Word processors mark a typed break a second time."""
        if self.last:
            self.break_page()

    def end_block(self) -> None:
        text = "".join(self._parts)
        if text.strip():
            if not self._verbatim:
                text = _BLANK_LINES.sub("\n\n", _INDENT.sub("\n", _RUN.sub(" ", text))).strip(" ")
            self._add(Block(text.strip("\n"), self.level, self.tight, tuple(self._labels)))
            self._labels = []
        waiting, self._floats = self._floats, []
        if not self._tables[1:]:
            waiting, self._notes = waiting + self._notes, []
        self.extend(waiting)
        self._parts = [_BREAK * len(self._labels)]  # A break without text waits for some.
        self._verbatim = False

    def end_paragraph(self) -> None:
        self.end_block()
        self.level, self.tight, self.marker = 0, False, ""

    def extend(self, blocks: Iterable[Block]) -> None:
        for block in blocks:
            if self._labels:
                text, labels = _BREAK * len(self._labels) + block.text, self._labels
                block = replace(block, text=text, labels=(*labels, *block.labels))
                self._labels, self._parts = [], []
            self._add(block)

    def follow_with(self, blocks: Iterable[Block]) -> None:
        """Place a text box, chart or picture after the paragraph that holds it."""
        self._floats += [replace(b, text=b.text.replace(_BREAK, ""), labels=()) for b in blocks]
        self.last = self.last or " "

    def note(self, text: str) -> None:
        """Place a note after its paragraph or table, so that one passage holds both."""
        self._notes.append(Block(one_line(text)))

    def footnote(self, text: str) -> None:
        self._note_count += 1
        self.write(f"[{self._note_count}]")
        self.note(f"[{self._note_count}] {text}")

    def aside(self) -> Self:
        """A flow for text that stands apart, whose warnings count for the current page."""
        flow = type(self)(self.page)
        flow._warnings = self._warnings
        return flow

    def warn(self, message: str) -> None:
        """In a message, `{pages}` stands for all the pages on which it was given."""
        self._warnings.setdefault(message, set()).add(self.page)

    def warnings(self) -> list[str]:
        return [
            message.replace("{pages}", name_pages(pages).lower())
            for message, pages in self._warnings.items()
        ]

    def blocks(self) -> list[Block]:
        """All that was written."""
        self.end_block()
        return self._groups[0]

    def text(self) -> str:
        return one_line(" ".join(block.text for block in self.blocks()))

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
        self.end_block()

    def add_cell(
        self,
        blocks: list[Block],
        columns: int = 1,
        rows: int = 1,
        as_above: bool = False,
        heading: bool = False,
    ) -> None:
        """A cell that spans rows is repeated in each, and so is a heading that spans columns."""
        table = self._tables[-1]
        _fill_spans(table)
        column, columns = len(table.cells), min(columns, _WIDEST_SPAN)
        table.cells.append(blocks or (_repeat(table, column) if as_above else []))
        table.cells += [[] for _ in range(columns - 1)]
        table.merged |= dict.fromkeys(range(column + 1, column + columns), heading)
        if rows > 1:
            table.spans |= dict.fromkeys(range(column, column + columns), rows - 1)

    def end_row(self) -> None:
        self.end_block()
        table = self._tables[-1]
        if not table.cells:
            return
        _fill_spans(table)
        cells, merged, table.cells, table.merged = table.cells, table.merged, [], {}
        texts = [one_line(" ".join(block.text for block in cell)) for cell in cells]
        is_title = table.in_head and len(merged) == len(cells) - 1
        if is_title or len(cells) == 1 or any(map(_lays_out, cells, texts)):
            table.above = []
            self._groups[-1] += (block for cell in cells for block in cell)
        elif any(texts):
            table.in_head &= bool(merged) and not any(map(is_amount, texts))
            for column, heading in merged.items():
                texts[column] = texts[column - 1] if heading or table.in_head else ""
            breaks = [sum((block.labels for block in cell), ()) for cell in cells]
            labels = max(breaks, key=len)  # Each cell marks the same break.
            self.page -= sum(map(len, breaks)) - len(labels)
            table.above = texts
            self._add(Block(_BREAK * len(labels) + table_row(texts), 0, True, labels, table))

    def _add(self, block: Block) -> None:
        self._groups[-1].append(block)


def _fill_spans(table: _Table) -> None:
    while table.spans.get(column := len(table.cells)):
        table.spans[column] -= 1
        table.cells.append(_repeat(table, column))


def _repeat(table: _Table, column: int) -> list[Block]:
    text = table.above[column] if column < len(table.above) else ""
    return [Block(text)] if 0 < len(text) < 200 else []


def _lays_out(cell: list[Block], text: str) -> bool:
    """Whether a cell holds a part of the page, such as a whole table, and not a value."""
    return bool(cell[1:]) and (len(text) > _LONGEST_CELL or sum(bool(b.table) for b in cell) > 1)


def table_blocks(rows: Iterable[Sequence[str]]) -> list[Block]:
    """A table that has no merged cells."""
    table = object()
    return [Block(table_row(row), tight=True, table=table) for row in rows if any(row)]


def chart_heading(title: str, units: str) -> Block:
    """What stands above the table of a chart's data."""
    return Block("Chart" + f": {title}" * bool(title) + f" ({units})" * bool(units))


def blocks_of(content: Content) -> list[Block]:
    """Another document's text, to stand inside this one."""
    levels = {heading.title: heading.level for heading in content.outline}
    return [Block(text, levels.get(text, 0)) for text in content.text.split("\n\n")]


def running_heads(margins: Flow) -> list[Block]:
    """Headers and footers, each once. One that is a bare page number says nothing."""
    heads = dict.fromkeys(Block(block.text) for block in margins.blocks() if not block.labels)
    return [head for head in heads if any(map(str.isalpha, head.text))]


def join(blocks: Sequence[Block]) -> str:
    parts = [block.text for block in blocks[:1]]
    for above, block in pairwise(blocks):
        alike = above.tight and block.tight and above.table is block.table
        parts += ["\n" if alike else "\n\n", block.text]
    return "".join(parts)


def to_content(
    format: str, blocks: list[Block], source: Source, warnings: Iterable[str] = ()
) -> Content:
    if blocks and blocks[0].text.startswith(_BREAK):  # The first page's own mark starts no other.
        labels = []
        blocks = [replace(blocks[0], text=blocks[0].text[1:]), *blocks[1:]]
    else:
        labels = [""]
    outline = []
    for block in blocks:
        labels += block.labels
        if block.level:
            outline.append(Heading(block.text, block.level, len(labels)))
    source.limits.check_pages(source.name, len(labels))
    pages = join(blocks).split(_BREAK)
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

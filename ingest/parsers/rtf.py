"""Rich Text Format. Of striprtf only the tables are used: it keeps deleted and hidden text."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise

from striprtf.striprtf import charset_map, destinations, specialchars

from fovea.ingest.parsers.content import comment
from fovea.ingest.parsers.fields import Field
from fovea.ingest.parsers.flow import (
    STRUCK,
    TRACKED,
    UNREAD_OBJECT,
    Block,
    Flow,
    running_heads,
    to_content,
)
from fovea.ingest.parsers.notation import TICKED, UNTICKED, in_font, is_symbol_font, lowered, raised
from fovea.ingest.parsers.pictures import Pictures
from fovea.ingest.parsers.source import Source, damaged
from fovea.ingest.records import Content

_TOKEN = re.compile(
    rb"\\(?P<word>[a-zA-Z]{1,32})(?P<value>-?\d{1,10})? ?|\\(?P<sign>[^'\\{}])|(?P<brace>[{}])"
    rb"|(?P<text>(?:[^\\{}]|\\[\\{}]|\\'[0-9a-fA-F]{2})++)"
)
_ESCAPE = re.compile(rb"\\'(..)|\\(.)|[\r\n]")
_MARGIN = re.compile("(?:header|footer)[lrf]?")
_HEADING = re.compile("heading ([1-9])", re.IGNORECASE)
_DESTINATIONS = {*destinations, "field", "listtext", "nonshppict"}
_APART = ("footnote", "annotation", "shptxt", "dptxbxtext")  # text with a flow of its own
_TABLES = ("fonttbl", "colortbl", "stylesheet")
_GATHERED = (*_TABLES, "fldinst", "atnauthor", "pict", "listtext", "pntext", "ffl")
_ENTERED = ("shp", "shpinst", "shpgrp", "shppict", "do", "formfield")
_HIDING = ("v", "deleted", "strike", "striked")
_SHIFTS = {"super": raised, "up": raised, "sub": lowered, "dn": lowered}


@dataclass(slots=True)
class _Cell:
    edge: int = 0  # on the right
    as_above: bool = False
    as_left: bool = False
    blocks: list[Block] = field(default_factory=list)


@dataclass(slots=True)
class _Story:
    """The body, or one note or text box, with the table that is being read in it."""

    flow: Flow
    rows: list[list[_Cell]] = field(default_factory=list)
    layout: list[_Cell] = field(default_factory=lambda: [_Cell()])  # of the current row
    cells: list[list[Block]] = field(default_factory=list)
    pending: Flow | None = None  # the open cell

    def target(self, in_table: bool) -> Flow:
        """Where text goes. Outside a table, that ends the last one."""
        if in_table:
            self.pending = self.pending or self.flow.aside()
            return self.pending
        self.end_table()
        return self.flow

    def end_cell(self) -> None:
        self.cells.append(self.target(True).blocks())
        self.pending = None

    def end_row(self) -> None:
        layout = self.layout[:-1]
        layout += [_Cell(10**6 + index) for index in range(len(self.cells) - len(layout))]
        row: list[_Cell] = []
        for cell, blocks in zip(layout, self.cells, strict=False):
            if cell.as_left and row:
                row[-1].edge = cell.edge
            else:
                row.append(replace(cell, blocks=blocks))
        self.rows.append(row)
        self.cells = []

    def end_table(self) -> None:
        """RTF merges cells by making them wider, so columns are known only at the end."""
        if self.pending:
            self.end_cell()
        if self.cells:
            self.end_row()
        if not self.rows:
            return
        edges = sorted({cell.edge for row in self.rows for cell in row})
        edges = [edge for edge, after in pairwise([*edges, 10**12]) if after - edge > 60]
        regular = len({len(row) for row in self.rows}) == 1
        self.flow.open_table()
        for row in self.rows:
            left = -(10**12)
            for cell in row:
                span = 1 if regular else sum(left + 60 < edge <= cell.edge + 60 for edge in edges)
                self.flow.add_cell(cell.blocks, max(span, 1), as_above=cell.as_above)
                left = cell.edge
            self.flow.end_row()
        self.flow.close_table()
        self.rows = []


@dataclass(slots=True)
class _Group:
    """What holds until the closing brace."""

    story: _Story
    opens: str = ""  # the destination that this group began
    into: str = ""  # the destination that gathers its text, or "unread"
    gathered: list[str] = field(default_factory=list)
    words: dict[str, int] = field(default_factory=dict)  # character and paragraph properties


def read(source: Source) -> Content:
    reader, data = _Reader(source), source.path.read_bytes()
    position = data.index(b"{")
    while token := _TOKEN.search(data, position):
        position = token.end()
        if token["word"] == b"bin":
            size = max(0, int(token["value"] or 0))
            reader.take_text(data[position : position + size].hex().encode())
            position += size
        elif token["text"]:
            reader.take_text(_ESCAPE.sub(_unescape, token["text"]))
        elif token["brace"] == b"{":
            reader.open()
        elif not token["brace"]:
            word = (token["word"] or token["sign"]).decode("latin-1")
            reader.take_word(word, int(token["value"] or 1))
        elif not reader.close():
            flow = reader.body.target(in_table=False)
            blocks = flow.blocks() + running_heads(reader.margins.target(in_table=False))
            return to_content("rtf", blocks, source, flow.warnings())
    raise damaged(source.name, "it is cut short")


def _unescape(found: re.Match[bytes]) -> bytes:
    return bytes.fromhex(found[1].decode()) if found[1] else found[2] or b""


class _Reader:
    def __init__(self, source: Source) -> None:
        self._source, self._pictures = source, Pictures(source)
        self.body, self.margins = _Story(Flow()), _Story(Flow())
        self._groups = [_Group(self.body)]
        self._encoding, self._default_font = "cp1252", 0
        self._fonts: dict[int, str] = {}
        self._charsets: dict[int, str] = {}
        self._levels: dict[int, int] = {}  # of heading styles
        self._white: set[int] = set()  # places in the colour table
        self._skip = 0  # bytes that repeat a Unicode character for old programs
        self._optional = False
        self._high = self._author = ""
        self._fields: list[Field] = []
        self._choices: list[str] = []
        self._written: list[str] = []

    def open(self) -> None:
        self._source.limits.check_nesting(self._source.name, len(self._groups))
        outer = self._groups[-1]
        self._groups.append(_Group(outer.story, "", outer.into, outer.gathered, dict(outer.words)))
        self._skip = 0

    def close(self) -> bool:
        """End a group, and say whether the document goes on."""
        group = self._groups.pop()
        self._skip, self._optional = 0, False
        if group.opens:
            self._end_destination(group, "".join(group.gathered))
        elif self._groups[-1].opens == "formfield":  # whose properties stand in an inner group
            self._groups[-1].words = group.words
        return len(self._groups) > 1

    def take_text(self, data: bytes) -> None:
        data, self._skip = data[self._skip :], max(0, self._skip - len(data))
        font = self._groups[-1].words.get("f", self._default_font)
        symbols = is_symbol_font(self._fonts.get(font, ""))
        encoding = "latin-1" if symbols else self._charsets.get(font, self._encoding)
        try:
            self._write(data.decode(encoding, "replace"))
        except LookupError:
            self._write(data.decode("cp1252", "replace"))

    def take_word(self, word: str, value: int) -> None:
        group, optional, self._optional = self._groups[-1], self._optional, word == "*"
        if group.into == "unread" or word == "*":
            return
        if word in _DESTINATIONS or optional:
            self._begin_destination(word)
        elif word == "u":
            self._take_unicode(chr(value % 0x10000))
            self._skip = group.words.get("uc", 1)
        elif word == "plain":
            self._forget(*_HIDING, *_SHIFTS, "f", "cf", "highlight", "chcbpat")
        elif word == "pard":
            self._forget("intbl", "s", "outlinelevel", "cbpat")
        elif word == "nosupersub":
            self._forget(*_SHIFTS)
        elif word == "ansicpg":
            self._encoding = f"cp{value}"
        elif word == "deff":
            self._default_font = value
        elif word == "fcharset" and value > 2:
            self._charsets[group.words.get("f", 0)] = charset_map.get(value, self._encoding)
        elif group.into or not self._take_structure(word, value, group.story):
            if word in specialchars:
                self._write(specialchars[word].replace("\u2011", "-"))
            else:
                group.words[word] = value

    @property
    def _flow(self) -> Flow:
        group = self._groups[-1]
        return group.story.target(
            bool(group.words.get("intbl") or group.story.cells or group.story.pending)
        )

    def _take_structure(self, word: str, value: int, story: _Story) -> bool:
        match word:
            case "par" | "sect" | "\n" | "\r":
                if not self._groups[-1].words.get("deleted"):
                    self._flow.end_paragraph()
            case "line":
                self._flow.break_line()
            case "page" | "pagebb" if value:
                story.target(in_table=False).end_block()
                story.flow.turn_page()
            case "nestcell":
                self._write("; ")
            case "cell":
                story.end_cell()
            case "row":
                story.end_row()
                self._forget("intbl")
            case "trowd":
                story.layout = [_Cell()]
            case "clvmrg":
                story.layout[-1].as_above = True
            case "clmrg":
                story.layout[-1].as_left = True
            case "cellx":
                story.layout[-1].edge = value
                story.layout.append(_Cell())
            case _:
                return False
        return True

    def _begin_destination(self, word: str) -> None:
        group = self._groups[-1]
        group.opens = word
        if word in _APART:
            group.story, group.into, group.words = _Story(self._flow.aside()), "", {}
        elif _MARGIN.fullmatch(word):
            group.story, group.words = self.margins, {}
        elif word in _GATHERED:
            group.into, group.gathered = word, []
        elif word == "field":
            self._fields.append(Field(len(self._written)))
            self._choices = []
        elif word == "nesttableprops":
            group.into = "unread"
            self._flow.end_paragraph()
        elif word not in _ENTERED:
            group.into = "unread"
            if word in ("object", "mmath"):
                self._flow.warn(UNREAD_OBJECT)

    def _end_destination(self, group: _Group, text: str) -> None:
        match group.opens:
            case "footnote":
                self._flow.footnote(group.story.target(in_table=False).text())
            case "annotation":
                self._flow.note(comment(group.story.target(in_table=False).text(), self._author))
            case "shptxt" | "dptxbxtext":
                self._flow.follow_with(group.story.target(in_table=False).blocks())
            case "atnauthor":
                self._author = text
            case "listtext" | "pntext":
                marker = text.strip()
                self._flow.marker = (
                    marker if re.search(r"\d|[^\Wo]|\[x", marker) else "•" * bool(marker)
                )
                self._flow.tight = self._flow.marker == "•"
            case "ffl":
                self._choices.append(text)
            case "formfield" if self._fields:
                self._fields[-1].value = _form_value(group.words, self._choices)
            case "fldinst" if self._fields:
                self._fields[-1].instruction = text
            case "field":
                ended = self._fields.pop()
                self._flow.write(
                    ended.ending("".join(self._written[ended.start : ended.start + 200]))
                )
            case "pict" if group.story is not self.margins:
                with suppress(ValueError):
                    self._pictures.place(self._flow, bytes.fromhex("".join(text.split())))
            case word if _MARGIN.fullmatch(word):
                self.margins.target(in_table=False).end_paragraph()

    def _take_unicode(self, character: str) -> None:
        if "\ud800" <= character < "\udc00":
            self._high = character
        else:
            pair, self._high = self._high + character, ""
            self._write(pair.encode("utf-16", "surrogatepass").decode("utf-16", "ignore"))

    def _write(self, text: str) -> None:
        group = self._groups[-1]
        words = group.words
        font = words.get("f", self._default_font)
        if group.into == "fonttbl":
            self._fonts[font] = (self._fonts.get(font, "") + text).strip(" ;")
        elif group.into == "stylesheet":
            if heading := _HEADING.match(text.strip()):
                self._levels[words.get("s", 0)] = int(heading[1])
        elif group.into == "colortbl":
            if all(words.pop(part, 0) == 255 for part in ["red", "green", "blue"]):
                self._white.add(len(group.gathered))
            group.gathered += ";" * text.count(";")
        elif group.into in ("listtext", "pntext"):
            group.gathered.append(in_font(text, self._fonts.get(font, "")))
        elif group.into:
            group.gathered += [text] * (group.into != "unread")
        elif text and self._is_seen(words):
            text, flow = in_font(text, self._fonts.get(font, "")), self._flow
            if shift := next((_SHIFTS[word] for word in _SHIFTS if words.get(word)), None):
                text = shift(text, flow.last)
            level = words.get("outlinelevel", 9) + 1
            flow.level = level if level < 10 else self._levels.get(words.get("s", 0), 0)
            flow.write(text)
            self._written.append(text)

    def _is_seen(self, words: dict[str, int]) -> bool:
        if words.get("deleted") or words.get("revised"):
            self.body.flow.warn(TRACKED)
        elif words.get("strike") or words.get("striked"):
            self.body.flow.warn(STRUCK)
        papers = {words.get(name, 0) for name in ("highlight", "chcbpat", "cbpat")} - self._white
        on_paper = self._groups[-1].story is self.body and not words.get("intbl") and papers <= {0}
        return not any(map(words.get, _HIDING)) and not (
            on_paper and words.get("cf") in self._white
        )

    def _forget(self, *words: str) -> None:
        for word in words:
            self._groups[-1].words.pop(word, None)


def _form_value(words: dict[str, int], choices: list[str]) -> str:
    result = words.get("ffres", 25)
    result = words.get("ffdefres", 0) if result == 25 else result  # 25 stands for "as it began".
    if words.get("fftype") == 1:
        return TICKED if result else UNTICKED
    return "".join(choices[result : result + 1])

"""Word documents, as they read with every tracked change accepted."""

from collections.abc import Iterator

from lxml import etree
from lxml.etree import _Element as Element

from fovea.ingest.parsers.archive import Archive, open_zip, resolve
from fovea.ingest.parsers.content import SUPERSCRIPTS
from fovea.ingest.parsers.docx.styles import Styles, attribute, integer, is_on, setting
from fovea.ingest.parsers.flow import Block, Flow, to_content
from fovea.ingest.parsers.source import Source
from fovea.ingest.records import Content

# Deleted and moved text, the second copy of a text box, pronunciation hints, and formatting.
_UNSEEN = frozenset({"del", "moveFrom", "Fallback", "rt", "pPr", "rPr", "tblPr", "tcPr", "sdtPr"})
_CHARACTERS = {"tab": " ", "ptab": " ", "noBreakHyphen": "-"}
_TRACKED = "It has tracked changes, and was read as if all were accepted."
_EMBEDDED = "It embeds another document, which was not read. Open it in Word and save it again."


def read(source: Source) -> Content:
    with open_zip(source.path) as package:
        archive = Archive(package, source)
        name = next(_linked(archive, "", "officeDocument"), "word/document.xml")

        def parts(*kinds: str) -> Iterator[Element]:
            return (archive.xml(part) for kind in kinds for part in _linked(archive, name, kind))

        styles = Styles(next(parts("styles"), None), next(parts("numbering"), None))
        notes = {
            (_name(note), attribute(note, "id")): note
            for part in parts("footnotes", "endnotes")
            for note in part
        }
        margins = [_Walker(source, styles, {}).walk(part) for part in parts("header", "footer")]
        body = archive.xml(name)
    blocks = _Walker(source, styles, notes).walk(body)
    # Running heads are given once. One that is a bare page number says nothing.
    heads = dict.fromkeys(Block(b.text) for part in margins for b in part if not b.labels)
    blocks += [head for head in heads if any(map(str.isalpha, head.text))]
    warnings = [
        warning
        for warning, tags in ((_TRACKED, ("{*}ins", "{*}del")), (_EMBEDDED, ("{*}altChunk",)))
        if next(body.iter(*tags), None) is not None
    ]
    return to_content("docx", blocks, source, warnings)


def _linked(archive: Archive, part: str, kind: str) -> Iterator[str]:
    folder, slash, file = part.rpartition("/")
    links = f"{folder}{slash}_rels/{file}.rels"
    for link in archive.xml(links) if links in archive else ():
        target = resolve(part, link.get("Target", ""))
        if link.get("Type", "").endswith(f"/{kind}") and target in archive:
            yield target


def _name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


class _Walker:
    """Writes one part of the package to a flow."""

    def __init__(self, source: Source, styles: Styles, notes: dict[tuple[str, str], Element]):
        self._source, self._styles, self._notes = source, styles, notes
        self._flow = Flow()
        self._cited: list[Block] = []  # notes that wait for the end of their paragraph or table
        self._note_count = self._table_depth = 0
        self._last = ""  # the latest character on this page

    def walk(self, root: Element) -> list[Block]:
        self._flow.open_group()
        walk, depth, skipped = etree.iterwalk(root, events=("start", "end")), 0, None
        for event, element in walk:
            name = _name(element)
            if event == "end":
                depth -= 1
                if element is not skipped:
                    self._leave(name, element)
                continue
            depth += 1
            self._source.limits.check_nesting(self._source.name, depth)
            if _is_unseen(name, element):
                skipped = element
                walk.skip_subtree()
            else:
                self._enter(name, element)
        return self._flow.close_group()

    def _enter(self, name: str, element: Element) -> None:
        flow = self._flow
        match name:
            case "t":
                self._write(element.text or "", run=element.getparent())
            case "p":
                self._begin_paragraph(element.find("{*}pPr"))
            case "tbl":
                self._table_depth += 1
                flow.open_table()
            case "gridBefore" if skipped := integer(attribute(element), 0):  # cells left out
                flow.open_group()
                flow.close_cell(columns=skipped)
            case "tc":
                flow.open_group()
            case "txbxContent":
                flow.end_block()
            case "br" | "cr":
                flow.break_line()
                if attribute(element, "type") == "page":
                    self._break_page()
            case "lastRenderedPageBreak":  # where the page ended when Word last saved the file
                self._break_page()
            case "footnoteReference" | "endnoteReference":
                self._cite(name.removesuffix("Reference"), attribute(element, "id"))
            case _ if name in _CHARACTERS:
                self._write(_CHARACTERS[name])

    def _leave(self, name: str, element: Element) -> None:
        flow = self._flow
        if name == "p" and element.find("{*}pPr/{*}rPr/{*}del") is None:
            flow.end_block()
            flow.level, flow.tight, flow.marker = 0, False, ""
            self._place_notes()
        elif name == "tc":
            merge = element.find("{*}tcPr/{*}vMerge")
            flow.close_cell(
                columns=integer(setting(element, "tcPr", "gridSpan"), 1),
                as_above=merge is not None and attribute(merge) != "restart",
            )
        elif name == "tr":
            flow.end_row()
        elif name == "tbl":
            self._table_depth -= 1
            flow.close_table()
            self._place_notes()

    def _begin_paragraph(self, properties: Element | None) -> None:
        if properties is None or properties.find("{*}rPr/{*}del") is not None:
            return
        if is_on(properties, "pageBreakBefore"):
            self._break_page()
        flow = self._flow
        flow.level = self._styles.heading_level(properties)
        flow.marker = self._styles.next_marker(properties)
        flow.tight = flow.marker == "•"

    def _write(self, text: str, run: Element | None = None) -> None:
        if self._last.isdigit() and setting(run, "rPr", "vertAlign") == "superscript":
            text = text.translate(SUPERSCRIPTS)  # 10² is not 102
        self._flow.write(text)
        self._last = text[-1:] or self._last

    def _break_page(self) -> None:
        if self._last:  # Word marks the page after a typed break a second time.
            self._flow.break_page()
            self._last = ""

    def _cite(self, kind: str, note_id: str) -> None:
        if (note := self._notes.get((kind, note_id))) is not None:
            self._note_count += 1
            blocks = _Walker(self._source, self._styles, {}).walk(note)
            text = " ".join(" ".join(block.text for block in blocks).split())
            self._write(f"[{self._note_count}]")
            self._cited.append(Block(f"[{self._note_count}] {text}"))

    def _place_notes(self) -> None:
        """A note follows the paragraph that cites it, so that one passage holds both."""
        if not self._table_depth:
            self._flow.extend(self._cited)
            self._cited = []


def _is_unseen(name: str, element: Element) -> bool:
    if name == "r":
        return len(element) > 1 and is_on(element[0], "vanish")
    if name == "tr":
        return element.find("{*}trPr/{*}del") is not None
    return name in _UNSEEN

"""Markdown, kept as written: language models read it well, and a quote can be found in the file.

Only what a rendered page would not show is left out, and tables are given one row to a line.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from markdown_it import MarkdownIt

from fovea.ingest.parsers import html
from fovea.ingest.parsers.content import Sheet, assemble, clean, one_line, table_row
from fovea.ingest.parsers.encoding import decode
from fovea.ingest.parsers.flow import STRUCK, Block, Flow, join
from fovea.ingest.parsers.source import Source
from fovea.ingest.records import Content, Heading

_EMBEDDED_FILE = re.compile(r"(data:[\w/+.-]{1,80};base64,)[A-Za-z0-9+/=]{100,}")
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n[\w-]+:.*?\n(?:---|\.\.\.)[ \t]*\n", re.DOTALL)
_UNSEEN = re.compile(
    r"(?P<code>`[^`\n]*`)|<!--(?:(?!<!--).)*?--> ?"
    r"|(?P<struck>~~(?=[^\s~])(?:(?!~~).)+~~"
    r"|<(?P<tag>s|del|strike)>(?:(?!<(?P=tag)>).)*?</(?P=tag)>) ?",
    re.DOTALL,
)
_BAR = re.compile(r"(?<!\\)\|")
_HTML_TABLE = re.compile(r"<table\b", re.IGNORECASE)


def read(source: Source) -> Content:
    text = _EMBEDDED_FILE.sub(r"\1…", clean(decode(source.path.read_bytes())))
    flow = Flow()
    text = _as_rendered(text, flow, source)
    body = _FRONT_MATTER.sub("", text.lstrip("\n")).replace("\xa0", " ")  # as pasted from the web
    return assemble("markdown", [Sheet(text)], _headings(body), flow.warnings())


def _as_rendered(text: str, flow: Flow, source: Source) -> str:
    def seen(found: re.Match[str]) -> str:
        if found["struck"]:
            flow.warn(STRUCK)
        before = found.string[found.start() - 1 : found.start()]
        return found["code"] or " " * (found[0].endswith(" ") and before not in ("", " ", "\n"))

    lines, parts, done = text.split("\n"), [], 0
    for token in MarkdownIt().enable("table").disable("inline").parse(text):
        if token.type not in ("table_open", "inline", "html_block") or not token.map:
            continue
        start, end = token.map
        if start < done:
            continue
        block = "\n".join(lines[start:end])
        if token.type == "html_block" and _HTML_TABLE.search(block):
            while "</table" not in "".join(lines[end - 1 : end]).lower() and end < len(lines):
                end += 1  # Blank lines end the block, but not the table.
            block = join(_from_html("\n".join(lines[start:end]), flow.aside(), source))
        elif token.type == "table_open":
            block = "\n".join(_row(_UNSEEN.sub(seen, line)) for line in lines[start:end])
        else:
            block = _UNSEEN.sub(seen, block)
        parts += [*lines[done:start], block]
        done = end
    return "\n".join(parts + lines[done:])


def _from_html(markup: str, flow: Flow, source: Source) -> list[Block]:
    html.parse(markup, flow, source)
    return flow.blocks()


def _row(line: str) -> str:
    if not line.strip(" |:-"):  # the rule under the headings
        return line
    return table_row(cell.replace("\\|", "|") for cell in _BAR.split(line))


def _headings(text: str) -> Iterator[Heading]:
    inline = MarkdownIt()
    for token, following in pairwise(MarkdownIt().disable("inline").parse(text)):
        if token.type == "heading_open":
            parts = inline.parseInline(one_line(following.content))[0].children or []
            title = "".join(part.content for part in parts if part.type != "html_inline")
            yield Heading(title, level=int(token.tag[1]), page=1)

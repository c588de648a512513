"""Markdown, kept as written: language models read it well, and a quote can be found in the file."""

import re
from collections.abc import Iterator
from itertools import pairwise

from markdown_it import MarkdownIt

from fovea.ingest.parsers.content import Sheet, assemble, clean, one_line
from fovea.ingest.parsers.encoding import decode
from fovea.ingest.parsers.source import Source
from fovea.ingest.records import Content, Heading

_EMBEDDED_FILE = re.compile(r"(data:[\w/+.-]{1,80};base64,)[A-Za-z0-9+/=]{100,}")
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n[\w-]+:.*?\n(?:---|\.\.\.)[ \t]*\n", re.DOTALL)


def read(source: Source) -> Content:
    text = _EMBEDDED_FILE.sub(r"\1…", clean(decode(source.path.read_bytes())))
    body = _FRONT_MATTER.sub("", text.lstrip("\n")).replace("\xa0", " ")  # as pasted from the web
    return assemble("markdown", [Sheet(text)], _headings(body))


def _headings(text: str) -> Iterator[Heading]:
    inline = MarkdownIt()
    for token, following in pairwise(MarkdownIt().disable("inline").parse(text)):
        if token.type == "heading_open":
            parts = inline.parseInline(one_line(following.content))[0].children or []
            title = "".join(part.content for part in parts if part.type != "html_inline")
            yield Heading(title, level=int(token.tag[1]), page=1)

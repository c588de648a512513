"""Web pages, without their navigation, and the HTML inside books and e-mail."""

import re
from base64 import b64decode
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from html import unescape
from typing import Any, cast

from lxml import etree

from fovea.ingest.parsers.content import one_line
from fovea.ingest.parsers.encoding import decode
from fovea.ingest.parsers.flow import Block, Flow, to_content
from fovea.ingest.parsers.html.css import StyleSheets
from fovea.ingest.parsers.html.walker import Walker
from fovea.ingest.parsers.pictures import Pictures
from fovea.ingest.parsers.source import Source
from fovea.ingest.records import Content

# Gives a style sheet or picture that travels with the page. Nothing else is ever opened.
Files = Callable[[str], bytes | None]

_EMPTY_RAW_TEXT = re.compile(r"<(?:title|script|style|textarea|iframe)\b[^<>]*/>", re.IGNORECASE)
_SHEET = re.compile(r"<style\b([^<>]*)>((?:[^<]|<(?!/?style))*+)|<link\b([^<>]*)>", re.IGNORECASE)
_ADDRESS = re.compile(r"""href\s*=\s*["']?([^"'\s>]+)""", re.IGNORECASE)
_HOST = re.compile(r"\w+://([^/?#]+)")
_OWN_SITE = 10  # A page that links this often to one host is taken to be a part of it.


def _no_files(name: str) -> None:
    return None


def read(source: Source) -> Content:
    return read_page("html", decode(source.path.read_bytes()), source)


def read_page(format: str, markup: str, source: Source, files: Files = _no_files) -> Content:
    flow = Flow()
    page = parse(markup, flow, source, files, whole=False)
    blocks = flow.blocks()
    for part, least_share in (("main", 0.1), ("article", 0.6)):  # Teasers are articles too.
        if _length(page.marked[part]) > least_share * _length(blocks):
            blocks = page.marked[part]
            break
    title = one_line(page.title)
    if title and not any(block.level == 1 or block.text == title for block in blocks):
        blocks.insert(0, Block(title))
    return to_content(format, blocks, source, flow.warnings())


def parse(
    markup: str, flow: Flow, source: Source, files: Files = _no_files, whole: bool = True
) -> Walker:
    """Write a page's text to `flow`. Unless it is wanted `whole`, its menus are left out."""
    # In XHTML <title/> is empty, but to an HTML parser it holds the rest of the file.
    markup = _EMPTY_RAW_TEXT.sub("", markup).replace("\0", "")
    walker = Walker(flow, source, _Site(markup, source, files), whole)
    parser = etree.HTMLParser(target=cast(Any, walker), encoding="utf-8", huge_tree=True)
    parser.feed(markup.encode(errors="ignore") or b" ")
    parser.close()
    return walker


class _Site:
    def __init__(self, markup: str, source: Source, files: Files) -> None:
        self._source, self._files = source, files
        self._hosts = Counter(map(_host, _ADDRESS.findall(markup)))
        self.sheets = StyleSheets()
        for options, css, link in _SHEET.findall(markup):
            if re.search(r"""media=["']?print""", options + link):
                continue
            if "stylesheet" in link.lower() and (address := _ADDRESS.search(link)):
                css = decode(files(unescape(address[1])) or b"")
                self.sheets.paints_unknown_parts |= not css
            self.sheets.add(css)

    def is_outside(self, address: str) -> bool:
        return not (host := _host(address)) or self._hosts[host] < _OWN_SITE

    def show(self, flow: Flow, address: str) -> None:
        if self._source.gallery is not None:
            with suppress(ValueError):
                embedded = b64decode(address.partition(";base64,")[2])
                Pictures(self._source).place(flow, embedded or self._files(address) or b"")


def _host(address: str) -> str:
    return found[1] if (found := _HOST.match(address)) else ""


def _length(blocks: list[Block]) -> int:
    return sum(len(block.text) for block in blocks)

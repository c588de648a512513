"""E-mail with its attachments, and web pages saved as one file, which are e-mail in form."""

import mimetypes
from collections.abc import Iterable, Iterator, Mapping
from email import message_from_bytes, policy
from email.message import EmailMessage, MIMEPart
from typing import cast

from fovea.ingest.parsers import html
from fovea.ingest.parsers.attachments import attach
from fovea.ingest.parsers.content import clean, one_line
from fovea.ingest.parsers.encoding import decode
from fovea.ingest.parsers.flow import Block, Flow, to_content
from fovea.ingest.parsers.pictures import Pictures
from fovea.ingest.parsers.source import Source, faults_as_damage
from fovea.ingest.parsers.text import with_tables
from fovea.ingest.records import Content

_HEADERS = ("Subject", "From", "To", "Cc", "Date")
_SIGNATURES = ("pkcs7-signature", "x-pkcs7-signature", "pgp-signature")
_SUPERSETS = {"iso-8859-1": "cp1252", "gb2312": "gb18030"}  # which mail programs mean by these


def read(source: Source) -> Content:
    with faults_as_damage(source.name, "it does not open as an e-mail"):
        data = source.path.read_bytes().removeprefix(b"\xef\xbb\xbf").lstrip()
        data = data if b"\n" in data else data.replace(b"\r", b"\n")  # as old Macs end lines
        message = message_from_bytes(data, policy=policy.default)
        parts = list(_shown(message))
        page = next((part for part in parts if part.get_content_subtype() == "html"), None)
        if page is not None and _is_saved_page(message, source):
            files = {str(part.get("Content-Location")): _bytes(part) for part in parts}
            return html.read_page("mhtml", _text(page), source, files.get)
        flow, attachments = Flow(), []
        pictures = Pictures(source)
        write_headers(flow, {name: str(message.get(name, "")) for name in _HEADERS})
        for part in parts:
            kind, name = part.get_content_type(), part.get_filename()
            if part.is_attachment() or not kind.startswith(("text/plain", "text/html", "image/")):
                suffix = ".eml" if kind == "message/rfc822" else mimetypes.guess_extension(kind)
                attachments.append((name or f"attachment{suffix or ''}", _bytes(part)))
            elif kind.startswith("image/"):
                pictures.place(flow, _bytes(part))
                flow.end_block()
            else:
                write_body(flow, _text(part), kind == "text/html", source)
    return message_content(flow, attachments, source)


def write_headers(flow: Flow, headers: Mapping[str, str]) -> None:
    lines = (f"{name}: {one_line(value)}" for name, value in headers.items() if value.strip())
    flow.extend(Block(text) for text in ["\n".join(lines)] if text)


def write_body(flow: Flow, text: str, is_html: bool, source: Source) -> None:
    if is_html:
        html.parse(text, flow, source)
    else:
        flow.write(with_tables(clean(text)), verbatim=True)
    flow.end_block()


def message_content(flow: Flow, files: Iterable[tuple[str, bytes]], source: Source) -> Content:
    return attach(to_content("email", flow.blocks(), source, flow.warnings()), source, files)


def _is_saved_page(message: EmailMessage, source: Source) -> bool:
    if "To" in message or "Received" in message:
        return False
    named = source.path.suffix.lower() in (".mht", ".mhtml")
    return named or message.get_content_type() == "multipart/related"


def _shown(part: MIMEPart) -> Iterator[MIMEPart]:
    """The parts that a mail program shows. Of alternatives, the last is the richest."""
    if part.get_content_maintype() == "multipart" and part.is_multipart():
        inner = list(part.iter_parts())
        if part.get_content_subtype() == "alternative":
            inner = [p for p in inner if p.get_content_subtype() != "calendar"][-1:]
        for child in inner:
            yield from _shown(child)
    elif part.get_content_subtype() not in _SIGNATURES:
        yield part


def _bytes(part: MIMEPart) -> bytes:
    if part.is_multipart():  # a forwarded message
        return b"".join(inner.as_bytes() for inner in cast(list[MIMEPart], part.get_payload()))
    return cast(bytes, part.get_payload(decode=True)) or b""


def _text(part: MIMEPart) -> str:
    charset = part.get_content_charset("")
    try:
        text = _bytes(part).decode(_SUPERSETS.get(charset, charset))
    except (LookupError, ValueError):
        text = decode(_bytes(part))
    if part.get_param("format") == "flowed":  # A line that ends in a space goes on.
        return clean(text).replace(" \n", "" if part.get_param("delsp") == "yes" else " ")
    return text

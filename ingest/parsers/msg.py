"""Outlook messages, with their attachments."""

from email import policy

from oxmsg import Message

from fovea.ingest.parsers.encoding import decode
from fovea.ingest.parsers.flow import Flow
from fovea.ingest.parsers.mime import message_content, write_body, write_headers
from fovea.ingest.parsers.source import Source, faults_as_damage
from fovea.ingest.records import Content

_SHOWN_TO, _SHOWN_CC, _HTML = 0x0E04, 0x0E03, 0x1013  # MAPI properties
_NO_BODY = "Its text could not be read. Save the message as EML or PDF."


def read(source: Source) -> Content:
    flow, files = Flow(), []
    with faults_as_damage(source.name, "it does not open as an Outlook message"):
        message = Message.load(str(source.path))
        sent = message.sent_date
        headers = {
            "Subject": message.subject,
            "From": str(policy.default.header_factory("Subject", message.sender or "")),
            "To": message.properties.str_prop_value(_SHOWN_TO) or "",
            "Cc": message.properties.str_prop_value(_SHOWN_CC) or "",
            "Date": f"{sent:%a, %d %b %Y %H:%M} UTC" if sent else "",
        }
        write_headers(flow, headers)
        page = message.properties.binary_prop_value(_HTML)  # Its code page is often not given.
        markup = decode(page) if page else message.html_body
        if markup is None and message.body is None:
            flow.warn(_NO_BODY)
        write_body(flow, markup or message.body or "", bool(markup), source)
        for attachment in message.attachments:
            name = attachment.file_name or "attachment"
            if data := attachment.file_bytes:
                files.append((name, data))
            else:  # a link, or another Outlook item
                flow.warn(f"An attachment was not read: {name} is not a file. Save and add it too.")
    return message_content(flow, files, source)

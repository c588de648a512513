"""Bytes to text, for documents and for lists of questions."""

import re

import chardet

# Naming the encodings that people use keeps a short note from being taken for a rare one.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("utf-32", "utf-32-le", "utf-32-be"),
    *("cp1252", "cp1250", "iso8859-2", "cp1254", "cp1257", "mac-roman", "cp850", "iso8859-15"),
    *("cp1251", "koi8-r", "cp866", "iso8859-5", "cp1253", "cp1255", "cp1256", "cp874"),
    *("gb18030", "big5hkscs", "cp932", "euc_jis_2004", "iso2022_jp_2", "cp949"),
)
_PADDING = re.compile(rb"\0(?<=[ -~]{8}\0)\0*")  # would pass for a sign of UTF-16


def decode(data: bytes) -> str:
    """The text that these bytes most likely hold. An HTML page's own declaration is weighed."""
    sample = _PADDING.sub(b"", data)
    found = chardet.detect(sample, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)
    return data.decode(found["encoding"] or "utf-8", "replace")

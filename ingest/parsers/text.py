"""Plain text in any common encoding. It is kept as written; a form feed starts a page."""

import codecs
import re
from collections import Counter
from contextlib import suppress

from fovea.ingest.parsers.content import Sheet, assemble
from fovea.ingest.parsers.source import Source
from fovea.ingest.records import Content

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # before UTF-16, whose mark it starts with
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_LATIN = ("cp1252", "cp1250", "iso8859_2", "cp1254", "cp1257", "mac_roman", "cp850", "iso8859_15")
_OTHER = (
    *("cp1251", "koi8_r", "cp866", "iso8859_5", "cp1253", "cp1255", "cp1256", "cp874"),
    *("gb18030", "big5", "cp932", "euc_jp", "cp949", "utf_16_le", "utf_16_be"),
)
# What one language adds to a-z. The right code page spells a text from a single one of these.
_ALPHABETS = (
    *("äöüßé", "àâæçéèêëîïôœùûü", "áéíñóúüºª", "áâãàçéêíóôõúºª", "àèéìòóù", "åäöé", "æøåé"),
    *("áðéíóúýþæö", "ąćęłńóśźż", "áčďéěíňóřšťúůýž", "áäčďéíĺľňóôŕšťúýž", "áéíóöőúüű"),
    *("ăâîşţ", "čćđšž", "âçğıi̇îöşü", "ąčęėįšųūž", "āčēģīķļņšūž", "äõöüšž"),
)
_PUNCTUATION = "\xa0–—‘’‚“”„…•€£¥©®™°§«»¿¡±×·½¼¾²³µ"
_BEYOND_ASCII = re.compile(rb"[\x80-\xff]+")
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_MISSPELT = re.compile(r"[a-z](?:[^\w\s\0-\x7f‘’–—…·]|[³¹¼¾])+[a-z]|[a-z][À-ÖØ-ÞŒŠŽŸ]|[³¹][a-z]")
_ARABIC_ARTICLE = " ال".encode("cp1256")
_SAMPLE = 100_000


def read(source: Source) -> Content:
    text = decode(source.path.read_bytes()).rstrip()
    source.limits.check_pages(source.name, text.count("\f") + 1)
    return assemble("text", map(Sheet, text.split("\f")))


def decode(data: bytes, declared: str | None = None) -> str:
    """The text that these bytes most likely hold.

    A declared encoding counts only if the bytes are not Unicode, since files are often converted
    without a change to what they declare.
    """
    if wide := _wide_encoding(data):
        return data.decode(wide, "ignore")
    if data.isascii() and b"\x1b$B" in data:
        return data.decode("iso2022_jp", "replace")
    if (text := _as_utf8(data.removeprefix(codecs.BOM_UTF8))) is not None:
        return text
    if declared and not re.match("utf|(us-)?ascii|(iso-?8859-?|latin-?)1$", declared.lower()):
        with suppress(LookupError, ValueError):
            return data.decode(declared)
    return data.decode(_legacy_encoding(data), "replace")


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    # Without a mark: spaces, digits and line ends leave zero bytes on one side of each unit.
    head = data[:4096].rstrip(b"\0")
    zeros = [head[offset::4].count(0) for offset in range(4)]
    if min(zeros[2:]) > len(head) / 5 or min(zeros[:2]) > len(head) / 5:
        return "utf-32-le" if zeros[3] > zeros[0] else "utf-32-be"
    even, odd = zeros[0] + zeros[2], zeros[1] + zeros[3]
    if max(even, odd) > max(2, 4 * min(even, odd), len(head) / 50):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _as_utf8(data: bytes) -> str | None:
    """UTF-8, also where an editor has pasted a few Windows characters into it."""
    with suppress(UnicodeDecodeError):
        return data.decode()
    text = data.decode(errors="surrogateescape")
    strays = len(text) - len(data.decode(errors="ignore"))
    sound = len(text) - len(text.encode("ascii", "ignore")) - strays
    if sound < 2 * strays:
        return None
    return _STRAY_BYTE.sub(
        lambda byte: bytes([ord(byte[0]) & 255]).decode("cp1252", "ignore"), text
    )


def _legacy_encoding(data: bytes) -> str:
    first = _BEYOND_ASCII.search(data)
    start = max(0, first.start() - 100) if first else 0
    sample = data[start : start + _SAMPLE]
    runs = [len(run) for run in _BEYOND_ASCII.findall(sample)]
    # Latin script has an accent here and there; other scripts have whole words beyond ASCII.
    latin = min(_LATIN, key=lambda encoding: _oddities(sample.decode(encoding, "replace")))
    if sum(length for length in runs if length > 2) < 0.3 * sum(runs) or sum(runs) < 4:
        return latin
    if sample.count(_ARABIC_ARTICLE) > len(runs) / 12:  # charset-normalizer often misses Arabic.
        return "cp1256"
    from charset_normalizer import from_bytes

    best = from_bytes(data, cp_isolation=list(_OTHER), preemptive_behaviour=False).best()
    return best.encoding if best else latin


def _oddities(text: str) -> float:
    """How much speaks against a reading. charset-normalizer needs more text than a note has."""
    counts = Counter(re.findall("[^\0-\x7f]", text.lower()))
    foreign = min(
        sum(count for letter, count in counts.items() if letter not in alphabet + _PUNCTUATION)
        for alphabet in _ALPHABETS
    )
    unusable = sum(
        count for letter, count in counts.items() if letter < "\xa0" or letter == "\ufffd"
    )
    return foreign + 2 * unusable + len(_MISSPELT.findall(text))
